"""Reads WARC and WET files. Responses, resources and conversions are documents; other records describe the crawl."""

import re
from collections.abc import Iterator

import orjson
from fastwarc.warc import ArchiveIterator, HeaderMap, WarcRecord

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import ChunkStream, Content
from mindsieve.io.damage import Damaged, is_io_error
from mindsieve.io.encoding import plain_utf8
from mindsieve.io.readers.document import Kind, from_bytes
from mindsieve.io.readers.fields import over_limit
from mindsieve.io.readers.http import Response
from mindsieve.io.readers.record import DAMAGED_FILE, Record

_DOCUMENTS = {"response", "resource", "conversion"}
_PAGES = {"text/html", "application/xhtml+xml"}
_OTHERS = {"text/plain", "text/markdown", "application/pdf", "application/x-pdf", ""}
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.I)


class _Dropped(Exception):
    """Its arguments are the reason and the cause."""


def read_in_bulk(content: Content, settings: IngestSettings) -> Iterator[Record]:
    """Leaves pages in UTF-8 as they are, since they are stored so."""
    return read(content, settings, keep_utf8=True)


def read(content: Content, settings: IngestSettings, keep_utf8: bool = False) -> Iterator[Record]:
    stream = ChunkStream(content.chunks())
    number, fault = 1, None
    try:
        for entry in ArchiveIterator(stream, parse_http=False, stream_detect=False):
            is_document = (entry.headers.get("WARC-Type") or "").lower() in _DOCUMENTS
            block = _read_block(entry, settings.max_record_bytes if is_document else 0)
            if is_document:
                yield _record(number, entry, block, settings, keep_utf8)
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


def _record(number: int, entry: WarcRecord, block: bytes, settings: IngestSettings, keep_utf8: bool) -> Record:
    headers = entry.headers
    own_id, url, date = _uri(headers, "WARC-Record-ID"), _uri(headers, "WARC-Target-URI"), headers.get("WARC-Date")
    try:
        if (url or "").startswith("metadata:"):
            raise _Dropped("not_text", "the crawler's own log")
        record = _payload(entry, block, settings, keep_utf8)
    except _Dropped as dropped:
        record = Record(number, reason=dropped.args[0], detail=dropped.args[1])
    if record.reason:
        return record._replace(position=number, id=own_id, url=url, detail=f"record {number}: {record.detail}")
    return record._replace(position=number, id=own_id, url=url, fields=orjson.dumps({"date": date}) if date else None)


def _payload(entry: WarcRecord, block: bytes, settings: IngestSettings, keep_utf8: bool) -> Record:
    content_type, response = entry.headers.get("Content-Type") or "", None
    try:
        if _media_type(content_type) == "application/http" or (not content_type and block.startswith(b"HTTP/")):
            response = Response.parse(block)
            if not 200 <= response.status < 300:
                raise _Dropped("http_error", f"HTTP status {response.status}")
            content_type = response.content_type
        media_type = _media_type(content_type) or _media_type(entry.headers.get("WARC-Identified-Payload-Type") or "")
        if media_type not in _PAGES and media_type not in _OTHERS and not _is_pdf(block, response):
            raise _Dropped("not_text", media_type)
        limit = settings.max_record_bytes
        if entry.content_length > limit or len(body := response.body(limit) if response else block) > limit:
            raise _Dropped("too_large", over_limit(settings))
    except ValueError as error:
        raise _Dropped("unreadable", str(error)) from None
    charset = _CHARSET.search(content_type)
    kind: Kind = "page" if media_type in _PAGES else "pdf" if media_type.endswith("pdf") else "text"
    if keep_utf8 and kind == "page" and not body.startswith(b"%PDF-") and (page := plain_utf8(body)):
        return Record(1, utf8_page=page)
    return from_bytes(body, kind, charset[1] if charset else None)


def _is_pdf(block: bytes, response: Response | None) -> bool:
    """Servers often send one as application/octet-stream."""
    return (response.stored_body if response else block).startswith(b"%PDF-")


def _media_type(content_type: str) -> str:
    found = _MEDIA_TYPE.search(content_type)
    return found[0].lower() if found else ""


def _uri(headers: HeaderMap, name: str) -> str | None:
    """WARC 1.0 puts URIs in angle brackets, and writers disagree on which."""
    return (headers.get(name) or "").strip().removeprefix("<").removesuffix(">") or None
