"""Converts Arrow strings to the bytes and offsets that kernels take and back, and cuts long ones into pieces."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel

# Each is greedy: up to the last line break, or else the last space, or else the last whole character.
_PIECES = [re.compile(pattern, re.DOTALL) for pattern in (rb".*\n", rb".* ", rb".+(?=[^\x80-\xbf])")]


def buffers(text: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """(data, offsets), without copying the text: string i is data[offsets[i]:offsets[i + 1]]."""
    _, offset_buffer, data_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[text.offset : text.offset + len(text) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    data.flags.writeable = False  # numba would compile again for a writable array
    return data, offsets - offsets[0]


def strings(data: np.ndarray, offsets: np.ndarray) -> pa.LargeStringArray:
    """The inverse of `buffers`."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def split_long(text: pa.LargeStringArray, size: int) -> tuple[pa.LargeStringArray, np.ndarray]:
    """Returns pieces of at most `size` bytes, and the index of the text that each is from.

    This bounds the memory of work that grows with the length of a text. Joined, the pieces give the texts, and nothing
    is copied.
    """
    data, borders = buffers(text)
    long = np.flatnonzero(np.diff(borders) > size)
    cuts = np.array([cut for row in long for cut in _cuts(data, borders[row], borders[row + 1], size)], np.int64)
    places = borders.searchsorted(cuts)
    return strings(data, np.insert(borders, places, cuts)), np.insert(np.arange(len(text)), places, places - 1)


def openings(text: pa.LargeStringArray, size: int) -> pa.LargeStringArray:
    """The first piece of each text."""
    pieces, owners = split_long(text, size)
    return text if len(pieces) == len(text) else pieces.filter(np.diff(owners, prepend=-1) > 0)


def _cuts(data: np.ndarray, start: int, stop: int, size: int) -> Iterator[int]:
    while stop - start > size:
        pieces = (piece.match(data.data, start + size // 2, start + size) for piece in _PIECES)
        yield (start := next(filter(None, pieces)).end())


@kernel
def decode(data: np.ndarray, at: int) -> tuple[np.int64, int]:
    """The code point that starts at data[at], and where the next one starts. The bytes must be valid UTF-8."""
    i, one = np.uint64(at), np.uint64(1)  # unsigned, or numba checks each index for being negative
    first = int(data[i])
    if first < 0x80:
        return np.int64(first), at + 1
    second = data[i + one] & 0x3F
    if first < 0xE0:
        return np.int64((first & 0x1F) << 6 | second), at + 2
    third = data[i + one + one] & 0x3F
    if first < 0xF0:
        return np.int64((first & 0x0F) << 12 | second << 6 | third), at + 3
    return np.int64((first & 0x07) << 18 | second << 12 | third << 6 | data[i + one + one + one] & 0x3F), at + 4
