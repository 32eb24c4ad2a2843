import json
import random
import re
import textwrap
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.config.loading import load_recipe
from mindsieve.config.published_rules import PublishedRules
from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.layers.rules.layer import RULES, Rules
from mindsieve.layers.rules.line_stats import OPENING, split_lines
from mindsieve.layers.rules.listing_pages import LONGEST_PHRASE, WORD, count_marks, unjoined_units
from mindsieve.layers.rules.repetition import STRETCH, WIDEST_WINDOW, hanzi_variety, repeats, top_ngram_share
from mindsieve.text.units import split_units
from tests.support.inputs import shared_data
from tests.support.texts import EN1, EN2, EN3, FR1, JA1, ZH1, ZH2, ZH3, prose

NO_WORDS = ["", "\n\n", "……", "!!! ???", "。"]
WORDS = re.findall(r"[a-z]+", (EN1 + EN2 + EN3).lower())
HANZI = "".join(re.findall("[一-鿿]", ZH1 + ZH2 + ZH3))
CODE = """\
def merge(left, right):
    merged = []
    while left and right:
        if left[0] <= right[0]:
            merged.append(left.pop(0))
        else:
            merged.append(right.pop(0))
    return merged + left + right

def sort(items):
    middle = len(items) // 2
    return merge(sort(items[:middle]), sort(items[middle:])) if middle else items
"""
THAI = "ชาวบ้านช่วยกันซ่อมสะพานไม้ข้ามคลองก่อนฤดูฝนจะมาถึง เด็กๆ จึงเดินไปโรงเรียนได้โดยไม่ต้องอ้อมไปทางถนนใหญ่"
RECORDS = [{"id": at, "title": line, "tags": ["tide", None], "seen": True} for at, line in enumerate(EN1.split(". "))]
COMMON_HANZI = bytes(byte for lead in range(0xB0, 0xD7) for trail in range(0xA1, 0xFF) for byte in (lead, trail))
SALAD = ["".join(random.Random(seed).sample(COMMON_HANZI.decode("gbk"), 28)) for seed in range(20)]
TRADES = ["建材", "物流", "家政", "印刷", "五金", "化工"]
GOOD = {
    "english": EN1,
    "chinese": ZH1,
    "french": FR1,
    "japanese": JA1,
    "generated english": prose("en", 1),
    "generated chinese": prose("zh", 1),
    "short": "青石镇的图书馆去年秋天搬进了旧粮仓，馆员把两万册书按年代重新上架，又在二楼留出一间给孩子做手工的屋子。"
    "每逢周六，附近村里的老人会来讲从前修水渠的故事，听的人常常坐到楼梯口。入冬以后馆里添了炉子，闭馆时间也推迟到晚上九点。",
    "classical": "山中有泉，冬温而夏凉，樵者饮之，莫知其所从来。或问于老父，老父曰：吾少时已然，未尝见其竭也。"
    "岁大旱，四方之井皆涸，而此泉如故，乡人遂立亭其上。",
    "cantonese": "佢哋琴日去咗飲茶 啲點心好好食 不過等位等咗成個鐘 伙記又唔係幾理人 下次都係早啲出門口好過 "
    "如果唔係就叫外賣返屋企慢慢食算啦",
    "chronicle": "\n".join(f"{1950 + i}年{i + 1}月{i + 3}日，{HANZI[30 * i : 30 * i + 30]}。" for i in range(10)),
    "wrapped english": textwrap.fill(EN1, 60),
    "wrapped chinese": textwrap.fill(ZH1, 25),
    "one paragraph": (EN1 + EN2 + EN3).replace("\n", " "),
    "code": CODE,
    "markdown": f"# 归并排序\n\n{ZH1}\n\n```python\n{CODE}```\n\n| 输入 | 耗时 |\n|---|---|\n| 1000 | 2 ms |",
    "long cantonese": " ".join(re.findall("[一-鿿]+", ZH1 + ZH2)).replace("的", "嘅").replace("了", "咗"),
    "varied classical": "".join(f"{line[:14]}之，{line[14:]}矣。" for line in SALAD),
    "varied verse": "".join(f"{line[:7]}，{line[7:14]}。\n{line[14:21]}，{line[21:]}。\n" for line in SALAD),
    "law with a table": f"第一條 {ZH1}\n"
    + "".join(f"├{'─' * 40}┼{'─' * 40}┤\n│{line}。│\n" for line in ZH2.split("。")),
    "article with json": f"{EN2}\n\n```json\n{json.dumps(RECORDS[:3], indent=2)}\n```",
    "article among links": f"{EN1}\n{EN2}\n{EN3}\nRead more | Share this | Log in | Sign up | Privacy policy",
    "thai": THAI,
    "arabic": "أصلح أهل القرية الجسر الخشبي قبل موسم الأمطار، فصار الأطفال يصلون إلى المدرسة باكرا.",
    "hindi": "गाँव के लोगों ने बरसात से पहले लकड़ी के पुल की मरम्मत की। अब बच्चे लंबे रास्ते के बिना स्कूल पहुँच जाते हैं।",
    "korean": "마을 사람들은 장마가 오기 전에 나무다리를 고쳤다. 이제 아이들은 돌아가지 않고도 학교에 간다.",
    "gambling news": "警方捣毁一个时时彩赌博团伙。该团伙开设娱乐城和赌博网站，以注册就送彩金吸引他人投注百家乐，"
    "涉案金额上千万元，十二名嫌疑人已被刑事拘留。民警提醒，时时彩早已停售。",
    "gambling law": "第三百零三条 以营利为目的，聚众赌博的，处三年以下有期徒刑。开设赌场，"
    "或者为赌博网站担任代理并接受投注的，依法从重处罚。",
    "gambling encyclopedia": "时时彩是一种高频彩票，每十分钟开奖一次。玩家在五位号码中投注，时时彩的奖金按玩法固定。"
    "由于开奖频繁，时时彩后来退出了市场。",
    "gambling in english": "The regulator fined an online casino for offering free spins and a deposit bonus to people "
    "who had barred themselves from gambling. Its live casino and online slots stay open, the commission said.",
    "medicine": "口交和肛交同样可能传播梅毒。患者在治疗期间应当避免做爱，性爱时正确使用安全套可以降低感染的风险，"
    "出现症状以后要尽快就诊。",
    "adult encyclopedia": "Hentai is a genre of Japanese animation and comics. Abroad, hentai covers any nude or "
    "hardcore drawing, and hentai is among the commonest searches on porn sites.",
}
JUNK = [
    ("min_chars", "Page not found."),
    ("max_broken_share", re.sub("[的了在]", "锟斤拷", ZH1)),
    ("max_broken_share", EN1.replace("e", "\ufffd")),
    ("max_rare_han_share", ZH1.encode().decode("gbk", "ignore")),
    ("max_gambling_score", f"北京赛车计划软件，幸运飞艇 {ZH1}"),
    ("max_gambling_score", f"{ZH2}線上娛樂城首存送彩金，真人百家樂，備用網址請洽客服。"),
    ("max_gambling_score", "Join the best online casino today! Claim a no deposit bonus and 200 FREE SPINS on slots."),
    ("max_adult_score", f"{ZH3}亚洲色图，国产自拍，高清无码在线观看。"),
    ("max_adult_score", "Watch free porn and HD porn videos here: busty babes, hardcore sex cams and xxx movies."),
    ("max_json_share", json.dumps(RECORDS)),
    ("max_json_share", json.dumps(RECORDS, indent=2)[:-40]),
    ("max_json_share", "\n".join(json.dumps({"text": line}, ensure_ascii=False) for line in ZH1.split("。"))),
    ("max_url_share", "\n".join(f"see https://example.org/archive/{word}/index.html" for word in WORDS[:30])),
    ("max_log_line_share", "\n".join(f"2024-03-15 12:30:{i:02} INFO the {WORDS[i]} is ready." for i in range(20))),
    ("max_short_line_share", "\n".join(f"- {WORDS[i]} {WORDS[i + 1]}" for i in range(0, 60, 2))),
    ("max_short_line_share", "\n".join(trade + page for trade in TRADES for page in ("首页", "报价", "案例"))),
    ("max_list_line_share", "\n".join(f"{TRADES[i % 6]}行业{line[:14]}" for i, line in enumerate(SALAD))),
    ("max_repeated_line_share", "The shop is closed on Mondays.\n" * 12),
    ("max_repeated_ngram_share", ZH1[:80].replace("\n", "") * 10),
    ("max_keyword_share", ", ".join(f"cheap garden sheds {word}" for word in WORDS[:60])),
    ("max_keyword_share", "，".join(f"{HANZI[i : i + 2]}搬家公司价格" for i in range(0, 100, 2))),
    ("max_special_share", "★☆★☆ welcome ★☆★☆ ♥♥♥♥♥♥ to my page ♥♥♥♥♥♥ ►►►►►► enter ◄◄◄◄◄◄"),
    ("max_digit_share", "Results: " + " ".join(str(7919 * i) for i in range(40))),
    ("max_punctuation_share", "太差了" + "！" * 60),
    ("min_stop_word_share", " ".join(colour + thing for colour in "红黄蓝绿黑白" for thing in "鞋帽裙裤袜")),
    ("max_mean_sentence", HANZI[:900]),
    ("max_short_line_share", "\n".join(THAI[i : i + 14] for i in range(0, 90, 6))),
    ("max_keyword_share", " ".join(THAI[:30] + THAI[i : i + 5] for i in range(30, 90, 3))),
    ("max_hanzi_variety", "".join(f"{line[:14]}的，{line[14:]}。" for line in SALAD)),
    (
        "max_listing_score",
        " ".join(f"{' '.join(WORDS[i : i + 9])}... Read more | Add to cart" for i in range(0, 90, 9)),
    ),
    ("max_listing_score", "".join(f"{HANZI[20 * i : 20 * i + 20]}... 查看详情 2019-05-{10 + i}。" for i in range(12))),
]


def measure(texts, **columns):
    return Rules(RulesSettings()).measure(Documents.of(texts, **columns))


def hits(texts, columns=(), **settings):
    """Decides from the stored columns alone: the text is withheld."""
    layer = Rules(RulesSettings(**settings))
    table = pa.table(dict(layer.measure(Documents.of(texts, **dict(columns)))), layer.schema)
    stored = {name: table[name].combine_chunks() for name in table.column_names}
    stored |= {name: pa.array(values) for name, values in dict(columns).items()}
    return list(layer.decide(Documents(stored.get, np.arange(len(texts)))))


def reasons(texts, columns=(), **settings):
    found = hits(texts, columns, **settings)
    return [next((hit.rule for hit in found if hit.dropped[row]), None) for row in range(len(texts))]


@pytest.mark.parametrize("name", GOOD)
def test_good_text_passes(name):
    assert reasons([GOOD[name]]) == [None]


@pytest.mark.parametrize(("reason", "text"), JUNK, ids=[reason for reason, _ in JUNK])
def test_junk_is_dropped(reason, text):
    assert reasons([text]) == [reason]
    assert reasons([text], **{reason: None}) != [reason]


def test_each_setting_is_a_rule_with_a_value_and_a_limit():
    names = [rule.name for rule in RULES]
    assert sorted(names) == sorted(
        set(RulesSettings.threshold_names()) - {"max_blocked_words", *PublishedRules.threshold_names()}
    )
    found = hits([ZH1 * 3 + "\n好" * 10], **dict.fromkeys(names, 1))
    assert [(hit.rule, *hit.limit, len(hit.value)) for hit in found] == [(name, 1, 1) for name in names]
    assert hits([EN1], **dict.fromkeys(names)) == []
    assert not RulesSettings().measuring_settings().keys() & set(names)


def test_no_words():
    assert all(np.isfinite(values).all() for values in measure(NO_WORDS).values() if values.dtype != object)
    assert reasons(NO_WORDS) == ["min_chars"] * 5
    for off in (None, 0):
        assert "min_chars" not in reasons(NO_WORDS, min_chars=off)


def test_min_chars_counts_characters_and_includes_its_limit():
    assert reasons([ZH1], min_chars=len(ZH1)) == [None]
    assert reasons([ZH1], min_chars=len(ZH1) + 1) == ["min_chars"]


def test_values():
    values = {name: column[0] for name, column in measure(["The cat, 42 cats.\n\n他的猫！+\nHome\nHome"]).items()}
    expected = {
        "chars": 34, "units": 9, "lines": 4, "mean_line": 30 / 4, "mean_sentence": 9 / 4, "special_share": 1 / 27,
        "punctuation_share": 3 / 27, "digit_share": 2 / 27, "stop_word_share": 3 / 8, "repeated_line_share": 1 / 9,
    }  # fmt: skip
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_values_do_not_depend_on_neighbours():
    texts = [*GOOD.values(), *NO_WORDS, *(text for _, text in JUNK), EN1, EN1, ""]
    random.Random(0).shuffle(texts)
    alone = [measure([text]) for text in texts]
    for name, values in measure(texts).items():
        assert values.tolist() == [one[name][0] for one in alone], name


def test_repetition_does_not_grow_with_length():
    values = measure(["\n".join(prose("en", seed) for seed in range(count)) for count in (30, 600)])
    for name in ("repeated_ngram_share", "keyword_share", "repeated_line_share"):
        assert values[name][1] == pytest.approx(values[name][0], abs=0.03)


def test_urls_that_clean_removed_still_count():
    assert reasons([EN1, EN1], {"urls": [1, 90], "url_chars": [100, 10 * len(EN1)]}) == [None, "max_url_share"]


def test_url_share_is_the_same_with_urls_kept_or_removed():
    url, text = "https://example.org/tides", "Times are at {} today"
    for written, columns in ((url, {}), (url, {"url_chars": [len(url)]}), ("", {"url_chars": [len(url)]})):
        values = measure([text.format(written)], urls=[1], **columns)
        assert (*values["url_share"], *values["urls_per_char"]) == pytest.approx((25 / 40, 1 / 44))


def test_word_rules_spare_other_languages():
    strict = {"min_stop_word_share": 0.9}
    assert reasons([EN1, ZH1, FR1, JA1], **strict) == ["min_stop_word_share"] * 2 + [None] * 2
    assert reasons([EN1, EN1], {"lang": ["en", "sco"]}, **strict) == ["min_stop_word_share", None]


def test_wrapping_does_not_shorten_sentences():
    whole, wrapped = measure([EN1, textwrap.fill(EN1, 70)])["mean_sentence"]
    assert wrapped == whole


def test_a_spam_drop_names_its_term():
    (hit,) = (hit for hit in hits([f"时时彩 幸运飞艇\n{ZH1}", ZH1]) if hit.dropped.any())
    assert (hit.rule, *hit.value, *hit.limit, *hit.detail) == ("max_gambling_score", 8, 0, 3, 3, "时时彩", None)


def test_limits_differ_by_language_domain_and_source():
    groups = {"lang": ["en", "zh", "zh", "zh"], "domain": [None, "news", "law", "news"], "source": list("aaab")}
    overrides = [
        {"lang": "zh", "max_chars": 10},
        {"domain": "law", "max_chars": None},
        {"source": "b", "enabled": False},
    ]
    assert reasons([EN1, ZH1, ZH1, "短"], groups, overrides=overrides) == [None, "max_chars", None, None]


def test_a_share_at_its_limit_is_kept():
    text = "\n".join(f"It is {word}." for word in "abcdefgaaa")
    assert reasons([text], max_repeated_line_share=0.3, max_keyword_share=None) == [None]


def test_strict():
    recipe = load_recipe("strict")
    assert (recipe.language.min_score, recipe.ppl.quantile, recipe.ppl.min_gain) == (0.5, 0.9, None)
    assert recipe.near.min_chars == 500
    english, chinese = textwrap.fill(EN1, 150), textwrap.fill(ZH1 + ZH2, 100)
    expected = {
        english: None,
        chinese: None,
        english[:199]: "min_chars",
        "\n".join(prose("en", seed) for seed in range(80)): "max_chars",
        "Notwithstanding unquestionably extraordinary circumstances, the administration persevered. " * 3: "min_units",
        english + "".join(f" www.{word}.cn/" for word in WORDS[:20]): "max_urls_per_char",
        english + "\nThe office is shut on the first day of each month." * 9: "max_repeated_line_share",
        english + "".join(f"\nIn the end it was {word}." for word in WORDS[:22]): "max_top_ngram_share",
        english.replace("the", "the ★★★★★★"): "max_special_share",
        chinese.replace("，", "，" * 9): "max_punctuation_share",
        textwrap.fill(EN1, 60).replace(", ", ",\n").replace(" ", "\n", 40): "min_mean_line",
        EN1.replace("\n", " "): "max_mean_line",
        english.replace(" the ", ". The ").replace(" and ", ". And "): "min_mean_sentence",
        textwrap.fill(re.sub(r"[。！？\s]+", "，", ZH1 + ZH2), 190): "max_mean_sentence",
        chinese.replace("。", " Kubernetes Prometheus Grafana。"): "min_common_han_share",
    }
    assert reasons(list(expected), **recipe.rules.model_dump()) == list(expected.values())


@pytest.mark.parametrize("language", ["ar", "hi", "ja", "ko", "ru", "th", "vi"])
def test_web_text_in_other_scripts_is_kept(language):
    lines = pa.input_stream(shared_data(f"text/{language}-web-hplt2.jsonl.zst")).read().splitlines()
    found = reasons([json.loads(line)["text"] for line in lines], {"lang": [language] * len(lines)})
    assert found.count(None) >= 0.97 * len(found)


def units_of(texts):
    return split_units(pa.array(texts, pa.large_string()))


@pytest.mark.parametrize("seed", range(3))
def test_repetition_and_unjoined_units_equal_plain_python(seed):
    chance, stop_words = random.Random(seed), ["the", "的"]
    choices = [*"山水花鸟鱼虫风雨雷电", "boat", "tide"] * 4 + stop_words + ["."]
    documents = [chance.choices(choices, k=size) for size in (0, 2, 30, 450, 900) for _ in range(3)]
    units = units_of([" ".join(document) for document in documents])
    for document, *found in zip(
        documents, hanzi_variety(units), unjoined_units(units), top_ngram_share(units), strict=True
    ):
        hanzi = [unit for unit in document if not unit.isascii()]
        distinct = [len(set(hanzi[at : at + STRETCH])) / STRETCH for at in range(len(hanzi) - STRETCH + 1)]
        runs = [run.split() for run in re.split(r"the|的|\.", " ".join(document))]
        unjoined = sum(len(run) for run in runs if sum(WORD if unit.isascii() else 1 for unit in run) > LONGEST_PHRASE)
        words = [unit for unit in document if unit != "."]
        grams = Counter(zip(words, words[1:], words[2:], strict=False))
        top = sum(count for _, count in grams.most_common(5) if count > 1) / max(grams.total(), 1)
        assert found == pytest.approx([np.mean(distinct or 0), unjoined, top], abs=0.004)


@pytest.mark.parametrize("seed", range(3))
def test_marks_equal_regular_expressions(seed):
    chance = random.Random(seed)
    texts = ["".join(chance.choices('...…•--//|   111\n字"":', k=chance.randrange(400))) + "x" for _ in range(100)]
    patterns = (r"(?<!\.)\.{3}(?!\.)|(?<!…)…(?![…•])", r"(?<=\S )[-|•](?= )", r"(?=([-/])\d\d?\1\d)", '" ?:')
    expected = [[len(re.findall(pattern, text)) for text in texts] for pattern in patterns]
    assert [counts.tolist() for counts in count_marks(pa.array(texts, pa.large_string()))] == expected


@pytest.mark.parametrize(("n", "window"), [(1, 1), (1, 200), (2, 7), (3, 120), (8, WIDEST_WINDOW)])
def test_repeats_equal_plain_python(n, window):
    chance = random.Random(window)
    documents = [
        chance.choices([chance.getrandbits(32) for _ in range(kinds)], k=size)
        for kinds in (1, 2, 20, 3000)
        for size in (0, 1, chance.randrange(20), 4000)
    ]
    expected = []
    for keys in documents:
        last = {}
        for at in range(len(keys)):
            gram = tuple(keys[max(at + 1 - n, 0) : at + 1])
            seen, times = last.get(gram, (-window - 1, 0))
            last[gram] = at, min(times + 1, 255) if at - seen <= window else 0
            expected.append(last[gram][1])
    keys = np.array([key for document in documents for key in document], np.uint32)
    assert repeats(keys, np.cumsum([0, *map(len, documents)]), n, window).tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_lines_equal_plain_python(seed):
    chance, unit = random.Random(seed), r"[a-z0-9]+|字"
    texts = ["".join(chance.choices("ab12字   .,+\n", k=chance.randrange(80))) for _ in range(200)]
    plain = [[line for line in text.split("\n") if re.search(unit, line)] for text in texts]
    flat = [line for document in plain for line in document]
    units, gaps = [tuple(re.findall(unit, line)) for line in flat], [re.split(unit, line)[1:-1] for line in flat]
    openings = [" ".join(line[:OPENING]).partition("字")[0].split() for line in units]

    lines = split_lines(split_units(pa.array(texts, pa.large_string())))
    assert np.diff(lines.offsets).tolist() == [len(document) for document in plain]
    assert [b - a for a, b in pairwise(lines.starts)] == [len(line) for line in units[:-1]]
    assert lines.stops.tolist() == [sum("." in gap for gap in line) for line in gaps]
    assert lines.marks.tolist() == [sum(bool(gap.strip()) for gap in line) for line in gaps]
    assert lines.numbers.tolist() == [sum(word[0].isdigit() for word in opening) for opening in openings]
    assert len(set(zip(units, lines.hashes, strict=True))) == len(set(units)) == len(set(lines.hashes))
