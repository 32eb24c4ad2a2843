"""Reads WARC and WET files, and decodes the HTTP responses in them.

Response, resource and conversion records are documents. The other types describe the crawl, and are skipped.

Skipped records are not counted as read, but they do count in the record numbers of messages. A document's id is its
WARC-Record-ID, and its URL is the WARC-Target-URI.
"""

import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import orjson
from fastwarc.stream_io import BrotliReader, WarcReader, ZstdReader
from fastwarc.warc import ArchiveIterator, HeaderMap, WarcRecord

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import ChunkStream, Content
from mindsieve.io.encoding import plain_utf8
from mindsieve.io.read_errors import Damaged, is_io_error, is_machine_fault
from mindsieve.io.readers.named_fields import over_limit
from mindsieve.io.readers.record import DAMAGED_FILE, Record
from mindsieve.io.readers.whole_files import Kind, from_bytes

_DOCUMENTS = {"response", "resource", "conversion"}
_PAGES = {"text/html", "application/xhtml+xml"}
_OTHERS = {"text/plain", "text/markdown", "application/pdf", "application/x-pdf", ""}
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.I)


_HEADER_END = re.compile(rb"\r?\n\r?\n")
_CHUNK_START = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")
_MOST_MEMBERS = 1000  # each costs a copy of the rest of the body
_MAGIC = {"gzip": b"\x1f\x8b", "x-gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}


class _Dropped(Exception):
    """The record is dropped. The arguments are the reason and the detail."""


@dataclass(frozen=True)
class Response:
    """An HTTP response as a crawler stored it."""

    status: int
    content_type: str
    codings: list[str]  # in the order in which the server applied them
    stored_body: bytes

    @classmethod
    def parse(cls, block: bytes) -> "Response":
        """Raises ValueError for anything but an HTTP response."""
        status = re.match(rb"HTTP/[\d.]+ +(\d{3})", block)
        if not status:
            raise ValueError("no HTTP status line")
        head, *body = _HEADER_END.split(block, maxsplit=1)
        headers = HeaderMap()
        try:
            headers.parse(io.BytesIO(head + b"\r\n\r\n"))
        except OSError:
            raise ValueError("malformed HTTP headers") from None
        # Common Crawl stores decoded bodies, and renames these two headers to X-Crawler-..., so they are not seen.
        listed = ",".join((*headers.get_multiple("Content-Encoding"), *headers.get_multiple("Transfer-Encoding")))
        codings = re.findall(r"[\w-]+", listed.lower())[:8]
        return cls(int(status[1]), headers.get("Content-Type") or "", codings, b"".join(body))

    def body(self, limit: int) -> bytes:
        """The decoded body, or more than `limit` bytes of it. Raises ValueError for a corrupt one."""
        body = self.stored_body
        for coding in reversed(self.codings):
            try:
                body = _undo(coding, body, limit)
            except (OSError, zlib.error) as error:
                if is_machine_fault(error):
                    raise
                raise ValueError(f"corrupt {coding} body") from None
            if len(body) > limit:
                break
        return body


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


def read_in_bulk(content: Content, settings: IngestSettings) -> Iterator[Record]:
    """Like `read`, but does not decode pages that are UTF-8 already, since they are stored as UTF-8."""
    return read(content, settings, keep_utf8=True)


def _read_block(entry: WarcRecord, limit: int) -> bytes:
    """Returns the first `limit` bytes. It counts the rest too, because FastWARC does not report a cut record."""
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


def _undo(coding: str, body: bytes, limit: int) -> bytes:
    """Many crawlers decode the body but keep the header, so a body that does not look encoded is left as it is."""
    if not body.startswith(_MAGIC.get(coding, b"")) or body[:256].lstrip().startswith(b"<") or not body:
        return body
    match coding:
        case "chunked" if _CHUNK_START.match(body):
            return _unchunk(body)
        case "gzip" | "x-gzip":
            return _gunzip(body, limit)
        case "deflate":  # servers send it both with and without zlib's wrapper
            wrapped = body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
            return zlib.decompressobj(zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS).decompress(body, limit + 1)
        case "br":
            return _read(BrotliReader(io.BytesIO(body)), limit)
        case "zstd":
            return _read(ZstdReader(io.BytesIO(body)), limit)
    return body


def _gunzip(body: bytes, limit: int) -> bytes:
    """Decodes every gzip member, since a server that joins cached pieces of a page sends several."""
    joined, members = bytearray(), 0
    while body.startswith(_MAGIC["gzip"]) and len(joined) <= limit:
        if (members := members + 1) > _MOST_MEMBERS:
            raise zlib.error
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        joined += member.decompress(body, limit + 1 - len(joined))
        body = member.unused_data
    return bytes(joined)


def _unchunk(body: bytes) -> bytes:
    """FastWARC's ChunkedReader loses its last buffer when the body was cut short; this keeps every byte."""
    joined, place = bytearray(), 0
    while (start := _CHUNK_START.match(body, place)) and (size := int(start[1], 16)):
        place = min(len(body), start.end() + size)
        joined += body[start.end() : place]
    return bytes(joined)


def _read(reader: WarcReader, limit: int) -> bytes:
    """Keeps the readable start of a body, since crawlers cut long downloads short."""
    body = bytearray()
    try:
        while len(body) <= limit and (piece := reader.read(1024)):
            body += piece
    except OSError as error:
        if not body or is_machine_fault(error):
            raise
    return bytes(body)
