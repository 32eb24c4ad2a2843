"""Reads JSON Lines: one object a line. Holds one line at a time, and never more of it than the record limit."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.compression import ChunkStream, read_chunks
from mindsieve.ingest.damage import Damaged
from mindsieve.ingest.fields import from_fields, over_limit
from mindsieve.ingest.record import DAMAGED_FILE, Record

_BUFFER = 1 << 16
_ARRAY = re.compile(r'\s*\[\s*[{"](?!.*\]\s*\n\s*\{)')  # unless it closes on its line and objects follow
_INDENTED_OBJECT = re.compile(r'\s*\{[ \t\r]*\n\s*"')
_OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"', re.M)
_LINES_TO_JUDGE = 20
_SURROGATE = re.compile("[\ud800-\udfff]")
_HUGE_FLOAT = re.compile(rb"\de\+?\d{2,}[,\]}]")  # what orjson makes of an integer beyond 64 bits


def read(path: Path, settings: IngestSettings) -> Iterator[Record]:
    stream = ChunkStream(_as_utf8_lines(read_chunks(path)))
    readline = io.BufferedReader(stream, _BUFFER).readline
    limit = settings.max_record_bytes
    number = 0
    while line := readline(limit + 1):
        number += 1
        ended = line.endswith(b"\n")
        if not ended and len(line) > limit:
            while line and not line.endswith(b"\n"):
                line = readline(_BUFFER)
            yield Record(number, reason="too_large", detail=f"line {number}: {over_limit(settings)}")
            continue
        try:
            record = _record(number, line, settings)
        except (ValueError, RecursionError) as error:
            if not ended:
                cause = stream.damage or f"the file ends in an unfinished line ({_why_not_json(error)})"
                yield Record(number, reason=DAMAGED_FILE, detail=f"line {number}: {cause}")
                return
            record = Record(number, reason="unreadable", detail=f"line {number}: {_why_not_json(error)}")
        if record:
            yield record
    if stream.damage:
        yield Record(number + 1, reason=DAMAGED_FILE, detail=f"line {number + 1}: {stream.damage}")


def _record(number: int, line: bytes, settings: IngestSettings) -> Record | None:
    """None for a blank line."""
    try:
        values = orjson.loads(line)
    except orjson.JSONDecodeError:
        if not line.removeprefix(codecs.BOM_UTF8).strip():
            return None
        values = _parse_leniently(line)
    if not isinstance(values, dict):
        return Record(number, reason="unreadable", detail=f"line {number}: not a JSON object")
    rounded = isinstance(values.get(settings.id_field), float)
    record = from_fields(number, "line", values, settings)
    if rounded or (record.fields and _HUGE_FLOAT.search(record.fields)):
        return from_fields(number, "line", _parse_leniently(line), settings)
    return record


def _parse_leniently(line: bytes) -> Any:
    """The slow path, for what Python's own json writes: NaN, integers of any size, halves of surrogate pairs."""
    rewritten = json.dumps(json.loads(line.decode("utf-8-sig"), strict=False), ensure_ascii=False)
    return json.loads(_SURROGATE.sub("\ufffd", rewritten), parse_int=Decimal, parse_constant=lambda _: None)


def _why_not_json(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return f"not UTF-8 at byte {error.start + 1}"
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON: {error.msg.removesuffix(' at').lower()} at character {error.pos + 1}"
    return "nested too deeply" if isinstance(error, RecursionError) else "a number is too long"


def _as_utf8_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Converts UTF-16 and UTF-32, and refuses as a whole a file whose every line would be refused."""
    head = next(chunks, b"")
    encoding = json.detect_encoding(head)
    if not head.decode(encoding, "replace").lstrip().startswith(("{", "[")):  # stray zero bytes can pass for UTF-16
        encoding = "utf-8-sig"
    start = head.decode(encoding, "replace")
    if _ARRAY.match(start):
        raise Damaged("a JSON array, not JSON Lines; convert it with jq -c '.[]'")
    if _INDENTED_OBJECT.match(start):
        raise Damaged("indented JSON, not JSON Lines; convert it with jq -c .")
    if start.strip().count("\n") >= _LINES_TO_JUDGE and not _OBJECT_LINE.search(start):
        raise Damaged("not JSON Lines: none of the first lines is a JSON object")
    chunks = chain([head], chunks)
    if not encoding.startswith("utf-8"):
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
    if "\r" in start.strip() and "\n" not in start:  # classic Mac line ends
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    yield from chunks
