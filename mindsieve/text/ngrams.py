"""Hashes the n-grams (shingles) of units."""

import numpy as np

from mindsieve.text.kernel import kernel
from mindsieve.text.units import Units


def shingles(units: Units, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The uint32 hashes of each document's n-grams of `size` units, and their offsets. A shorter document has one."""
    return runs(units.hashes, units.offsets, size)


def runs(units: np.ndarray, unit_offsets: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`shingles`, from the units' hashes and offsets alone."""
    offsets = np.append(0, np.maximum(np.diff(unit_offsets) - size + 1, 1).cumsum())
    hashes = np.empty(offsets[-1], np.uint32)
    _shingle(units, unit_offsets, size, hashes, offsets)
    return hashes, offsets


@kernel
def _shingle(units: np.ndarray, unit_offsets: np.ndarray, size: int, hashes: np.ndarray, offsets: np.ndarray) -> None:
    """Fills `hashes` with a rolling polynomial of the units, of which the high half is kept."""
    base = 0x2545F4914F6CDD1D
    leaving = 1
    for _ in range(size):
        leaving *= base
    for document in range(len(offsets) - 1):
        first, end, out = unit_offsets[document], unit_offsets[document + 1], offsets[document]
        state = 0
        for at in range(first, min(first + size, end)):
            state = state * base + units[at]
        hashes[out] = state * base >> 32
        for at in range(first + size, end):
            state = state * base + (units[np.uint64(at)] - units[np.uint64(at - size)] * leaving)
            out += 1
            hashes[np.uint64(out)] = state * base >> 32
