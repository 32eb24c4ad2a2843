"""Writes and reads the files in which `run --sample` passes its sampled records to `ingest`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import Content
from mindsieve.io.readers.record import Record

SUFFIX = ".mindsieve-sample"


def write(records: Sequence[Record], path: Path) -> None:
    table = pa.table(dict(zip(Record._fields, zip(*records, strict=True), strict=True)))
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, 1000)


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    with content.whole_file() as file:
        rows = (row for batch in pa.ipc.open_stream(file) for row in batch.to_pylist())
        yield from (Record(**row | {"position": number}) for number, row in enumerate(rows, 1))
