"""Writes and reads Megatron's `.bin` and `.idx` pair of files, in which each document is one unpacked sequence."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

_HEADER = struct.Struct("<9sQBQQ")
_MAGIC = b"MMIDIDX\0\0"
_DTYPES: dict[int, np.dtype] = {8: np.dtype("<u2"), 4: np.dtype("<i4")}


def write_megatron(prefix: Path, lengths: np.ndarray, chunks: Iterable[np.ndarray], token_bits: int) -> None:
    code = 8 if token_bits == 16 else 4
    with prefix.with_suffix(".bin").open("wb") as file:
        for ids in chunks:
            file.write(ids.astype(_DTYPES[code], copy=False).data)
    with prefix.with_suffix(".idx").open("wb") as file:
        file.write(_HEADER.pack(_MAGIC, 1, code, len(lengths), len(lengths) + 1))
        file.write(lengths.astype("<i4").tobytes())
        file.write(((lengths.cumsum() - lengths) * _DTYPES[code].itemsize).astype("<i8").tobytes())
        file.write(np.arange(len(lengths) + 1, dtype="<i8").tobytes())


def read_megatron(prefix: Path) -> tuple[np.ndarray, np.ndarray]:
    """(ids, offsets), mapped as a trainer maps them. Raises ValueError if the two files do not agree."""
    index = prefix.with_suffix(".idx").read_bytes()
    magic, version, code, count, _ = _HEADER.unpack_from(index)
    if (magic, version) != (_MAGIC, 1) or code not in _DTYPES or len(index) != _HEADER.size + 20 * count + 8:
        raise ValueError("the .idx has a wrong header or length")
    ids = np.memmap(prefix.with_suffix(".bin"), _DTYPES[code], "r")
    offsets = np.append(0, np.frombuffer(index, "<i4", count, _HEADER.size).cumsum(dtype=np.int64))
    pointers = np.frombuffer(index, "<i8", count, _HEADER.size + 4 * count)
    if offsets[-1] != len(ids) or not np.array_equal(pointers, offsets[:-1] * ids.itemsize):
        raise ValueError("the .idx does not describe the .bin")
    return ids, offsets
