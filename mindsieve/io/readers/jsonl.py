"""Reads JSON Lines and JSON arrays, a megabyte at a time.

Arrow parses a block of lines at once if they hold only a text and its id, source, URL and domain. Any other block is
parsed line by line with orjson, so that other fields are kept as they are and a bad line loses only itself.
"""

import codecs
import io
import json
import re
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import Content
from mindsieve.io.encoding import start_and_chunks
from mindsieve.io.lenient_json import parse_leniently
from mindsieve.io.read_errors import Damaged
from mindsieve.io.readers.named_fields import TOO_DEEP, from_fields, over_limit
from mindsieve.io.readers.record import DAMAGED_FILE, Record, Records, tabulate, tabulate_texts

_ARRAY = re.compile(r'\s*+\[\s*+[{"\]]')
_ARRAY_THEN_OBJECTS = re.compile(r"\s*+\[[^\n]*\][ \r]*\n\s*+\{")
_INDENTED_OBJECT = re.compile(r'\s*+\{[ \t\r]*+\n\s*+"')
_OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"', re.M)
_JOINT = re.compile(rb"\A\s*+\[\s*+\{|\}\s*+(?:\xef\xbb\xbf)?[\[{]")
_NOT_JSON, _UNREAD = (ValueError, ArithmeticError, RecursionError), ("unreadable", DAMAGED_FILE)
_LINES_TO_INSPECT = 20
_HUGE_FLOAT = re.compile(rb"\de\+?\d{2,}[,\]}]")  # what orjson makes of an integer beyond 64 bits
_COLUMNS = ("text", "id", "source", "url", "domain")
_MAY_BE_PAGE = r"^[\pZ\p{Cc}\x{feff}]*(?:<|$)"  # an empty text matches too
_NEWLINE, _RETURN, _CLOSING_BRACE = b"\n\r}"
_LEAST_BULK, _MOST_BULK = 1 << 15, 1 << 23  # bytes; a table does not pay for a few lines, nor for one huge one
_UP_TO_MARK = re.compile(rb'(?:[^",\[\]{}]++|"(?:[^"\\]++|\\.)*+"?)*+([,\[\]{}]?)')
_MOST_MARKS = 4_000_000  # under the default record limit, and in proportion under a higher one

Found = TypeVar("Found")


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    return _numbered(_read(content, settings, _one_by_one))


def read_in_bulk(content: Content, settings: IngestSettings) -> Iterator[Record | Records]:
    return _numbered(_read(content, settings, _in_bulk))


def _numbered(found: Iterator[Any]) -> Iterator[Any]:
    """Gives each record its own position. Where a line holds several, all later positions move up."""
    line = extra = 0
    for each in found:
        if isinstance(each, Records):
            if extra:
                column, moved = each.table.schema.get_field_index("position"), pc.add(each.table["position"], extra)
                each = each._replace(table=each.table.set_column(column, "position", moved))
        else:
            extra += each.position == line
        line = each.position
        yield each._replace(position=line + extra) if extra else each


def _read(
    content: Content,
    settings: IngestSettings,
    read_block: Callable[[bytes, int, str, IngestSettings], Generator[Found, None, int]],
) -> Iterator[Record | Found]:
    """`read_block` takes whole lines and the number of the line before them, and returns the number of the last."""
    start, chunks = start_and_chunks(content.chunks())
    unit = "line"
    if (_ARRAY.match(start) and not _ARRAY_THEN_OBJECTS.match(start)) or _INDENTED_OBJECT.match(start):
        from mindsieve.io.readers.json_arrays import as_lines  # loads numba

        unit, chunks = "record", as_lines(chunks)
    elif start.strip().count("\n") >= _LINES_TO_INSPECT and not _OBJECT_LINE.search(start):
        raise Damaged("not JSON Lines: none of the first lines is a JSON object")
    number, held, damage = 0, bytearray(), None
    try:
        for chunk in chunks:
            if end := chunk.rfind(b"\n") + 1:
                number = yield from read_block(
                    b"".join([held, chunk[:end]]) if held else chunk[:end], number, unit, settings
                )
                held = bytearray(chunk[end:])
            elif len(held) <= settings.max_record_bytes:  # the start of a longer line is enough to refuse it
                held += chunk
    except Damaged as error:
        damage = str(error)
    if held:
        number += 1
        for last in _line(number, unit, bytes(held), settings, damage):
            yield last
            if last.reason == DAMAGED_FILE:
                return
    if damage:
        yield Record(number + 1, reason=DAMAGED_FILE, detail=f"{unit} {number + 1}: {damage}")


def _one_by_one(block: bytes, number: int, unit: str, settings: IngestSettings) -> Generator[Record, None, int]:
    for line in io.BytesIO(block):
        number += 1
        yield from _line(number, unit, line, settings)
    return number


def _in_bulk(block: bytes, number: int, unit: str, settings: IngestSettings) -> Generator[Record | Records, None, int]:
    """Gives the same records as `_one_by_one`, as one table where Arrow can parse the block."""
    parsed = _parse_with_arrow(block, settings) if _LEAST_BULK <= len(block) <= _MOST_BULK else None
    if parsed is None:
        return (yield from _one_by_one(block, number, unit, settings))
    columns, borders = parsed
    last = number + len(columns)
    labels = {name: _empty_as_null(columns[name]) for name in _COLUMNS[1:]}
    table = tabulate_texts(position=pa.array(np.arange(number, last) + 1), text=columns["text"], **labels)
    unusual = pc.match_substring_regex(columns["text"], _MAY_BE_PAGE).fill_null(True).to_numpy()
    unusual = unusual | (np.diff(borders) > settings.max_record_bytes)
    if unusual.any():
        lines = ((at + 1, block[borders[at] : borders[at + 1]]) for at in np.flatnonzero(unusual).tolist())
        records = [record for at, line in lines for record in _line(number + at, unit, line, settings)]
        table = pa.concat_tables([table.filter(~unusual), tabulate(records)]).sort_by("position")
    yield Records(last, table)
    return last


def _parse_with_arrow(block: bytes, settings: IngestSettings) -> tuple[pa.Table, np.ndarray] | None:
    """A row for each line, and the lines' offsets. None unless each line is one object with strings in `_COLUMNS`."""
    schema = pa.schema({getattr(settings, f"{column}_field"): pa.large_string() for column in _COLUMNS})
    if len(schema) < len(_COLUMNS):  # two settings name the same field
        return None
    reading = pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    parsing = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    try:
        # Arrow scans all that it is given before it complains, so the first line is tried by itself.
        pa.json.read_json(pa.BufferReader(block[: block.index(b"\n") + 1]), reading, parsing)
        table = pa.json.read_json(pa.BufferReader(block), reading, parsing)
    except pa.ArrowInvalid:
        return None
    # Arrow ignores line ends. Rows match lines only if there are as many of each, and every line closes an object.
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == _NEWLINE)
    if len(ends) != len(table) or (data[ends - 1 - (data[ends - 1] == _RETURN)] != _CLOSING_BRACE).any():
        return None
    return table.rename_columns(_COLUMNS), np.append(0, ends + 1)


def _empty_as_null(strings: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(strings, ""), None, strings)


def _line(number: int, unit: str, line: bytes, settings: IngestSettings, damage: str | None = None) -> list[Record]:
    """The records of one line, of which a blank line has none. `damage` says why the file ends in this line."""
    ended = line.endswith(b"\n")
    if len(line) - ended > settings.max_record_bytes:
        return [Record(number, reason="too_large", detail=f"{unit} {number}: {over_limit(settings)}")]
    if len(line) > _MOST_MARKS and _marks(line) > (most := max(settings.max_record_bytes // 8, _MOST_MARKS)):
        detail = f"{unit} {number}: more than {most:,} commas and brackets; raise ingest.max_record_mb to read it"
        return [Record(number, reason="too_large", detail=detail)]
    try:
        record = None if line.isspace() else _record(number, unit, line, settings)
    except _NOT_JSON as error:
        if ended:
            record = Record(number, reason="unreadable", detail=f"{unit} {number}: {_why_not_json(error)}")
        else:
            cause = damage or f"the file ends in an unfinished line ({_why_not_json(error)})"
            record = Record(number, reason=DAMAGED_FILE, detail=f"{unit} {number}: {cause}")
    if record and record.reason in _UNREAD and unit == "line" and _JOINT.search(line):
        return _joined(number, line, settings) or [record]
    return [record] if record else []


def _joined(number: int, line: bytes, settings: IngestSettings) -> list[Record]:
    """The records of objects or arrays that were concatenated on one line. Empty unless all of them are readable."""
    from mindsieve.io.readers.json_arrays import as_lines  # loads numba

    try:
        values = b"".join(as_lines(iter([line]))).split(b"\n")
        records = [record for value in values if (record := _record(number, "line", value, settings))]
    except (Damaged, *_NOT_JSON):
        return []
    return [] if any(record.reason in _UNREAD for record in records) else records


def _marks(line: bytes) -> int:
    """Counts the commas and brackets outside strings. Once parsed, each can take 130 bytes of memory."""
    return sum(len(found[1]) for found in _UP_TO_MARK.finditer(line))


def _record(number: int, unit: str, line: bytes, settings: IngestSettings) -> Record | None:
    """None for a blank line."""
    try:
        values = orjson.loads(line)
    except orjson.JSONDecodeError:
        if not line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\x1a"):
            return None
        values = parse_leniently(line)
    if unit == "record" and isinstance(values, str):
        values = {settings.text_field: values}
    if not isinstance(values, dict):
        return Record(number, reason="unreadable", detail=f"{unit} {number}: not a JSON object")
    rounded = isinstance(values.get(settings.id_field), float)
    record = from_fields(number, unit, values, settings)
    if rounded or (record.fields and _HUGE_FLOAT.search(record.fields)):
        return from_fields(number, unit, parse_leniently(line), settings)
    return record


def _why_not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON: {error.msg.removesuffix(' at').lower()} at character {error.pos + 1}"
    return TOO_DEEP if isinstance(error, RecursionError) else "a number is too large"
