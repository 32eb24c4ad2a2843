"""What the settings of `exact` and `near` do, and the export of their pairs."""

import json
import random
import shutil

import pytest

import mindsieve
from mindsieve.cli.main import main
from mindsieve.config.loading import load_recipe
from mindsieve.layers.dedup import duplicates
from mindsieve.pipeline import Pipeline
from mindsieve.workspace import columns, sorted_keys
from tests.support.direct import run_directly
from tests.support.inputs import alike_pair, named, random_words, write_jsonl
from tests.support.outputs import copies, documents, kept, on
from tests.support.texts import EN1, EN2, EN3, ZH1

DEDUP = on("exact", "near")


@pytest.fixture
def run(tmp_path):
    """Takes the settings, and the records of each crawl drop. Every call has the same workspace."""

    def run(settings, *crawl_drops):
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(crawl_drops))]
        paths = [path if path.exists() else write_jsonl(path, crawl_drops[at]) for at, path in enumerate(paths)]
        run.done = run_directly(paths, tmp_path / "out", settings).done
        return tmp_path / "out"

    return run


def sourced(**records):
    return [{"id": name, "source": source, "text": text} for name, (source, text) in records.items()]


@pytest.mark.parametrize("method", ["minhash", "simhash"])
def test_pairs_at_the_threshold_are_found_and_none_below_it_without_signing_again(run, method):
    chance = random.Random(0)
    records = [
        {"id": f"{shared}-{pair}-{side}", "text": text}
        for shared in (59, 60, 79, 80)
        for pair in range(300)
        for side, text in enumerate(alike_pair(chance, shared, 100))
    ]
    for threshold, measured in ((0.8, len(records)), (0.6, 0)):
        out = run(on("near") | {"near.method": method, "near.threshold": threshold}, records)
        pairs = mindsieve.open(out).duplicates().to_pylist()
        assert sum(result.measured for job, result in run.done if job.layer == "near") == measured
        assert all(pair["id"][:-1] == pair["duplicate_of"][:-1] for pair in pairs)
        assert all(pair["similarity"] == int(pair["id"][:2]) / 100 >= threshold for pair in pairs)
        assert sum(pair["similarity"] == threshold for pair in pairs) >= 0.94 * 300


def test_a_chain_does_not_merge_its_ends(run):
    words = random_words(random.Random(0), 300)
    records = [{"id": str(step), "text": " ".join(words[20 * step :][:200])} for step in range(4)]
    assert copies(run(DEDUP, records)) == {"1": ("near.duplicate", "0"), "3": ("near.duplicate", "2")}


def test_the_survivor_is_the_earlier_crawl_drops_then_the_better_sources_then_the_longer(run):
    first = sourced(a=("web", EN1), b=("web", EN1 + " More."), c=("web", EN2 + " More."), d=("wiki", EN2))
    first += sourced(e=("web", EN3), f=("news", EN3), g=("2024", EN3))
    second = sourced(late=("wiki", EN1 + " Yet more words."))
    assert kept(run(DEDUP, first, second)) == ["b", "c", "e"]
    assert kept(run(DEDUP | {"near.prefer": "first"}, first, second)) == ["a", "c", "e"]
    for layer in ("exact", "near"):
        out = run(DEDUP | {f"{layer}.source_priority": ["wiki", 2024, "news"]}, first, second)
        survivors = {name: survivor for name, (_, survivor) in copies(out).items()}
        assert survivors == {"a": "b", "c": "d", "e": "g", "f": "g", "late": "b"}


@pytest.mark.parametrize("layer", ["exact", "near"])
def test_scope(run, layer):
    groups = {"a": ("x", "law"), "b": ("y", "law"), "c": ("x", None), "d": ("z", None), "e": ("y", "news")}
    records = [{"id": name, "source": each[0], "domain": each[1], "text": EN1} for name, each in groups.items()]
    for scope, staying in {"global": "a", "source": "abd", "domain": "ace"}.items():
        assert kept(run(on(layer) | {f"{layer}.scope": scope}, records[:3], records[3:])) == list(staying)


def test_short_documents_get_only_exact_dedup(run):
    records = named(a=ZH1, b=ZH1, c=ZH1 + "完", d=EN1 + EN2, e=EN1 + EN2[:-1])
    assert kept(run(DEDUP | {"near.min_chars": len(ZH1) + 1}, records)) == ["a", "c", "d"]
    assert kept(run(DEDUP | {"near.min_chars": len(ZH1)}, records)) == ["c", "d"]
    assert kept(run(DEDUP | {"near.min_chars": 10**6}, records)) == ["a", "c", "d", "e"]


def test_ngram_size_by_language_and_a_signature_of_another_shape(run):
    records = named(a=EN1, b=" ".join(EN1.split()[::-1]), c=ZH1, d=ZH1[len(ZH1) // 2 :: -1] + ZH1[: len(ZH1) // 2 : -1])
    settings = on("language", "near") | {"near.permutations": 60, "near.bands": 20, "near.prefer": "first"}
    assert kept(run(settings | {"near.ngram_by_language": {"zh": 1}}, records)) == ["a", "b", "c"]
    assert kept(run(settings | {"near.ngram": 1, "near.ngram_by_language": {"zh": 5}}, records)) == ["a", "c", "d"]


@pytest.mark.parametrize("name, value", [("bands", 129), ("ngram_by_language", {"chinese": 3}), ("scope", "site")])
def test_wrong_settings_are_refused(name, value):
    with pytest.raises(mindsieve.WrongCall, match=f"near.{name}"):
        Pipeline.build(load_recipe("bare", on("near") | {f"near.{name}": value}))


def test_many_tasks_and_small_blocks_of_text_give_the_pairs_of_one(run, tmp_path, monkeypatch):
    chance = random.Random(0)
    texts = [text for at in range(150) for text in alike_pair(chance, 70 + at % 30, 100)]
    records = [{"source": chance.choice("xy"), "text": text} for text in chance.sample(texts, len(texts))]
    settings = DEDUP | {"ingest.shard_mb": 0.03, "near.source_priority": "y"}
    expected = mindsieve.open(run(settings, records[:200], records[200:])).duplicates()
    shutil.rmtree(tmp_path / "out")
    monkeypatch.setattr(sorted_keys, "KEYS_A_PARTITION", 700)
    monkeypatch.setattr(duplicates, "CANDIDATES_A_TASK", 120)
    monkeypatch.setattr(columns, "_BLOCK_BYTES", 2000)
    assert mindsieve.open(run(settings, records[:200], records[200:])).duplicates() == expected
    assert len(expected) > 90 and sum(job.step == "evidence" for job, _ in run.done) > 2


def test_a_copy_is_compared_with_the_text_before_passages_were_removed(run):
    settings = on("near", "passages") | {"passages.min_words": 20, "passages.min_left": 1}
    out = run(settings, named(a=EN1, b=f"{EN1} {EN2}"), named(late=f"{EN1} {EN2} More."))
    assert kept(out, "text") == [EN1, EN2] and copies(out) == {"late": ("near.duplicate", "b")}


def test_a_bloom_filter_drops_what_hashes_do_and_leaves_a_smaller_index(run, monkeypatch):
    monkeypatch.setattr(sorted_keys, "KEYS_A_PARTITION", 1500)
    chance = random.Random(0)
    crawl_drops = [
        [{"source": chance.choice("xy"), "text": str(chance.randrange(9000))} for _ in range(count)]
        for count in (4000, 1000, 2000)
    ]
    fates, sizes = [], []
    for method in ("hash", "bloom"):
        settings = {"exact.method": method, "exact.source_priority": "y", "ingest.shard_mb": 0.05}
        out = run(on("exact") | settings, *crawl_drops)
        fates.append(kept(out))
        sizes.append(sum(sum(result.files.values()) for job, result in run.done if job.step == "index"))
    assert fates[0] == fates[1]
    assert sizes[1] < sizes[0] / 3
    dropped = documents(out, kept=False)
    explained = {(each["reason"], each["duplicate_of"], each["limit"]) for each in dropped}
    assert explained == {("exact.probable_duplicate", None, 1e-6)}
    assert mindsieve.open(out).duplicates()["id"].to_pylist() == [each["id"] for each in dropped]


def test_a_bloom_filters_error_rate_holds_over_many_crawl_drops(run):
    crawl_drops = [[f"{number} {at}" for at in range(1000)] for number in range(8)]
    out = run(on("exact") | {"exact.method": "bloom", "exact.error_rate": 0.1}, *crawl_drops)
    assert 0 < sum(not each["kept"] for each in documents(out)[-1000:]) < 100


def test_the_command_prints_each_pair_with_its_similarity(run, capsys):
    short, long = alike_pair(random.Random(0), 91, 100)
    out = run(DEDUP, named(a=long, b=short, c=short.upper(), d=EN1, e=EN1, f=EN2))
    assert main(["duplicates", str(out)]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert lines == mindsieve.open(out).duplicates().to_pylist()
    assert [tuple(line.values())[:5] for line in lines] == [
        ("b", "a", 0.91, "a", "near.duplicate"),
        ("c", "a", 0.91, "a", "exact.duplicate"),
        ("e", "d", 1, "d", "exact.duplicate"),
    ]
    assert len(mindsieve.open(run({}, [])).duplicates()) == 0
