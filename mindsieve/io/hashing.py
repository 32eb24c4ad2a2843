"""Cache keys, which name a result by its inputs, and hashes of file contents."""

import hashlib
import io
import json
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

_BLOCK = 1 << 16


def key_of(*inputs: object) -> str:
    """A cache key for inputs that can be written as JSON."""
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True).encode())


def digest_of(path: Path, size: int = sys.maxsize) -> str:
    """A hash of a file's content, or of its first bytes."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(min(1 << 20, size - file.tell())):
            digest.update(block)
    return digest.hexdigest()


def sha256_of(path: Path) -> str:
    """The checksum for published files, which other tools can verify too."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_digest(path: Path) -> str:
    """`digest_of`, cached until the file changes. It is for model files, which are asked about often."""
    status = path.stat()
    return _digest_at(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=256)
def _digest_at(path: Path, size: int, changed: int) -> str:
    return digest_of(path)


class DigestingFile(io.FileIO):
    """A file that is hashed while it is read, so that it comes from the disk only once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._hash, self._hashed = xxhash.xxh3_128(), 0

    def readinto(self, buffer: Any) -> int:
        in_order, size = self.tell() == self._hashed, super().readinto(buffer) or 0
        if in_order:
            self._hash.update(memoryview(buffer)[:size])
            self._hashed += size
        return size

    def digest(self) -> str:
        """The same hash as `digest_of` gives. It first reads whatever the reader has skipped."""
        self.seek(self._hashed)
        while block := self.read(_BLOCK):
            self._hash.update(block)
            self._hashed += len(block)
        return self._hash.hexdigest()
