"""Workspaces that a release wrote must open, whole, in every later one. Never regenerate these archives."""

import json
import shutil
import tarfile

import mindsieve
from tests.support.inputs import ROOT, write_jsonl
from tests.support.outputs import checksums, documents, manifest
from tests.support.shell import run
from tests.support.texts import EN1, EN3, EN4


def test_format_1_opens_and_takes_another_crawl_drop_without_its_raw_files(curate, cli, tmp_path):
    """The archive holds a default run on the sample in examples/."""
    with tarfile.open(ROOT / "tests/stored/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    out = tmp_path / "dataset"
    cli("verify", out)
    before = mindsieve.open(out).to_pandas()
    assert (len(before), before.kept.sum()) == (36, 17)

    first = before[before.kept].iloc[0]
    path = write_jsonl(tmp_path / "new.jsonl", [{"id": "again", "text": first.text}, {"id": "new", "text": EN1}])
    stats = curate(path, out)
    assert (stats["read"], stats["crawl_drops"], stats["version"]) == (38, [1, 2], 2)
    again, new = mindsieve.open(out).to_arrow().to_pylist()[-2:]
    assert (again["duplicate_of"], new["kept"]) == (first.id, True)


def unpacked_0_3_0(folder):
    """Two crawl drops, read with ingest.text_field, under a block list and with a validation split."""
    with tarfile.open(ROOT / "tests/stored/release-0.3.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dataset"


def test_a_workspace_of_0_3_0_opens_whole_and_goes_on_with_its_recipe(cli, tmp_path):
    out = unpacked_0_3_0(tmp_path)
    untouched = checksums(out)
    assert cli("docs", out).stdout == (tmp_path / "docs.jsonl").read_text()  # as 0.3.0 printed them
    assert "block_hosts: [spam.example]" in cli("recipe", out).stdout
    for version in ("00001", "00002"):
        cli("verify", out / "versions" / version)
    assert checksums(out) == untouched

    def fates():
        return documents(out, columns=["id", "text", "reason", "duplicate_of", "split"])

    before = fates()
    new = [{"id": "new", "content": EN3}, {"id": "spam", "content": EN4, "url": "https://spam.example/2"}]
    run(cli, write_jsonl(tmp_path / "week3.jsonl", new), out)
    assert fates()[:-2] == before and [each["reason"] for each in fates()[-2:]] == [None, "rules.block_hosts"]
    assert (
        manifest(out)["models"]["tokenizer"]
        == json.loads((out / "versions/00002/manifest.json").read_text())["models"]["tokenizer"]
    )
    assert all(path.with_name(f"{path.name}.xxh3").exists() for path in out.glob("store/ingest/**/*.parquet"))

    cli("remove", out, "--workers", 1, "--id", "one", "--erase")
    assert [each["id"] for each in documents(out, reason="ingest.removed")] == ["one", "again"]
    cli("verify", out)


def test_what_0_3_0_had_not_published_waits_for_resume(cli, tmp_path):
    """Its ledger took input in at once. This is the same workspace, had its second run been killed."""
    out = unpacked_0_3_0(tmp_path)
    shutil.rmtree(out / "versions/00002")
    (out / "latest").unlink()
    (out / "latest").symlink_to("versions/00001")
    (out / "store/datasets/00002.json").unlink()
    (out / "store/datasets/00001.json").replace(out / "store/dataset.json")
    last_run = out / "store/last_run.json"
    last_run.write_text(json.dumps(json.loads(last_run.read_text()) | {"finished": False}))
    other = shutil.copytree(out, tmp_path / "other", symlinks=True)
    run(cli, write_jsonl(tmp_path / "week3.jsonl", [{"content": EN3}]), out)
    cli("resume", other, "--workers", 1)
    assert [mindsieve.open(each).stats()["crawl_drops"] for each in (out, other)] == [[1, 3], [1, 2]]
