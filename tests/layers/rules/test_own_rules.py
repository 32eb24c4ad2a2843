"""What users bring to the `rules` layer: block lists, and rules written in Python."""

import gzip
import pickle
import random
import sys
from functools import partial
from pathlib import Path

import pytest

import mindsieve
from mindsieve import RunFailed, WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.layers.rules.custom import with_rules
from mindsieve.layers.rules.layer import Rules
from tests.layers.rules.test_rules import hits, reasons
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, EN2, EN3, ZH1, ZH2

SHOUTING = """
def shouting(text, lang):
    return sum(map(str.isupper, text)) / len(text) if lang == "en" else None
"""


def layer(**settings):
    return Rules(load_recipe("default", {"rules": settings}).rules)


def matched(texts, columns=(), **settings):
    """The entry for which each document is dropped."""
    first = hits(texts, columns, **settings)[0]
    return [entry if dropped else None for entry, dropped in zip(first.detail, first.dropped, strict=True)]


def blocked(urls, **settings):
    return matched([EN1] * len(urls), {"url": urls}, **settings)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


def test_hosts_block_their_subdomains_and_nothing_else():
    expected = {
        "https://spam.example/a": "spam.example",
        "HTTP://user@A.b.Spam.Example.:8080/": "spam.example",
        "https://nospam.example/spam.example": None,
        "https://spam.example.org/": None,
        "https://www.gov.example/": "www.gov.example",
        "https://tax.gov.example/": None,
        "https://xn--fsqu00a.example/": "xn--fsqu00a.example",
        "https://例子.example/": "xn--fsqu00a.example",
        "http://192.0.2.7/": "192.0.2.7",
        "not a url": None,
        None: None,
    }
    entries = ["spam.example", "www.gov.example", "例子.example", "192.0.2.7"]
    assert blocked(list(expected), block_hosts=entries) == list(expected.values())
    assert matched([EN1], block_hosts=entries) == [None]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", "\ufeff# mine\r\n\r\n  A.example  # noisy\r\n*.b.example\r\n"),
        ("wide.txt", "https://a.example/\n.b.example\n".encode("utf-16")),
        ("hosts", "127.0.0.1 localhost\n::1 ip6-localhost\n0.0.0.0\ta.example b.example #ads\n"),
        ("ads.txt", "[Adblock Plus]\n! Title\n||a.example^\n||b.example^\n||c.example/ad^\nc.example##.ad\n-ad-1."),
        ("sheet.csv", 'Domain,why\na.example,"not c.example, though"\nb.example,\n'),
        ("ranks.csv", "1,a.example\n2,b.example\n"),
        ("notes.txt", "a.example example\nb.example,example,3\n"),
        ("list.json", '["a.example", "b.example"]'),
        ("domains.gz", gzip.compress(b"a.example\nb.example", mtime=0)),
    ],
)
def test_host_files_as_people_save_them(saved, name, content):
    urls = [f"https://x.{letter}.example/" for letter in "abc"]
    assert blocked(urls, block_hosts_files=saved(name, content)) == ["a.example", "b.example", None]


def test_words_match_whole_units():
    expected = {
        "What an ASS.": "ass",
        "A class of assistants.": None,
        "An ｅｓｓａｙ\nmill": "essay mill",
        "Finish the essay. Mill the corn.": None,
        "可以代开 发票吗": "代开发票",
        "请人代开，发票另寄": None,
        "I write C++.": "C++",
        "Plan c, or abc++": None,
        "好🖕": "🖕",
        "房间888号": "888",
        "": None,
    }
    entries = ["ass", "essay mill", "代开发票", "c++", "🖕", 888, " "]
    assert matched(list(expected), block_words=entries) == list(expected.values())
    assert matched(["ass", "ass, c++"], block_words=entries, max_blocked_words=1) == [None, "ass"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gbk.txt", "# 这是我们自己整理的屏蔽词，每行一个\r\n代开发票\r\nessay mill\r\n".encode("gbk")),
        ("line.txt", "代开发票，essay mill、"),
        ("weights.txt", "代开发票\tword\nessay mill,3\n"),
        ("ids.csv", "id,word\n3,代开发票\n4,essay mill\n"),
        ("titled.csv", "每行一个,\n,\n序号,敏感词\n3,代开发票\n4,essay mill\n"),
        ("unknown.csv", "每行一个,weight\n代开发票,3\nessay mill,3\n"),
        ("row.csv", "代开发票,essay mill"),
        ("commas.txt", "代开发票\nessay mill\nword, please\n3,000\n"),
        ("commas.json", '["代开发票", "essay mill", "word, please"]'),
        ("sheet.csv", "word;kind\n代开发票;3\nessay mill;word\n"),
    ],
)
def test_word_files_as_people_save_them(saved, name, content):
    found = matched(["可代开发票", "an essay mill", "word 3 每行一个"], block_words_files=saved(name, content))
    assert found == ["代开发票", "essay mill", None]


def test_long_lists(saved):
    chance = random.Random(0)
    names = [f"w{chance.getrandbits(40):x}" for _ in range(20_000)]
    hosts, words = saved("hosts", ".example\n".join(names[:10_000])), saved("words", "\n".join(names[:10_000]))
    expected = names[9000:9999] + [None] * 1000
    asked = names[9000:9999] + names[-1000:]
    assert matched(asked, block_words_files=words) == expected
    found = blocked([f"//{name}.example" for name in asked], block_hosts_files=hosts)
    assert found == [name and f"{name}.example" for name in expected]
    assert len(pickle.dumps(layer(block_hosts_files=hosts, block_words_files=words))) < 10_000


def test_a_list_is_known_by_its_content(saved):
    keys = [layer(block_words_files=saved(name, text)).models for name, text in ("ax", "bx", "ay", ("a", ""))]
    assert keys[0] == keys[1] != keys[2] != keys[3]


def test_an_exempt_source_passes_lists_and_own_rules(saved):
    own = {"function": saved("mine.py", SHOUTING) + ":shouting", "max": 0}
    columns = {"source": ["a", "b"], "url": ["//a.example"] * 2, "lang": ["en"] * 2}
    settings = {"block_hosts": "a.example", "block_words": "the", "custom": own}
    found = hits([EN1] * 2, columns, overrides={"source": "b", "enabled": False}, **settings)
    assert [hit.dropped.tolist() for hit in found if hit.dropped.any()] == [[True, False]] * 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"block_hosts": ["a.example/page"]}, "entry 1: 'a.example/page' is not a host"),
        ({"block_hosts_files": "ranks.csv"}, "ranks.csv: it has several columns"),
        ({"block_hosts_files": "missing"}, "cannot read .*missing: No such file"),
        ({"block_words_files": "."}, "Is a directory"),
        ({"block_words_files": "sheet.xlsx"}, "it is not text"),
        ({"block_words": "words.txt"}, "name it in rules.block_words_files"),
        ({"block_words": "word " * 50}, "over 200 characters"),
        ({"custom": "mine.py:shouting"}, "an entry is written as"),
        ({"custom": {"function": "mine.py", "max": 1}}, "FILE.py:NAME"),
        ({"custom": {"function": "mine:shouting", "maxx": 1}}, "no maxx; use max"),
        ({"custom": {"function": "mine:shouting"}}, "needs `min` or `max`"),
        ({"custom": {"function": "mine:shouting", "name": "chars", "max": 1}}, "'chars' is taken"),
        ({"custom": {"function": "mine:shout", "max": 1}}, "no function or class shout; it defines: shouting, title"),
        ({"custom": {"function": "mine:title", "max": 1}}, "it gave a str"),
        ({"custom": {"function": "mine:dated", "max": 1}}, "it asks for date"),
        ({"custom": {"function": "mine:broken", "max": 1}}, r"ZeroDivisionError.*mine.py, line 6"),
        ({"custom": {"function": "yours.py:f", "max": 1}}, "there is no file"),
        ({"custom": {"function": "yours:f", "max": 1}}, "No module named 'yours'"),
    ],
)
def test_wrong_lists_and_rules_are_refused(saved, settings, message):
    saved("ranks.csv", "a.example,news\nb.example,shop\n")
    saved("sheet.xlsx", b"PK\3\4" + bytes(range(256)))
    more = "def title(text): return text[:9]\ndef dated(text, date): return 1\ndef broken(text): return 1 / 0\n"
    saved("mine.py", SHOUTING + more)
    with pytest.raises(WrongCall, match=message):
        layer(**settings)


def test_an_own_rule_has_limits_like_any_other(saved):
    own = {"function": saved("mine.py", SHOUTING) + ":shouting", "min": 0.001, "max": 0.3}
    own["overrides"] = [{"domain": "law", "max": None}]
    texts = [EN1, EN1.upper(), EN1.lower(), EN1.upper(), ZH1]
    columns = {"lang": ["en"] * 4 + ["zh"], "domain": [None] * 3 + ["law", None]}
    assert reasons(texts, columns, custom=own) == [None, "max_shouting", "min_shouting", None, None]


def test_changed_code_measures_again_and_a_changed_limit_does_not(saved):
    def key(marks="!", code="", **entry):
        saved("marks_of_mine.py", f"MARKS = {marks!r}")
        saved("mine.py", f"from marks_of_mine import MARKS\ndef count(text): return text.count(MARKS){code}")
        built = layer(custom={"function": "mine:count", "max": 1} | entry)
        return str([built.models, built.settings.measuring_settings()])

    assert key() == key(max=2)
    assert len({key(), key(marks="?"), key(code=" + 1"), key(version=2)}) == 4


def test_a_fault_of_the_rule_names_the_document(saved):
    built = layer(custom={"function": saved("mine.py", "def first(text): return 1 / len(text)") + ":first", "max": 1})
    with pytest.raises(RunFailed, match="first fails on document b: ZeroDivisionError"):
        built.measure(Documents.of(["x", ""], id=["a", "b"]))


def occurrences(text, word="the"):
    return text.count(word)


def test_functions_are_given_an_address(tmp_path):
    def custom(function, **entry):
        settings = with_rules({}, [{"function": function, "max": 1} | entry], load_recipe(), str(tmp_path))
        return layer(custom=settings["rules.custom"])

    assert custom(occurrences).settings.custom[0].function.endswith("test_own_rules.py:occurrences")
    first, second = (custom(partial(occurrences, word=word), name="count") for word in "ab")
    assert first.models != second.models
    assert pickle.loads(pickle.dumps(second)).measure(Documents.of(["abb"]))["custom_count"] == [2]
    with pytest.raises(WrongCall, match="needs a name"):
        custom(lambda text: 1)


def test_a_run_with_lists_and_own_rules(server, saved):
    texts = {"kept": EN1, "host": EN2, "word": f"{ZH1}代开发票", "file": EN3.upper(), "closure": ZH2}
    records = [{"id": name, "text": text, "url": f"https://www.{name}.example/"} for name, text in texts.items()]
    recipe = "rules: {block_hosts_files: hosts, block_words: 代开发票, custom: {function: 'mine:shouting', max: 0.5}}"
    saved("hosts", "host.example"), saved("mine.py", SHOUTING), saved("recipe.yaml", recipe)
    settings = {f"{name}.enabled": False for name in ("templates", "exact", "near", "ppl", "export")}
    unwanted = {"closure"}
    rules = [{"function": lambda text, id: id in unwanted, "name": "unwanted", "max": 0}]

    mindsieve.curate(write_jsonl(Path("in.jsonl"), records), "out", "recipe.yaml", settings, 1, rules=rules)
    table = mindsieve.open("out").to_arrow(columns=["reason", "detail", "limit", "custom_unwanted"])
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (None, None, None, 0),
        ("rules.block_hosts", "host.example", None, 0),
        ("rules.block_words", "代开发票", 0, 0),
        ("rules.max_shouting", None, 0.5, 0),
        ("rules.max_unwanted", None, 0, 1),
    ]
