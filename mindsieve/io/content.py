"""The bytes of an input file or of a member of an archive, as every reader gets them."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from mindsieve.io.compression import MAGIC_BYTES, decompress, is_compressed, read_chunks
from mindsieve.io.damage import Damaged

_SPOOL_BYTES = 1 << 25


class Overexpanded(Exception):
    """Ends the reading of a whole input file, however deep in it the allowance ran out."""


@dataclass
class Allowance:
    """How many more bytes an input file may unpack to."""

    left: float

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise Overexpanded

    def metered(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.spend(len(chunk))
            yield chunk


@dataclass(frozen=True)
class Content:
    """Can be read once. Reading raises Damaged after the last sound byte."""

    name: str  # for a member, after the names of the archives around it
    stored: IO[bytes] | Iterator[bytes]  # a file, or the chunks of a member
    allowance: Allowance
    depth: int = 0  # the archives around it

    def chunks(self) -> Iterator[bytes]:
        """Decompressed. The first bytes decide how, since downloads are often unpacked without being renamed."""
        file = self._file()
        stored = read_chunks(file) if file else self.stored
        head = next(stored, b"")
        chunks = chain([head], stored)
        yield from self.allowance.metered(decompress(chunks, file)) if is_compressed(head) else chunks

    @contextmanager
    def whole_file(self) -> Iterator[IO[bytes]]:
        """For the formats that are read from their end. What cannot seek is copied to a nameless temporary file."""
        if file := self._file():
            head = file.read(MAGIC_BYTES)
            file.seek(0)
            if not is_compressed(head):
                yield file
                return
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as copy:
            for chunk in self.chunks():
                copy.write(chunk)
            copy.seek(0)
            yield copy

    def _file(self) -> IO[bytes] | None:
        return self.stored if isinstance(self.stored, io.BufferedReader) else None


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
