"""The commands and Python entry points that read a workspace, and what `run` prints."""

import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest

import mindsieve
from mindsieve.cli.main import main
from mindsieve.query.why import open_document
from tests.conftest import COMMAND
from tests.support.inputs import named, write_jsonl
from tests.support.outputs import checksums, kept, manifest, rows_of, stream, texts
from tests.support.texts import EN1, EN2, FR1, ZH1

SHORT = "It is far too short."
DROPPED = {"ingest.unreadable": 1, "language.keep": 1, "rules.min_chars": 1, "exact.duplicate": 1}


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    first = {"id": 7, "text": EN1.replace(" ", " \u200b", 1), "url": "https://a.example/", "source": "news"}
    write_jsonl(folder / "web/in.jsonl", [first, *named(zh=ZH1, copy=EN1, fr=FR1, short=SHORT), b"{broken"])
    done = cli("run", "web", "--out", "out", "--set", "export.seq_length=64", "--set", "export.ranks=2", cwd=folder)
    return SimpleNamespace(out=folder / "out", stdout=done.stdout, stderr=done.stderr)


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.out, tmp_path / "out", symlinks=True)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_run_prints_the_funnel_and_the_place_and_no_task_logs(run):
    assert run.stderr == ""
    assert not re.search(r"INFO|Task run|Flow run", run.stdout)
    assert all(reason in run.stdout for reason in DROPPED)
    assert "Read 6 = kept 2 + dropped 4" in run.stdout and "1 crawl drop" in run.stdout
    assert "too little text" in run.stdout
    assert str((run.out / "latest").resolve()) in run.stdout


def test_a_terminal_gets_progress_bars(server, tmp_path):
    command = [COMMAND, "run", write_jsonl(tmp_path / "in.jsonl", [EN1]), "--out", tmp_path / "out", "--recipe", "bare"]
    screen, terminal = pty.openpty()
    drawn = b""
    with subprocess.Popen(command, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}) as p:
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that its program has gone
            while more := os.read(screen, 4096):
                drawn += more
    os.close(screen)
    assert p.returncode == 0
    assert re.search(r"extract.*━.*1/1", drawn.decode()) and b"Task run" not in drawn


def test_docs_has_a_line_for_every_record(cli, run):
    first, chinese, duplicate, *_, broken = found = lines(cli("docs", run.out))
    expected = {"id": "7", "source": "news", "url": "https://a.example/", "text": EN1, "lang": "en", "kept": True}
    expected |= dict.fromkeys(["reason", "duplicate_of", "ppl", "quality_score"])
    assert len(found) == 6 and all(expected.keys() <= line.keys() for line in found)
    assert expected.items() <= first.items()
    assert (chinese["source"], chinese["url"], chinese["lang"]) == ("web", None, "zh")
    assert (duplicate["kept"], duplicate["reason"], duplicate["duplicate_of"]) == (False, "exact.duplicate", "7")
    assert (broken["reason"], broken["text"], broken["lang"]) == ("ingest.unreadable", None, None)


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--kept"], ["7", "zh"]),
        (["--dropped"], ["copy", "fr", "short", "in.jsonl:6"]),
        (["--reason", "rules.min_chars"], ["short"]),
        (["--dropped", "--reason", "language"], ["fr"]),
        (["--reason", "near.duplicate"], []),
        (["--kept", "--sample", "100"], ["7", "zh"]),
    ],
)
def test_docs_chooses(cli, run, options, ids):
    assert [line["id"] for line in lines(cli("docs", run.out, *options))] == ids


def test_a_sample_is_the_same_each_time(cli, run):
    sample = lines(cli("docs", run.out, "--dropped", "--sample", 2))
    assert [line["kept"] for line in sample] == [False, False]
    assert lines(cli("docs", run.out, "--dropped", "--sample", 2)) == sample


def test_why_shows_the_layers_up_to_the_drop(cli, run):
    short = cli("why", run.out, "short").stdout
    assert f"dropped: rules.min_chars, value {len(SHORT)}, limit 50" in short
    assert re.search(r"language +passed", short) and "exact" not in short
    assert "copy of 7" in cli("why", run.out, "copy").stdout
    assert re.search(r"export +passed", cli("why", run.out, "7").stdout)
    assert ascii(ZH1[:5])[1:-1] in cli("why", run.out, "zh", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "line 6" in cli("why", run.out, "in.jsonl:6").stdout
    assert "nobody" in cli("why", run.out, "nobody", status=2).stderr


def test_one_document_reads_as_it_does_among_all(run):
    corpus = mindsieve.open(run.out)
    (shard,), columns = corpus.dataset.shards, list(dict.fromkeys([*corpus.columns, *corpus.measures]))
    alone = [corpus.shown(shard, open_document(corpus.workspace, shard, row), columns) for row in range(6)]
    assert repr([table.to_pylist()[0] for table in alone]) == repr(corpus.to_arrow(columns=columns).to_pylist())


def test_docs_can_be_brief_and_says_when_nothing_matches(run, capsys):
    assert main(["docs", str(run.out), "--reason", "rules", "--brief"]) == 0
    assert capsys.readouterr().out == f"short: rules.min_chars, value {len(SHORT)}, limit 50\n  {SHORT}\n"
    assert main(["docs", str(run.out), "--lang", "chinese"]) == 0
    printed = capsys.readouterr()
    assert not printed.out and "No document matches" in printed.err


def test_stats(cli, run):
    stats = json.loads(cli("stats", run.out, "--json").stdout)
    assert (stats["read"], stats["kept"], stats["dropped"]) == (6, 2, DROPPED)
    assert stats["computed"]["ingest"] == stats["computed"]["near"] == 1
    assert run.stdout.splitlines() == stats["changes"] + cli("stats", run.out).stdout.splitlines()


@pytest.mark.parametrize("command", [["docs"], ["stats"], ["why", "7"], ["verify"], ["forget", "1"]], ids=" ".join)
def test_a_folder_that_is_no_workspace_is_a_wrong_call(cli, tmp_path, command):
    assert "not a workspace" in cli(command[0], tmp_path, *command[1:], status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["docs"], ["stats"], ["why", "7"], ["forget", "1"], ["verify"]], ids=" ".join)
def test_reading_commands_import_nothing_heavy(cli, copy, command):
    report = cli(command[0], copy, *command[1:], env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    imported = set(re.findall(r"^import time:.*\| +(\w+)", report, re.M))
    reader = {"mindspore"} if command == ["verify"] else set()  # it reads as trainers do
    assert imported & {"mindsieve", "prefect", "numba", "mindspore"} == {"mindsieve"} | reader
    if command[0] in ("stats", "why"):
        assert not re.search(r"\| +(pandas|pydantic)\.", report)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("mindrecord/part-00001.mindrecord", "flip"),
        ("megatron/part-00000.bin", "flip"),
        ("mindrecord/part-00000.mindrecord.db", None),
        ("mindrecord/part-00009.mindrecord", "stray"),
        ("manifest.json", "{"),
        ("manifest.json", "{}"),
    ],
)
def test_verify_fails_on_a_damaged_version(cli, copy, name, harm):
    path = copy / "latest" / name
    content = path.read_bytes() if harm == "flip" else b""
    path.unlink(missing_ok=True)
    if harm:
        path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]) if content else harm.encode())
    complaint = cli("verify", copy, status=1).stderr
    assert name in complaint and "Traceback" not in complaint


def test_verify_counts_what_the_readers_find(cli, copy):
    wrong = manifest(copy)
    wrong["counts"]["tokens"] += 1
    (copy / "latest/manifest.json").write_text(json.dumps(wrong))
    complaint = cli("verify", copy / "latest", status=1).stderr
    assert "MindRecord" in complaint and "Megatron" in complaint


def test_forget_takes_a_crawl_drop_out_of_the_next_version_only(curate, cli, tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    first = write_jsonl(folder / "a.jsonl", named(a=EN1))
    curate(folder, out, "bare")
    write_jsonl(folder / "b.jsonl", named(b=EN2))
    curate(folder, out, "bare")
    before = checksums(out / "versions")
    assert "1, 2" in cli("forget", out, 3, status=2).stderr
    cli("forget", out, 1)
    assert kept(out) == ["a", "b"]

    assert curate(folder, out, "bare")["crawl_drops"] == [2]  # its file is still in the folder
    assert kept(out) == ["b"]
    assert before.items() < checksums(out / "versions").items()
    assert curate(first, out, "bare")["crawl_drops"] == [2, 3]
    cli("forget", out, folder)
    assert curate([], out)["read"] == 0


def test_open_gives_documents_and_scores(run):
    corpus = mindsieve.open(run.out)
    frame = corpus.to_pandas(kept=True, columns=["id", "chars", "lang"])
    assert frame.values.tolist() == [["7", len(EN1), "en"], ["zh", len(ZH1), "zh"]]
    assert corpus.to_arrow(reason="exact")["duplicate_of"].to_pylist() == ["7"]
    assert corpus.to_arrow(reason="near").schema == corpus.to_arrow().schema
    with pytest.raises(mindsieve.WrongCall, match="no column colour"):
        corpus.to_arrow(columns=["colour"])


def test_load_dataset(run):
    found = rows_of(mindsieve.load_dataset(run.out))
    assert sorted(texts(run.out, stream(found))) == [EN1, ZH1]
    assert {str(row["lang"]) for row in found} == {"en", "zh"}
    assert mindsieve.load_dataset(run.out, num_shards=2, shard_id=1).get_dataset_size() == len(found) // 2
    with pytest.raises(mindsieve.WrongCall, match=r"export\.ranks"):  # MindSpore would repeat a row
        mindsieve.load_dataset(run.out, num_shards=len(found) + 1)
    with pytest.raises(mindsieve.WrongCall, match="shard_id"):
        mindsieve.load_dataset(run.out, num_shards=2, shard_id=2)
