"""Keys name results by what they were computed from."""

import json
from pathlib import Path

import xxhash


def key_of(*inputs: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True).encode())


def digest_of(path: Path) -> str:
    """A hash of a file's content."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
