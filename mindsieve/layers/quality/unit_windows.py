"""Chooses the windows of a document that a classifier reads, spread evenly from its start to its end."""

from dataclasses import dataclass, replace

import numpy as np

from mindsieve.text.kernel import kernel
from mindsieve.text.units import Units

WIDTHS = (64, 128, 256)  # a window is padded to one of these numbers of units
WIDTH = WIDTHS[-1]
FOLDS = 8


@dataclass(frozen=True)
class Windows:
    units: Units
    owners: np.ndarray  # each window's document
    starts: np.ndarray  # in `units`
    lengths: np.ndarray  # from 1 to WIDTH
    folds: np.ndarray  # the fold of the reference tables that each window leaves out

    def __len__(self) -> int:
        return len(self.starts)

    def places(self) -> np.ndarray:
        """The positions in `units` of all the windows' units, one window after another."""
        before = self.lengths.cumsum() - self.lengths
        return np.arange(self.lengths.sum()) + (self.starts - before).repeat(self.lengths)

    def where(self, chosen: np.ndarray | slice) -> "Windows":
        names = ("owners", "starts", "lengths", "folds")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})


def windows_of(units: Units, most: int) -> Windows:
    """At most `most` windows for each document. An empty document has none."""
    owners, starts = spread(units.counts, WIDTH, most)
    lengths = np.minimum(units.counts, WIDTH)[owners]
    return Windows(units, owners, units.offsets[owners] + starts, lengths, split_keys(units)[owners] % FOLDS)


def spread(counts: np.ndarray, width: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The documents and starts of the fewest windows that cover each count, or of `most` evenly spaced ones."""
    numbers = np.minimum(-(-counts // width), most)
    owners = np.arange(len(counts)).repeat(numbers)
    places = np.arange(len(owners)) - (numbers.cumsum() - numbers)[owners]
    room, gaps = np.maximum(counts - width, 0)[owners], numbers[owners] - 1
    return owners, np.where(gaps > 0, room * places // np.maximum(gaps, 1), room // 2)


def mean_by_owner(owners: np.ndarray, scores: np.ndarray, documents: int) -> np.ndarray:
    """Each document's mean score, or 0 if it has no windows."""
    return np.bincount(owners, scores, documents) / np.maximum(np.bincount(owners, minlength=documents), 1)


def split_keys(units: Units) -> np.ndarray:
    """A 16-bit hash of each document, which decides its fold. Copies and most near duplicates share it."""
    least = np.empty(len(units.offsets) - 1, np.uint64)
    _least_hashes(units.hashes, units.offsets, least)
    return (least >> 16 & 0xFFFF).astype(np.int64)


@kernel
def _least_hashes(hashes: np.ndarray, offsets: np.ndarray, least: np.ndarray) -> None:
    """The least hash of the 8-grams, and shorter openings, among each document's first WIDTH units."""
    for document in range(len(least)):
        state, lowest = np.uint64(0), ~np.uint64(0)
        first, end = offsets[document], min(offsets[document + 1], offsets[document] + WIDTH)
        for at in range(first, end):
            state = (state << np.uint64(8)) + np.uint64(hashes[at])
            if at >= min(first + 7, end - 1):
                lowest = min(lowest, state * np.uint64(0x9E3779B97F4A7C15))
        least[document] = lowest
