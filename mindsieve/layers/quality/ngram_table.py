"""A hash table of how often good text has each unigram, bigram and trigram of units.

The training text is split into folds, and a document's own fold is left out when it is looked up. A document that was
counted therefore looks no more familiar than one that was not, both in training and in scoring.
"""

import numpy as np

from mindsieve.layers.quality.unit_windows import FOLDS
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_PUNCTUATION, AFTER_STOP, Units

# Keys and counts have a row for each of the three orders, and this row for terms: a word, or a pair of hanzi.
TERM = 3
# A slot is 32 bits: a fingerprint, a count, and a bit for each fold that has the n-gram.
MOST_COUNTED = (1 << 14) - 1
LEVELS = np.log(2 * np.arange(MOST_COUNTED + 1) + 1).astype(np.float32)  # by count
RARITY = np.clip(1 - LEVELS / 9, 0, 1)
COUNT_SHIFT, FINGERPRINT_SHIFT = FOLDS, FOLDS + 14
_PROBES = 8  # an n-gram that finds no room within so many slots goes uncounted
_COMMON_HAN, _RARE_HAN = int(Kind.COMMON_HAN), int(Kind.RARE_HAN)
_SPREAD = 0x2545F4914F6CDD1D
# An n-gram's estimated count, by which of the other folds have it. -1 means all, and the stored count is used.
_FOLD_COUNTS = np.array([(0, 1, 2, 4, 6, 8, 13, -1, -1)[folds.bit_count()] for folds in range(1 << FOLDS)])


def keys_of(units: Units) -> np.ndarray:
    keys = np.empty((TERM + 1, len(units.hashes)), np.int64)
    fill_keys(units.hashes, units.kinds, units.gaps, keys)
    return keys


@kernel
def fill_keys(hashes: np.ndarray, kinds: np.ndarray, gaps: np.ndarray, keys: np.ndarray) -> None:
    """Sets keys[n - 1, i] to a hash of the n units that end at i, and of the punctuation between them."""
    one = two = np.int64(0)
    was_han = False
    for at in range(len(hashes)):
        unit, is_han = np.int64(hashes[at]), (kinds[at] == _COMMON_HAN) | (kinds[at] == _RARE_HAN)
        step = unit + (np.int64(gaps[at] & (AFTER_STOP | AFTER_PUNCTUATION)) << 32)
        one, two, three = unit * _SPREAD, ((one >> 20) + step) * _SPREAD, ((two >> 20) + step) * _SPREAD
        keys[0, at], keys[1, at], keys[2, at] = one, two, three
        keys[TERM, at], was_han = two if is_han & was_han & (gaps[at] == 0) else one, is_han


@kernel
def find_slot(table: np.ndarray, key: int) -> int:
    """The slot that has the n-gram, or else the empty slot where it would go, or else -1."""
    for probe in range(_PROBES):
        at = (key >> 24) + probe & len(table) - 1
        entry = np.int64(table[np.uint64(at)])
        if not entry or entry >> FINGERPRINT_SHIFT == key >> 54 & 0x3FF:
            return at
    return -1


@kernel
def look_up(table: np.ndarray, keys: np.ndarray, length: int, fold: int, counts: np.ndarray) -> None:
    """Fills in the counts of the first `length` keys of each order, estimated from all folds but `fold`."""
    for order in range(TERM):  # without branches, the processor fetches many slots at once
        for at in range(length):
            counts[order, at] = table[np.uint64(keys[order, at] >> 24 & len(table) - 1)]
    for order in range(TERM):
        for at in range(length):
            slot = find_slot(table, keys[order, at])
            entry = np.int64(table[np.uint64(slot)]) if slot >= 0 else 0
            seen = _FOLD_COUNTS[entry & (1 << FOLDS) - 1 & ~(1 << fold)]
            counts[order, at] = seen if seen >= 0 else entry >> COUNT_SHIFT & MOST_COUNTED
    for at in range(length):
        counts[TERM, at] = counts[1, at] if keys[TERM, at] == keys[1, at] else counts[0, at]
