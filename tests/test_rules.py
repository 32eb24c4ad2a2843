import random
import re
import textwrap
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.rules.layer import RULES, Rules
from mindsieve.rules.lines import OPENING, split_lines
from mindsieve.rules.repeats import WIDEST_WINDOW, repeats
from mindsieve.text.units import split_units
from tests.texts import EN1, EN2, EN3, FR1, JA1, ZH1, ZH2, ZH3, prose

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
}
JUNK = [
    ("min_chars", "Page not found."),
    ("max_broken_share", re.sub("[的了在]", "锟斤拷", ZH1)),
    ("max_broken_share", EN1.replace("e", "\ufffd")),
    ("max_rare_han_share", ZH1.encode().decode("gbk", "ignore")),
    ("max_url_share", "\n".join(f"see https://example.org/archive/{word}/index.html" for word in WORDS[:30])),
    ("max_log_line_share", "\n".join(f"2024-03-15 12:30:{i:02} INFO the {WORDS[i]} is ready." for i in range(20))),
    ("max_short_line_share", "\n".join(f"- {WORDS[i]} {WORDS[i + 1]}" for i in range(0, 60, 2))),
    ("max_short_line_share", "\n".join(HANZI[i : i + 4] for i in range(0, 120, 4))),
    ("max_list_line_share", "\n".join(HANZI[i : i + 18] for i in range(0, 360, 18))),
    ("max_repeated_line_share", "The shop is closed on Mondays.\n" * 12),
    ("max_repeated_ngram_share", ZH1[:80].replace("\n", "") * 10),
    ("max_keyword_share", ", ".join(f"cheap garden sheds {word}" for word in WORDS[:60])),
    ("max_keyword_share", "，".join(f"{HANZI[i : i + 2]}搬家公司价格" for i in range(0, 100, 2))),
    ("max_special_share", "★☆★☆ welcome ★☆★☆ ♥♥♥♥♥♥ to my page ♥♥♥♥♥♥ ►►►►►► enter ◄◄◄◄◄◄"),
    ("max_digit_share", "Results: " + " ".join(str(7919 * i) for i in range(40))),
    ("max_punctuation_share", "太差了" + "！" * 60),
    ("min_stop_word_share", " ".join(colour + thing for colour in "红黄蓝绿黑白" for thing in "鞋帽裙裤袜")),
    ("max_mean_sentence", HANZI[:900]),
]


def measure(texts, **columns):
    return Rules(RulesSettings()).measure(Documents.of(texts, **columns))


def hits(texts, columns=(), **settings):
    """Decides from the stored columns alone: the text is withheld."""
    table = pa.table(dict(measure(texts, **dict(columns))), Rules.schema)
    stored = {name: table[name].combine_chunks() for name in table.column_names}
    stored |= {name: pa.array(values) for name, values in dict(columns).items()}
    return list(Rules(RulesSettings(**settings)).decide(Documents(stored.get, np.arange(len(texts)))))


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
    assert sorted(names) == sorted(set(RulesSettings.model_fields) - {"enabled"})
    found = hits([EN1], **dict.fromkeys(names, 1))
    assert [(hit.rule, hit.limit, len(hit.value)) for hit in found] == [(name, 1, 1) for name in names]
    assert hits([EN1], **dict.fromkeys(names)) == []
    assert RulesSettings().measuring_settings() == {}


def test_no_words():
    assert all(np.isfinite(values).all() for values in measure(NO_WORDS).values())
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
    assert reasons([EN1, EN1], {"url_chars": [100, 10 * len(EN1)]}) == [None, "max_url_share"]


def test_url_share_is_the_same_with_urls_kept_or_removed():
    url, text = "https://example.org/tides", "Times are at {} today"
    for written, columns in ((url, {}), (url, {"url_chars": [len(url)]}), ("", {"url_chars": [len(url)]})):
        assert measure([text.format(written)], **columns)["url_share"] == pytest.approx(25 / 40)


def test_word_rules_spare_other_languages():
    strict = {"min_stop_word_share": 0.9}
    assert reasons([EN1, ZH1, FR1, JA1], **strict) == ["min_stop_word_share"] * 2 + [None] * 2
    assert reasons([EN1, EN1], {"lang": ["en", "sco"]}, **strict) == ["min_stop_word_share", None]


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
