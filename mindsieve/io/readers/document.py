"""Reads the files that are one document each: a page, a text, a source file or a PDF."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, get_args

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import Content
from mindsieve.io.encoding import decode_text, is_binary
from mindsieve.io.readers.fields import is_page, over_limit
from mindsieve.io.readers.pdf import records_of
from mindsieve.io.readers.record import Record

Kind = Literal["page", "text", "code", "pdf"]


def from_bytes(data: bytes, kind: Kind, charset: str | None = None) -> Record:
    """`kind` is what a name or a header claims. A failed download of a PDF is often a page, and the other way round."""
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


def read_whole(content: Content, settings: IngestSettings, kind: Kind = "text") -> Record:
    chunks, size = [], 0
    for chunk in content.chunks():
        chunks.append(chunk)
        if (size := size + len(chunk)) > settings.max_record_bytes:
            return Record(1, reason="too_large", detail=over_limit(settings))
    record = from_bytes(b"".join(chunks), kind)
    return record._replace(text=record.text and unix_lines(record.text), page=record.page and unix_lines(record.page))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read(kind: Kind, content: Content, settings: IngestSettings) -> Iterator[Record]:
    record = read_whole(content, settings, kind)
    yield from records_of(record.pdf) if record.pdf else [record]


read_page, read_text, read_code, read_pdf = (partial(_read, kind) for kind in get_args(Kind))
