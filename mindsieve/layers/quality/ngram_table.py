"""How often good text has each run of one, two and three units.

The text is split into folds, and a document is never looked up in its own. So one that was counted is no more
familiar than one that was not, in training and afterwards.
"""

from collections.abc import Iterable

import numpy as np

from mindsieve.layers.quality.unit_windows import FOLDS, lots_of
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_PUNCTUATION, AFTER_STOP, Units

TERM = 3  # the row of keys and counts after the three orders: a word, or else a hanzi with the one before it
# A slot is 32 bits: a fingerprint, a count, and a bit for each fold that has the n-gram.
MOST_COUNTED = (1 << 14) - 1
LEVELS = np.log(2 * np.arange(MOST_COUNTED + 1) + 1).astype(np.float32)  # by count
RARITY = np.clip(1 - LEVELS / 9, 0, 1)
_COUNT_SHIFT, _PRINT_SHIFT = FOLDS, FOLDS + 14
_PROBES = 8  # an n-gram that finds no room within so many slots goes uncounted
_COMMON_HAN, _RARE_HAN = int(Kind.COMMON_HAN), int(Kind.RARE_HAN)
_SPREAD = 0x2545F4914F6CDD1D
# The count at which so many of the other folds are expected to have an n-gram. With all, the true count is used.
_FOLD_COUNTS = np.array([(0, 1, 2, 4, 6, 8, 13, -1, -1)[folds.bit_count()] for folds in range(1 << FOLDS)])


def count(batches: Iterable[Units], units: int) -> np.ndarray:
    """The table for text of about so many units."""
    table = np.zeros(1 << max(units.bit_length(), 16), np.uint32)  # most n-grams repeat, so it is half empty
    for batch in batches:
        _add(table, keys_of(batch), (lots_of(batch) % FOLDS).repeat(batch.counts))
    return table


def keys_of(units: Units) -> np.ndarray:
    keys = np.empty((TERM + 1, len(units.hashes)), np.int64)
    fill_keys(units.hashes, units.kinds, units.gaps, keys)
    return keys


@kernel
def fill_keys(hashes: np.ndarray, kinds: np.ndarray, gaps: np.ndarray, keys: np.ndarray) -> None:
    """keys[n - 1, i] names the n units that end at i, and the punctuation between them."""
    one = two = np.int64(0)
    was_han = False
    for at in range(len(hashes)):
        unit, is_han = np.int64(hashes[at]), (kinds[at] == _COMMON_HAN) | (kinds[at] == _RARE_HAN)
        step = unit + (np.int64(gaps[at] & (AFTER_STOP | AFTER_PUNCTUATION)) << 32)
        one, two, three = unit * _SPREAD, ((one >> 20) + step) * _SPREAD, ((two >> 20) + step) * _SPREAD
        keys[0, at], keys[1, at], keys[2, at] = one, two, three
        keys[TERM, at], was_han = two if is_han & was_han & (gaps[at] == 0) else one, is_han


@kernel
def _slot(table: np.ndarray, key: int) -> int:
    """Where the n-gram is, or else the empty place where it would be, or else -1."""
    for probe in range(_PROBES):
        at = (key >> 24) + probe & len(table) - 1
        entry = np.int64(table[np.uint64(at)])
        if not entry or entry >> _PRINT_SHIFT == key >> 54 & 0x3FF:
            return at
    return -1


@kernel
def _add(table: np.ndarray, keys: np.ndarray, folds: np.ndarray) -> None:
    for order in range(TERM):
        for at in range(len(folds)):
            key = keys[order, at]
            slot = _slot(table, key)
            if slot >= 0:
                entry = np.int64(table[slot]) | (key >> 54 & 0x3FF) << _PRINT_SHIFT | 1 << folds[at]
                table[slot] = entry + (entry >> _COUNT_SHIFT & MOST_COUNTED < MOST_COUNTED) * (1 << _COUNT_SHIFT)


@kernel
def look_up(table: np.ndarray, keys: np.ndarray, length: int, fold: int, counts: np.ndarray) -> None:
    """Fills `counts` for the first `length` of each order's keys, as far as the other folds show them."""
    for order in range(TERM):  # without branches, the processor fetches many slots at once
        for at in range(length):
            counts[order, at] = table[np.uint64(keys[order, at] >> 24 & len(table) - 1)]
    for order in range(TERM):
        for at in range(length):
            slot = _slot(table, keys[order, at])
            entry = np.int64(table[np.uint64(slot)]) if slot >= 0 else 0
            seen = _FOLD_COUNTS[entry & (1 << FOLDS) - 1 & ~(1 << fold)]
            counts[order, at] = seen if seen >= 0 else entry >> _COUNT_SHIFT & MOST_COUNTED
    for at in range(length):
        counts[TERM, at] = counts[1, at] if keys[TERM, at] == keys[1, at] else counts[0, at]
