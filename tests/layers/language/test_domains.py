import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import mindsieve
from mindsieve.config.errors import WrongCall
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine import quantiles as cuts
from mindsieve.layers.language import domain_keywords as keywords
from mindsieve.layers.language.phrase_weights import Weights, numbers_alike
from mindsieve.text.units import split_units
from tests.layers.language.test_language import language, train
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, FR1, JA1, ZH1

LAW = "第三条 船舶进港前，应当向主管机关申请泊位。违反前款规定的，依照本条例处以罚款。"
PLAIN = "Blue enamel mugs, sold in boxes of six."
LABELLED = [
    ("news", "The ferry will stop running on Monday, a spokesman told reporters. Officials said the pier was unsafe."),
    ("news", "本报讯 记者从港务局获悉，新码头将于5月8日启用。据介绍，今年客流同比增长两成。"),
    (
        "encyclopedia",
        "Skarvik is a village on the north coast. It was founded in 1821, and is known for its smokehouses.",
    ),
    ("encyclopedia", "青石橋，又稱永安橋，是位於江南的一座石拱橋，建於十六世紀，為當地最早的橋樑之一。"),
    ("forum", "I think my starter is dead. I've fed it twice a day, anyone know what I did wrong? Thanks in advance."),
    ("forum", "请问有没有人用过这种烤箱？我觉得温度不太准啊，谢谢楼主。"),
    ("technical", "The function takes two parameters and returns JSON. The compiler checks the type of each argument."),
    ("technical", "这个函数接收一个字符串参数，调用接口后把返回值写入数据库。"),
    ("medical", "Patients with chronic kidney disease need a lower dose, and symptoms of infection call for tests."),
    ("medical", "患者出现发热等症状后应尽早就医，确诊后按剂量服用药物，治疗期间注意血压。"),
    (
        "law",
        "The tenant shall pay the rent pursuant to section 4, notwithstanding any other provision of this agreement.",
    ),
    ("law", LAW),
    ("law", "第 2 條\n本辦法所稱船舶，指依前項規定經主管機關核定者；其申請程序，由主管機關定之。"),
    ("classical", "客问于樵者曰：山中何所有？对曰：有泉焉，冬温而夏凉，吾饮之三十年矣，未尝知其所从来也。"),
    ("other", PLAIN),
    ("other", FR1),
    ("other", JA1),
    ("other", ""),
]


def domains(layer, texts, **columns):
    measured = layer.measure(Documents.of(texts, **columns))
    return layer.derive(Documents.of(texts, **columns, **measured))["domain"].to_pylist()


def test_labels_from_text():
    expected, texts = zip(*LABELLED, strict=True)
    assert domains(language(), texts) == list(expected)
    assert domains(language(), [LAW, LAW], kind=["code", "prose"]) == ["code", "law"]


def test_labels_from_urls():
    urls = {
        "https://fr.Wikipedia.org/wiki/Bac": "encyclopedia",
        "https://notwikipedia.org/a": "other",
        "https://wikipedia.org.example.com/a": "other",
        "http://bbs.example.cn/thread-12-1.html": "forum",
        "https://example.org/good-news-for-mugs?from=/forum/": "other",
        "no url": "other",
        None: "other",
    }
    assert domains(language(), [f"{PLAIN} I bought some."] * len(urls), url=list(urls)) == list(urls.values())


def test_every_chinese_keyword_has_its_traditional_form():
    listed = "".join(
        [*(part for pair in keywords.BY_DOMAIN.values() for part in pair), keywords.MODERN, keywords.DEFINITIONS]
    )
    assert {each for each in listed.translate(keywords.TRADITIONAL) if not each.encode("big5hkscs", "ignore")} == set()


@pytest.mark.parametrize("seed", range(3))
def test_weigh_equals_plain_python(seed):
    chance, words = random.Random(seed), ["a", "b", "c", "d", "0", "山", "水"]
    listed = {tuple(chance.choices(words, k=chance.randint(1, 4))): chance.randrange(3) for _ in range(60)}
    weights = Weights([(" ".join(phrase), column, 2) for phrase, column in listed.items()], 3)
    texts = [chance.choices([*words, "x"], k=chance.randrange(90)) for _ in range(100)]
    units = split_units(pa.array([" ".join(text).replace("0", "1984") for text in texts], pa.large_string()))
    expected = np.zeros((len(texts), 3))
    for row, text in enumerate(texts):
        step = max(10, len(text) // 3)
        starts = [excerpt * step + at for excerpt in range(3) for at in range(10)]
        runs = Counter(tuple(text[at : at + size]) for at in starts for size in range(1, 5) if at + size <= len(text))
        for phrase, column in listed.items():
            expected[row, column] += 2 * runs[phrase] ** 0.5
    chosen = np.arange(len(texts)) % 7 > 0
    assert np.allclose(weights.weigh(numbers_alike(units), chosen, 3, 10), expected * chosen[:, None])


def test_the_most_specific_entry_of_a_mapping_wins(tmp_path):
    (tmp_path / "map.yaml").write_text("host: {example.org: filed, '*.gov.cn': state}\nsource: {shop: goods}")
    inline = {"host": {"WWW.Example.org": "site", "a.example.org": "part"}, "url": {"/x/": "short", "/x/y": "long"}}
    layer = language(domains=inline, domains_file=str(tmp_path / "map.yaml"))
    cases = [
        ("http://example.org/", "shop", "site"),
        ("http://b.a.example.org:80/", "shop", "part"),
        ("http://a.example.org/x/", "shop", "short"),
        ("http://example.org/x/y", "shop", "long"),
        ("http://www.port.gov.cn", "web", "state"),
        ("http://badexample.org/", "shop", "goods"),
        (None, "web", "law"),
    ]
    urls, sources, expected = map(list, zip(*cases, strict=True))
    assert domains(layer, [LAW] * len(cases), url=urls, source=sources) == expected
    assert (layer.models, layer.settings.measuring_settings()) == ({}, {})


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_a_mapping_as_people_save_it(tmp_path, encoding):
    (tmp_path / "map.yaml").write_bytes("source:\r\n  2024: 新闻\r\n  法律法规: law\r\nhost:\r\n".encode(encoding))
    layer = language(domains_file=str(tmp_path / "map.yaml"))
    assert domains(layer, [EN1, EN1], source=["2024", "法律法规"]) == ["新闻", "law"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        ("hosts: {a.org: law}", "hosts.*'source', 'host' or 'url'"),
        ("host: {a.org: [law]}", "host: a.org: .*string"),
        ("host: {'https://a.org/x': law}", "not a host name"),
        ("url: {'(': law}", r"url '\('"),
        ("host: {", "not valid YAML"),
    ],
)
def test_refused_mappings(tmp_path, content, message):
    if content:
        (tmp_path / "map.yaml").write_text(content)
    with pytest.raises(WrongCall, match=message):
        language(domains_file=str(tmp_path / "map.yaml"))


def test_own_classifier(tmp_path):
    path = train(tmp_path / "kinds.bin", {"Sea_Stories": EN1, "town": FR1})
    layer = language(domain_model=str(path))
    assert domains(layer, [EN1, FR1]) == ["Sea_Stories", "town"]
    assert (list(layer.models), layer.model_files) == (["domain"], [path])
    with pytest.raises(WrongCall, match=r"language\.domain_model: there is no file"):
        language(domain_model=str(tmp_path / "missing.bin"))


def test_labels_and_scripts_get_their_own_cut_only_when_large(monkeypatch, tmp_path):
    groups = [("law", "simplified", False, 100), ("law", "traditional", False, 100), ("news", None, False, 40)]
    groups.append(("own", "traditional", True, 40))
    rows = [(*group[:3], 1000.0 * at + place) for at, group in enumerate(groups) for place in range(group[3])]
    columns = dict(zip(["domain", "variant", "domain_given", "ppl"], zip(*rows, strict=True), strict=True))
    documents = Documents.of([""] * len(rows), lang=["zh"] * len(rows), **columns)
    monkeypatch.setattr(cuts, "open_documents", lambda *_: documents)
    cut = cuts.Cut("ppl", "ppl", PplSettings(quantile=0.9), "quantile")
    cut._write([None], None, tmp_path)
    dropped = documents.values("ppl") > cut.limits(tmp_path, documents)
    assert [part.sum() for part in np.split(dropped, [100, 200, 240])] == [10, 10, 0, 4]


def test_the_final_domain_reaches_readers_and_exports(curate, tmp_path):
    records = [
        {"text": LAW},
        {"text": LAW, "domain": "own", "source": "mapped"},
        {"text": ZH1, "source": "mapped"},
        {"text": 5, "domain": "unread"},
    ]
    inputs, out = [write_jsonl(tmp_path / "in.jsonl", records)], tmp_path / "out"
    mapping = tmp_path / "map.yaml"
    settings = {"language.enabled": True, "language.domains_file": str(mapping)}
    settings |= {"export.enabled": True, "export.formats": ["jsonl"]}
    for name, measured in (("first", 1), ("second", 0)):
        mapping.write_text(f"source: {{mapped: {name}}}")
        assert curate(inputs, out, "bare", settings)["computed"]["language"] == measured
        assert mindsieve.open(out).to_arrow()["domain"].to_pylist() == ["law", "own", name, "unread"]
        lines = [
            line for part in (out / "latest/jsonl").iterdir() for line in pa.input_stream(part).read().splitlines()
        ]
        assert {json.loads(line)["domain"] for line in lines} == {"law", "own", name}
