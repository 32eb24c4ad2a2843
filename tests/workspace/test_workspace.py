"""The workspace among other files and other runs, and after failures."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import mindsieve
from tests.conftest import COMMAND, wait_until
from tests.support.inputs import good_records, write_jsonl
from tests.support.outputs import checksums, kept, megatron_texts, on, result, rows_of, stream, texts
from tests.support.texts import EN1, EN2, EN3, ZH1

A_SHARD_A_FILE = {"ingest.shard_mb": 0.001}


def processes():
    """The parent of every living process."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(path.parent.name)] = int(parent)
    return parents


def records_holding(out, text):
    (path,) = [
        path for path in out.glob("store/ingest/**/records.parquet") if text in pq.read_table(path)["text"].to_pylist()
    ]
    return path


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="finds processes through /proc")
@pytest.mark.slow
def test_a_run_holds_the_workspace_until_it_is_killed_and_leaves_nothing_behind(curate, cli, tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    for name in "abcdefgh":
        write_jsonl(folder / f"{name}.jsonl", good_records(name, 10) + good_records("shared", 2))
    settings = {"ingest.shard_mb": 0.04}
    embedded = os.environ | {"PREFECT_API_URL": "", "PREFECT_HOME": str(tmp_path / "prefect")}
    command = [COMMAND, "run", folder, "--out", out, "--workers", "2", "--set", "ingest.shard_mb=0.04"]
    with subprocess.Popen(command, env=embedded) as run:
        try:
            wait_until(lambda: run.poll() is not None or list(out.glob("store/near/measurements/*")), "signatures")
            run.send_signal(signal.SIGSTOP)
            children = {pid for pid, parent in processes().items() if parent == run.pid}
            assert len(children) >= 3  # the server and two workers
            assert f"process {run.pid}" in cli("run", folder, "--out", out, status=2).stderr
            assert "in use" in cli("forget", out, "1", status=2).stderr
        finally:
            run.kill()
    wait_until(lambda: not children & set(processes()), "the end of the killed run's processes")
    assert not (out / "latest").exists()

    resumed = curate(folder, out, settings=settings)
    assert resumed["computed"]["rules"] == 0 and resumed["computed"]["export"] == resumed["shards"]
    curate(folder, tmp_path / "unbroken", settings=settings)
    assert result(out) == result(tmp_path / "unbroken")
    assert not list(out.glob("store/tmp/*/*"))


def test_a_lost_input_fails_alone_and_the_rerun_redoes_only_that(curate, cli, tmp_path):
    out = tmp_path / "out"
    lost, sibling, later = (write_jsonl(tmp_path / f"{at}.jsonl", [text]) for at, text in enumerate([EN1, EN2, EN3]))
    curate([lost, sibling], out, "bare", A_SHARD_A_FILE)
    records_holding(out, EN1).unlink()
    lost.unlink()

    options = ["--recipe", "bare", "--set", "clean.enabled=true", "--set", "ingest.shard_mb=0.001"]
    failed = cli("run", later, "--out", out, *options, status=1)
    assert str(lost) in failed.stderr and "Traceback" not in failed.stderr
    stats = json.loads(cli("stats", out, "--json").stdout)
    assert (stats["finished"], stats["version"], len(list(out.glob("versions/*")))) == (False, 1, 1)
    assert stats["computed"]["clean"] == 2  # its sibling, and the next crawl drop

    write_jsonl(lost, [EN1])
    stats = curate([], out, None)
    assert (stats["computed"]["ingest"], stats["computed"]["clean"], stats["crawl_drops"]) == (1, 1, [1, 2])
    assert kept(out, "text") == [EN1, EN2, EN3]


def test_other_files_survive_and_output_is_never_read(curate, tmp_path):
    write_jsonl(tmp_path / "in.jsonl", [EN1])
    for name in ("notes.odt", "manifest.yaml", "tmp/keep.bin", "megatron/part-00000.bin"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = checksums(tmp_path)
    settings = on("export") | {"export.formats": ["jsonl", "parquet"]}
    for name in (tmp_path, tmp_path, f"{tmp_path}/**/*.jsonl", f"{tmp_path}/*"):
        stats = curate(name, tmp_path, "bare", settings)
        assert (stats["read"], stats["version"]) == (1, 1)
    assert before.items() <= checksums(tmp_path).items()
    with pytest.raises(mindsieve.WrongCall, match="own output"):
        curate(tmp_path / "latest/jsonl/part-00000.jsonl", tmp_path, "bare", settings)


@pytest.mark.parametrize("name", ["store/mine", "versions/00001/mine", "latest", "mindsieve.json"])
def test_a_folder_whose_files_are_in_the_way_is_refused_untouched(curate, tmp_path, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    before = checksums(out)
    with pytest.raises(mindsieve.WrongCall, match=name.partition("/")[0]):
        curate(write_jsonl(tmp_path / "in.jsonl", [EN1]), out, "bare")
    assert checksums(out) == before


def test_a_workspace_of_another_format_is_refused(curate, tmp_path):
    (tmp_path / "mindsieve.json").write_text('{"format": 999}')
    with pytest.raises(mindsieve.WrongCall, match="format 999"):
        curate(write_jsonl(tmp_path / "in.jsonl", [EN1]), tmp_path, "bare")


def test_a_workspace_with_an_awkward_name_can_be_moved(curate, cli, tmp_path):
    out, moved = tmp_path / "输出 (一) [a] {b} 100%", tmp_path / "新 位置" / "数据 #2?"
    path = write_jsonl(tmp_path / "原始 语料 [1]" / "新闻 {一}.jsonl", [EN1, EN1, ZH1])
    curate(path, out)
    assert kept(out) == ["新闻 {一}.jsonl:1", "新闻 {一}.jsonl:3"]
    moved.parent.mkdir()
    shutil.move(out, moved)

    stats = curate(path.parent, moved)
    assert (stats["version"], sum(stats["computed"].values())) == (1, 0)
    curate(write_jsonl(tmp_path / "more.jsonl", [EN1, EN2]), moved)
    assert sorted(megatron_texts(moved)) == sorted([EN1, EN2, ZH1])
    assert texts(moved, stream(rows_of(mindsieve.load_dataset(moved)))) == megatron_texts(moved)
    cli("verify", moved)
    assert not out.exists()
