"""Reads Parquet a few rows at a time. Row groups are independent, so a corrupt one costs only its own rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.damage import cause, is_io_error
from mindsieve.ingest.fields import from_fields, over_limit
from mindsieve.ingest.record import DAMAGED_FILE, Record

_BATCH_BYTES = 1 << 20
_BATCH_ROWS = 128  # a group's stated size says too little when its values are uneven, or repeat in a dictionary
_DECODING_ERRORS = (pa.ArrowException, OSError, UnicodeDecodeError)


def read(path: Path, settings: IngestSettings) -> Iterator[Record]:
    with path.open("rb") as file:
        if not file.peek(1):
            return
        try:
            table = pq.ParquetFile(file, buffer_size=_BATCH_BYTES, pre_buffer=False, page_checksum_verification=True)
        except _DECODING_ERRORS as error:
            yield Record(1, reason=DAMAGED_FILE, detail=f"footer: {_content_fault(error)}")
            return
        yield from _read_groups(table, settings)


def _read_groups(table: pq.ParquetFile, settings: IngestSettings) -> Iterator[Record]:
    end = lost = 0
    first_fault = None
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        number, end = end, end + group.num_rows
        rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
        fault = "the row group ends early"
        try:
            for batch in table.iter_batches(rows, row_groups=[index], use_threads=False):
                yield from _read_batch(batch, number + 1, settings)
                number += len(batch)
        except _DECODING_ERRORS as error:
            fault = _content_fault(error)
        if number < end:
            lost += end - number
            first_fault = first_fault or f"row {number + 1}: {fault}"
    if lost:
        yield Record(end + 1, reason=DAMAGED_FILE, detail=f"{first_fault}; {lost} of {end} rows are lost")


def _read_batch(batch: pa.RecordBatch, first: int, settings: IngestSettings) -> Iterator[Record]:
    names, limit = batch.schema.names, settings.max_record_bytes
    may_be_large = batch.nbytes > limit
    for number, row in enumerate(zip(*map(_values, batch.columns), strict=True), first):
        record = from_fields(number, "row", dict(zip(names, row, strict=True)), settings)
        if may_be_large and len((record.text or record.page or "").encode()) + len(record.fields or b"") > limit:
            detail = f"row {number}: {over_limit(settings)}"
            record = record._replace(text=None, page=None, fields=None, reason="too_large", detail=detail)
        yield record


def _values(column: pa.Array) -> list[Any]:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):
        return [_value(scalar) for scalar in column]


def _value(scalar: pa.Scalar) -> Any:
    """Bytes for a string that is not UTF-8, and None for what Python cannot hold, such as a date after 9999."""
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        return scalar.as_buffer().to_pybytes() if isinstance(scalar, pa.StringScalar) else None


def _content_fault(error: Exception) -> str:
    if is_io_error(error) or isinstance(error, MemoryError):
        raise error
    return cause(error)
