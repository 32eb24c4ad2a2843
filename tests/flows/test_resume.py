"""Kills, crashes, hangs, a full disk and lost inputs: what `status` says, and what `resume` makes of them."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import mindsieve
from mindsieve import pipeline
from mindsieve.engine import isolation
from mindsieve.flows.launch import launch
from mindsieve.tasks import task_runner as runner
from tests.conftest import wait_until
from tests.support import faults as faulty
from tests.support.inputs import ROOT, good_records, named, write_jsonl
from tests.support.outputs import byte_tokenizer, checksums, documents, kept, on, result
from tests.support.texts import EN1, EN2, EN3, EN4, ZH1
from tests.support.without_prefect import plain_functions

SHARDS = [f"drop-1/shard-{at:04d}" for at in range(6)]
SMALL_SHARDS = {"ingest.shard_mb": 0.04, "export.part_tokens": 20_000, "export.vocab_size": 500}
OPTIONS = [word for key, value in SMALL_SHARDS.items() for word in ("--set", f"{key}={value}")]


@pytest.fixture
def faults(server, tmp_path, monkeypatch):
    monkeypatch.setenv(faulty.FOLDER, str(tmp_path / "faults"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    faulty.install(monkeypatch.setattr)
    (planned := faulty.Faults(tmp_path / "faults")).plan()
    return planned


@pytest.fixture(scope="module")
def unbroken(curate, tmp_path_factory):
    """Six files, each a shard that holds its own mark, and the result of the whole pipeline on them."""
    folder = tmp_path_factory.mktemp("unbroken")
    for at in range(len(SHARDS)):
        records = good_records(f"file{at}-", 16) + good_records("shared", 2)
        records += named(near=f"{EN1} Reposted {at} times.")
        records[0]["text"] += f" Mark{at}."
        write_jsonl(folder / f"in/{at}.jsonl", records)
    with plain_functions():
        assert curate(folder / "in", folder / "out", settings=SMALL_SHARDS)["shards"] == len(SHARDS)
    return folder / "in", result(folder / "out")


@contextmanager
def started(*arguments, before=(), **options):
    command = [*before, *faulty.COMMAND, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's `&` has it ignored
    with subprocess.Popen(command, start_new_session=True, **pipes, **options) as run:
        try:
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def status(cli, out):
    return json.loads(cli("status", out, "--json").stdout)


def wait_for_fault(faults, run):
    wait_until(lambda: faults.met() or run.poll() is not None, "the fault")
    assert run.poll() is None, run.stdout.read()


def all_end(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(is_alive, processes)), "the end of the run's processes", 30)


def test_killed_midway(unbroken, faults, cli, tmp_path):
    (folder, expected), out = unbroken, tmp_path / "out"
    faults.plan(("near", "Mark5", "hang"))
    with started("run", folder.name, "--out", out, "--workers", 1, *OPTIONS, cwd=folder.parent) as run:
        wait_for_fault(faults, run)
        assert status(cli, out)["state"] == "running"
        assert "A run is under way." in cli("status", out).stdout
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        all_end(children)
    assert len(list(out.glob("store/near/measurements/*/*.arrow"))) == 5
    told = status(cli, out)
    assert told["state"] == "unfinished"
    for layer in ("ingest", "rules", "exact"):
        assert told["layers"][layer] == {"done": SHARDS, "missing": [], "failed": {}}
    for layer in ("near", "ppl", "export"):
        assert told["layers"][layer] == {"done": [], "missing": SHARDS, "failed": {}}
    assert f"Missing in near: {SHARDS[0]}" in cli("status", out).stdout

    faults.plan(("written", "part-00001", "hang"))
    with started("resume", "out", "--workers", 1, cwd=tmp_path) as run:
        wait_for_fault(faults, run)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    assert list(out.glob("store/tmp/*/*/megatron/part-00001.bin"))
    assert status(cli, out)["layers"]["export"]["missing"][0] == "write drop-1/part-00001"
    assert not list(out.glob("versions/*"))
    (first_part,) = out.glob("store/export/results/*/megatron/*.bin")
    written = first_part.stat()

    faults.plan()
    assert not any(launch("resume", out=str(out), resume=True, workers=1)["computed"].values())
    assert result(out) == expected
    assert os.path.samestat(written, (out / "latest/megatron/part-00000.bin").stat())
    assert not list(out.glob("store/tmp/*/*"))
    assert status(cli, out)["state"] == "finished"


def test_ctrl_c_ends_everything_and_then_a_dead_worker_costs_nothing(unbroken, faults, cli, tmp_path):
    (folder, expected), out = unbroken, tmp_path / "out"
    faults.plan(("clean", "Mark3", "hang"))
    with started("run", folder, "--out", out, "--workers", 2, *OPTIONS) as run:
        wait_for_fault(faults, run)
        children = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=60)[0]  # far less than the hang, or `stall_seconds`
        assert run.returncode == 130 and said.endswith(
            "files.\nmindsieve: interrupted; the same command goes on from here\n"
        )
        all_end(children)
    assert SHARDS[3] in status(cli, out)["layers"]["clean"]["missing"]

    faults.plan(("clean", "Mark3", "hang x1"))
    with started("resume", out, "--workers", 2) as run:
        wait_for_fault(faults, run)
        os.kill(faults.met()[0][-1], signal.SIGKILL)
        assert run.wait(timeout=110) == 0, run.stdout.read()
    assert result(out) == expected
    assert json.loads(cli("stats", out, "--json").stdout)["computed"]["ingest"] == 0


def test_documents_that_fail_alone_are_dropped_until_they_are_retried(faults, curate, tmp_path):
    first = write_jsonl(tmp_path / "a.jsonl", named(a=EN1, b=f"<b>{EN2}</b>", c=EN3, d=EN4, e=ZH1))
    second = write_jsonl(tmp_path / "b.jsonl", named(copy=EN2.upper()) + good_records("later", 2))
    settings = on("clean", "exact", "export") | {"export.formats": ["megatron", "jsonl"]}
    settings["export.tokenizer"] = byte_tokenizer(tmp_path / "t.json")
    out, sound = tmp_path / "out", tmp_path / "sound"
    with plain_functions():
        for path in (first, second):
            curate(path, sound, "bare", settings)

    guilty = [("clean", EN2[:40], "segfault"), ("exact", EN3[:40], "raise"), ("export", EN4[:40], "exit")]
    faults.plan(*guilty, ("exact", ZH1[:20], "raise x2"))  # in its batch, and once alone
    curate(first, out, "bare", settings)
    reasons = {each["id"]: each["reason"] for each in documents(out)}
    assert reasons == {"a": None, "b": "clean.crashed", "c": "exact.crashed", "d": "export.crashed", "e": None}
    for place, trigger, _ in guilty:
        alone = {process for *fault, size, process in faults.met() if fault == [place, trigger] and size == 1}
        assert len(alone) > isolation.TRIALS

    faults.plan()
    curate(second, out, "bare", settings)
    assert kept(out) == ["a", "e", "copy", "later0", "later1"]  # a verdict holds, and blocks no copy
    stats = launch("resume", out=str(out), resume=True, workers=1, retry_dropped=True)
    assert stats["measured"]["clean"] == 1
    assert documents(out) == documents(sound)
    assert checksums(out / "latest", "*/part-*") == checksums(sound / "latest", "*/part-*")


@pytest.mark.parametrize(("layer", "after"), [("clean", "exact.duplicate"), ("export", None)])
@pytest.mark.slow
def test_a_retry_reaches_every_reader_when_nothing_else_changed(faults, curate, tmp_path, layer, after):
    path, out = write_jsonl(tmp_path / "a.jsonl", named(a=EN1, b=EN1.upper() if after else EN2.upper())), tmp_path / "o"
    settings = on("clean", "exact", "export") | {"export.formats": ["megatron", "jsonl"]}
    faults.plan((layer, (EN1 if after else EN2)[:40].upper(), "raise"))
    assert curate(path, out, "bare", settings)["dropped"] == {f"{layer}.crashed": 1}
    faults.plan()
    launch("resume", out=str(out), resume=True, workers=1, retry_dropped=True)
    assert [each["reason"] for each in documents(out)] == [None, after]
    assert [json.loads(line)["id"] for line in (out / "latest/jsonl/part-00000.jsonl").open()] == kept(out)


def test_a_document_that_hangs_is_dropped(faults, curate, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "LAYERS", faulty.with_layer(faulty.Light))
    faults.plan(("rules", EN2[:40], "hang"))
    path, out = write_jsonl(tmp_path / "a.jsonl", named(a=EN1, b=EN2)), tmp_path / "out"
    assert curate(path, out, "bare", on("rules") | {"stall_seconds": 2})["dropped"] == {"rules.hung": 1}
    assert kept(out) == ["a"]


@pytest.mark.parametrize(("trigger", "error"), [("", "ValueError: a planted fault"), ("Mark", "more than 1 of its")])
def test_a_broken_layer_fails_the_run_and_drops_nothing(faults, cli, tmp_path, monkeypatch, trigger, error):
    monkeypatch.setattr(isolation, "MOST_DROPPED", 1)
    monkeypatch.setattr(runner, "RETRIES", 0)
    monkeypatch.setattr(pipeline, "LAYERS", faulty.with_layer(faulty.Light))
    faults.plan(("rules", trigger, "raise"))
    texts, out = ["Mark one.", "Mark two."] if trigger else ["The only one."], tmp_path / "out"
    with pytest.raises(mindsieve.RunFailed, match=f"{SHARDS[0]}: {error}"):
        mindsieve.curate(write_jsonl(tmp_path / "a.jsonl", texts), out, "bare", on("rules"), workers=1)
    told = status(cli, out)
    assert told["state"] == "failed" and error in told["layers"]["rules"]["failed"][SHARDS[0]]
    assert f"Failed in rules: {SHARDS[0]}: {error}" in cli("status", out).stdout
    assert not list(out.glob("versions/*")) and not list(out.glob("store/crashed/*"))


def test_a_lost_input_fails_the_run_until_it_is_back(faults, cli, tmp_path):
    paths, out = [write_jsonl(tmp_path / f"{at}.jsonl", [text]) for at, text in enumerate([EN1, EN2])], tmp_path / "out"
    options = ["--recipe", "bare", "--set", "clean.enabled=true", "--set", "ingest.shard_mb=0.001", "--workers", 1]
    faults.plan(("clean", "", "hang"))  # in the warm-up, so nothing has been read yet
    with started("run", *paths, "--out", out, *options) as run:
        wait_for_fault(faults, run)
        wait_until((out / "store/journal.jsonl").exists, "the run's record")
        moved = paths[1].rename(tmp_path / "elsewhere")
        faults.folder.joinpath("plan").write_text("[]")
        os.kill(faults.met()[0][-1], signal.SIGKILL)
        said = run.communicate(timeout=100)[0]
    assert run.returncode == 1 and f"{paths[1]} is gone" in said and "Traceback" not in said
    told = status(cli, out)
    assert list(told["layers"]["ingest"]["failed"]) == ["drop-1/bundle-1"]
    assert told["layers"]["clean"]["done"] == SHARDS[:1] and not list(out.glob("versions/*"))

    moved.rename(paths[1])
    assert launch("resume", out=str(out), resume=True, workers=1)["computed"] == {"ingest": 1, "extract": 0, "clean": 1}
    assert kept(out, "text") == [EN1, EN2]


@pytest.fixture
def small_disk(tmp_path):
    """A tmpfs that only one mount namespace has: its folder, the way into the namespace, and a view from outside."""
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=64m small "$0" && echo mounted && cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    try:
        holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", script, folder], **pipes)
    except FileNotFoundError:
        pytest.skip("needs `unshare`, to mount a small disk")
    with holder:
        if (said := holder.stdout.readline().strip()) != "mounted":
            pytest.skip(f"needs the privilege to mount a tmpfs: {said}")
        yield folder, ["nsenter", f"--target={holder.pid}", "--mount"], Path(f"/proc/{holder.pid}/root{folder}")


@pytest.mark.slow
def test_a_full_disk_fails_the_run_until_there_is_room(unbroken, faults, small_disk, tmp_path):
    (folder, expected), (disk, enter, view) = unbroken, small_disk
    arguments = ["run", folder, "--out", disk / "out", *OPTIONS]
    for place, trigger, room in [("clean", "Mark1", 0), ("resolve", "near", 0), ("write", "part-00001", 300_000)]:
        faults.plan((place, trigger, f"fill {room} {disk}/ballast"))
        with started(*arguments, "--workers", 1, before=enter) as run:
            said = run.communicate(timeout=300)[0]
        assert run.returncode == 1 and "Traceback" not in said and "mindsieve resume" in said, said
        assert "is full" in said or "No space left" in said, said
        assert not list(view.glob("out/versions/*"))
        (view / "ballast").unlink()
        arguments = ["resume", disk / "out"]
    faults.plan()
    with started(*arguments, "--workers", 1, before=enter) as run:
        assert run.wait(timeout=300) == 0, run.stdout.read()
    subprocess.run([*enter, "cp", "-a", disk / "out", tmp_path / "out"], check=True)
    assert result(tmp_path / "out") == expected
