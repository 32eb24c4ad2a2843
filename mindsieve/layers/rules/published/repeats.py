"""Gopher's measures of repeated n-grams, in characters."""

import numpy as np

from mindsieve.layers.rules.published.words import Words
from mindsieve.text.kernel import kernel

TOP_SIZES, REPEATED_SIZES = range(2, 5), range(5, 11)
_FIRST_REPEATED, _BASE = REPEATED_SIZES.start, 0x1E3779B97F4A7C15


def ngram_chars(words: Words, size: int) -> np.ndarray:
    """For each text, the characters of all uses of its commonest n-gram, or from 5 words on those of all repeats."""
    found, slots = np.zeros(len(words.offsets) - 1, np.int64), 4 * int(np.diff(words.offsets).max(initial=0)) + 2
    _ngram_chars(words.hashes, words.lengths, words.offsets, size, np.empty((slots, 3), np.int64), found)
    return found


@kernel
def _ngram_chars(
    hashes: np.ndarray, lengths: np.ndarray, offsets: np.ndarray, size: int, table: np.ndarray, found: np.ndarray
) -> None:
    """Fills `found`. A row of `table` is an n-gram's hash, its count and its first place. Ties go to the earliest."""
    for text in range(len(found)):
        at, end, mask = offsets[text], offsets[text + 1], 1
        while mask < 2 * (end - at):
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            table[slot, 1] = 0
        most, earliest = 0, 0
        while at + size <= end:
            key, chars = 0, 0
            for word in range(at, at + size):
                key, chars = (key + hashes[word]) * _BASE, chars + lengths[word]
            slot = key >> 32 & mask
            while table[slot, 1] and table[slot, 0] != key:
                slot = slot + 1 & mask
            if not table[slot, 1]:
                table[slot, 0], table[slot, 2] = key, at
            table[slot, 1] += 1
            count = table[slot, 1]
            if size < _FIRST_REPEATED:
                if count > most or (count == most and table[slot, 2] < earliest):
                    most, earliest, found[text] = count, table[slot, 2], count * (chars + size - 1)
            elif count > 1:
                found[text] += chars
                at += size - 1
            at += 1
