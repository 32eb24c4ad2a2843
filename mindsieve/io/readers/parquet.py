"""Reads Parquet a few rows at a time. Row groups are independent, so a corrupt one loses only its own rows.

Arrow decodes a whole page at a time. A value over the record limit therefore takes several times its size in memory
before its row is dropped, whereas the other readers skip such a record.
"""

import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.concatenated import Part, Span, find_backwards, read_at, split, window
from mindsieve.io.content import Content
from mindsieve.io.read_errors import cause, is_machine_fault
from mindsieve.io.readers.named_fields import from_fields, over_limit, usual_names
from mindsieve.io.readers.record import DAMAGED_FILE, Record

_BATCH_BYTES = 1 << 20
_BATCH_ROWS = 128  # a group's stated size says too little when its values are uneven
_WORST_BATCH_BYTES = 1 << 27
_DICTIONARY_PAGE = re.compile(rb"\x15\x04\x15([\x80-\xff]{0,4}[\0-\x7f])")  # Thrift: the page's type, then its size
_MAGIC = b"PAR1"  # at both ends
_PAGE = re.compile(rb"\x15[\0\2\4\6]\x15")
_DECODING_ERRORS = (pa.ArrowException, OSError, UnicodeDecodeError)


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    with content.whole_file() as file:
        if not file.read(1):
            return
        last = 0  # rows are numbered through files that were joined
        for part in parts_of(file):
            if part.is_file:
                last = yield from _read_file(window(file, part.start, part.end), last, settings)
            else:
                yield Record(last := last + 1, reason=DAMAGED_FILE, detail=part.complaint("Parquet"))


def parts_of(file: IO[bytes]) -> list[Part]:
    """Splits concatenated files. Without a valid footer it is one part, and Arrow will report what is wrong."""
    return split(file, _MAGIC, _locate) or [Part(0, file.seek(0, io.SEEK_END), True)]


def _locate(file: IO[bytes], mark: int, left: int) -> Span | None:
    """The span of the file whose footer ends at `mark`, or None.

    A footer's offsets count from the start of its own file, and indexes of unstated size can come before the footer. So
    the start is the nearest magic number from which those offsets lead to page headers.
    """
    end = mark + len(_MAGIC)
    footer = mark - 4 - int.from_bytes(read_at(file, max(0, mark - 4), 4), "little")
    if footer < len(_MAGIC):
        return None
    try:
        metadata = pq.read_metadata(window(file, 0, end))
        groups = [group for group in map(metadata.row_group, range(metadata.num_row_groups)) if group.num_rows]
        outermost = [group.column(at) for group in groups[:1] + groups[-1:] for at in range(group.num_columns)]
    except _DECODING_ERRORS as error:
        _content_fault(error)
        return None
    pages = [column.dictionary_page_offset or column.data_page_offset for column in outermost]
    ends = [page + column.total_compressed_size for page, column in zip(pages, outermost, strict=True)]
    known = {*pages, *(column.data_page_offset for column in outermost)}
    for start in find_backwards(file, _MAGIC, min(footer, footer - max(ends, default=0) + len(_MAGIC))):
        found = sum(page >= 0 and bool(_PAGE.match(read_at(file, start + page, 3))) for page in known)
        if not start or 2 * found > len(known) or not known:  # or else the mark is part of a value
            return start, end
    return (0, end) if end == left else None  # its first bytes are damaged


def _read_file(file: IO[bytes], before: int, settings: IngestSettings) -> Generator[Record, None, int]:
    """Numbers the rows from `before` + 1, and returns the last position."""
    try:
        table = pq.ParquetFile(file, buffer_size=_BATCH_BYTES, pre_buffer=False, page_checksum_verification=True)
    except _DECODING_ERRORS as error:
        yield Record(before + 1, reason=DAMAGED_FILE, detail=f"footer: {_content_fault(error)}")
        return before + 1
    end, lost, first_fault = before, 0, None
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        number, end = end, end + group.num_rows
        if group.num_rows == 1 and group.total_byte_size > _BATCH_BYTES + settings.max_record_bytes:
            yield _too_large(end, settings)
            continue
        fault = "the row group ends early"
        try:
            for batch in table.iter_batches(_batch_rows(file, group), row_groups=[index], use_threads=False):
                yield from read_batch(batch, number + 1, settings)
                number += len(batch)
        except _DECODING_ERRORS as error:
            fault = _content_fault(error)
        if number < end:
            lost += end - number
            first_fault = first_fault or f"row {number + 1}: {fault}"
    if lost:
        yield Record(end + 1, reason=DAMAGED_FILE, detail=f"{first_fault}; {lost} of {end - before} rows are lost")
    return end + bool(lost)


def _batch_rows(file: IO[bytes], group: pq.RowGroupMetaData) -> int:
    """A batch size that fits in memory even if every row repeats one huge value from a dictionary."""
    dictionaries = 1
    for column in map(group.column, range(group.num_columns)):
        file.seek(max(0, column.dictionary_page_offset or column.data_page_offset))
        if header := _DICTIONARY_PAGE.match(file.read(8)):
            dictionaries += sum((byte & 127) << 7 * place for place, byte in enumerate(header[1])) // 2
    usual = _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)
    return max(1, min(_BATCH_ROWS, usual, _WORST_BATCH_BYTES // dictionaries))


def read_batch(batch: pa.RecordBatch, first: int, settings: IngestSettings) -> Iterator[Record]:
    names, limit = usual_names(batch.schema.names, settings), settings.max_record_bytes
    if batch.get_total_buffer_size() <= limit:
        rows: Iterable[Sequence[Any] | None] = zip(*map(_values, batch.columns), strict=True)
    else:  # check the size of each row before Python copies it
        cells = zip(*batch.columns, strict=True)
        rows = (None if sum(map(_size, row)) > limit else list(map(_value, row)) for row in cells)
    for number, row in enumerate(rows, first):
        if row is None:
            yield _too_large(number, settings)
        else:
            yield from_fields(number, "row", dict(zip(names, row, strict=True)), settings)


def _size(scalar: pa.Scalar) -> int:
    if not scalar.is_valid:
        return 0
    if isinstance(scalar, pa.DictionaryScalar):
        return _size(scalar.value)
    if isinstance(scalar, pa.BinaryScalar):
        return scalar.as_buffer().size
    if isinstance(scalar, pa.StructScalar):
        return sum(map(_size, scalar.values()))
    return scalar.values.nbytes if isinstance(scalar, pa.ListScalar) else 8


def _too_large(number: int, settings: IngestSettings) -> Record:
    return Record(number, reason="too_large", detail=f"row {number}: {over_limit(settings)}")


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
    if is_machine_fault(error):
        raise error
    return cause(error)
