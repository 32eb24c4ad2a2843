"""The windows of a batch of documents: from each piece, the shortest run forwards and backwards that is long enough.

Any repeated passage of whole pieces is covered by such windows, wherever it stands in its documents.
"""

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import Kind
from mindsieve.text.code import in_code
from mindsieve.text.kernel import kernel
from mindsieve.text.sentence_kernels import sentence_bounds
from mindsieve.text.units import Units, split_units
from mindsieve.text.utf8 import buffers, openings, strings
from mindsieve.workspace.sorted_keys import scramble

WORD = 3  # the weight of a word; a CJK character has 2, and a letter of Thai and the like 1
SEARCHED_BYTES = 4_000_000  # of a document's start; each can take 180 of memory
NOBODY = np.iinfo(np.int64).max
_BASE = 0x9E3779B97F4A7C15


class Windows:
    """Piece i is data[bounds[i]:bounds[i + 1]] of document page[i]. Window j has the pieces starts[j]:stops[j]."""

    def __init__(self, text: pa.LargeStringArray, min_words: int) -> None:
        text = openings(text, SEARCHED_BYTES)
        self.data, self.borders = buffers(text)
        self.bounds = sentence_bounds(self.data, self.borders)
        self.page = self.borders.searchsorted(self.bounds[:-1], "right") - 1
        units = split_units(strings(self.data, self.bounds))
        reach = np.append(0, _weights(units).cumsum())[units.offsets]
        self.weights = np.diff(reach)

        places, least = np.arange(len(reach)), WORD * min_words
        ahead, behind = reach.searchsorted(reach + least), reach.searchsorted(reach - least, "right") - 1
        forwards, backwards = ahead < len(reach), (behind >= 0) & (ahead[behind] != places)
        starts, stops = np.append(places[forwards], behind[backwards]), np.append(ahead[forwards], places[backwards])
        code = np.append(0, self._code(text).cumsum())
        whole = (self.page[starts] == self.page[stops - 1]) & (code[starts] == code[stops])
        self.starts, self.stops = starts[whole], stops[whole]
        self.keys = _run_hashes(units.hashes, units.offsets[self.starts], units.offsets[self.stops])

    def lowest(self, values: np.ndarray) -> np.ndarray:
        """For each piece, the lowest value of the windows that cover it, or NOBODY."""
        found = np.full(len(self.page), NOBODY)
        _spread(self.starts, self.stops, values, found)
        return found

    def _code(self, text: pa.LargeStringArray) -> np.ndarray:
        """The pieces in which a line starts in code, or that themselves do."""
        lines = np.flatnonzero(self.data[:-1] == ord("\n")) + 1
        places = np.append(self.bounds[:-1], lines)
        pieces = self.bounds.searchsorted(places, "right") - 1
        return np.bincount(pieces, in_code(text, places, self.page[pieces]), len(self.page)) > 0


def _weights(units: Units) -> np.ndarray:
    is_cjk = (units.kinds >= Kind.COMMON_HAN) & (units.kinds <= Kind.KANA)
    is_letter = (units.kinds == Kind.OTHER_LETTER) & (units.gaps == 0)
    is_letter[units.offsets[:-1][units.counts > 0]] = False  # a piece's first unit has no gap either
    return np.select([is_cjk, is_letter], [2, 1], WORD)


def _run_hashes(units: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A polynomial hash of each units[start:stop], from prefix sums modulo 2^64."""
    powers, inverses = (np.full(len(units), pow(_BASE, sign, 1 << 64), np.uint64).cumprod() for sign in (1, -1))
    sums = np.append(np.uint64(0), (scramble(units.astype(np.uint64)) * powers).cumsum())
    return scramble((sums[stops] - sums[starts]) * inverses[starts])


@kernel
def _spread(starts: np.ndarray, stops: np.ndarray, values: np.ndarray, found: np.ndarray) -> None:
    """found[p] = the least of itself and of the values whose range holds p."""
    for window in range(len(starts)):
        for piece in range(starts[window], stops[window]):
            found[piece] = min(found[piece], values[window])
