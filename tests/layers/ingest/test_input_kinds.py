"""Whole runs over files of every kind: nothing goes missing between a reader and the dataset."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mindsieve
from tests.support.inputs import write_jsonl, write_members
from tests.support.records import cut
from tests.support.texts import EN1, EN2, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")


def test_damaged_file_beside_a_sound_one(tmp_path, cli):
    path = write_jsonl(tmp_path / "in/cut.jsonl.gz", [prose("en", seed) for seed in range(1000)])
    cut(path, path.stat().st_size // 2)
    write_jsonl(tmp_path / "in/sound.jsonl", [EN1, b'{"text": "cut off', EN2])
    write_members(tmp_path / "in/loose.txt", [ZH1.encode("gbk")])
    done = cli("run", tmp_path / "in", "--out", tmp_path / "out", "--recipe", "bare", "--workers", 1)
    assert "cut.jsonl.gz is damaged" in " ".join((done.stdout + done.stderr).split())
    documents = mindsieve.open(tmp_path / "out").to_arrow(columns=["id", "text", "reason"]).to_pylist()
    kept = [document["text"] for document in documents if not document["reason"]]
    assert len(kept) > 450
    assert {EN1, EN2, ZH1} <= set(kept)
    reasons = {document["reason"]: document["id"] for document in documents if document["reason"]}
    assert reasons == {"ingest.unreadable": "sound.jsonl:2", "ingest.damaged_file": f"cut.jsonl.gz:{len(kept) - 2}"}


def test_late_field_in_every_output_format(tmp_path, curate):
    rows = [{"text": f"Early row {number}.", "licence": None} for number in range(3000)]
    path = write_jsonl(tmp_path / "a.jsonl", [*rows, {"text": EN1, "licence": "cc0", "year": 2021}])
    settings = {"export.enabled": True, "export.formats": ["mindrecord", "megatron", "jsonl", "parquet"]}
    assert curate([path], tmp_path / "out", "bare", settings)["kept"] == 3001
    latest = tmp_path / "out/latest"
    lines = [line for part in latest.glob("jsonl/*") for line in pa.input_stream(part).read().splitlines()]
    assert len({json.loads(line)["text"] for line in lines}) == 3001
    assert pq.read_table(latest / "parquet").num_rows == 3001
    assert sum(int.from_bytes(part.read_bytes()[18:26], "little") for part in latest.glob("megatron/*.idx")) == 3001
