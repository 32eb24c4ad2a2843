"""A flipped bit in the store is found as it is read. It is made again, and never published."""

import json
import random
import shutil
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.inputs import good_records, named, write_jsonl
from tests.support.outputs import byte_tokenizer, kept, manifest, megatron_texts, on, result
from tests.support.shell import BARE, flip, run
from tests.support.texts import EN1, EN2, EN3

pytestmark = pytest.mark.usefixtures("without_prefect")


@pytest.fixture
def out(cli, tmp_path):
    settings = on("clean", "export") | {"export.formats": ["megatron"], "ingest.shard_mb": 0.001}
    settings["export.tokenizer"] = byte_tokenizer(tmp_path / "t.json")
    write_jsonl(tmp_path / "in/a.jsonl", [EN1])
    run(cli, write_jsonl(tmp_path / "in/b.jsonl", [EN2]).parent, tmp_path / "out", *BARE, settings=settings)
    return tmp_path / "out"


def flip_a_token(out):
    ids = EN1[:40].encode("utf-16-le")
    (path,) = (path for path in out.glob("store/export/measurements/*/*.arrow") if ids in path.read_bytes())
    flip(path, path.read_bytes().index(ids) + 1)


def flip_a_letter(out):
    """The first bit whose loss leaves a valid table with another text."""

    def texts(data):
        with suppress(pa.ArrowException, OSError, UnicodeError):
            return pq.ParquetFile(pa.BufferReader(data)).read(["text"], use_threads=False)["text"].to_pylist()

    (path,) = (each for each in out.glob("store/ingest/*/*/*/records.parquet") if texts(each.read_bytes()) == [EN1])
    intact = path.read_bytes()
    flipped = (intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :] for at in range(len(intact)))
    flip(path, next(at for at, data in enumerate(flipped) if texts(data) not in (None, [EN1])), 0)
    return path


def test_damaged_token_ids_are_made_again(cli, out):
    flip_a_token(out)
    assert "Found damaged" in cli("export", out, "--workers", 1, "--set", "export.seed=1").stdout
    assert sorted(megatron_texts(out)) == sorted([EN1, EN2])
    cli("verify", out)


def test_damaged_records_are_read_again_from_their_raw_file(cli, out):
    flip_a_letter(out)
    assert "is damaged" in cli("docs", out, status=1).stderr
    run(cli, out, settings={"clean.nfkc": True})
    assert kept(out, "text") == [EN1, EN2]


def test_without_the_raw_file_the_run_fails_and_names_it(cli, out, tmp_path):
    records, raw = flip_a_letter(out), tmp_path / "in/a.jsonl"
    shutil.rmtree(tmp_path / "in")
    said = run(cli, out, settings={"clean.nfkc": True}, status=1).stderr
    assert str(raw) in said and "b.jsonl" not in said and "Traceback" not in said
    assert manifest(out)["version"] == 1 and records.with_name("records.parquet.damaged").exists()

    write_jsonl(raw, [EN3])
    assert "has changed since it was added" in cli("resume", out, "--workers", 1, status=1).stderr
    write_jsonl(raw, [EN1])
    cli("resume", out, "--workers", 1)
    assert kept(out, "text") == [EN1, EN2]


def test_a_damaged_part_is_not_linked_into_the_next_version(cli, out, tmp_path):
    flip(out / "latest/megatron/part-00000.bin", 11)
    run(cli, write_jsonl(tmp_path / "c.jsonl", [EN3]), out)
    assert sorted(megatron_texts(out)) == sorted([EN1, EN2, EN3])
    cli("verify", out)
    cli("verify", out / "versions/00001")


def publish_a_bad_id(cli, out):
    """As 0.3.0 did, which kept no checksums."""
    flip_a_token(out)
    for sums in out.glob("store/export/measurements/*/*.xxh3"):
        sums.unlink()
    cli("export", out, "--workers", 1, "--set", "export.seed=1")


def miscount(cli, out):
    path = out / "latest/manifest.json"
    values = json.loads(path.read_text())
    values["counts"]["tokens"] ^= 1
    path.write_text(json.dumps(values))


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize(
    "harm",
    [
        lambda cli, out: flip(out / "latest/megatron/part-00000.bin", 11),
        lambda cli, out: flip(out / "latest/tokenizer.json", 50),
        lambda cli, out: flip(out / "latest/README.md", 50),
        lambda cli, out: flip_a_token(out),
        lambda cli, out: flip_a_letter(out),
        publish_a_bad_id,
        miscount,
    ],
)
def test_verify_finds_it_and_discard_then_resume_ends_in_an_intact_version(cli, out, tmp_path, harm, is_copy):
    harm(cli, out)
    if is_copy:  # which has lost the links between the store and the versions
        out = shutil.copytree(out, tmp_path / "copy", symlinks=True)
    assert "--discard" in cli("verify", out, status=1).stderr
    cli("verify", out, "--discard", status=1)
    cli("resume", out, "--workers", 1)
    cli("verify", out)
    assert sorted(megatron_texts(out)) == sorted([EN1, EN2]) and kept(out, "text") == [EN1, EN2]


def test_whichever_files_are_damaged_the_next_crawl_drop_gives_the_same_version(cli, tmp_path):
    sites = [each | {"url": f"https://example.org/{at}"} for at, each in enumerate(good_records("a", 12))]
    first = write_jsonl(tmp_path / "a.jsonl", sites + named(one=EN1, again=EN1))
    second = write_jsonl(tmp_path / "b.jsonl", good_records("b", 4) + named(near=f"{EN1} Reposted."))
    settings = {"export.vocab_size": 400, "export.formats": ["megatron"], "passages.enabled": True}
    run(cli, first, intact := tmp_path / "intact", settings=settings | {"mix.validation_share": 0.1})
    damaged = [shutil.copytree(intact, tmp_path / f"damaged{seed}", symlinks=True) for seed in range(3)]
    run(cli, second, intact, settings={"rules.min_chars": 51})
    for seed, out in enumerate(damaged):
        chance = random.Random(seed)
        files = [path for path in sorted(out.glob("store/**/*")) if path.is_file() and path.name != "lock"]
        for path in chance.sample([path for path in files if path.stat().st_size], len(files) // 12):
            flip(path, chance.randrange(path.stat().st_size), chance.randrange(8))
        run(cli, second, out, settings={"rules.min_chars": 51})
        assert result(out)["data"] == result(intact)["data"]
        if cli("verify", out, "--discard", status=None).returncode:
            cli("resume", out, "--workers", 1)
        assert result(out) == result(intact)


def test_the_ledger_outlasts_any_flipped_bit(tmp_path):
    from mindsieve.workspace.checksums import DamagedResult, dump_json, load_json

    intact, path = dump_json(value := {"crawl_drops": [1, "港"]}), tmp_path / "ledger.json"
    assert json.loads(intact)["copy1"] == value
    for place in range(len(intact)):
        for bit in range(8):
            path.write_bytes(intact[:place] + bytes([intact[place] ^ 1 << bit]) + intact[place + 1 :])
            assert load_json(path) == value
    for broken in (intact.replace(b"[1", b"[2"), intact[:-9], bytes(len(intact)), b""):
        path.write_bytes(broken)
        with pytest.raises(DamagedResult):
            load_json(path)


@pytest.mark.parametrize("seed", range(30))
def test_a_reader_of_part_of_a_file_gets_the_true_values_or_an_error(tmp_path, seed):
    from mindsieve.engine.history import look_up, write_index
    from mindsieve.workspace.checksums import DamagedResult
    from mindsieve.workspace.columns import _pick, write_table
    from mindsieve.workspace.folder import Workspace
    from mindsieve.workspace.sorted_keys import KeyRange, read_range

    chance, workspace, name = np.random.default_rng(seed), Workspace.create(tmp_path), "near/results/a"
    keys = chance.integers(1 << 64, size=6000, dtype=np.uint64) >> 16 * (seed % 2) << 16 * (seed % 2)
    columns = {
        "row": np.arange(3000, dtype=np.int32),
        "ids": pa.array([chance.bytes(size) for size in chance.integers(90, size=3000)], pa.large_binary()),
        "signature": pa.array([chance.bytes(24) for _ in range(3000)], pa.binary(24)),
        "text": pa.array([chance.bytes(300).hex() for _ in range(3000)], pa.large_string()),
    }
    with workspace.writing(folder := workspace.store / name) as scratch:
        scratch.mkdir()
        write_index(scratch, keys, np.arange(len(keys)) * 17)
        write_table(pa.table(columns).drop_columns("text"), scratch / "a.arrow")
        write_table(pa.table(columns).select(["row", "text"]), scratch / "a.parquet")
    rows, wanted = np.unique(chance.integers(3000, size=40)), np.unique(chance.choice(keys, 25))
    readers = {
        "*.arrow": lambda: [_pick([folder / "a.arrow"], column, rows).to_pylist() for column in ("ids", "signature")],
        "*.parquet": lambda: _pick([folder / "a.parquet"], "text", rows[:2]).to_pylist(),
        "*.npy": lambda: [
            np.concatenate(each).tolist()
            for each in (look_up(workspace, [name], wanted), read_range(workspace, [name], KeyRange(1 << 62, 1 << 63)))
        ],
    }
    for pattern, read in readers.items():
        true, found = read(), 0
        for path in chance.choice(sorted(folder.glob(pattern)), 40):
            damage = chance.integers(path.stat().st_size), chance.integers(8)
            flip(path, *map(int, damage))
            try:
                assert read() == true
            except DamagedResult:
                found += 1
            flip(path, *map(int, damage))
        assert found


@pytest.mark.parametrize("name", ["dataset.json", "last_run.json"])
def test_a_summary_that_is_wiped_is_written_again(cli, out, name):
    (out / "store" / name).write_bytes(b"")
    assert name in cli("verify", out, status=1).stderr
    cli("resume", out, "--workers", 1)
    cli("verify", out)
    assert kept(out, "text") == [EN1, EN2]


def test_verify_does_not_pass_a_store_that_has_lost_its_ledger_or_its_records(cli, out):
    flip_a_letter(out)
    cli("verify", out, "--discard", status=1)
    assert "records.parquet is damaged or missing" in cli("verify", out, status=1).stderr
    assert "`mindsieve resume DIR`" in cli("docs", out, status=1).stderr
    (out / "store/ledger.json").write_bytes(b"")
    assert "restore it from a backup" in cli("verify", out, status=1).stderr
