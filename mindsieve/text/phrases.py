"""Finds the phrases of a list among units, in a time that does not depend on the length of the list.

Since it compares units, a match ignores case and width, and an English word never matches inside another. White space
between the units is ignored, but punctuation between them must be in both the phrase and the text or in neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.text.key_table import build_table, value_of
from mindsieve.text.units import AFTER_MARK, Units, split_units

_MULTIPLIER = 0x2545F4914F6CDD1D
_MOST_FLAGS = 1 << 25


class Found(NamedTuple):
    """Matches from left to right, and at one place from short to long."""

    documents: np.ndarray
    places: np.ndarray  # the index of the first unit within its document
    phrases: np.ndarray  # an index into the list

    def where(self, chosen: np.ndarray) -> "Found":
        return Found(self.documents[chosen], self.places[chosen], self.phrases[chosen])

    def firsts(self, phrases: Sequence[str], documents: int) -> np.ndarray:
        """Each document's first phrase, or None."""
        firsts, (rows, at) = np.full(documents, None), np.unique(self.documents, return_index=True)
        firsts[rows] = [phrases[phrase] for phrase in self.phrases[at].tolist()]
        return firsts


class Phrases:
    """A trie in a hash table, whose keys are the hashes of the phrases' prefixes.

    A prefix's value is twice the number (from 1) of the phrase that it equals, plus one if a longer phrase starts with
    it.
    """

    def __init__(self, listed: Units, marks: int = AFTER_MARK) -> None:
        """`listed` has a document for each phrase. `marks` are the bits of `Units.gaps` that count as punctuation."""
        self.sizes, self._marks = listed.counts, marks
        keys = np.empty(len(listed.hashes), np.uint64)
        _prefixes(listed.hashes, listed.gaps, listed.offsets, marks, keys)
        keys, nodes = np.unique(keys, return_inverse=True)
        filled = np.flatnonzero(self.sizes)
        firsts, lasts = listed.offsets[filled], listed.offsets[filled + 1] - 1
        ends, earliest, same = np.unique(nodes[lasts], return_index=True, return_inverse=True)
        self.found_as = np.arange(len(self.sizes))  # of phrases with the same units, only the first is reported
        self.found_as[filled] = filled[earliest][same]
        values = np.zeros(len(keys), np.int64)
        values[np.delete(nodes, lasts)] = 1
        values[ends] += 2 * (filled[earliest] + 1)
        self._table = build_table(keys, values)
        # Flags the first one or two units of each phrase. It is sparse, since each false positive costs a look-up.
        self._opens = np.zeros(min(128 << len(ends).bit_length(), _MOST_FLAGS), np.uint8)
        seconds = listed.hashes[np.minimum(firsts + 1, lasts)] * (lasts > firsts)
        self._opens[(listed.hashes[firsts] + 3 * seconds) % len(self._opens)] = 1

    @classmethod
    def of(cls, phrases: Sequence[str]) -> "Phrases":
        return cls(split_units(pa.array(phrases, pa.large_string())))

    def longest(self, units: Units) -> Found:
        """The longest phrase at each place, without overlaps."""
        return self._find(units, np.arange(len(units.characters)), 1, int(units.counts.max(initial=0)), False)

    def every(self, units: Units, documents: np.ndarray, excerpts: int, length: int) -> Found:
        """All phrases that start in evenly spread excerpts of `length` units of these documents."""
        return self._find(units, documents, excerpts, length, True)

    def _find(self, units: Units, documents: np.ndarray, excerpts: int, length: int, overlap: bool) -> Found:
        searched = np.minimum(units.counts[documents], excerpts * length).sum()
        found = np.empty((3, searched * (self.sizes.max(initial=0) if overlap else 1) + 1), np.int32)
        text = units.hashes, units.gaps, units.offsets, documents, excerpts, length
        count = _find(*text, self._marks, self._opens, self._table, overlap, np.empty(length, np.int64), found)
        return Found(*found[:, :count])


@kernel
def _longer(key: np.uint64, unit: int, is_marked: bool) -> np.uint64:
    return (key + np.uint64(unit) + (np.uint64(is_marked) << np.uint64(32))) * np.uint64(_MULTIPLIER)


@kernel
def _prefixes(units: np.ndarray, gaps: np.ndarray, offsets: np.ndarray, marks: int, keys: np.ndarray) -> None:
    """keys[i] is the hash of a phrase up to its unit i."""
    for phrase in range(len(offsets) - 1):
        key = np.uint64(0)
        for at in range(offsets[phrase], offsets[phrase + 1]):
            keys[at] = key = _longer(key, units[at], at > offsets[phrase] and gaps[at] & marks != 0)


@kernel
def _find(
    units: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    documents: np.ndarray,
    excerpts: int,
    length: int,
    marks: int,
    opens: np.ndarray,
    table: np.ndarray,
    overlap: bool,
    likely: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fills the rows of `found` as `Found` describes them, and returns how many matches they hold.

    It first lists, without branches, the places in an excerpt where a phrase is likely. From those it walks the trie.
    """
    count, mask, last = 0, len(opens) - 1, len(units) - 1
    for document in documents:
        begin, end = offsets[document], offsets[document + 1]
        for excerpt in range(excerpts):
            start, listed, free = begin + excerpt * max(length, (end - begin) // excerpts), 0, 0
            for first in range(start, min(start + length, end)):
                unit, following = units[np.uint64(first)], units[np.uint64(min(first + 1, last))]
                likely[np.uint64(listed)] = first
                listed += opens[np.uint64(unit & mask)] | opens[np.uint64(unit + 3 * following & mask)]
            for index in range(listed):
                first = at = likely[index]
                key, value = np.uint64(0), np.int64(overlap or first >= free)
                while value & 1 and at < end:
                    key = _longer(key, units[np.uint64(at)], (at > first) & (gaps[np.uint64(at)] & marks != 0))
                    value, at = value_of(key, table), at + 1
                    if value > 1:
                        count -= not overlap and free > first  # a shorter one gives way
                        out = np.uint64(count)
                        found[0, out], found[1, out], found[2, out] = document, first - begin, (value >> 1) - 1
                        count, free = count + 1, at
    return count
