"""Reads JSON Lines and JSON arrays. Holds a megabyte at a time, and never more of a record than the record limit."""

import codecs
import io
import json
import re
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import numpy as np
import orjson
import pyarrow as pa

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import Content
from mindsieve.io.damage import Damaged
from mindsieve.io.lenient import parse_leniently
from mindsieve.io.readers.fields import TOO_DEEP, from_fields, over_limit
from mindsieve.io.readers.lines import start_and_chunks
from mindsieve.io.readers.record import DAMAGED_FILE, Record, Records

_ARRAY = re.compile(r'\s*+\[\s*+[{"\]]')
_ARRAY_THEN_OBJECTS = re.compile(r"\s*+\[[^\n]*\][ \r]*\n\s*+\{")
_INDENTED_OBJECT = re.compile(r'\s*+\{[ \t\r]*+\n\s*+"')
_OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"', re.M)
_JOINT = re.compile(rb"\A\s*+\[\s*+\{|\}\s*+(?:\xef\xbb\xbf)?[\[{]")
_NOT_JSON, _UNREAD = (ValueError, ArithmeticError, RecursionError), ("unreadable", DAMAGED_FILE)
_LINES_TO_JUDGE = 20
_HUGE_FLOAT = re.compile(rb"\de\+?\d{2,}[,\]}]")  # what orjson makes of an integer beyond 64 bits
_LABELS = ("id", "source", "url", "domain")  # in the order in which `from_fields` takes them
_LEAST_BULK, _MOST_BULK = 1 << 15, 1 << 23  # bytes; a table does not pay for a few lines, nor for one huge one
_UP_TO_MARK = re.compile(rb'(?:[^",\[\]{}]++|"(?:[^"\\]++|\\.)*+"?)*+([,\[\]{}]?)')
_MOST_MARKS = 4_000_000  # under the default record limit, and in proportion under a higher one

Found = TypeVar("Found")


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    return _numbered(_read(content, settings, _one_by_one))


def read_in_bulk(content: Content, settings: IngestSettings) -> Iterator[Record | Records]:
    return _numbered(_read(content, settings, _in_bulk))


def _numbered(found: Iterator[Any]) -> Iterator[Any]:
    """Each further record on a line moves the positions on by one, as the missing newline would have."""
    line = extra = 0
    for each in found:
        if isinstance(each, Records):
            lines = each.table["position"].to_numpy()
            extras = extra + np.cumsum(np.diff(lines, prepend=line) == 0)
            if extra := int(extras[-1]):
                column = each.table.schema.get_field_index("position")
                each = each._replace(table=each.table.set_column(column, "position", pa.array(lines + extras)))
        else:
            extra += each.position == line
        line = each.position
        yield each._replace(position=line + extra) if extra else each


def _read(
    content: Content,
    settings: IngestSettings,
    read_block: Callable[[bytes, int, str, IngestSettings], Generator[Found, None, int]],
) -> Iterator[Record | Found]:
    """`read_block` takes whole lines and the number of the one before them, and returns that of their last."""
    start, chunks = start_and_chunks(content)
    unit = "line"
    if (_ARRAY.match(start) and not _ARRAY_THEN_OBJECTS.match(start)) or _INDENTED_OBJECT.match(start):
        from mindsieve.io.readers.json_values import as_lines

        unit, chunks = "record", as_lines(chunks)
    elif start.strip().count("\n") >= _LINES_TO_JUDGE and not _OBJECT_LINE.search(start):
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
    if not _LEAST_BULK <= len(block) <= _MOST_BULK:
        return (yield from _one_by_one(block, number, unit, settings))
    from mindsieve.io.readers.plain_lines import parse  # loads numba
    from mindsieve.io.readers.schema import tabulate, tabulate_texts

    names = tuple(getattr(settings, f"{column}_field") for column in ("text", *_LABELS))
    borders, ordinary, (text, *labels), others = parse(block, names, settings.max_record_bytes)
    fields = others.view(pa.large_binary())
    if fields.null_count < len(fields):
        rewritten = [members and _rewritten(members) for members in fields.to_pylist()]
        ordinary &= [members != b"" for members in rewritten]
        fields = pa.array(rewritten, fields.type)
    table = tabulate_texts(
        position=pa.array(np.arange(len(text)) + number + 1),
        text=text,
        fields=fields,
        **dict(zip(_LABELS, labels, strict=True)),
    )
    if not ordinary.all():
        lines = ((at + 1, block[borders[at] : borders[at + 1]]) for at in np.flatnonzero(~ordinary).tolist())
        records = [record for at, line in lines for record in _line(number + at, unit, line, settings)]
        table = pa.concat_tables([table.filter(ordinary), tabulate(records)]).sort_by("position")
    if len(table):
        yield Records(table["position"][-1].as_py(), table)
    return number + len(text)


def _rewritten(members: bytes) -> bytes:
    """A line's other fields as they are stored. Empty if the line needs a closer look."""
    try:
        fields = orjson.dumps(orjson.loads(members))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return b""
    return b"" if _HUGE_FLOAT.search(fields) else fields


def _line(number: int, unit: str, line: bytes, settings: IngestSettings, damage: str | None = None) -> list[Record]:
    """No record for a blank line. `damage` is why the file ends in this line."""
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
    """Of objects, or arrays of them, that `cat` has put on one line. Empty unless every one of them is sound."""
    from mindsieve.io.readers.json_values import as_lines  # loads numba

    try:
        values = b"".join(as_lines(iter([line]))).split(b"\n")
        records = [record for value in values if (record := _record(number, "line", value, settings))]
    except (Damaged, *_NOT_JSON):
        return []
    return [] if any(record.reason in _UNREAD for record in records) else records


def _marks(line: bytes) -> int:
    """Its commas and brackets outside strings. Parsed, each can take 130 bytes."""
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
