"""How large a crawl drop's shards are, unless the recipe says."""

import json
from pathlib import Path

import pytest

from mindsieve.engine.pins import Trainee, pin_models
from mindsieve.layers.ingest import admission
from mindsieve.layers.ingest.admission import Admission
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import LEDGER, Ledger
from mindsieve.workspace.state import Dataset
from tests.support.direct import run_directly
from tests.support.inputs import page, response, write_jsonl, write_warc


def admitted(folder, count, ending=".jsonl", shard_mb=None):
    """A ledger of so many files of 16 MB, which take no disk."""
    for number in range(count):
        with (folder / f"{number:03d}{ending}").open("wb") as file:
            file.truncate(16_000_000)
    Admission(Workspace(folder / "out"), ledger := Ledger()).admit(find_inputs([str(folder)], folder / "out"), shard_mb)
    return ledger


@pytest.mark.parametrize(
    ("count", "ending", "bundles", "shard_mb"),
    [(10, ".jsonl", 5, 32), (128, ".jsonl", 32, 64), (600, ".jsonl", 100, 96), (10, ".warc", 5, 96)],
)
def test_shards_grow_with_the_crawl_drop(tmp_path, count, ending, bundles, shard_mb):
    (crawl_drop,) = admitted(tmp_path, count, ending).crawl_drops
    assert [bundle.shard_mb for bundle in crawl_drop.bundles] == [shard_mb] * bundles


def test_the_recipe_s_size_holds_however_large_the_crawl_drop(tmp_path):
    assert len(admitted(tmp_path, 600, shard_mb=16).crawl_drops[0].bundles) == 600


def test_a_size_is_stored_and_earlier_ledgers_keep_theirs(tmp_path):
    admitted(tmp_path, 1, ".warc").save(workspace := Workspace.create(tmp_path / "out"))
    assert Ledger.load(workspace).crawl_drops[0].bundles[0].shard_mb == 96
    stored = workspace.read_json(LEDGER)
    del stored["crawl_drops"][0]["bundles"][0]["shard_mb"]
    workspace.write_json(LEDGER, stored)
    assert json.dumps(Ledger.load(workspace).crawl_drops[0].bundles[0].shard_mb) == "32.0"  # as it stands in keys


@pytest.mark.parametrize(("settings", "expected"), [({}, [6, 2]), ({"ingest.shard_mb": 0.2}, [3, 3])])
def test_files_are_cut_to_their_size(tmp_path, monkeypatch, settings, expected):
    monkeypatch.setattr(admission, "LEAST_SHARD_MB", 0.1)
    monkeypatch.setattr(admission, "_MOST_SHARD_MB", 0.3)
    pages = [page(f"{number} " + "word " * 2000) for number in range(60)]
    texts = write_jsonl(tmp_path / "texts.jsonl", [{"text": each} for each in pages])
    warc = write_warc(tmp_path / "pages.warc.gz", [response("https://example.org/", each) for each in pages])
    runners = [run_directly([path], tmp_path / path.stem, settings) for path in (texts, warc)]
    assert [len(Dataset.load(runner.workspace).shards) for runner in runners] == expected


def test_a_model_is_the_same_from_a_hundred_shards_as_from_one(tmp_path):
    def train(texts, path):
        path.write_text(json.dumps(texts.to_pylist()))

    source = write_jsonl(tmp_path / "in.jsonl", [f"Text {number}. " + "word " * 200 for number in range(100)])
    found = {}
    for shard_mb in (None, 0.0005):
        runner = run_directly([source], tmp_path / str(shard_mb), {"ingest.shard_mb": shard_mb})
        shards = Dataset.load(runner.workspace).shards
        (pin,) = pin_models(runner, [Trainee("ppl", "list", 1, None, 1, 20_000, train, Path.read_text)], shards)
        found[len(shards)] = pin.digest
    assert found == {1: pin.digest, 100: pin.digest}
