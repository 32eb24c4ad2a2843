"""A result depends only on the inputs, the recipe and the pinned models, and nothing is computed twice."""

import json
import os
import random
import shutil

import pytest

from tests.support.inputs import KEEP_GENERATED, good_records, named, write_jsonl
from tests.support.outputs import byte_tokenizer, checksums, documents, kept, megatron_texts, on, result
from tests.support.shell import sets
from tests.support.texts import EN1, EN2, EN3, EN4, ZH1
from tests.support.without_prefect import plain_functions

MEGATRON = {"export.formats": ["megatron"]}


def busy(stats):
    """The layers that measured something, with how many documents."""
    return {layer: count for layer, count in stats["measured"].items() if count}


def test_repeatable(cli, curate, tmp_path):
    originals = good_records("a", 160)
    again = [{"id": f"copy{at}", "text": each["text"] + " Reposted." * (at >= 20)} for at, each in enumerate(originals)]
    records = originals + again[:40]
    random.Random(0).shuffle(records)
    files = [write_jsonl(tmp_path / f"in/{at}.jsonl", records[at::8]) for at in range(8)]
    with plain_functions():
        curate(files, tmp_path / "one shard", settings=KEEP_GENERATED)
    assert len(kept(tmp_path / "one shard")) == 160
    for workers, inputs in ((1, [tmp_path / "in"]), (3, files[::-1])):
        options = ["--out", tmp_path / f"out{workers}", "--workers", workers, "--set", "ingest.shard_mb=0.1"]
        cli("run", *inputs, *options, *sets(KEEP_GENERATED), env={"PYTHONHASHSEED": workers})
        assert result(tmp_path / f"out{workers}") == result(tmp_path / "one shard")


def test_unchanged_rerun(cli, tmp_path):
    out = tmp_path / "out"
    command = ["run", write_jsonl(tmp_path / "in.jsonl", [EN1, EN1, ZH1, "Short."]), "--out", out, "--workers", 1]
    cli(*command)
    first, files = json.loads(cli("stats", out, "--json").stdout), checksums(out / "versions")
    stored = {path: path.stat().st_mtime_ns for path in out.glob("store/*/results/**/*")}
    cli(*command, env={})  # in another process
    second = json.loads(cli("stats", out, "--json").stdout)
    assert first["computed"]["rules"] == 1
    assert second["computed"] == dict.fromkeys(first["computed"], 0)
    assert checksums(out / "versions") == files
    assert stored and {path: path.stat().st_mtime_ns for path in out.glob("store/*/results/**/*")} == stored


def test_changed_input(curate, cli, tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    settings = MEGATRON | {"export.tokenizer": byte_tokenizer(tmp_path / "t.json"), "ingest.shard_mb": 0.01}
    write_jsonl(folder / "a.jsonl", good_records("a", 6) + named(original=EN1))
    write_jsonl(folder / "b.jsonl", good_records("b", 6) + good_records("short", 2, 2))
    write_jsonl(folder / "c.jsonl", good_records("c", 6) + named(copy=EN1, near=EN1.rpartition(" ")[0]))
    curate(folder, out, settings=settings)
    results = [result(out)]

    def check():
        fresh = tmp_path / f"fresh{len(results)}"
        assert curate(folder, out, settings=settings, changed="replace")["version"] == len(results) + 1
        with plain_functions():
            curate(folder, fresh, settings=settings)
        assert results[-1] != result(out) == result(fresh)
        results.append(result(out))

    write_jsonl(folder / "b.jsonl", good_records("new", 3) + good_records("short", 2, 2))
    check()
    (folder / "a.jsonl").unlink()
    cli("forget", out, folder / "a.jsonl")
    check()
    assert "copy" in kept(out)  # what it copied is gone
    settings["rules.min_chars"] = 400
    check()
    settings["near.enabled"] = False
    check()


def test_one_file_of_a_merged_shard_changes_after_its_siblings_were_deleted(curate, cli, tmp_path):
    out = tmp_path / "out"
    a, b, c, d = (write_jsonl(tmp_path / f"in/{at}.jsonl", [text]) for at, text in enumerate([EN1, EN2, EN3, EN4]))
    assert curate(tmp_path / "in", out, "bare")["shards"] == 1
    for path in (a, c, d):
        path.unlink()
    assert curate(write_jsonl(b, [ZH1]), out, "bare", changed="replace")["crawl_drops"] == [1]
    assert kept(out, "text") == [EN1, ZH1, EN3, EN4]
    b.unlink()
    cli("forget", out, c)
    curate([], out, "bare")
    assert kept(out, "text") == [EN1, ZH1, EN4]
    assert curate([], out, "bare", {"ingest.shard_mb": 0.001})["shards"] == 3
    assert kept(out, "text") == [EN1, ZH1, EN4]


def test_a_touched_or_recopied_file_is_not_read_again_and_a_rewritten_one_is(curate, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", ["ox"]), tmp_path / "out"
    curate(path, out, "bare")
    os.utime(path, (1, 1))
    assert busy(curate(path, out, "bare")) == {}
    shutil.copy(path, tmp_path / "copy")
    (tmp_path / "copy").replace(path)
    assert busy(curate(path, out, "bare")) == {}

    before = path.stat()
    os.utime(write_jsonl(path, ["ax"]), ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and time
    assert curate(path, out, "bare", changed="replace")["crawl_drops"] == [1]
    assert kept(out, "text") == ["ax"]


def test_no_layer_measures_a_document_twice_as_min_chars_goes_up_and_down(curate, tmp_path):
    sized = [each for name, size in (("s", 2), ("m", 8), ("l", 24)) for each in good_records(name, 10, size)[::2]]
    path, out = write_jsonl(tmp_path / "in.jsonl", sized), tmp_path / "out"

    def run(min_chars):
        stats = curate(path, out, settings=MEGATRON | {"rules.min_chars": min_chars})
        long_enough = [each["text"] for each in sized if len(each["text"]) >= min_chars]
        assert kept(out, "text") == long_enough
        assert sorted(megatron_texts(out)) == sorted(long_enough)
        return busy(stats)

    early = "ingest", "clean", "boilerplate", "templates", "language", "rules"
    late = "junk", "exact", "near", "export"
    assert run(400) == dict.fromkeys(early, 15) | dict.fromkeys(late, 10)
    assert run(1500) == {}
    assert run(50) == dict.fromkeys(late, 5)
    assert run(400) == {}


def test_a_measuring_setting_measures_again_from_its_layer_on(curate, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", [{"text": EN1, "body": EN2}]), tmp_path / "out"
    curate(path, out, "bare", on("rules"))
    assert busy(curate(path, out, "bare", on("rules", "clean"))) == {"clean": 1, "rules": 1}
    curate(path, out, "bare", on("rules") | {"ingest.text_field": "body"})
    assert kept(out, "text") == [EN2]


@pytest.fixture(scope="module")
def finished(curate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    path = write_jsonl(folder / "in.jsonl", [EN1, EN1, EN1 + " Reposted.", f"<b>{EN2}</b>", ZH1, "Short."])
    curate(path, folder / "out", settings=MEGATRON)
    return folder / "out"


@pytest.mark.parametrize(
    ("pattern", "harm", "measured"),
    [
        ("store/clean/measurements/*/*", "delete", {"clean": 6}),
        ("store/near/measurements/*/*", "cut", {"near": 4}),
        ("store/ingest/results/*/0/*", "delete", {"ingest": 6}),
        ("store/[!i]*/results/*/**/*.*", "delete", {"templates": 6}),
        ("store/[!i]*/results/*/receipt.json", "cut", {}),
        ("store/export/results/*/model", "delete", {}),
        ("store/export/results/*/model", "cut", {}),
        ("store/prefect/*", "delete", {}),
        ("store/prefect/*", "cut", {}),
        ("versions/*/megatron/*.bin", "cut", {}),
        ("versions/*/tokenizer.json", "delete", {}),
    ],
)
def test_a_deleted_or_cut_result_is_redone(curate, finished, tmp_path, pattern, harm, measured):
    out = shutil.copytree(finished, tmp_path / "out", symlinks=True)
    assert list(out.glob(pattern))
    for path in list(out.glob(pattern)):
        content = path.read_bytes()
        path.unlink()
        if harm == "cut":
            path.write_bytes(content[: len(content) // 2])
    assert busy(curate([], out, settings=MEGATRON)) == measured
    assert result(out) == result(finished)
    assert documents(out) == documents(finished)
