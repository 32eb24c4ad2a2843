"""Keys name results by what they were computed from."""

import hashlib
import json
import sys
from functools import lru_cache
from pathlib import Path

import xxhash


def key_of(*inputs: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True).encode())


def digest_of(path: Path, size: int = sys.maxsize) -> str:
    """A hash of a file's content, or of its first bytes."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(min(1 << 20, size - file.tell())):
            digest.update(block)
    return digest.hexdigest()


def sha256_of(path: Path) -> str:
    """The checksum that others can check too."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_digest(path: Path) -> str:
    """For models, which are asked about often: a process reads an unchanged file once."""
    status = path.stat()
    return _digest_at(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=256)
def _digest_at(path: Path, size: int, changed: int) -> str:
    return digest_of(path)
