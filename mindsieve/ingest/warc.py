"""Reads WARC and WET files. Responses, resources and conversions are documents; other records describe the crawl."""

import re
from collections.abc import Iterator
from pathlib import Path

import orjson
from fastwarc.warc import ArchiveIterator, HeaderMap, WarcRecord

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.compression import ChunkStream, read_chunks
from mindsieve.ingest.damage import Damaged, is_io_error
from mindsieve.ingest.encoding import decode_text
from mindsieve.ingest.fields import is_page, over_limit
from mindsieve.ingest.http import Response
from mindsieve.ingest.record import DAMAGED_FILE, Record

_DOCUMENTS = {"response", "resource", "conversion"}
_PAGES = {"text/html", "application/xhtml+xml"}
_TEXTS = {"text/plain", "text/markdown", ""}
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.I)


class _Dropped(Exception):
    """Its arguments are the reason and the cause."""


def read(path: Path, settings: IngestSettings) -> Iterator[Record]:
    stream = ChunkStream(read_chunks(path))
    number, fault = 1, None
    try:
        for entry in ArchiveIterator(stream, parse_http=False, stream_detect=False):
            is_document = (entry.headers.get("WARC-Type") or "").lower() in _DOCUMENTS
            block = _read_block(entry, settings.max_record_bytes if is_document else 0)
            if is_document:
                yield _record(number, entry, block, settings)
            number += 1
    except Damaged as damage:
        fault = str(damage)
    except OSError as error:
        if is_io_error(error):
            raise
        fault = "no valid WARC header"
    if fault := stream.damage or fault:
        yield Record(number, reason=DAMAGED_FILE, detail=f"record {number}: {fault}")


def _read_block(entry: WarcRecord, limit: int) -> bytes:
    """The first `limit` bytes. FastWARC does not complain of a cut record, so the rest is counted too."""
    if not (entry.headers.get("Content-Length") or "").isdecimal():
        raise Damaged("the header is incomplete")
    block = entry.reader.read(min(entry.content_length, limit)) if limit else b""
    if len(block) + entry.consume() < entry.content_length:
        raise Damaged("the file ends inside the record")
    return block


def _record(number: int, entry: WarcRecord, block: bytes, settings: IngestSettings) -> Record:
    headers = entry.headers
    record = Record(number, id=_uri(headers, "WARC-Record-ID"), url=_uri(headers, "WARC-Target-URI"))
    try:
        if (record.url or "").startswith("metadata:"):
            raise _Dropped("not_text", "the crawler's own log")
        text, is_html = _payload(entry, block, settings)
    except _Dropped as dropped:
        return record._replace(reason=dropped.args[0], detail=f"record {number}: {dropped.args[1]}")
    date = headers.get("WARC-Date")
    record = record._replace(fields=orjson.dumps({"date": date}) if date else None)
    return record._replace(page=text) if is_html else record._replace(text=text)


def _payload(entry: WarcRecord, block: bytes, settings: IngestSettings) -> tuple[str, bool]:
    """The decoded payload, and whether it is HTML."""
    content_type, response = entry.headers.get("Content-Type") or "", None
    try:
        if _media_type(content_type) == "application/http" or (not content_type and block.startswith(b"HTTP/")):
            response = Response.parse(block)
            if not 200 <= response.status < 300:
                raise _Dropped("http_error", f"HTTP status {response.status}")
            content_type = response.content_type
        media_type = _media_type(content_type) or _media_type(entry.headers.get("WARC-Identified-Payload-Type") or "")
        if media_type not in _PAGES and media_type not in _TEXTS:
            raise _Dropped("not_text", media_type)
        limit = settings.max_record_bytes
        if entry.content_length > limit or len(body := response.body(limit) if response else block) > limit:
            raise _Dropped("too_large", over_limit(settings))
    except ValueError as error:
        raise _Dropped("unreadable", str(error)) from None
    charset = _CHARSET.search(content_type)
    text = decode_text(body, charset[1] if charset else None)
    if text.startswith("%PDF-") or (text.count("\0", 0, 1024) > 2 and not is_page(text)):
        raise _Dropped("not_text", f"binary data served as {media_type or 'no type'}")
    return text, media_type in _PAGES or is_page(text)


def _media_type(content_type: str) -> str:
    found = _MEDIA_TYPE.search(content_type)
    return found[0].lower() if found else ""


def _uri(headers: HeaderMap, name: str) -> str | None:
    """WARC 1.0 puts URIs in angle brackets, and writers disagree on which."""
    return (headers.get(name) or "").strip().removeprefix("<").removesuffix(">") or None
