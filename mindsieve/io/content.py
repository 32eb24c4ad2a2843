"""The decompressed bytes of an input file or an archive member, with a limit on how far they may expand."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from mindsieve.io.compression import MAGIC_BYTES, decompress, is_compressed, read_chunks
from mindsieve.io.read_errors import Damaged

_SPOOL_BYTES = 1 << 25


class Overexpanded(Exception):
    """The allowance has run out. This ends the whole input file, even from inside a nested archive."""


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
    """What every reader takes. It can be read once, and raises Damaged after the last good byte."""

    name: str  # a member's name starts with those of the archives around it
    stored: IO[bytes] | Iterator[bytes]  # a file, or the chunks of a member
    allowance: Allowance
    depth: int = 0  # how many archives are around it

    def chunks(self) -> Iterator[bytes]:
        """Decompressed according to the first bytes, since downloads are often unpacked without being renamed."""
        file = self._file()
        stored = read_chunks(file) if file else self.stored
        head = next(stored, b"")
        chunks = chain([head], stored)
        yield from self.allowance.metered(decompress(chunks, file)) if is_compressed(head) else chunks

    @contextmanager
    def whole_file(self) -> Iterator[IO[bytes]]:
        """A seekable file, for formats that are read from their end. A stream is copied to a temporary file."""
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
    """Wraps chunks as a file. At damage it ends and records the cause, so that a buffer on top loses nothing."""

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
