"""Megabytes of text that ingest's readers give per CPU second, for the same documents in each format.

Usage: python benchmarks/readers.py FOLDER_OF_JSONL_FILES
"""

import csv
import io
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.readers.dispatch import read_in_bulk, read_records
from mindsieve.io.readers.record import Records


def formats(rows: list[dict[str, str | None]]) -> Iterator[tuple[str, bytes]]:
    lines = b"\n".join(map(orjson.dumps, rows))
    yield "a.jsonl", lines
    yield "a.jsonl.zst", pa.compress(lines, "zstd", asbytes=True)
    yield "a.jsonl.gz", pa.Codec("gzip", 6).compress(lines, asbytes=True)
    yield "a.json", orjson.dumps(rows, option=orjson.OPT_INDENT_2)
    pq.write_table(pa.Table.from_pylist(rows), parquet := io.BytesIO())
    yield "a.parquet", parquet.getvalue()
    csv.writer(table := io.StringIO()).writerows([["id", "text"], *(row.values() for row in rows)])
    yield "a.csv", table.getvalue().encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, row in enumerate(rows):
            archive.writestr(f"{number}.txt", row["text"] or "")
    yield "a.zip", packed.getvalue()


def count_sound(path: Path, settings: IngestSettings) -> int:
    """Reads a file as ingest does, without hashing or storing it."""
    with path.open("rb") as file:
        pieces = read_in_bulk(path, file, settings)
        return sum(each.table["fault"].null_count if isinstance(each, Records) else not each.reason for each in pieces)


def main() -> None:
    settings = IngestSettings()
    files = sorted(Path(sys.argv[1]).glob("*.jsonl*"))
    rows = [{"id": record.id, "text": record.text} for file in files for record in read_records(file, settings)]
    megabytes = sum(len((row["text"] or "").encode()) for row in rows) / 1e6
    print(f"{len(rows):,} documents, {megabytes:.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        for name, data in formats(rows):
            (path := Path(folder, name)).write_bytes(data)
            count_sound(path, settings)  # loads the reader and its kernels
            start = time.process_time()
            sound = count_sound(path, settings)
            print(f"{name:12} {megabytes / (time.process_time() - start):5.0f} MB/s, {sound:,} read")
            path.unlink()


if __name__ == "__main__":
    main()
