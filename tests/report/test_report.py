"""report.html: its figures, its bounds, and what a browser makes of it."""

import random
import re
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import mindsieve
from mindsieve.config.report import ReportSettings
from mindsieve.layer import Hit
from mindsieve.report import collecting, statistics
from mindsieve.report.collecting import health_shares
from mindsieve.report.health import health_of
from mindsieve.report.page import render
from mindsieve.report.samples import shown_samples
from mindsieve.report.sentence_fingerprints import fingerprints
from mindsieve.report.shard_statistics import SAMPLE_CHARACTERS
from mindsieve.report.statistics import Statistics, fingerprint_table
from mindsieve.report.summarising import summarise
from mindsieve.report.summary import SUMMARY, Group, Histogram, Line, Rule, Summary, combined
from mindsieve.workspace.rule_statistics import BINS_A_UNIT, counts_table, from_axis, rule_statistics, to_axis
from mindsieve.workspace.shard import Curated
from tests.privacy.test_masked_outputs import ALL, EMAIL, PHONE, leaks
from tests.support.browser import chromium_page
from tests.support.direct import DirectRunner
from tests.support.inputs import good_records, write_jsonl
from tests.support.outputs import byte_tokenizer, documents
from tests.support.texts import FR1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

SCRIPT = "</blockquote><script>document.title = 'run'</script><img src=http://127.0.0.1:9/a.png>"
IMAGE = "![picture](http://127.0.0.1:9/b.png)"
FOOTER = "Copyright 2024 Harbour Post. All rights reserved."
ITEM = "Which of the seven lighthouses along the northern coast was the first to burn paraffin instead of whale oil?"
HIDDEN_PHONE = "".join(f"&amp;#{ord(digit)};" for digit in "13812345678")


@pytest.fixture(scope="module")
def out(curate, tmp_path_factory):
    """Two crawl drops, the first of two shards."""
    folder = tmp_path_factory.mktemp("report")
    good = good_records("a", 24)
    site = [
        {"text": f"{prose('en', at, 16 + 60 * (at == 0))}\n{FOOTER}", "url": f"http://harbour.example/{at}"}
        for at in range(4)
    ]
    odd = [
        {"id": SCRIPT, "source": SCRIPT, "domain": "<svg onload=x>", "text": f"{SCRIPT}<b> {IMAGE}\n{prose('en', 9)}"},
        {
            "id": EMAIL,
            "url": f"http://a.example/?tel={PHONE}",
            "text": f"<p>{EMAIL} {HIDDEN_PHONE}</p>{prose('en', 8)}",
        },
        {"id": "short", "text": "1 2 3 go"},
        {"id": "french", "text": FR1},
        {"id": "near", "text": f"{good[0]['text']} Thanks."},
        {"id": "blocked", "url": "http://withdrawn.example/", "text": f"Withdrawn. {prose('en', 7)}"},
        {"id": "tested", "text": f"{ITEM} {prose('en', 6)}"},
        b"{cut off",
    ]
    settings = {"export.formats": ["megatron"], "export.tokenizer": byte_tokenizer(folder / "t.json")}
    settings |= {"ingest.shard_mb": 0.03, "ppl.enabled": False}
    settings["rules.block_hosts"] = ["withdrawn.example"]
    settings["decontaminate.sets"] = [str(write_jsonl(folder / "evaluation.jsonl", [{"question": ITEM}]))]
    curate(write_jsonl(folder / "1.jsonl", good + site + odd), folder / "out", settings=settings)
    curate(write_jsonl(folder / "2.jsonl", [good[1] | {"id": "again"}]), folder / "out", settings=settings)
    return folder / "out"


@pytest.fixture(scope="module")
def summary(out):
    newest = max(out.glob(f"store/report/results/*/{SUMMARY}"), key=lambda path: path.stat().st_mtime_ns)
    return Summary.model_validate_json(newest.read_bytes())


def test_the_groups_agree_with_the_documents(out, summary):
    found, stats = documents(out), mindsieve.open(out).stats()
    assert stats["shards"] > 2 and stats["report"] == str(out / "versions/00002/report.html")
    assert not {"report", "alarms"} & {stage["layer"] for stage in stats["funnel"]}
    for name, groups in summary.groups.items():
        shown = {
            (group.label, reason): n for group in groups for reason, n in (group.dropped | {None: group.kept}).items()
        }
        assert +Counter(shown) == Counter(((each[name] or "")[:80], each["reason"]) for each in found)
        assert combined(groups).kept_size == stats["tokens"]
    lost = combined(summary.groups["source"]).lost  # this tokenizer has a token a byte
    assert lost["language"] == pytest.approx(len(FR1.strip().encode()), rel=0.02)
    assert lost["templates"] == pytest.approx(4 * len(FOOTER), rel=0.05)


def test_samples_pair_copies_across_crawl_drops_and_show_what_was_cut(summary):
    (exact,), (near,) = summary.samples["exact.duplicate"], summary.samples["near.duplicate"]
    assert (exact.id, exact.other_id, exact.other) == ("again", "a1", exact.text)
    assert {near.id, near.other_id} == {"near", "a0"}
    assert all(FOOTER in each.text and FOOTER not in each.other for each in summary.samples["templates."])
    assert summary.lines == [Line(site="harbour.example", line=FOOTER, pages=4)]
    assert summary.health.duplicates == (pytest.approx(2 / 36), 0)


def test_the_page_holds_no_personal_data(out, summary):
    page = (out / "latest/report.html").read_text()
    assert not leaks(page) and not leaks(summary.model_dump_json()) and "#49;" not in page


def test_the_page_holds_nothing_that_a_list_keeps_out_and_no_path(out):
    page = (out / "latest/report.html").read_text()
    assert all(f"DIR --reason={reason}<" in page for reason in ("rules.block_hosts", "decontaminate.overlap"))
    assert not [each for each in ("withdrawn", "paraffin", "evaluation.jsonl", out.parent.name) if each in page.lower()]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"<p>Call {HIDDEN_PHONE}</p>", "<p>Call <PHONE></p>"),
        ("https://k3y@a.example/?p=12&amp;sig=9f8e7d6c5b4a3f2e 好", "https://…@a.example/?p=12&amp;sig=… 好"),
        ("<b>x=a_long_name_here</b> &amp; 5%20", "<b>x=a_long_name_here</b> &amp; 5%20"),
    ],
)
def test_uncleaned_samples_hide_nothing_in_markup_or_urls(text, shown):
    row = {"kind": "clean.only"} | dict.fromkeys(("id", "url", "text"), text)
    ((sample,),) = shown_samples(pa.Table.from_pylist([row], statistics.SAMPLES), ALL).values()
    assert {sample.id, sample.url, sample.text} == {shown}


def test_a_shard_with_most_of_the_kept_documents_gives_most_of_their_sample(out):
    shard = replace(mindsieve.open(out).dataset.shards[0], rows=10_000, live_count=50)
    shares = health_shares([replace(shard, live_count=10_000), *[shard] * 99])
    assert shares[0] > 0.67 * statistics.HEALTH_DOCUMENTS and shares[1] < 50


def test_statistics_merged_in_a_tree_give_the_same_summary(out, summary, tmp_path, monkeypatch):
    monkeypatch.setattr(collecting, "_MERGED_AT_ONCE", 2)
    runner, dataset = DirectRunner(shutil.copytree(out, tmp_path / "out", symlinks=True)), mindsieve.open(out).dataset
    assert collecting.summarise_dataset(runner, dataset, [Curated("drop-1", "all", dataset.shards)]) == summary
    assert [job.step for job, _ in runner.done].count("merge") == 2


def test_a_sample_that_is_cut_inside_personal_data_shows_none_of_it():
    before = PHONE[:-1].rjust(SAMPLE_CHARACTERS)
    rows = [
        {"kind": "clean.", "id": "a", "text": before, "other": before[:-20]},
        {"kind": "extract.empty", "id": "b", "text": f"{'x' * 492} {PHONE} more"},
    ]
    shown = shown_samples(pa.Table.from_pylist(rows, statistics.SAMPLES), ALL)
    assert len(shown) == 2 and "139" not in str(shown)


def test_chromium_makes_no_request_and_shows_markup_as_text(out):
    with chromium_page() as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))  # what the content policy blocks shows here
        page.goto((out / "latest/report.html").as_uri())
        text = page.inner_text("body")
        assert SCRIPT in text and IMAGE in text and FOOTER in text and "<svg onload=x>" in text
        assert "Funnel" in text and "漏斗" not in text
        assert page.locator("script, img, [onload], main a").count() == 0 and page.title() == "mindsieve 2"
        assert page.locator("figure:has-text('rules.min_chars') svg .limits").first.text_content() == "50"
        page.click("label[for=zh]")
        assert "漏斗" in page.inner_text("body") and "Funnel" not in page.inner_text("body")
        assert (requests, errors) == ([page.url], [])


def test_without_samples_the_page_has_no_corpus_text(out, summary):
    corpus = mindsieve.open(out)
    page = render(corpus.workspace, corpus.dataset, summary, ReportSettings(samples=0, language="zh"), "")
    assert "<blockquote" not in page and FOOTER not in page and 'id="zh" checked' in page


def test_an_empty_dataset_has_a_page(out):
    corpus = mindsieve.open(out)
    dataset = replace(corpus.dataset, shards=[], crawl_drops=[])
    empty = summarise(Statistics.merge([Statistics.empty()]), dataset)
    assert "Documents read" in render(corpus.workspace, dataset, empty, ReportSettings(), "")


def test_the_page_stays_under_5_mb_at_its_fullest(out, summary):
    corpus, worst = mindsieve.open(out), '"' * 5000  # each takes five bytes
    reasons = [f"rules.r{number}" for number in range(300)]
    row = dict.fromkeys(("id", "source", "url", "detail", "text", "other", "other_id"), worst[:3000])
    (samples,) = shown_samples(pa.Table.from_pylist([row | {"kind": "kept"}] * 50, statistics.SAMPLES), []).values()
    group = Group(label=worst[:80], kept=1, dropped=dict.fromkeys(reasons, 1), lost={"rules": 1})
    bins = dict.fromkeys(range(0, 1000, 20), 10**9)
    fullest = {
        "groups": {name: [group] * 50 for name in summary.groups},
        "rules": [Rule(reason=reason, dropped=1, hits=2, sole=1) for reason in reasons],
        "histograms": [Histogram(name="x", series={"passed": bins, "hit": bins}, limits=[1, 2])] * 300,
        "samples": dict.fromkeys([*reasons, "kept", "clean.", "templates."], samples),
        "lines": [Line(site=worst[:160], line=worst[:160], pages=1)] * 50,
    }
    page = render(corpus.workspace, corpus.dataset, summary.model_copy(update=fullest), ReportSettings(samples=5), "")
    assert 2e6 < len(page.encode()) < 5e6


def test_small_sources_count_together(monkeypatch):
    monkeypatch.setattr(statistics, "MOST_LABELS", 3)
    rows = [{"group": "source", "label": f"s{n}", "lang": "", "reason": "", "documents": n} for n in range(1, 11)]
    one = replace(Statistics.empty(), groups=pa.Table.from_pylist(rows, statistics.GROUPS))
    merged = Statistics.merge([Statistics.merge([one]), one]).groups.to_pylist()
    assert {row["label"]: row["documents"] for row in merged} == {"s10": 20, "s9": 18, "s8": 16, None: 56}


@pytest.mark.parametrize("seed", range(3))
def test_hits_and_histograms_are_those_of_plain_counting(out, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, [[0.3], [30], [3000]], (3, 400))
    values[0, :10] = np.nan
    limits = [0.1, np.where(rng.random(400) < 0.5, 20, np.nan), 100]
    hits = [Hit(f"r{at}", values[at] > limit, values[at], limit) for at, limit in enumerate(limits)]
    first = Counter(next((f"rules.{hit.rule}" for hit in hits if hit.dropped[at]), "") for at in range(400))
    rows = [
        {"group": "lang", "label": "", "reason": name, "documents": n, "bytes": 0, "tokens": 0}
        for name, n in first.items()
    ]
    one = replace(
        Statistics.empty(),
        counts=counts_table(rule_statistics("rules", hits)),
        groups=pa.Table.from_pylist(rows, statistics.GROUPS),
    )
    found = summarise(Statistics.merge([one, one]), mindsieve.open(out).dataset)
    alone = sum(hit.dropped.astype(int) for hit in hits) == 1
    assert [(rule.hits, rule.sole) for rule in found.rules] == [
        (2 * hit.dropped.sum(), 2 * (hit.dropped & alone).sum()) for hit in hits
    ]
    assert [each.limits for each in found.histograms] == [[0.1], [20], [100]]
    assert [sum(sum(bins.values()) for bins in each.series.values()) for each in found.histograms] == [780, 800, 800]
    assert min(found.histograms[2].series["hit"]) >= 3 * BINS_A_UNIT > max(found.histograms[2].series["passed"])
    assert from_axis(to_axis(values[1:])) == pytest.approx(values[1:])


def prints(texts):
    return fingerprints(pa.array(texts, pa.large_string()), np.arange(len(texts)))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_fingerprints_join_copies_and_most_near_copies_and_nothing_else(language):
    texts = [prose(language, seed, 30) for seed in range(200)]
    own = prints(texts)
    assert len(set(own) | set(prints(["", "a", "好", "Fine.", "好。行。"]))) == 205
    assert (prints([re.sub(" ", "  ", text.upper()) + "\n" for text in texts]) == own).all()
    extra = [prose(language, seed, 1) for seed in range(1000, 1200)]
    assert (prints([f"{more}\n{text}" for more, text in zip(extra, texts, strict=True)]) == own).mean() > 0.8
    halves = [f"{text[: len(text) // 2]}\n{prose(language, 2000 + at, 15)}" for at, text in enumerate(texts)]
    assert (prints(halves) == own).mean() < 0.1


def test_duplicates_are_estimated_from_a_bounded_sketch():
    rng = np.random.default_rng(0)
    distinct = rng.integers(0, 2**64, 270_000, np.uint64)
    everything = rng.permutation(np.concatenate([distinct, distinct[:10_000], np.full(20_000, distinct[0])]))
    merged = Statistics.merge(
        [replace(Statistics.empty(), prints=fingerprint_table(part, part[:9])) for part in np.split(everything, 3)]
    )
    assert len(merged.prints) < 70_000
    assert health_of(merged, [300_000, 27], []).duplicates[0] == pytest.approx(0.1, abs=0.01)


def test_health_sees_lost_variety_tags_and_site_names():
    rng = random.Random(0)
    varied = [" ".join(f"w{rng.randrange(256)}" for _ in range(100)) + " <br> www.spam.com" for _ in range(200)]
    narrow = [" ".join(f"w{rng.randrange(16)}" for _ in range(100)) for _ in range(200)]
    rows = [
        {"kind": kind, "lot": lot, "lang": "en", "text": text}
        for kind, texts in (("before", varied), ("after", narrow))
        for lot, text in enumerate(texts)
    ]
    health = health_of(replace(Statistics.empty(), samples=pa.Table.from_pylist(rows, statistics.SAMPLES)), [0, 0], ALL)
    assert health.entropy["en"] == pytest.approx((8, 4), abs=0.05)
    assert (
        health.coverage[0] > 0.1 > health.coverage[1]
        and health.distinct_trigrams[0] > 0.9 > health.distinct_trigrams[1]
    )
    assert (health.tags, health.site_names) == ((1, 0), {"spam.com": (1, 0)})
