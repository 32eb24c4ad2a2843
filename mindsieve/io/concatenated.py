"""Splits Parquet, zip or PDF files that were concatenated, as `cat` does.

These formats are read from their end, so a library would silently read only the last of the files.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

_BLOCK = 1 << 16
_PADDING = b"\0\t\n\r \x1a"

Span = tuple[int, int]
Locate = Callable[[IO[bytes], int, int], Span | None]


class Part(NamedTuple):
    start: int
    end: int
    is_file: bool  # False for stray bytes

    def complaint(self, kind: str) -> str:
        return f"bytes {self.start + 1:,} to {self.end:,}: not a whole {kind} file"


def split(file: IO[bytes], mark: bytes, locate: Locate) -> list[Part]:
    """Finds the whole files, and any stray bytes around them other than padding. Empty if there is no whole file.

    `mark` is the byte string that ends a file of the format. `locate` takes the offset of a mark and the offset up to
    which the file is still unassigned. It returns the span of the file that this mark ends, or None.
    """
    parts, left = list[Part](), file.seek(0, io.SEEK_END)
    while span := next(filter(None, (locate(file, at, left) for at in find_backwards(file, mark, left))), None):
        parts += [Part(span[1], left, False), Part(*span, True)]
        left = span[0]
    parts += [Part(0, left, False)] * bool(parts)
    return [part for part in reversed(parts) if part.is_file or not is_padding(file, part)]


def find_backwards(file: IO[bytes], mark: bytes, end: int) -> Iterator[int]:
    """The offsets of the marks that lie before `end`, the last one first."""
    for stop in range(end, 0, -_BLOCK):
        start = max(0, stop - _BLOCK)
        block = read_at(file, start, min(end, stop + len(mark) - 1) - start)
        yield from reversed([start + found.start() for found in re.finditer(re.escape(mark), block)])


def read_at(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def window(file: IO[bytes], start: int, end: int) -> IO[bytes]:
    """The bytes from `start` to `end`, as a file of their own."""
    is_all = (start, end) == (0, file.seek(0, io.SEEK_END))
    return file if is_all else io.BufferedReader(_Window(file, start, end))


def is_padding(file: IO[bytes], part: Part) -> bool:
    blocks = (read_at(file, at, min(_BLOCK, part.end - at)) for at in range(part.start, part.end, _BLOCK))
    return not any(block.strip(_PADDING) for block in blocks)


class _Window(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._place = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (place := offset + (0, self._place, self._size)[whence]) < 0:
            raise OSError("a seek before the start of the file")
        self._place = place
        return place

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._size - self._place)
        data = read_at(self._file, self._start + self._place, size) if size > 0 else b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
