"""Workspaces that a release wrote must open, whole, in every later one. Never regenerate these archives."""

import json
import shutil
import tarfile

import numpy as np
import pytest

import mindsieve
from mindsieve.cli.main import main
from mindsieve.documents import Documents
from mindsieve.layers.ppl.bigrams import count_units, read_counts
from mindsieve.tuning.review import ReviewStore
from mindsieve.workspace.checksums import DamagedResult, checksums_of, dump_json, load_json
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.migration import changing
from mindsieve.workspace.old_formats import mix_section
from mindsieve.workspace.versions import COPIES, crawl_drop_keys, read_manifest
from tests.support.crawl_text import NOTICES
from tests.support.inputs import ROOT, write_jsonl
from tests.support.outputs import checksums, documents, manifest
from tests.support.shell import run
from tests.support.texts import EN1, EN3, EN4


def unpacked_0_1_0(folder):
    """A default run on the sample in examples/."""
    with tarfile.open(ROOT / "tests/stored/format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dataset"


def unpacked_0_3_0(folder):
    """Two crawl drops, read with ingest.text_field, under a block list and with a validation split."""
    with tarfile.open(ROOT / "tests/stored/release-0.3.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dataset"


def edit_json(path, change):
    change(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))


@pytest.mark.parametrize("unpacked", [unpacked_0_1_0, unpacked_0_3_0])
def test_commands_that_only_read_write_nothing(unpacked, capsys, tmp_path):
    """So they work on a read-only disk. They meet plain JSON, files without checksums, and the old field names."""
    out = unpacked(tmp_path)

    def snapshot():
        return {path: path.lstat().st_mtime_ns for path in [out, *out.rglob("*")]}

    untouched, dropped = snapshot(), documents(out, kept=False)[0]
    commands = [["stats"], ["status"], ["docs"], ["duplicates"], ["templates"], ["recipe"], ["why", dropped["id"]]]
    for name, *rest in commands:
        assert main([name, str(out), *rest]) == 0
    assert f"dropped by {dropped['reason']}" in capsys.readouterr().out
    assert snapshot() == untouched


def test_json_with_two_wrong_checksums_does_not_pass_for_plain_json(tmp_path):
    (path := tmp_path / "ledger.json").write_bytes(dump_json({"number": 1}).replace(b": 1}", b": 2}"))
    with pytest.raises(DamagedResult):
        load_json(path)


def test_a_version_without_mix_settings_counts_as_the_first_validation_round(tmp_path):
    recipe = mindsieve.open(unpacked_0_1_0(tmp_path)).dataset.recipe
    assert mix_section(recipe) == {"enabled": False, "validation_round": 1}


def test_an_ngram_model_of_0_2_0_has_the_same_counts(tmp_path):
    units = Documents.of([EN1, EN3, EN4]).units
    halves = [count_units(units, np.array(chosen)) for chosen in ([True, False, True], [False, True, False])]
    with (tmp_path / "model").open("wb") as file:
        for half in halves:
            pairs = half.words.repeat(half.successors).astype(np.uint64) << 32 | half.words[half.seconds]
            for array in (half.words, half.word_counts.astype(np.uint32), pairs, half.pair_counts.astype(np.uint32)):
                np.save(file, array)
    np.testing.assert_equal(read_counts(tmp_path / "model"), halves)


def test_the_upgrade_adds_checksums_and_lists_copies_and_can_be_repeated(tmp_path):
    workspace = Workspace.open(out := unpacked_0_3_0(tmp_path))
    edit_json(out / "store/datasets/00001.json", lambda old: old["recipe"]["export"].update(copy_to="s3://bucket/a"))
    before = documents(out)
    for _ in range(2):  # as if the first one had been killed before its last step
        (out / "mindsieve.json").write_text('{"format": 1}')
        with changing(workspace):
            assert json.loads((out / "mindsieve.json").read_text()) == {"format": 2}
        assert all(checksums_of(path).exists() for path in out.glob("store/*/*/**/*.parquet"))
        keys = crawl_drop_keys(read_manifest(out / "versions/00001"))
        assert workspace.read_json(COPIES) == {"s3://bucket/a/00001": [1, keys]}
        assert {file.reader["text_field"] for file in Ledger.load(workspace).files()} == {"content"}
        assert documents(out) == before


def test_a_workspace_of_0_1_0_takes_another_crawl_drop_without_its_raw_files(curate, cli, tmp_path):
    out = unpacked_0_1_0(tmp_path)
    cli("verify", out)
    before = mindsieve.open(out).to_pandas()
    assert (len(before), before.kept.sum()) == (36, 17)

    first = before[before.kept].iloc[0]
    path = write_jsonl(tmp_path / "new.jsonl", [{"id": "again", "text": first.text}, {"id": "new", "text": EN1}])
    stats = curate(path, out)
    assert (stats["read"], stats["crawl_drops"], stats["version"]) == (38, [1, 2], 2)
    again, new = mindsieve.open(out).to_arrow().to_pylist()[-2:]
    assert (again["duplicate_of"], new["kept"]) == (first.id, True)
    # That release stored no rule statistics, and its drops at ingest are in the report all the same.
    assert '"name">ingest.unreadable<td>1\n<td>1<td>1' in (out / "latest/report.html").read_text()


def test_a_workspace_of_0_3_0_opens_whole_and_goes_on_with_its_recipe(cli, tmp_path):
    out = unpacked_0_3_0(tmp_path)
    untouched = checksums(out)
    assert cli("docs", out).stdout == (tmp_path / "docs.jsonl").read_text()  # as 0.3.0 printed them
    assert "block_hosts: [spam.example]" in cli("recipe", out).stdout
    for version in ("00001", "00002"):
        cli("verify", out / "versions" / version)
    assert checksums(out) == untouched

    def outcomes():
        return documents(out, columns=["id", "text", "reason", "duplicate_of", "split"])

    before = outcomes()
    new = [{"id": "new", "content": EN3}, {"id": "spam", "content": EN4, "url": "https://spam.example/2"}]
    run(cli, write_jsonl(tmp_path / "week3.jsonl", new), out)
    assert outcomes()[:-2] == before and [each["reason"] for each in outcomes()[-2:]] == [None, "rules.block_hosts"]
    assert (
        manifest(out)["models"]["tokenizer"]
        == json.loads((out / "versions/00002/manifest.json").read_text())["models"]["tokenizer"]
    )
    assert all(path.with_name(f"{path.name}.xxh3").exists() for path in out.glob("store/ingest/**/*.parquet"))

    cli("remove", out, "--workers", 1, "--id", "one", "--erase")
    assert [each["id"] for each in documents(out, reason="ingest.removed")] == ["one", "again"]
    cli("verify", out)


def test_a_review_of_0_3_0_keeps_its_labels(tmp_path):
    out = unpacked_0_3_0(tmp_path)
    stored = {"key": "item-1", "kind": "kept", "result": "r", "version": 2, "wording": "Is this good text to train on?"}
    stored |= {"id": "one", "reason": None, "text": EN1, "other": None, "answer": True}
    (out / "store/review").mkdir()
    (out / "store/review/questions.json").write_text(json.dumps([stored]))
    assert ReviewStore(Workspace.open(out)).findings("r")["shares"]["good_text"]["count"] == 1


def test_what_0_3_0_had_not_published_waits_for_resume(cli, tmp_path):
    """Its ledger took input in at once. This is the same workspace, had its second run been killed."""
    out = unpacked_0_3_0(tmp_path)
    shutil.rmtree(out / "versions/00002")
    (out / "latest").unlink()
    (out / "latest").symlink_to("versions/00001")
    (out / "store/datasets/00002.json").unlink()
    (out / "store/datasets/00001.json").replace(out / "store/dataset.json")
    edit_json(out / "store/last_run.json", lambda old: old.update(finished=False))
    other = shutil.copytree(out, tmp_path / "other", symlinks=True)
    run(cli, write_jsonl(tmp_path / "week3.jsonl", [{"content": EN3}]), out)
    cli("resume", other, "--workers", 1)
    assert [mindsieve.open(each).stats()["crawl_drops"] for each in (out, other)] == [[1, 3], [1, 2]]


def test_a_workspace_of_0_3_0_is_not_refiltered_by_newer_layers_until_it_is_asked(cli, tmp_path):
    out = unpacked_0_3_0(tmp_path)
    path = write_jsonl(tmp_path / "new.jsonl", [{"content": NOTICES["en"], "url": "https://example.org/gone"}])
    assert "Changes" not in run(cli, path, out).stderr
    assert not {"boilerplate", "junk"} & set(mindsieve.open(out).dataset.layers)
    run(cli, out, settings={"boilerplate.enabled": True, "junk.enabled": True})
    assert documents(out)[-1]["reason"] == "junk.empty"
