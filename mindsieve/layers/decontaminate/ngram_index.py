"""Indexes the n-grams of all evaluation sets, and searches documents for them.

The n-grams differ in length. So the search first looks up an anchor, which is the hash of the first few letters, and
that says which lengths to try.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from mindsieve.layers.decontaminate.item_ngrams import Ngrams, changes
from mindsieve.layers.decontaminate.letters import Letters, powers
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, openings, split_long, strings

_LENGTH_BITS = np.uint64(16)
_FILTER_BITS_A_KEY = 32
PIECE_BYTES = 2_000_000  # a byte can take 100 of memory


@dataclass(frozen=True)
class Index:
    filter: np.ndarray  # a bit for each anchor, which spares most letters a search
    anchors: np.ndarray  # sorted, with a length in their low bits
    hashes: np.ndarray  # sorted
    items: np.ndarray  # of each hash
    powers: np.ndarray

    @classmethod
    def of(cls, ngrams: Ngrams) -> "Index":
        order = ngrams.hashes.argsort(kind="stable")
        order = order[changes(ngrams.hashes[order])]  # the first item that has each
        bits = np.zeros(_FILTER_BITS_A_KEY // 8 * len(order) + 1, np.uint8)
        _mark(ngrams.anchors, bits)
        keys = ngrams.anchors >> _LENGTH_BITS << _LENGTH_BITS | ngrams.lengths
        keys.sort()
        keys = keys[changes(keys)]
        return cls(bits, keys, ngrams.hashes[order], ngrams.items[order], powers(ngrams.lengths.max(initial=0)))

    def search(self, texts: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
        """For each text, the item with which it shares the most n-grams, or -1, and how many it shares.

        A long text is searched in every pair of neighbouring pieces, and gets the result of the best pair.
        """
        pieces, owners = split_long(texts, PIECE_BYTES)
        data, bounds = buffers(pieces)
        found, matches = self._search(openings(texts, PIECE_BYTES))
        for second in np.flatnonzero(np.diff(owners) == 0) + 1:
            (item,), (count,) = self._search(strings(data, bounds[[second - 1, second + 1]]))
            if count > matches[owners[second]]:
                found[owners[second]], matches[owners[second]] = item, count
        return found, matches

    def _search(self, texts: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
        letters = Letters.of(texts)
        found, matches = np.full(len(texts), -1), np.zeros(len(texts), np.int64)
        tallies = np.zeros((self.item_count, 2), np.int64)
        tables = (self.filter, self.anchors, self.hashes, self.items, self.powers)
        _search(letters.offsets, letters.prefixes, letters.anchors, *tables, tallies, found, matches)
        return found, matches

    @cached_property
    def item_count(self) -> int:
        return self.items.max(initial=-1) + 1


@kernel
def _bit_of(anchor: np.uint64, filter_bytes: int) -> np.int64:
    """An anchor's place in the filter."""
    half = np.uint64(32)
    return np.int64((anchor >> half) * np.uint64(8 * filter_bytes) >> half)


@kernel
def _mark(anchors: np.ndarray, bits: np.ndarray) -> None:
    """Sets each anchor's bit."""
    for anchor in anchors:
        bit = _bit_of(anchor, len(bits))
        bits[bit >> 3] |= 1 << (bit & 7)


@kernel
def _first_from(values: np.ndarray, value: np.uint64) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low


@kernel
def _search(
    offsets: np.ndarray,
    prefixes: np.ndarray,
    text_anchors: np.ndarray,
    bits: np.ndarray,
    anchors: np.ndarray,
    hashes: np.ndarray,
    items: np.ndarray,
    power: np.ndarray,
    tallies: np.ndarray,
    found: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Fills `found` and `matches`. An item's tally is the last text that had it, plus one, and its matches there."""
    for text in range(len(found)):
        for start in range(offsets[text], offsets[text + 1]):
            bit = _bit_of(text_anchors[start], len(bits))
            if not bits[bit >> 3] >> (bit & 7) & 1:
                continue
            anchor = text_anchors[start] >> _LENGTH_BITS << _LENGTH_BITS
            for entry in range(_first_from(anchors, anchor), len(anchors)):
                length = anchors[entry] - anchor  # huge from the next anchor on
                if length >= np.uint64(len(power)) or start + np.int64(length) > offsets[text + 1]:
                    break
                ngram = prefixes[start + np.int64(length)] - prefixes[start] * power[length]
                at = _first_from(hashes, ngram)
                if at < len(hashes) and hashes[at] == ngram:
                    tally = tallies[items[at]]
                    tally[0], tally[1] = text + 1, tally[1] + 1 if tally[0] == text + 1 else 1
                    if tally[1] > matches[text]:
                        found[text], matches[text] = items[at], tally[1]
