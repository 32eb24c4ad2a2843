"""Finds short byte patterns in a text at several gigabytes a second, so that slower code runs only where they occur."""

from functools import cache

import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros  # not public, so pyproject.toml bounds numba

from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers

_CHUNK = 4096  # bytes; a chunk and its flags stay in the first cache
_TO_BITS = np.uint64(0x0102040810204080)  # times eight flags, gives them as the bits of the top byte


def locate(data: np.ndarray, patterns: str) -> np.ndarray:
    """Every place where one of the patterns starts. Past the end, the text counts as zeros.

    A pattern is up to three bytes or ranges of bytes, in hexadecimal: "0a, e3 80-85" is two patterns.
    """
    flags, bits = np.empty(_CHUNK, np.uint8), np.empty(-(-len(data) // _CHUNK) * _CHUNK // 8, np.uint8)
    _mark(data, _ranges(patterns), np.empty(_CHUNK + 2, np.uint8), flags, flags.view("<u8"), bits)
    places = np.empty(np.bitwise_count(words := bits.view("<u8")).sum(), np.int64)
    _list(words, places)
    return places


def holding(text: pa.LargeStringArray, places: np.ndarray) -> np.ndarray:
    """Which strings hold one of these places of their bytes."""
    return np.diff(places.searchsorted(buffers(text)[1])) > 0


@kernel
def copy_bytes(data: np.ndarray, start: int, stop: int, out: np.ndarray, size: int) -> int:
    """Appends data[start:stop] to out[:size], and returns the new size. Faster than numba's own copy of a slice."""
    for at in range(stop - start):
        out[np.uint64(size + at)] = data[np.uint64(start + at)]
    return size + stop - start


@cache
def _ranges(patterns: str) -> np.ndarray:
    """For each pattern and each of three bytes, the lowest value and how far above it the highest is."""
    rows = [[*pattern.split(), "00-ff", "00-ff"][:3] for pattern in patterns.split(",")]
    return np.array([[(int(b[:2], 16), int(b[-2:], 16) - int(b[:2], 16)) for b in row] for row in rows], np.uint8)


@kernel
def _mark(
    data: np.ndarray, ranges: np.ndarray, chunk: np.ndarray, flags: np.ndarray, words: np.ndarray, bits: np.ndarray
) -> None:
    """Writes a bit for each byte, which is set where a pattern starts. `words` is `flags`, eight at a time.

    The loops over a chunk have no branches, so they are compiled to vector instructions.
    """
    for start in range(0, len(data), _CHUNK):
        size, highest = min(len(data) - start, _CHUNK + 2), np.uint8(0)
        for at in range(size):
            byte = data[np.uint64(start + at)]
            chunk[at], highest = byte, max(highest, byte)
        for at in range(size, _CHUNK + 2):
            chunk[at] = 0
        for at in range(_CHUNK):
            flags[at] = 0
        for pattern in range(len(ranges)):
            first, first_span = ranges[pattern, 0, 0], ranges[pattern, 0, 1]
            second, second_span = ranges[pattern, 1, 0], ranges[pattern, 1, 1]
            third, third_span = ranges[pattern, 2, 0], ranges[pattern, 2, 1]
            if first > highest:
                continue
            if second_span & third_span == 0xFF:
                for at in range(_CHUNK):
                    flags[at] |= np.uint8(chunk[at] - first) <= first_span
                continue
            for at in range(_CHUNK):
                found = (np.uint8(chunk[at] - first) <= first_span) & (np.uint8(chunk[at + 1] - second) <= second_span)
                flags[at] |= found & (np.uint8(chunk[at + 2] - third) <= third_span)
        for at in range(size, _CHUNK):
            flags[at] = 0
        for word in range(_CHUNK // 8):
            bits[np.uint64(start // 8 + word)] = words[word] * _TO_BITS >> np.uint64(56)


@kernel
def _list(words: np.ndarray, places: np.ndarray) -> None:
    """Writes the numbers of the bits that are set."""
    count = 0
    for word in range(len(words)):
        bits = words[word]
        while bits:
            places[np.uint64(count)], count = 64 * word + np.int64(trailing_zeros(bits)), count + 1
            bits &= bits - np.uint64(1)
