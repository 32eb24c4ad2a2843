"""Checksums of what the store holds, so that damage is found before it is used.

A result's file has a companion with a checksum for each block, and a reader checks just the blocks that it needs.
A JSON file holds its content twice, each time with a checksum, since the ledger and its like cannot be made again.
"""

import json
import mmap
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_digest, xxh3_64_hexdigest

from mindsieve.workspace import old_formats

BLOCK = 4096  # a page, so that a search in a mapped index fetches nothing more for the check
SUFFIX = ".xxh3"
SUMMARIES = ("dataset.json", "last_run.json")  # the JSON files that every run writes anew
_SUM_BYTES, _BLOCKS_AT_ONCE = 8, 256
_SUM_START, _SUM_END, _CONTENT_START = 9, 25, 35


class DamagedResult(OSError):
    """A stored file is not as it was written."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    @property
    def is_unrecoverable(self) -> bool:
        """Whether no run can make the file again, as with the ledger and the workspace's other records."""
        return self.path.suffix == ".json" and self.path.name not in SUMMARIES and not checksums_of(self.path).exists()

    def __str__(self) -> str:
        if self.is_unrecoverable:
            return f"{self.path} is damaged, and no run can make it again; restore it from a backup"
        return f"{self.path} is damaged; `mindsieve verify DIR --discard`, then `mindsieve resume DIR`, makes it again"


class MissingResult(FileNotFoundError):
    def __str__(self) -> str:
        return f"{self.args[0]} is missing; `mindsieve resume DIR` makes it again, or says which raw file it needs"


def checksums_of(path: Path) -> Path:
    return path.with_name(path.name + SUFFIX)


def write_checksums(path: Path, to: Path | None = None) -> None:
    with path.open("rb", buffering=0) as file, (to or checksums_of(path)).open("wb") as sums:
        buffer = memoryview(bytearray(min(BLOCK * _BLOCKS_AT_ONCE, os.fstat(file.fileno()).st_size)))
        while size := file.readinto(buffer):
            sums.write(_sums(buffer[:size]))


class CheckedFile:
    """A memory-mapped file whose blocks are checked as they are read. One that has no checksums is read unchecked."""

    def __init__(self, path: Path) -> None:
        self.path, self._sums = path, None
        with _expecting(path), path.open("rb", buffering=0) as file:
            self.size = os.fstat(file.fileno()).st_size
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self.size else None
        self.unchecked = memoryview(self._map or b"")
        with suppress(FileNotFoundError):
            self._sums = checksums_of(path).read_bytes()
        if self._sums is not None and len(self._sums) != -(-self.size // BLOCK) * _SUM_BYTES:
            raise DamagedResult(path)

    def read(self, start: int, stop: int) -> memoryview:
        start, stop = max(start, 0), min(stop, self.size)
        if start < stop:
            self.check_blocks([(start // BLOCK, (stop - 1) // BLOCK + 1)])
        return self.unchecked[start:stop]

    def check_blocks(self, runs: Iterable[Sequence[int]]) -> None:
        """Each run is a range of block numbers: the first, and the one after the last."""
        for start, end in runs if self._sums else ():
            for first in range(start, end, _BLOCKS_AT_ONCE):
                stop = min(first + _BLOCKS_AT_ONCE, end)
                expected = (self._sums or b"")[first * _SUM_BYTES : stop * _SUM_BYTES]
                if _sums(self.unchecked[first * BLOCK : stop * BLOCK]) != expected:
                    raise DamagedResult(self.path)

    def expect_few_reads(self, count: int) -> None:
        """Turns the kernel's read-ahead off if it would fetch the whole file for a few pages."""
        if self._map and count < self.size // mmap.PAGESIZE // 8:
            self._map.madvise(mmap.MADV_RANDOM)


def check(path: Path) -> None:
    file = CheckedFile(path)
    file.read(0, file.size)


def checked(path: Path) -> Path:
    """Checks a whole file and returns its path, for a library to open. A process checks an unchanged file only once."""
    with _expecting(path):
        status = path.stat()
    _check_once(path, status.st_ino, status.st_ctime_ns)
    return path


@lru_cache(maxsize=4096)
def _check_once(path: Path, inode: int, changed: int) -> None:
    check(path)


@contextmanager
def _expecting(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingResult(path) from None


def _sums(data: memoryview) -> bytes:
    return b"".join([xxh3_64_digest(data[at : at + BLOCK]) for at in range(0, len(data), BLOCK)])


def dump_json(value: object) -> bytes:
    content = json.dumps(value, default=vars).encode()  # dataclasses too, far faster than through asdict
    checksum = xxh3_64_hexdigest(content).encode()
    return b'{"sum1":"%b","copy1":%b,"sum2":"%b","copy2":%b}' % (checksum, content, checksum, content)


def load_json(path: Path) -> Any:
    """Returns the first of the two copies whose checksum matches."""
    data = path.read_bytes()
    middle = len(data) // 2
    for half in (data[:middle], data[middle:-1]):
        if xxh3_64_hexdigest(half[_CONTENT_START:]).encode() == half[_SUM_START:_SUM_END]:
            return json.loads(half[_CONTENT_START:])
    with suppress(ValueError):
        return old_formats.plain_json(data)
    raise DamagedResult(path)
