"""Many crawl drops in one workspace: what one more costs, compaction, the dedup index, `export` and `gc`."""

import math
import os
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

import mindsieve
from mindsieve.config.export import ExportSettings
from mindsieve.engine import history
from mindsieve.flows.launch import launch
from mindsieve.layers.export import file_layout
from mindsieve.tasks.task_runner import TaskRunner
from mindsieve.workspace import sorted_keys
from mindsieve.workspace.checksums import load_json
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import LastRun
from tests.support.inputs import good_records, named, write_jsonl
from tests.support.outputs import (
    byte_tokenizer,
    checksums,
    copies,
    documents,
    kept,
    manifest,
    megatron_texts,
    on,
    result,
    rows,
    rows_of,
    stream,
    texts,
)
from tests.support.texts import EN1, EN2, EN3, ZH1

MEGATRON = {"export.formats": ["megatron"], "export.vocab_size": 500}
STORED = "[sv]*/[!t]*/**/*"  # the versions, and the store but for its scratch


def rewritten(before, after):
    return sum(group.layout.tokens for group in set(after) - set(before))


@pytest.mark.parametrize("seed", range(12))
def test_groups_hold_every_crawl_drop_once_in_few_files(seed, monkeypatch):
    chance, most = random.Random(seed), 32
    monkeypatch.setattr(file_layout, "MOST_FILES", most)
    settings = ExportSettings(ranks=chance.choice([1, 2, 3, 8, 32]), part_tokens=chance.choice([5000, 1_000_000]))
    tokens = [1, 1, settings.ranks] + [int(10 ** chance.uniform(0, 7)) for _ in range(70)]
    for count in range(3, len(tokens) + 1):
        groups = file_layout.plan_groups(tokens[:count], settings)
        assert [place for group in groups for place in group.members] == list(range(count))
        parts = [group.first_part + file for group in groups for file in range(group.layout.files)]
        assert parts == sorted(set(parts)) and len(parts) <= most
        for group in groups:
            assert group.layout.tokens == sum(tokens[place] for place in group.members) >= settings.ranks
            assert group.layout.files % settings.ranks == 0


@pytest.mark.parametrize(("size", "ranks"), [(5e6, 1), (2.5e8, 1), (2.5e8, 8), (4e9, 1)])
def test_a_year_of_daily_crawl_drops_rewrites_little(size, ranks):
    chance, settings = random.Random(0), ExportSettings(ranks=ranks)
    tokens = [int(size * chance.uniform(0.5, 1.5)) for _ in range(365)]
    for count in (5, 40, 257, 365):
        before, after = (file_layout.plan_groups(tokens[:some], settings) for some in (count - 1, count))
        assert rewritten(before, after) <= max(4 * size, 3 * sum(tokens[:count]) * ranks / file_layout.MOST_FILES)
        assert sum(group.layout.files for group in after) <= file_layout.MOST_FILES or sum(tokens[:count]) > 128e9


def test_small_crawl_drops_do_not_keep_rewriting_a_large_neighbour():
    tokens = [20_000_000] * 300 + [1_000_000] * 10
    plans = [file_layout.plan_groups(tokens[:count], ExportSettings()) for count in range(301, 311)]
    assert max(map(rewritten, plans, plans[1:])) <= 10_000_000


@pytest.mark.parametrize("seed", range(20))
def test_the_index_finds_what_numpy_does(seed, tmp_path):
    chance = np.random.default_rng(seed)
    values = np.append(chance.integers(1 << 64, size=chance.choice([1, 5, 3000]), dtype=np.uint64), np.uint64(0))
    values = np.append(values, np.uint64((1 << 64) - 1))
    keys = chance.choice(values, [0, 1, 255, 256, 257, 512, 5000, 40_000][seed % 8])
    wanted = np.unique(np.append(chance.choice(values, chance.choice([3, 2000])), values[:2] + np.uint64(1)))
    (tmp_path / "store/index").mkdir(parents=True)
    history.write_index(tmp_path / "store/index", keys, np.arange(len(keys)))
    found_keys, references = history.look_up(Workspace(tmp_path), ["index"], wanted)
    assert sorted(references) == np.flatnonzero(np.isin(keys, wanted)).tolist()
    assert (found_keys == keys[references]).all()
    ordered = np.sort(keys)
    for side in ("left", "right") if len(keys) else ():
        found = history._search(ordered, ordered[:: history._BLOCK], wanted, side)
        assert (found == ordered.searchsorted(wanted, side)).all()


@pytest.mark.parametrize("spread", [0, 1, 3])
def test_indexes_stay_few_and_a_key_is_merged_seldom(spread):
    chance, sizes, written = random.Random(0), [], 0
    for count in range(1, 3001):
        sizes.append(int(1000 * 10 ** chance.uniform(0, spread)))
        stay = history.how_many_stay(sizes)
        sizes[stay:] = [sum(sizes[stay:])]
        written += sizes[-1]
        assert len(sizes) <= 8 + 3 * math.log2(count)
    assert written <= 8 * sum(sizes)


@pytest.fixture
def tasks(monkeypatch):
    """The names of the tasks that runs submit."""
    names, submit = [], TaskRunner._submit

    def watched(self, assignment, after):
        names.append(assignment.job.name)
        return submit(self, assignment, after)

    monkeypatch.setattr(TaskRunner, "_submit", watched)
    return names


def test_compaction_and_merged_indexes_lose_nothing(curate, tmp_path, monkeypatch):
    monkeypatch.setattr(file_layout, "MOST_FILES", 4)
    monkeypatch.setattr(history, "_MERGE_FROM", 2)
    monkeypatch.setattr(sorted_keys, "KEYS_A_PARTITION", 4)
    settings = on("exact", "export") | {"export.ranks": 2, "export.seq_length": 64}
    settings["export.tokenizer"] = byte_tokenizer(tmp_path / "t.json")
    out, earlier = tmp_path / "out", []
    for number, count in enumerate([1, 3, 2, 1]):
        new, again = good_records(f"d{number}-", count), [each | {"id": f"{each['id']} again"} for each in earlier]
        curate(write_jsonl(tmp_path / f"{number}.jsonl", new + again), out, "bare", settings)
        assert copies(out) == {f"{each['id']} again": ("exact.duplicate", each["id"]) for each in earlier}
        earlier += new
        assert len(list(out.glob("latest/mindrecord/*.mindrecord"))) == min(4, 2 * number + 2)
    stored = [load_json(path)["value"] for path in out.glob("store/checkpoints/*")]
    (last,) = [each["indexes"]["exact"] for each in stored if each.get("name") == "drop-4" and each["indexes"]]
    assert [index["keys"] for index in last] == [4, 2, 1]
    everything = sorted(each["text"] for each in earlier)
    assert sorted(texts(out, stream(rows(out)))) == sorted(megatron_texts(out)) == everything
    assert sum(len(rows_of(mindsieve.load_dataset(out, 2, rank))) for rank in (0, 1)) == manifest(out)["counts"]["rows"]


@pytest.fixture(scope="module")
def two_crawl_drops(curate, tmp_path_factory):
    """The first was run with another threshold too, which left unused results. The raw files are gone."""
    folder = tmp_path_factory.mktemp("two")
    first = write_jsonl(folder / "in/1.jsonl", good_records("a", 10) + named(one=EN1, short=EN3[:300]))
    second = write_jsonl(folder / "in/2.jsonl", good_records("b", 10) + named(two=EN2, near=EN1 + " Reposted."))
    curate(first, folder / "out", settings=MEGATRON | {"rules.min_chars": 400})
    curate(second, folder / "out", settings=MEGATRON)
    shutil.rmtree(folder / "in")
    return folder / "out"


@pytest.fixture
def out(two_crawl_drops, tmp_path):
    return shutil.copytree(two_crawl_drops, tmp_path / "out", symlinks=True)


def test_earlier_crawl_drops_cost_no_task(curate, out, tasks, tmp_path):
    before = checksums(out / "latest", "megatron/*")
    curate(write_jsonl(tmp_path / "3.jsonl", named(three=ZH1, copy=EN2)), out, settings=MEGATRON)
    assert tasks and not [name for name in tasks if "drop-3" not in name and " train " not in name]
    assert copies(out) == {"near": ("near.duplicate", "one"), "copy": ("exact.duplicate", "two")}
    assert before.items() < checksums(out / "latest", "megatron/*").items()


def test_export_reshuffles_and_takes_another_tokenizer_and_length(cli, out, tasks, tmp_path):
    before, fates, old = megatron_texts(out), documents(out), checksums(out / "versions")
    of_first = set(kept(out, "text")[:12])
    assert set(before[:12]) == of_first
    assert not any(launch("export", out=str(out), reshuffle=True, workers=1)["computed"].values())
    assert tasks and all(name.startswith(("export ", "report ")) for name in tasks)
    after = megatron_texts(out)
    assert sorted(after) == sorted(before) and set(after[:12]) != of_first

    other = [f"export.tokenizer={byte_tokenizer(tmp_path / 't.json')}", "export.seq_length=128"]
    cli("export", out, "--workers", 1, *(f"--set={each}" for each in [*other, "export.formats=[mindrecord]"]))
    computed = mindsieve.open(out).stats()["computed"]
    assert [layer for layer, count in computed.items() if count] == ["export"]
    assert {len(row["input_ids"]) for row in rows(out)} == {128}
    assert bytes(token for token in stream(rows(out)) if token < 256).decode() == "".join(after)
    assert documents(out) == fates and old.items() < checksums(out / "versions").items()
    assert "export settings only" in cli("export", out, "--set", "rules.min_chars=9", status=2).stderr


def test_gc_asks_first_and_leaves_all_that_later_work_needs(cli, curate, out, tasks, tmp_path):
    files, expected, way = checksums(out, STORED), result(out), cli("why", out, "near").stdout
    results, said = checksums(out, "store/*/results/**/*"), cli("gc", out, "--version", 1).stdout
    assert "version 1:" in said and "rules: 1 unused result" in said and "Nothing was removed" in said
    assert "newest" in cli("gc", out, "--version", 1, 2, "--yes", status=2).stderr
    assert "no version 7" in cli("gc", out, "--version", 7, "--yes", status=2).stderr
    assert checksums(out, STORED) == files

    done = cli("gc", out, "--version", 1, "--yes").stdout
    assert done == said.replace("Nothing was removed; --yes does it.", "Removed.")
    assert [path.name for path in out.glob("versions/*")] == ["00002"]
    assert checksums(out, "store/*/results/**/*").items() < results.items()
    assert "nothing to remove" in cli("gc", out).stdout
    assert result(out) == expected and cli("why", out, "near").stdout == way
    cli("verify", out)

    assert curate([], out, settings=MEGATRON)["version"] == 2
    assert tasks == ["export train tokenizer"]  # which only looks whether the provisional one can be replaced
    stricter = MEGATRON | {"rules.min_chars": 400}
    stats = curate(write_jsonl(tmp_path / "3.jsonl", named(copy=EN2)), out, settings=stricter)
    assert stats["dropped"]["rules.min_chars"] and stats["measured"]["rules"] == 1
    assert copies(out)["copy"] == ("exact.duplicate", "two")
    cli("forget", out, 1)
    cli("gc", out, "--yes")
    assert curate([], out, settings=stricter)["crawl_drops"] == [2, 3]
    assert "near" in kept(out) and sorted(megatron_texts(out)) == sorted(kept(out, "text"))


def test_gc_keeps_what_an_unfinished_run_goes_on_from(cli, out):
    replace(LastRun.load(Workspace(out)), finished=False).save(Workspace(out))
    os.utime(out / "store/dataset.json", (0, 0))  # as if all results were that run's
    results = checksums(out, STORED)
    assert "has not finished" in cli("gc", out, "--yes").stdout
    assert checksums(out, STORED) == results
