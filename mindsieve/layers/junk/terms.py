"""Scores the wording of texts with linear models over hashed terms.

Each unit gives two terms: itself, and its pair with the unit before. After punctuation or a line break, they say
instead which unit opens a clause and which one closed the last, since scrambled text breaks at the wrong words. A
text's score is the sum of its different terms' weights, divided by the square root of their number.
"""

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_MARK, AFTER_NEWLINE, mixed, split_units

_BITS = 20
TERMS = 1 << _BITS
# The columns of the table of int8, which has a row for each term. All but the last hold the weights of one model, of
# which OWN is the user's. FREQUENCY is 0 for a term that no good text had, and rises by one as the count doubles.
ANY_JUNK, SPAM, SALAD, EMPTY, INDEX, OWN, FREQUENCY = range(7)
RUN = -1  # the row of the scores that is about the run of units which is most like spam
WIDTH = 8  # so that a row is one 64-bit number
SCALE = 16  # a weight of 1 in the table
PADDING = 30  # terms, which keep a few words from getting an extreme score
_SLOTS = 1 << 14
_DIGIT = int(Kind.DIGIT)
_DRIFT = 2  # what each term takes off the sum of a run of spam


class Terms:
    def __init__(self, text: pa.LargeStringArray) -> None:
        self.units = units = split_units(text)
        self.ids, self.is_new = np.empty((len(units.hashes), 2), np.uint32), np.empty((len(units.hashes), 2), np.uint8)
        _hash_terms(units.hashes, units.kinds, units.gaps, units.offsets, np.full(_SLOTS, -1), self.ids, self.is_new)

    def rows(self, table: np.ndarray) -> np.ndarray:
        """The table's row for each of `ids`. They are fetched in a pass of their own, so that cache misses overlap."""
        return table.view(np.uint64).ravel().take(self.ids, mode="clip").view(np.int8).reshape(-1, 2, WIDTH)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """A row for each model, and then RUN."""
        out = np.empty((FREQUENCY + 1, len(self.units.counts)), np.float32)
        _sum_weights(rows.ravel(), self.is_new.ravel(), self.units.offsets, out)
        return out


@kernel
def _hash_terms(
    units: np.ndarray,
    kinds: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    seen: np.ndarray,
    ids: np.ndarray,
    is_new: np.ndarray,
) -> None:
    """All numbers are one word. A term counts as new again once another has taken its slot in `seen`."""
    for text in range(len(offsets) - 1):
        before, stamp = 0, text * TERMS
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            unit = np.int64(units[at]) * (kinds[at] != _DIGIT) + 1
            opens = gaps[at] & (AFTER_MARK | AFTER_NEWLINE) > 0
            single = mixed(unit + (np.int64(opens) << 40)) >> (32 - _BITS)
            pair = mixed(unit * ~opens + ((before + gaps[at] + 1) << 20)) >> (32 - _BITS)
            ids[at, 0], ids[at, 1], before = single, pair, unit
            first, second = np.uint64(single & (_SLOTS - 1)), np.uint64(pair & (_SLOTS - 1))
            is_new[at, 0], seen[first] = seen[first] != stamp + single, stamp + single
            is_new[at, 1], seen[second] = seen[second] != stamp + pair, stamp + pair


@kernel
def _sum_weights(rows: np.ndarray, is_new: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for text in range(len(offsets) - 1):
        junk = spam = salad = empty = index = own = count = run = best = np.int64(0)
        for at in range(np.uint64(2 * offsets[text]), np.uint64(2 * offsets[text + 1])):
            row, new = rows[at * np.uint64(WIDTH) :], np.int64(is_new[at])
            junk, spam, salad = junk + new * row[ANY_JUNK], spam + new * row[SPAM], salad + new * row[SALAD]
            empty, index, own = empty + new * row[EMPTY], index + new * row[INDEX], own + new * row[OWN]
            count, run = count + new, max(run + (new * row[SPAM] - _DRIFT), np.int64(0))
            best = max(best, run)
        factor = 1 / (SCALE * np.sqrt(count + PADDING))
        out[ANY_JUNK, text], out[SPAM, text], out[SALAD, text] = junk * factor, spam * factor, salad * factor
        out[EMPTY, text], out[INDEX, text], out[OWN, text] = empty * factor, index * factor, own * factor
        out[RUN, text] = best / SCALE
