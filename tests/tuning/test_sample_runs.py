"""`run --sample`: how it draws records from files, and how it projects the full run."""

import gzip
import json
import random
import tarfile
import zipfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd

import mindsieve
from mindsieve.config.ingest import IngestSettings
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.tuning.input_sample import draw_sample
from mindsieve.tuning.projection import _cost_of_a_byte
from tests.support.direct import rerun
from tests.support.inputs import conversion, good_records, write_jsonl

COUNT = 8000


@pytest.fixture(scope="module")
def records():
    chance = random.Random(0)
    return [
        {"id": str(number), "text": chance.randbytes(chance.randint(50, 700)).hex(" ", 4)} for number in range(COUNT)
    ]


def write(path, records):
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    if path.suffix == ".parquet":
        pq.write_table(
            pa.Table.from_pylist(records),
            path,
            row_group_size=500,
            data_page_size=1 << 14,
            use_dictionary=False,
            write_batch_size=32,
        )
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("all.jsonl", lines)
    elif path.suffix == ".tar":
        (member := path.with_suffix(".jsonl")).write_bytes(lines)
        with tarfile.open(path, "w") as archive:
            archive.add(member, "all.jsonl")
    elif path.suffix == ".wet":
        path.write_bytes(b"".join(conversion(f"https://example.org/{each['id']}", each["text"]) for each in records))
    else:
        path.write_bytes(
            {".gz": lambda data: gzip.compress(data, 1), ".zst": zstd.compress}.get(path.suffix, bytes)(lines)
        )
    return path


def drawn(path, count):
    return draw_sample(find_inputs([str(path)], path.parent / "out").files, count, IngestSettings())


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "jsonl.gz", "jsonl.zst", "wet", "zip", "tar"])
def test_a_fraction_of_one_file_gives_whole_records_and_its_size(tmp_path, records, ending):
    sample = drawn(write(tmp_path / f"in.{ending}", records), 200)
    assert len(sample.records) == 200
    assert {record.text for record in sample.records} <= {record["text"] for record in records}
    assert sample.all_records == pytest.approx(COUNT, rel=0.15)
    assert sample.stored_bytes_read < (0.35 if ending == "zip" else 0.15) * sample.stored_bytes
    assert sample.starts_only == (ending not in ("jsonl", "parquet"))
    assert sample.starts_only or max(int(record.id) for record in sample.records) > 0.7 * COUNT


def test_sources_have_their_shares_and_most_small_files_stay_closed(tmp_path, records):
    (tmp_path / "in").mkdir()
    for number, record in enumerate(records[:1000]):
        (tmp_path / f"in/{number}.txt").write_text(record["text"])
    write(tmp_path / "in/large.jsonl", [record | {"source": "large"} for record in records[:3000]])
    (tmp_path / "in/empty.jsonl").touch()
    sample = drawn(tmp_path / "in", 100)
    assert Counter(record.source for record in sample.records)["in"] == pytest.approx(25, abs=5)
    assert sample.files_read < 150


def test_a_sample_larger_than_the_input_is_all_of_it(tmp_path, records):
    sample = drawn(write(tmp_path / "in.jsonl.gz", records[:1000]), 5000)
    assert [record.id for record in sample.records] == [record["id"] for record in records[:1000]]
    assert sample.all_records == 1000


def test_neither_start_up_nor_a_tasks_own_cost_is_scaled():
    assert _cost_of_a_byte([5 + 0.1 + 1, 0.1 + 1, 0.1 + 1, 0.1 + 0.01], [1000, 1000, 1000, 10]) == pytest.approx(0.001)


def test_a_sample_is_projected_and_leaves_the_real_workspace_alone(server, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", good_records("doc", 400)), tmp_path / "out"
    settings = {"export.enabled": True, "export.formats": ["megatron"], "export.vocab_size": 1000}
    settings |= {"export.copy_to": tmp_path / "copy", "report.enabled": False, "alarms.enabled": False}
    result = mindsieve.curate(path, out, "bare", settings, sample=40)
    projection = result["projection"]
    assert (result["read"], projection["read"]) == (40, pytest.approx(400, rel=0.05))
    assert projection["tokens"] == pytest.approx(10 * result["tokens"], rel=0.1)
    assert projection["layers"]["export"]["cpu_hours"] > 0 == projection["card_hours"]
    assert "understates duplicates" in projection["caveats"][0]
    assert [each.name for each in out.iterdir()] == ["sample"] and not (tmp_path / "copy").exists()

    rerun(out, inputs=[tmp_path], recipe="bare")  # the sample lies among the inputs
    assert mindsieve.open(out).stats()["read"] == 400
    with pytest.raises(mindsieve.WrongCall, match="holds a sample"):
        rerun(out / "sample", inputs=[path], recipe="bare")
    (out / "sample/store/is_sample").unlink()
    with pytest.raises(mindsieve.WrongCall, match="workspace of its own"):
        mindsieve.curate(path, out, "bare", sample=10)
