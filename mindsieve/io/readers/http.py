"""Takes apart an HTTP response as a crawler stored it."""

import io
import re
import zlib
from dataclasses import dataclass

from fastwarc.stream_io import BrotliReader, WarcReader, ZstdReader
from fastwarc.warc import HeaderMap

from mindsieve.io.damage import is_machine_fault

_HEADER_END = re.compile(rb"\r?\n\r?\n")
_CHUNK_START = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")
_MOST_MEMBERS = 1000  # each costs a copy of the rest of the body
_MAGIC = {"gzip": b"\x1f\x8b", "x-gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}


@dataclass(frozen=True)
class Response:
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
    """Every member: a server that joins cached pieces of a page sends several."""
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
    """Crawlers cut long downloads short, so the sound start of a body counts as the body."""
    body = bytearray()
    try:
        while len(body) <= limit and (piece := reader.read(1024)):
            body += piece
    except OSError as error:
        if not body or is_machine_fault(error):
            raise
    return bytes(body)
