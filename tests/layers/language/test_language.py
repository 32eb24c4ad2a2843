import pickle
import random
import shutil

import fasttext
import numpy as np
import pyarrow as pa
import pytest
import yaml

from mindsieve.config.errors import WrongCall
from mindsieve.config.language import LanguageSettings
from mindsieve.documents import Documents
from mindsieve.layers.language.layer import Language
from mindsieve.layers.language.sentence_labels import Label, label_sentences
from mindsieve.models.fasttext import check_whole
from mindsieve.text import common_words as words
from mindsieve.text.language_id import count_words, listed_units, look_up_words
from mindsieve.text.units import split_units
from tests.support.texts import EN1, EN2, FR1, JA1, ZH1, ZH2

GERMAN = "Die Fähre legt im Winter nur zweimal am Tag ab, und wer sie verpasst, muss auf der Insel übernachten."
CODE = "def load_rows(path, limit=None):\n    rows = parse(path)\n    return rows[:limit]\n"
RUSSIAN = "Зимой паром ходит только два раза в день, и опоздавшие ночуют на острове."
TRADITIONAL = "這座燈塔建於清末，至今仍為往來的漁船指引方向。"
SENTENCES = {
    "The ferry leaves when the tide is high, at 6.30 or so.": Label.ENGLISH,
    "Le bac ne part que dans la matinée!": Label.FOREIGN,
    "Rio de Janeiro and Los Angeles.": Label.LATIN,
    "rows = self.parse(path)[:limit] if not cache.ok else None\n": Label.CODE,
    "我们用 kubectl rollout 重启了所有的 Pod。": Label.CHINESE,
    "東京都庁。": Label.HAN,
    "渡し船は一日に二回だけ出ます。": Label.JAPANESE,
    "배는 하루에 두 번 떠난다.": Label.KOREAN,
    RUSSIAN: Label.OTHER_SCRIPT,
    "เรือออกวันละสองครั้ง ferry\n": Label.OTHER_SCRIPT,
}
LABELLED = [
    ("en", EN1),
    ("en", "Good morning"),
    ("en", "Ploumanac'h is a village in Côtes-d'Armor, near Trégastel."),
    ("en", "Hangzhou (杭州) lies at the southern end of the Grand Canal (京杭大运河)."),
    ("en", "Configure nginx upstream keepalive timeouts before enabling gRPC multiplexing on Kubernetes ingress pods."),
    ("en", CODE),
    ("zh", ZH1),
    ("zh", "好"),
    ("zh", "用 kubectl rollout restart deployment 重启 Pod，再看 Grafana dashboard。"),
    ("zh", f"下面的函数读取文件，只返回前几行。\n{CODE * 3}"),
    ("zh", TRADITIONAL),
    ("zh", "山中有泉，冬温而夏凉，樵者饮之，莫知其所从来。"),
    ("zh", "佢哋琴日去咗飲茶，啲點心好好食，不過等位等咗成個鐘。"),
    ("zh", "这家叫“森の家”的小店只卖三种面包，每天中午就卖完了。"),
    ("ja", JA1),
    ("ja", "東京都は来年度予算案の概要を発表した。"),
    ("ko", "마을 도서관은 지난 가을에 낡은 창고로 이사했다."),
    ("fr", FR1),
    ("de", GERMAN),
    ("es", "El mercado abre muy temprano y los vecinos llegan con sus cestas cuando todavía es de noche."),
    ("vi", "Những người trong làng đã xây một cây cầu mới và không ai phải đi đò nữa."),
    ("und", "Зимой паром ходит только два раза в день."),
    (
        "und",
        "Herriko liburutegia iazko udazkenean aldatu zuten biltegi zaharrera, orain haurrek beren gela dute goian.",
    ),
    ("und", "12345 !!!"),
]


QUOTING_JAPANESE = [
    "周末重看了《となりのトトロ》和《ハウルの動く城》，还是更喜欢《もののけ姫》。",
    "《けいおん！》很轻松。《やはり俺の青春ラブコメはまちがっている》节奏偏慢。《ヴァイオレット・エヴァーガーデン》画面一流。",
    "這張專輯裡「さよならの夏」和「いつも何度でも」都很好聽，「テルーの唄」就普通了。",
    "我最喜欢となりのトトロ这部电影，其次是ハウルの動く城和崖の上のポニョ。",
    "尋日睇咗『ドラえもん のび太のひみつ道具博物館』，啲笑位唔錯。",
    "推荐两本书：“コンビニ人間”写得冷静，“ノルウェイの森”（ノルウェイのもり）读起来更伤感。",
]
STILL_JAPANESE = [
    "中国語では「你好，我们是朋友」と言います。",
    "你好は中国語のあいさつです。谢谢你もよく使います。",
    "映画「となりのトトロ」「もののけ姫」同時上映決定",
    "「おはよう、きょうは早いね」\n「うん、船に乗るんだ」\n「気をつけてね」",
    f"下面是这篇文章的原文。\n{JA1}",
    "他说：「わたしはまいあさ六時におきて、いぬといっしょにかわぞいをあるきます」",
]


def language(**settings):
    return Language(LanguageSettings(**settings))


def labels(layer, texts):
    return list(layer.measure(Documents.of(texts))["lang"])


def measured(layer, texts, **columns):
    return pa.table(dict(layer.measure(Documents.of(texts, **columns))), layer.schema).to_pylist()


def shares(layer, text, **columns):
    (row,) = measured(layer, [text], **columns)
    return dict(zip(row["langs"], row["lang_shares"], strict=True))


def reasons(layer, texts):
    """Decides from the stored columns alone: the text is withheld."""
    stored = pa.table(dict(layer.measure(Documents.of(texts))), layer.schema)
    columns = {name: stored[name].combine_chunks() for name in stored.column_names}
    hits = list(layer.decide(Documents(columns.get, np.arange(len(texts)))))
    return [next((hit.rule for hit in hits if hit.dropped[row]), None) for row in range(len(texts))]


def train(path, texts, **options):
    lines = [f"__label__{label} {line}\n" for label, text in texts.items() for line in text.splitlines()]
    path.with_suffix(".txt").write_text("".join(lines * 20), encoding="utf-8")
    model = fasttext.train_supervised(str(path.with_suffix(".txt")), dim=8, epoch=30, lr=1, thread=1, verbose=0)
    if options:
        model.quantize(**options)
    model.save_model(str(path))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("model") / "tiny.bin", {"en": EN1, "fr": FR1, "no": GERMAN})


@pytest.mark.parametrize(("expected", "text"), LABELLED, ids=range(len(LABELLED)))
def test_tables_label(expected, text):
    assert labels(language(), [text]) == [expected]


@pytest.mark.parametrize("with_model", [False, True])
def test_values_do_not_depend_on_neighbours(model, with_model):
    texts = [text for _, text in LABELLED] + [""]
    layer = language(model=str(model) if with_model else None)
    together = measured(layer, texts)
    assert together == [measured(layer, [text])[0] for text in texts]
    for row in together:
        assert all(0 <= row[name] <= 1 for name in ("lang_score", "lang_margin", "script_share"))
        assert sum(row["lang_shares"]) == pytest.approx(min(row["letters"], 1), abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_word_counts_equal_plain_python(seed):
    chance, listed = random.Random(seed), listed_units()
    pool = " ".join([EN1, FR1, ZH1, JA1, words.ENGLISH_WORDS, *words.OTHER_LANGUAGES.values()]).split()
    texts = [" ".join(chance.choices(pool, k=chance.randrange(60))) for _ in range(100)] + [" ".join(pool)]
    units = split_units(pa.array(texts, pa.large_string()))
    found = count_words(units, look_up_words(units))
    expected = np.zeros_like(found)
    for row, unit, kind in zip(np.repeat(range(len(texts)), units.counts), units.hashes, units.kinds, strict=True):
        expected[row, listed.get(int(unit), kind)] += 1
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("seed", range(3))
def test_sentences_are_labelled_alike_in_any_company(seed):
    chance = random.Random(seed)
    texts = [chance.choices(list(SENTENCES), k=chance.randrange(8)) for _ in range(100)]
    batches = (Documents.of(each).units for each in ([" ".join(text) for text in texts], list(SENTENCES)))
    found, singly = (label_sentences(units, look_up_words(units)) for units in batches)
    alone = dict(zip(SENTENCES, singly.words, strict=True))
    assert np.diff(found.offsets).tolist() == [len(text) for text in texts]
    assert found.labels.tolist() == [SENTENCES[sentence] for text in texts for sentence in text]
    assert found.words.tolist() == [alone[sentence] for text in texts for sentence in text]


def test_a_document_is_kept_by_its_share_of_wanted_text():
    third = f"{EN1}\n{FR1}\n{ZH1}"
    found = shares(language(), third)
    assert set(found) == {"en", "fr", "zh"} and max(found.values()) < 0.5 < found["en"] + found["zh"]
    assert reasons(language(), [third]) == [None]
    assert reasons(language(min_share=1.0), [EN1, f"{EN1}\n{ZH1}", f"{EN1}\n{GERMAN}"]) == [None, None, "min_share"]
    quoted = f"{EN1}\n{EN2}\n{ZH1}"
    assert (
        reasons(language(keep=["zh"]), [quoted]) == reasons(language(keep=["zh"], min_share=None), [quoted]) == ["keep"]
    )
    assert reasons(language(keep=["zh"], min_share=0.2), [quoted]) == [None]


def test_terms_and_code_do_not_count_against_chinese():
    text = f"下面的函数用 asyncio 读取文件，只返回前几行。\n{CODE * 20}"
    assert shares(language(), text, kind=["mixed"])["zh"] > LanguageSettings().min_share
    assert shares(language(), f"# 读取前几行的函数是这个。\n{CODE * 20}", kind=["code"]) == {"en": 1}
    assert shares(language(), f"東京都庁\n{JA1}") == {"ja": 1}
    assert reasons(language(keep=["zh"]), [f"{ZH1}\n{JA1[:60]}", f"{JA1}\n{ZH1[:60]}"]) == [None, "keep"]


def test_scripts():
    texts = [ZH1, TRADITIONAL, "山中有泉。", JA1, "重启 Pod 再看"]
    rows = measured(language(), texts)
    assert [row["variant"] for row in rows] == ["simplified", "traditional", None, None, "simplified"]
    assert [row["script_share"] for row in rows] == pytest.approx([1, 1, 1, 1, 4 / 7])
    assert reasons(language(variant="traditional"), texts[:3]) == ["variant", None, None]
    assert reasons(language(min_script_share=0.6), texts[::4]) == [None, "min_script_share"]


def test_a_narrow_margin_flags_a_document_and_keeps_it():
    texts = [EN1, ZH1, f"{EN1[:600]}\n{ZH1[:165]}", "Ploumanac", RUSSIAN, "……"]
    documents = Documents.of(texts, **language().measure(Documents.of(texts)))
    assert language().derive(documents)["lang_review"].to_pylist() == [False, False, True, True, False, False]
    assert not any(language(review_margin=0.0).derive(documents)["lang_review"].to_pylist())
    assert reasons(language(), texts[:4]) == [None] * 4


def test_model_labels_sentences_and_gives_its_margin(model):
    layer = language(model=str(model), keep=["fr"], min_share=0.2)
    assert set(shares(layer, f"{EN1}\n{FR1}\n{ZH1}")) == {"en", "fr", "zh"}
    assert reasons(layer, [f"{EN1}\n{FR1}", EN1]) == [None, "keep"]
    _, [(first, second)] = fasttext.load_model(str(model)).predict(["le vent"], k=2)
    assert measured(layer, ["le vent"])[0]["lang_margin"] == pytest.approx(first - second, abs=1e-4)


def test_language_code():
    assert reasons(language(keep=["en", "zh"]), [EN1, ZH1, FR1]) == [None, None, "keep"]
    assert reasons(language(keep=["eng"]), [EN1, ZH1, FR1]) == [None, "keep", "keep"]
    with pytest.raises(WrongCall, match="'xx' is not a known language code"):
        language(keep=["xx"])


@pytest.mark.parametrize(
    ("keep", "message"),
    [([], "empty"), (["zh-CN"], "did you mean zh"), (["yue"], "use zh"), (["en", "fr"], "'fr' needs.*lid.176")],
)
def test_refused_languages(keep, message):
    with pytest.raises(WrongCall, match=message):
        language(keep=keep)


def test_keep_is_a_threshold():
    first, second = language(), language(keep=["ja"], min_share=0.9, review_margin=0.5, variant="simplified")
    assert (first.models, first.settings.measuring_settings()) == ({}, {})
    assert (second.models, second.settings.measuring_settings()) == ({}, {})
    assert reasons(second, [JA1, ZH1]) == [None, "keep"]


def test_text_without_letters():
    texts = ["", "\n\n", "……", "!!! ???", "。", "2024"]
    assert reasons(language(), texts) == ["no_letters"] * len(texts)
    assert reasons(language(keep=["und"]), texts) == [None] * len(texts)


def test_min_score_drops_mixed_text():
    assert reasons(language(min_score=0.8), [EN1, ZH1, EN2 + ZH2]) == [None, None, "min_score"]


def test_model_labels_all_but_chinese(model):
    layer = pickle.loads(pickle.dumps(language(model=str(model), keep=["fr", "zh"])))
    assert labels(layer, [EN1, FR1, ZH1, "……", FR1 * 50]) == ["en", "fr", "zh", "und", "fr"]
    assert reasons(layer, [EN1, FR1, ZH1]) == ["keep", None, None]
    assert reasons(layer, [ZH1]) == [None]


def test_norwegian_survives_yaml(model):
    assert language(model=str(model), keep=yaml.safe_load("[en, no]")).keep == ["en", "no"]
    assert language(model=str(model), keep=yaml.safe_load("no")).keep == ["no"]


def test_labels_with_scripts(tmp_path):
    path = train(tmp_path / "model.bin", {"eng_Latn": EN1, "fra_Latn": FR1, "bar_Latn": GERMAN})
    layer = language(model=str(path), keep=["fra_Latn", "bar"])
    assert labels(layer, [EN1, FR1, GERMAN]) == ["en", "fr", "bar"]
    assert reasons(layer, [EN1, FR1, GERMAN]) == ["keep", None, None]


def test_model_is_known_by_its_content(model, tmp_path):
    shutil.copy(model, tmp_path / "copy.bin")
    assert language(model=str(tmp_path)).models == language(model=str(model), keep=["fr"]).models != {}
    train(tmp_path / "copy.bin", {"en": EN2, "de": FR1})
    replaced = language(model=str(tmp_path))
    assert replaced.models != language(model=str(model)).models
    assert labels(replaced, [FR1]) == ["de"]


def test_refused_models(model, tmp_path):
    with pytest.raises(WrongCall, match="has no language 'de'"):
        language(model=str(model), keep=["de"])
    for name in (str(tmp_path / "missing.ftz"), "models/lid.176.ftz", ""):
        with pytest.raises(WrongCall, match="no file or folder"):
            language(model=name)
    with pytest.raises(WrongCall, match=r"no \.bin or \.ftz"):
        language(model=str(tmp_path))
    for name, content in (("a.bin", b""), ("b.bin", b"<html>Not found</html>")):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(WrongCall, match="another kind of file"):
            language(model=str(tmp_path / name))
    with pytest.raises(WrongCall, match="several models"):
        language(model=str(tmp_path))
    (tmp_path / "a.bin").write_bytes(model.read_bytes()[:-1])
    with pytest.raises(WrongCall, match="cut short"):
        language(model=str(tmp_path / "a.bin"))


@pytest.mark.parametrize("options", [{}, {"qnorm": False}, {"qnorm": True, "cutoff": 260}])
def test_a_model_cut_anywhere_is_refused(tmp_path, options):
    path = train(tmp_path / "model.bin", {"en": EN1 + EN2, "fr": FR1}, **options)
    check_whole(path)
    whole = path.read_bytes()
    for size in [*range(4, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cut short"):
            check_whole(path)


def test_hub_names(model, monkeypatch, tmp_path):
    for name in ("owner/lid/tiny.bin", "lid.176/lid.176.ftz"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).symlink_to(model)
    monkeypatch.setenv("MINDSIEVE_MODELS", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("owner/lid", "owner/lid/tiny.bin", "lid.176"):
        assert labels(language(model=name), [FR1]) == ["fr"]
    with pytest.raises(WrongCall, match=r"owner/other.*lid\.176"):
        language(model="owner/other")


@pytest.mark.parametrize("code", [{"kind": ["code", "prose", "code"]}, {"is_code": [True, False, True]}])
def test_code_in_no_language_is_kept(code):
    stored = {"lang": ["und", "und", "fr"], "langs": [["und"], ["und"], ["fr"]], "lang_shares": [[1.0]] * 3}
    documents = Documents.of([""] * 3, **stored, lang_score=[0.0] * 3, letters=[90] * 3, **code)
    dropped = {hit.rule: hit.dropped.tolist() for hit in language(min_score=0.5).decide(documents)}
    assert dropped["keep"] == dropped["min_score"] == [False, True, True]


@pytest.mark.parametrize("text", QUOTING_JAPANESE, ids=range(len(QUOTING_JAPANESE)))
def test_chinese_that_quotes_japanese_titles_is_chinese(text, model):
    for layer in (language(), language(model=str(model))):
        assert labels(layer, [EN1, text]) == ["en", "zh"]
        assert reasons(layer, [text]) == [None]
    assert labels(language(), [JA1, text, JA1]) == ["ja", "zh", "ja"]


@pytest.mark.parametrize("text", STILL_JAPANESE, ids=range(len(STILL_JAPANESE)))
def test_japanese_with_brackets_or_some_chinese_is_japanese(text):
    assert labels(language(), [text]) == ["ja"]
