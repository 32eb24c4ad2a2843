"""Passes on each of the PDF files that were joined into one. PDFium would read one of them, and say nothing."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise

from mindsieve.io.joined import Part, is_padding
from mindsieve.io.readers.record import Record

_HEADER = re.compile(rb"%PDF-\d\.\d")
_END = re.compile(rb"startxref\s+(\d{1,12})\s+%%EOF")
_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
_CROSS_REFERENCES = re.compile(rb"\s*(?:xref|\d+\s+\d+\s+obj)\b")


def records_of(data: bytes) -> Iterator[Record]:
    """A record for each file, and for the stray bytes around them."""
    starts = _starts(data)
    parts = [Part(0, starts[0], False)]
    for start, stop in pairwise([*starts, len(data)]):
        end = _end(data, start, stop)
        parts += [Part(start, end, True), Part(end, stop, False)]
    parts = [part for part in parts if part.is_file or not is_padding(io.BytesIO(data), part)]
    for number, part in enumerate(parts, 1):
        if part.is_file:
            yield Record(number, pdf=data[part.start : part.end])
        else:  # not `damaged_file`: servers and scanners often add some, and the file is whole
            yield Record(number, reason="unreadable", detail=part.complaint("PDF"))


def _starts(data: bytes) -> list[int]:
    """A header starts a file of its own unless it is inside another's stream, as that of an attachment is."""
    headers = [found.start() for found in _HEADER.finditer(data)]
    starts = headers[:1] or [0]
    if starts[0] and _OBJECT.search(data, 0, starts[0]):  # the first file has lost its header
        starts = [0]
    last_end = _END.search(data, max(0, data.rfind(b"startxref")))
    for previous, at in pairwise(headers):
        mark = data.rfind(b"%%EOF", previous, at)
        follows_an_end = mark >= 0 and not _OBJECT.search(data, mark, at)
        # One that follows a file that is cut short shows by its offsets, which count from its own start.
        has_the_last_end = last_end and _CROSS_REFERENCES.match(data, at + int(last_end[1]))
        if follows_an_end or (has_the_last_end and not data.endswith((b"stream\n", b"stream\r\n"), 0, at)):
            starts.append(at)
    return starts


def _end(data: bytes, start: int, stop: int) -> int:
    """Objects after the last end mark are an update that is cut short, and belong to the file."""
    mark = data.rfind(b"%%EOF", start, stop)
    if mark < 0 or _OBJECT.search(data, mark, stop) or not data[mark + 5 : stop].strip():
        return stop
    return mark + 5
