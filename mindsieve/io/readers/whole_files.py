"""Reads the files that are one document each: a page, a text, a source file, subtitles or a PDF."""

import html
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import Literal, get_args

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.concatenated import Part, is_padding
from mindsieve.io.content import Content
from mindsieve.io.encoding import decode_text, is_binary
from mindsieve.io.readers.named_fields import is_page, over_limit
from mindsieve.io.readers.record import Record

Kind = Literal["page", "text", "code", "pdf"]

_TIMES = r"[ \t]*[\d:,.]+ *--> *[\d:,.]+.*\n"
_NEXT = rf"\ufeff?(?:WEBVTT\b|(?:\d+\n)?{_TIMES})"  # where files were joined, no blank line precedes it
_CUE = re.compile(rf"^{_TIMES}(?: \n)?((?:(?!{_NEXT})[ \t]*\S.*\n?)*)", re.M)
_STYLE = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[ .][^<>\n]*)?>|<[\d:.]{9,12}>|\{\\[^{}\n]*\}", re.I)

_PDF_HEADER = re.compile(rb"%PDF-\d\.\d")
_PDF_END = re.compile(rb"startxref\s+(\d{1,12})\s+%%EOF")
_PDF_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
_CROSS_REFERENCES = re.compile(rb"\s*(?:xref|\d+\s+\d+\s+obj)\b")


def _read(kind: Kind, content: Content, settings: IngestSettings) -> Iterator[Record]:
    record = read_whole(content, settings, kind)
    yield from _split_pdfs(record.pdf) if record.pdf else [record]


read_page, read_text, read_code, read_pdf = (partial(_read, kind) for kind in get_args(Kind))


def read_subtitles(content: Content, settings: IngestSettings) -> Iterator[Record]:
    """Reads SubRip or WebVTT as one document, with the words of each cue on a line."""
    record = read_whole(content, settings)
    if cues := _CUE.findall(record.text or ""):
        lines = filter(None, map(str.strip, html.unescape(_STYLE.sub("", "\n".join(cues))).split("\n")))
        record = record._replace(text="\n".join(line for line, _ in groupby(lines)))  # rolling captions repeat a line
    yield record


def read_whole(content: Content, settings: IngestSettings, kind: Kind = "text") -> Record:
    chunks, size = [], 0
    for chunk in content.chunks():
        chunks.append(chunk)
        if (size := size + len(chunk)) > settings.max_record_bytes:
            return Record(1, reason="too_large", detail=over_limit(settings))
    record = from_bytes(b"".join(chunks), kind)
    return record._replace(text=record.text and unix_lines(record.text), page=record.page and unix_lines(record.page))


def from_bytes(data: bytes, kind: Kind, charset: str | None = None) -> Record:
    """Makes a record of a whole document. `kind` is what its name or header claims.

    The content overrules that claim, because a failed download of a PDF is often a web page, and the other way round.
    """
    if data.startswith(b"%PDF-"):
        return Record(1, pdf=data)
    text = decode_text(data[:4096] if kind == "pdf" else data, charset)
    if kind == "pdf":
        return from_bytes(data, "page", charset) if is_page(text) else Record(1, pdf=data)
    if is_binary(text) and not is_page(text):
        return Record(1, reason="not_text", detail="binary data")
    if kind == "page" or (kind == "text" and is_page(text)):
        return Record(1, page=text)
    return Record(1, text, is_code=kind == "code")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _split_pdfs(data: bytes) -> Iterator[Record]:
    """A record for each concatenated PDF, and for stray bytes. PDFium would silently read only one of the files."""
    starts = _pdf_starts(data)
    parts = [Part(0, starts[0], False)]
    for start, stop in pairwise([*starts, len(data)]):
        end = _pdf_end(data, start, stop)
        parts += [Part(start, end, True), Part(end, stop, False)]
    parts = [part for part in parts if part.is_file or not is_padding(io.BytesIO(data), part)]
    for number, part in enumerate(parts, 1):
        if part.is_file:
            yield Record(number, pdf=data[part.start : part.end])
        else:  # not `damaged_file`: servers and scanners often add some, and the file is whole
            yield Record(number, reason="unreadable", detail=part.complaint("PDF"))


def _pdf_starts(data: bytes) -> list[int]:
    """A header starts a new file, unless it is inside another file's stream, as an attachment's header is."""
    headers = [found.start() for found in _PDF_HEADER.finditer(data)]
    starts = headers[:1] or [0]
    if starts[0] and _PDF_OBJECT.search(data, 0, starts[0]):  # the first file has lost its header
        starts = [0]
    last_end = _PDF_END.search(data, max(0, data.rfind(b"startxref")))
    for previous, at in pairwise(headers):
        mark = data.rfind(b"%%EOF", previous, at)
        follows_an_end = mark >= 0 and not _PDF_OBJECT.search(data, mark, at)
        # One that follows a file that is cut short shows by its offsets, which count from its own start.
        has_the_last_end = last_end and _CROSS_REFERENCES.match(data, at + int(last_end[1]))
        if follows_an_end or (has_the_last_end and not data.endswith((b"stream\n", b"stream\r\n"), 0, at)):
            starts.append(at)
    return starts


def _pdf_end(data: bytes, start: int, stop: int) -> int:
    """Objects after the last end mark are an incremental update that was cut short, and belong to the file."""
    mark = data.rfind(b"%%EOF", start, stop)
    if mark < 0 or _PDF_OBJECT.search(data, mark, stop) or not data[mark + 5 : stop].strip():
        return stop
    return mark + 5
