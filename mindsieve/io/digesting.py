"""Hashes an input file while it is read, so that it comes from the disk once."""

import io
from pathlib import Path
from typing import Any

import xxhash

_BLOCK = 1 << 16


class DigestingFile(io.FileIO):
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
        """That of `digest_of`. It reads whatever a reader has skipped or left."""
        self.seek(self._hashed)
        while block := self.read(_BLOCK):
            self._hash.update(block)
            self._hashed += len(block)
        return self._hash.hexdigest()
