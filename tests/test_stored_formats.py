"""Workspaces that a release wrote must open, whole, in every later one. Never regenerate these archives."""

import tarfile
from pathlib import Path

import mindsieve
from tests.inputs import write_jsonl
from tests.texts import EN1


def test_format_1_opens_and_takes_another_crawl_drop_without_its_raw_files(curate, cli, tmp_path):
    """The archive holds a default run on the sample in examples/."""
    with tarfile.open(Path(__file__).with_name("stored") / "format-1.tar.xz") as archive:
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
