import json
import random
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest

import mindsieve
from mindsieve.config.templates import MOST_COUNTED, TemplatesSettings
from mindsieve.layers.templates import layer
from mindsieve.layers.templates.choice import choose, without
from mindsieve.layers.templates.layer import count_articles, smallest
from mindsieve.layers.templates.page_lines import Lines, hashes
from mindsieve.text.hosts import sites_of
from tests.support.direct import run_directly
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

ON = {"templates.enabled": True}
HEADER = "Harbour Gazette\nHome | News | Contact us"
FOOTER = "Printed in the valley since 1952.\n© 2024 Harbour Gazette. All rights reserved."
ARTICLES = [prose("en", seed) for seed in range(8)]
CHINESE = [prose("zh", seed) for seed in range(8)]


def strings(values):
    return pa.array(values, pa.large_string())


def stripped(texts):
    """The pages of one site, after the layer."""
    lines = Lines(strings(texts), strings(["site"] * len(texts)))
    articles = lines.articles()
    keys, counts = count_articles(lines.keys, articles[lines.page])
    site_pages = np.full(len(texts), len(set(articles)))
    pages = counts[keys.searchsorted(lines.keys)]
    return without(
        lines, *choose(lines, pages, site_pages, np.zeros(len(texts), bool), TemplatesSettings())
    ).to_pylist()


def records(host, texts):
    return [{"url": f"https://{host}/{at}", "text": text} for at, text in enumerate(texts)]


def framed(texts):
    return [f"{HEADER}\n{text}\n{FOOTER}" for text in texts]


def texts_of(out):
    return mindsieve.open(out).to_arrow()["text"].to_pylist()


@pytest.mark.parametrize(
    ("articles", "frame"),
    [
        (ARTICLES, f"{HEADER}\n{{}}\n{FOOTER}"),
        (ARTICLES, "Home\n|\nNews\n|\nSport\nWeather\n\n{}\n\n-----\n\nContact us\n"),
        (CHINESE, "首页 新闻 登录\n{}\n分享到：微博 微信\n青石镇新闻网 版权所有"),
        (CHINESE, "{}\n" + "免责声明：" + "本文内容由作者提供，" * 25),
    ],
)
def test_what_a_site_puts_around_its_articles_goes(articles, frame):
    assert stripped([frame.format(text) for text in articles]) == articles


def test_share_bars_and_adverts_go_from_inside_and_the_next_heading_stays():
    inside = "\n\nAdvertisement\n\nShare\nTweet\nEmail\n\nMethod\n"
    assert stripped([text.replace("\n", inside, 1) for text in ARTICLES]) == [
        text.replace("\n", "\n\nMethod\n", 1) for text in ARTICLES
    ]


@pytest.mark.parametrize(
    "frame",
    [
        "Abstract\n{0}\nSearch\n{1}\nSee also\n{2}",
        "{0}\nKeep out of the reach of children.\n{1}",
        "{0}\n```\n# Copyright (c) 2020, all rights reserved\nmain()\n```",
        "import os\nimport sys\n{0}\n    return 0;\n}}",
        "{0}\n\nCopyright\n=========\n\nThis document is in the public domain.",
        "{0}\n## Thread safety\nThis function is safe to call from any thread.",
        "Name | Length | Berth\nHeron | {3} | north\n{0}",
        "第一条 为了规范管理，制定本办法。\n{0}\n第二条 本办法由主管机关解释。\n本办法自发布之日起施行。",
        "Be it enacted as follows.\nSection 1. Title\n{0}\nSection 2. Start\n{1}\nThis Act binds the Crown.",
    ],
)
def test_what_repeats_by_nature_stays(frame):
    texts = [frame.format(*text.split("\n")[:3], at) for at, text in enumerate(ARTICLES)]
    assert stripped(texts) == texts


@pytest.mark.parametrize(
    "article", [EN1, ZH1, "床前明月光\n疑是地上霜\n举头望明月\n低头思故乡", ZH1.replace("\n", "")[:120] + "欢迎关注。"]
)
@pytest.mark.parametrize("extra", ["", "\nPosted on 2024-03-{at:02d} at 10:00 by reader {at}", "\n{comment}"])
def test_copies_of_an_article_do_not_erase_it(article, extra):
    if "comment" in extra and len(article) < 200:
        article = f"{article}\n{EN1}"
    copies = [article + extra.format(at=at, comment=prose("en", at, 4) * 3) for at in range(12)]
    assert stripped(copies) == copies
    assert all(article in text for text in stripped(framed(copies + ARTICLES))[:12])


def test_a_line_on_too_few_pages_stays():
    assert stripped(framed(ARTICLES[:2])) == framed(ARTICLES[:2])
    texts = [f"{text}\nThe mayor was there too." for text in ARTICLES[:3]] + ARTICLES[3:]
    assert stripped(texts) == texts


def test_sites():
    urls = ["https://WWW.Example.org:8080/a", "http://u:p@a.example.org.?q", "<http://[::1]/>", "file:///a", "a", None]
    assert sites_of(strings(urls)).to_pylist() == ["example.org", "a.example.org", "[::1]", None, None, None]
    bare = ["example.org/a", "www.example.org", "a.html", "pages/a.html"]
    assert sites_of(strings(bare)).to_pylist() == ["example.org", "example.org", None, None]


def test_lines_and_their_hashes_match_plain_python():
    chance = random.Random(0)
    texts = ["".join(chance.choices("ab文 \t\n", k=chance.randrange(30))) for _ in range(500)]
    lines = Lines(strings(["unused", *texts])[1:], strings(["site"] * len(texts)))
    expected = [line for text in texts for line in text.split("\n")]
    assert [line.removesuffix("\n") for line in lines.text.to_pylist()] == expected
    assert lines.joined(np.ones(len(expected), bool)).to_pylist() == texts
    pairs = set(zip(("".join(line.split()) for line in expected), hashes(lines.text).tolist(), strict=True))
    assert len(pairs) == len({text for text, _ in pairs}) == len({number for _, number in pairs})


def test_counts_are_exact_when_small_close_when_large_and_free_of_the_split():
    chance = np.random.default_rng(0)
    keys = np.repeat(np.arange(5, dtype=np.uint64), [1, 7, MOST_COUNTED, 3000, 40_000])
    articles = chance.choice(chance.integers(0, 1 << 63, 20_000), len(keys))
    different = defaultdict(set)
    for key, article in zip(keys.tolist(), articles.tolist(), strict=True):
        different[key].add(article)
    true, counts = [len(found) for found in different.values()], count_articles(keys, articles)[1].tolist()
    assert counts[:3] == true[:3]
    assert counts == pytest.approx(true, rel=0.2)
    parts = [smallest(keys[at], articles[at]) for at in np.array_split(chance.permutation(len(keys)), 7)]
    assert count_articles(*map(np.concatenate, zip(*parts, strict=True)))[1].tolist() == counts


def test_a_line_on_more_pages_than_are_counted_goes_from_all(tmp_path):
    texts = [f"The tide table for day {day} of the year is out." for day in range(3 * MOST_COUNTED)]
    write_jsonl(tmp_path / "a.jsonl", records("a.example", [f"{text}\nAll rights reserved." for text in texts]))
    run_directly([tmp_path / "a.jsonl"], tmp_path / "out", ON)
    assert texts_of(tmp_path / "out") == texts


def test_a_run_removes_a_sites_lines_from_that_site_only_and_lists_them(curate, cli, tmp_path):
    others = [*records("other.example", framed(ARTICLES[6:7])), {"text": framed(ARTICLES)[7]}]
    source = write_jsonl(
        tmp_path / "a.jsonl", records("www.a.example", [*framed(ARTICLES[:6]), f"{HEADER}\n{FOOTER}"]) + others
    )
    for name, size in {"one": 32.0, "many": 0.003}.items():
        stats = curate(source, tmp_path / name, "bare", ON | {"ingest.shard_mb": size})
        assert (stats["shards"] > 1, stats["dropped"]) == (name == "many", {"templates.empty": 1})
        assert texts_of(tmp_path / name) == [*ARTICLES[:6], f"{HEADER}\n{FOOTER}", *framed(ARTICLES[6:])]
    listed = [json.loads(line) for line in cli("templates", tmp_path / "many").stdout.splitlines()]
    assert listed == [
        {"site": "a.example", "line": line, "pages": 7} for line in sorted(f"{HEADER}\n{FOOTER}".split("\n"))
    ]


def test_a_crawl_drop_learns_from_earlier_ones_and_leaves_them_as_they_were(curate, tmp_path):
    out, settings = tmp_path / "out", ON | {"rules.enabled": True}
    curate(write_jsonl(tmp_path / "1.jsonl", records("a.example", framed(ARTICLES[:2]))), out, "bare", settings)
    curate(write_jsonl(tmp_path / "2.jsonl", records("a.example", framed(ARTICLES[:2]))), out, "bare", settings)
    stats = curate(
        write_jsonl(tmp_path / "3.jsonl", records("a.example", framed(ARTICLES[2:3]))), out, "bare", settings
    )
    assert texts_of(out) == [*framed(ARTICLES[:2]) * 2, ARTICLES[2]]
    assert stats["measured"]["templates"] == stats["measured"]["rules"] == 1

    assert not any(curate([], out, "bare", settings | {"rules.min_chars": 300})["computed"].values())
    assert not any(curate([], out, "bare", settings | {"templates.min_share": 0.6})["computed"].values())
    assert curate([], out, "bare", settings | {"templates.enabled": False})["computed"]["rules"] == 1
    assert mindsieve.open(out).templates().num_rows == 0


@pytest.mark.parametrize(
    ("articles", "steps"),
    [
        (ARTICLES, "Sign in to your account and choose Billing."),
        (CHINESE, "第一步，下载并安装手机银行客户端。\n第二步，点击进入个人中心，扫码支付。\n第三步，输入密码。"),
    ],
)
def test_instructions_stay_inside_an_article_and_go_from_its_edge(articles, steps):
    guides = [text.replace("\n", f"\n{steps}\n", 1) for text in articles[:4]]
    assert stripped(guides) == guides
    prompt = steps.split("\n")[0]
    assert stripped([f"{text}\n{prompt}" for text in articles]) == articles


def test_a_shard_is_rewritten_alike_in_any_number_of_batches(curate, tmp_path, monkeypatch):
    monkeypatch.setattr(layer, "_BATCH_BYTES", 2000)
    pages = records("a.example", framed(ARTICLES)) + records("b.example", framed(CHINESE))
    curate(write_jsonl(tmp_path / "in.jsonl", pages), tmp_path / "out", "bare", ON)
    assert texts_of(tmp_path / "out") == ARTICLES + CHINESE
