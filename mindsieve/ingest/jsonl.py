"""Reads JSON Lines and JSON arrays. Holds one record at a time, and never more of it than the record limit."""

import codecs
import json
import re
from collections.abc import Iterator

import orjson

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.content import Content
from mindsieve.ingest.damage import Damaged
from mindsieve.ingest.fields import TOO_DEEP, from_fields, over_limit
from mindsieve.ingest.lenient import parse_leniently
from mindsieve.ingest.lines import BUFFER, line_reader, start_and_chunks
from mindsieve.ingest.record import DAMAGED_FILE, Record

_ARRAY = re.compile(r'\s*+\[\s*+[{"\]]')
_ARRAY_THEN_OBJECTS = re.compile(r"\s*+\[[^\n]*\][ \r]*\n\s*+\{")
_INDENTED_OBJECT = re.compile(r'\s*+\{[ \t\r]*+\n\s*+"')
_OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"', re.M)
_LINES_TO_JUDGE = 20
_HUGE_FLOAT = re.compile(rb"\de\+?\d{2,}[,\]}]")  # what orjson makes of an integer beyond 64 bits


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    start, chunks = start_and_chunks(content)
    unit = "line"
    if (_ARRAY.match(start) and not _ARRAY_THEN_OBJECTS.match(start)) or _INDENTED_OBJECT.match(start):
        from mindsieve.ingest.json_values import as_lines

        unit, chunks = "record", as_lines(chunks)
    elif start.strip().count("\n") >= _LINES_TO_JUDGE and not _OBJECT_LINE.search(start):
        raise Damaged("not JSON Lines: none of the first lines is a JSON object")
    stream, reader = line_reader(chunks)
    limit = settings.max_record_bytes
    number = 0
    while line := reader.readline(limit + 1):
        number += 1
        ended = line.endswith(b"\n")
        if not ended and len(line) > limit:
            while line and not line.endswith(b"\n"):
                line = reader.readline(BUFFER)
            yield Record(number, reason="too_large", detail=f"{unit} {number}: {over_limit(settings)}")
            continue
        if line.isspace():
            continue
        try:
            record = _record(number, unit, line, settings)
        except (ValueError, ArithmeticError, RecursionError) as error:
            if not ended:
                cause = stream.damage or f"the file ends in an unfinished line ({_why_not_json(error)})"
                yield Record(number, reason=DAMAGED_FILE, detail=f"{unit} {number}: {cause}")
                return
            record = Record(number, reason="unreadable", detail=f"{unit} {number}: {_why_not_json(error)}")
        if record:
            yield record
    if stream.damage:
        yield Record(number + 1, reason=DAMAGED_FILE, detail=f"{unit} {number + 1}: {stream.damage}")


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
