"""Records without a URL lose the header and footer of their source, and nothing that is content."""

import random

import numpy as np
import pytest

import mindsieve
from mindsieve.config.templates import TemplatesSettings
from mindsieve.layers.templates.choice import without
from mindsieve.layers.templates.edges import DEPTH, ENOUGH_PAGES, abridged, choose_edges
from mindsieve.layers.templates.layer import count_articles
from mindsieve.layers.templates.page_lines import Lines
from tests.layers.templates.test_templates import ON, framed, records, strings, texts_of
from tests.support.direct import run_directly
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

ENGLISH, CHINESE = ([prose(language, seed) for seed in range(ENOUGH_PAGES + 2)] for language in ("en", "zh"))
FOOTER = "Thanks for reading the Harbour Gazette."


def stripped(texts, is_law=False, **settings):
    """The texts of one source, after the layer."""
    names = strings(["source"] * len(texts))
    short, has_edges = abridged(strings(texts))
    edges, lines = Lines(short, names), Lines(strings(texts), names)
    articles, counted = edges.articles(), has_edges[edges.page]
    found = dict(zip(*count_articles(edges.keys[counted], articles[edges.page[counted]]), strict=True))
    pages, sizes = np.array([found.get(key, 1) for key in lines.keys]), np.full(len(texts), len(set(articles)))
    chosen = choose_edges(lines, pages, sizes, np.full(len(texts), is_law), TemplatesSettings(**settings))
    return without(lines, *chosen).to_pylist()


def of_source(name, texts):
    return [{"source": name, "text": text} for text in texts]


@pytest.mark.parametrize(
    ("articles", "frame"),
    [
        (ENGLISH, f"{{}}\n\n{FOOTER}\nPrinted in the valley since 1952.\n"),
        (ENGLISH, "Harbour Gazette\nHome | News | Contact us\n{}\n© 2024 Harbour Gazette"),
        (ENGLISH, "{}\n\n-----\nThe Gazette is owned by its readers."),
        (ENGLISH, "Downloaded from www.gazette.example\r\n\r\n{}"),
        (CHINESE, "{}\n本文由青石镇文化站整理。\n更多内容请关注我们的公众号。"),
        (CHINESE, "来源：青石镇新闻网\n{}\n" + "免责声明：" + "内容由作者提供，" * 25),
    ],
    ids=range(6),
)
def test_a_sources_header_and_footer_go(articles, frame):
    assert stripped([frame.format(text) for text in articles]) == articles


@pytest.mark.parametrize(
    "frame",
    [
        "诗曰：\n{}\n欲知后事如何，且听下回分解。",
        "Once upon a time\n{}\nAnd they lived happily ever after.\n\nTHE END",
        "Dear Sir,\n{}\nYours faithfully,\nThe Harbour Master",
        "{}\nRow, boys, row\nThe tide is running low\nRow, boys, row",
        "Answer the question below.\n{}\nAnswer:",
        "Home\n{}\nReferences",
        "{}\nExternal links\nTide tables at www.tides.example",
        "{}\n\nCopyright\n=========\n\nCopyright 2020 the authors. All rights reserved.",
        "{}\n## Licence\nSee https://licence.example for the terms.",
        "第一条 为了规范管理，制定本办法。\n{}\n第二条 附表仅供参考。\n本办法自发布之日起施行，附件见 www.example.cn。",
        "// Copyright 2020 The Authors. All rights reserved.\n// See https://licence.example\n{}",
        "/*\nCopyright (c) 2020 The Authors\n*/\nint tide = 0;\n{}",
        "{}\n```\ncurl https://tides.example/today\n```",
        "{}\nThe full tables are kept by the harbour office and\nare also on www.tides.example for all to read.",
        "Copyright (c) 2020 The Authors\n" + EN1[:450].replace("\n", " ") + "\n{0} {0}",
    ],
    ids=range(15),
)
def test_content_that_a_source_repeats_stays(frame):
    texts = [frame.format(text) for text in ENGLISH]
    assert stripped(texts) == texts


def test_a_closing_formula_above_a_footer_stays():
    chapters = [f"{text}\n欲知后事如何，且听下回分解。" for text in CHINESE]
    assert stripped([f"{text}\n本书由青石书屋整理" for text in chapters]) == chapters


def test_a_footers_words_stay_inside_a_text():
    inside = f"{ENGLISH[0]}\n{FOOTER}\nThat is how each issue ends."
    assert stripped([inside, *(f"{text}\n{FOOTER}" for text in ENGLISH[1:])]) == [inside, *ENGLISH[1:]]


def test_a_footer_needs_a_share_of_its_source_or_many_texts():
    others = [prose("en", seed) for seed in range(100, 130)]
    footed = [f"{text}\n{FOOTER}" for text in ENGLISH]
    assert stripped(footed[:3]) == ENGLISH[:3]
    assert stripped(footed[:2]) == footed[:2]
    assert stripped(footed[: ENOUGH_PAGES - 1] + others) == footed[: ENOUGH_PAGES - 1] + others
    assert stripped(footed + others) == ENGLISH + others


def test_copies_of_one_text_teach_nothing():
    copies = [f"Copy {at}\n{EN1}\n{FOOTER}" for at in range(20)]
    assert stripped(copies) == copies


def test_a_long_footer_goes_only_under_a_higher_limit():
    texts = [f"{text}\n{FOOTER}\n{'We are a small paper. ' * 10}\n{'We like the sea. ' * 12}" for text in ENGLISH]
    assert stripped(texts) == texts
    assert stripped(texts, max_footer_bytes=1000) == ENGLISH


def test_law_loses_only_notices():
    texts = [f"{text}\nThe schedule is at www.law.example." for text in ENGLISH]
    assert stripped([f"{text}\nAll rights reserved." for text in texts], is_law=True) == texts


def test_no_text_is_emptied():
    odd = ["", "\n\n", "---\n---", FOOTER, f"{FOOTER}\n{FOOTER}"]
    assert stripped(odd) == [text.rstrip("\n") for text in odd]
    assert stripped([f"{text}\n{FOOTER}" for text in ENGLISH] + odd[2:]) == ENGLISH + odd[2:]


def test_abridging_equals_plain_python():
    chance, choices = random.Random(0), ["", "tide", "a boat", "the harbour wall", "the mill", "© 1952"]
    texts = [chance.choices(choices, [3, 3, 3, 1, 3, 0.5], k=chance.randrange(1, 30)) for _ in range(300)]
    short, has_edges = abridged(strings(["".join(f"{line}\n" for line in lines) for lines in texts]))
    for lines, found, is_kept in zip(texts, short.to_pylist(), has_edges, strict=True):
        filled = [at for at, line in enumerate(lines) if line]
        edges = {*filled[:DEPTH], *filled[-DEPTH:]}
        assert is_kept == any("©" in lines[at] for at in edges)
        longest = max(len(line.encode()) for line in lines)
        kept = [line for at, line in enumerate(lines) if len(line.encode()) == longest or (is_kept and at in edges)]
        assert found.splitlines() == kept


@pytest.mark.parametrize("shard_mb", [32.0, 0.004])
def test_a_run_keeps_sources_and_sites_apart(tmp_path, shard_mb):
    footed = [f"{text}\n{FOOTER}" for text in ENGLISH]
    rows = of_source("gazette", footed[:6]) + records("a.example", framed(CHINESE[:4])) + of_source("post", footed[6:8])
    rows += of_source("gazette", footed[8:9])
    run_directly([write_jsonl(tmp_path / "a.jsonl", rows)], out := tmp_path / "out", ON | {"ingest.shard_mb": shard_mb})
    assert texts_of(out) == ENGLISH[:6] + CHINESE[:4] + footed[6:8] + ENGLISH[8:9]
    assert {"site": "source:gazette", "line": FOOTER, "pages": 7} in mindsieve.open(out).templates().to_pylist()


@pytest.mark.parametrize("by_source", [True, False])
def test_a_crawl_drop_learns_a_footer_from_earlier_ones(tmp_path, by_source):
    footed = [f"{text}\n{FOOTER}" for text in ENGLISH[:3]]
    drops = [write_jsonl(tmp_path / f"{at}.jsonl", of_source("gazette", [text])) for at, text in enumerate(footed)]
    run_directly(drops, tmp_path / "out", ON | {"templates.by_source": by_source})
    assert texts_of(tmp_path / "out") == [*footed[:2], ENGLISH[2] if by_source else footed[2]]
