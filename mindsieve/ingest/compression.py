"""Streams a plain, gzip or zstd file, and gives up every byte that precedes any damage."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from mindsieve.ingest.damage import Damaged, cause, is_io_error

_CHUNK = 1 << 16
_DECODING_ERRORS = (OSError, EOFError, zlib.error)
Decoder = Callable[[Any], Callable[[int], bytes]]  # from a compressed file to the function that reads it decoded

# Chosen by the first bytes, since downloads are often unpacked without being renamed.
_DECODERS: dict[bytes, Decoder] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file, mode="rb").read1,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda file: pa.CompressedInputStream(file, "zstd").read,
}


def read_chunks(path: Path) -> Iterator[bytes]:
    """The decompressed content, in pieces. Raises Damaged after the last sound byte of a cut or corrupt file."""
    with path.open("rb") as file:
        start = file.peek(4)[:4]
        decoder = next((decoder for magic, decoder in _DECODERS.items() if re.match(magic, start)), None)
        yield from _decode(file, decoder) if decoder else iter(lambda: file.read(_CHUNK), b"")


def _decode(file: BinaryIO, decoder: Decoder) -> Iterator[bytes]:
    source = _Source(file)
    read = decoder(source)
    delivered = 0
    try:
        while chunk := read(_CHUNK):
            delivered += len(chunk)
            yield chunk
    except _DECODING_ERRORS as error:
        if is_io_error(error):
            raise
        file.seek(0)
        yield from _salvage(decoder(_Source(file, trickle_from=source.last_read_at)), delivered)
        raise Damaged(cause(error)) from None


def _salvage(read: Callable[[int], bytes], delivered: int) -> Iterator[bytes]:
    """A decoder that fails discards its output so far in that call, so a second one nears the damage byte by byte."""
    saved = bytearray()
    try:
        while delivered and (skipped := read(min(delivered, _CHUNK))):
            delivered -= len(skipped)
        while byte := read(1):
            saved += byte
    except _DECODING_ERRORS as error:
        if is_io_error(error):
            raise
    if saved:
        yield bytes(saved)


class _Source(io.RawIOBase):
    """The compressed bytes. From `trickle_from` on, a read gives only two: gzip wants its magic number whole."""

    def __init__(self, file: BinaryIO, trickle_from: int | None = None) -> None:
        self._file = file
        self._trickle_from = trickle_from
        self.last_read_at = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        place = self._file.tell()
        if self._trickle_from is not None:
            size = min(size, max(2, self._trickle_from - place))
        if data := self._file.read(size):
            self.last_read_at = place
        return data


class ChunkStream(io.RawIOBase):
    """Chunks as a file. It ends quietly at damage and notes the cause, so that a buffer above it loses nothing."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._pending = memoryview(b"")
        self._position = 0
        self.damage: str | None = None

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            try:
                self._pending = memoryview(next(self._chunks, b""))
            except Damaged as damage:
                self.damage = str(damage)
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        self._position += size
        return size
