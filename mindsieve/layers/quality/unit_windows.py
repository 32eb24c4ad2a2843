"""The stretches of a document that a classifier reads, spread from its start to its end."""

from dataclasses import dataclass, replace

import numpy as np

from mindsieve.text.kernel import kernel
from mindsieve.text.units import Units

WIDTHS = (64, 128, 256)  # the buckets, in units
WIDTH = WIDTHS[-1]
FOLDS = 8


@dataclass(frozen=True)
class Windows:
    units: Units
    owners: np.ndarray  # each window's document
    starts: np.ndarray  # in `units`
    lengths: np.ndarray  # from 1 to WIDTH
    folds: np.ndarray  # of the reference counts, which the window must not look at

    def __len__(self) -> int:
        return len(self.starts)

    def places(self) -> np.ndarray:
        """In `units`, of one window's units after another's."""
        before = self.lengths.cumsum() - self.lengths
        return np.arange(self.lengths.sum()) + (self.starts - before).repeat(self.lengths)

    def where(self, chosen: np.ndarray | slice) -> "Windows":
        names = ("owners", "starts", "lengths", "folds")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})


def spread(counts: np.ndarray, width: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """(owners, starts) of the fewest stretches that cover each count, or of `most` that lie evenly apart."""
    numbers = np.minimum(-(-counts // width), most)
    owners = np.arange(len(counts)).repeat(numbers)
    places = np.arange(len(owners)) - (numbers.cumsum() - numbers)[owners]
    room, gaps = np.maximum(counts - width, 0)[owners], numbers[owners] - 1
    return owners, np.where(gaps > 0, room * places // np.maximum(gaps, 1), room // 2)


def windows_of(units: Units, most: int) -> Windows:
    """A document without units has none."""
    owners, starts = spread(units.counts, WIDTH, most)
    lengths = np.minimum(units.counts, WIDTH)[owners]
    return Windows(units, owners, units.offsets[owners] + starts, lengths, lots_of(units)[owners] % FOLDS)


def mean_by_owner(owners: np.ndarray, scores: np.ndarray, documents: int) -> np.ndarray:
    """0 for a document that has no scores."""
    return np.bincount(owners, scores, documents) / np.maximum(np.bincount(owners, minlength=documents), 1)


def lots_of(units: Units) -> np.ndarray:
    """A random 16-bit number a document, which its copies and most near copies share."""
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
