"""The lines of a batch of pages, each with a key that stands for its site and its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.templates import patterns
from mindsieve.text.kernel import kernel
from mindsieve.text.lines import TextLines
from mindsieve.text.utf8 import buffers
from mindsieve.workspace.sorted_keys import scramble

_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)
_COUNTS = -(np.arange(256) > 32).astype(np.int64)  # all bits, for the bytes that count
_NOTICE_WEIGHT = 0.25
_ANY_NOTICE = f"{patterns.NOTICE}|{patterns.PROMPT}|{patterns.MENU_BAR}"


class Lines(TextLines):
    def __init__(self, text: pa.LargeStringArray, sites: pa.LargeStringArray) -> None:
        super().__init__(text)
        self.site_keys = scramble(~hashes(sites))
        contents = hashes(self.text)
        self.blank = contents == 0
        self.keys = scramble(contents) ^ self.site_keys[self.page]

    def match(self, pattern: str, among: np.ndarray) -> np.ndarray:
        found = np.zeros(len(among), bool)
        if among.any():
            found[among] = pc.match_substring_regex(self.text.filter(among), pattern).to_numpy(zero_copy_only=False)
        return found

    def notices(self, among: np.ndarray) -> np.ndarray:
        found = among & (self.sizes <= patterns.LONGEST_NOTICE)
        if found.any():
            text, is_short = self.text.filter(found), self.sizes[found] <= patterns.SHORT_NOTICE
            text = pc.if_else(is_short, text, pc.utf8_slice_codeunits(text, 0, patterns.OPENING))
            found[np.flatnonzero(found)] = pc.match_substring_regex(text, _ANY_NOTICE)
        return found

    def articles(self) -> np.ndarray:
        """For each page a number that its copies and most near copies share: the key of its longest line.

        A notice counts for less, or a long disclaimer would make all short pages look like one.
        """
        longest = np.maximum.reduceat(self.sizes, self.offsets[:-1])[self.page]
        longest_lines = (self.sizes == longest) & (np.diff(self.offsets) > 1)[self.page]
        notice = self.notices(longest_lines)
        # Only where the longest line is a notice can another one outweigh it.
        rivals = (np.bincount(self.page, notice) > 0)[self.page] & (self.sizes >= _NOTICE_WEIGHT * longest)
        weights = self.sizes * np.where(notice | self.notices(rivals & ~longest_lines), _NOTICE_WEIGHT, 1)
        heaviest = weights == np.maximum.reduceat(weights, self.offsets[:-1])[self.page]
        return (scramble(np.maximum.reduceat(self.keys * heaviest, self.offsets[:-1])) >> 1).astype(np.int64)


def hashes(text: pa.LargeStringArray) -> np.ndarray:
    data, offsets = buffers(text)
    found = np.zeros(len(text), np.int64)
    by_size = np.minimum(np.diff(offsets), 0xFFFF).astype(np.uint16).argsort(kind="stable")
    _hash(data, offsets, by_size, found)
    return found.view(np.uint64)


@kernel
def _mix(state: int, byte: int) -> int:
    """The next state, or for white space the same. Without a branch, which could not be predicted."""
    return state ^ ((((state ^ state >> 29) + byte) * _MULTIPLIER ^ state) & _COUNTS[byte])


@kernel
def _hash(data: np.ndarray, offsets: np.ndarray, by_size: np.ndarray, found: np.ndarray) -> None:
    """Fills in a 64-bit hash of each string's bytes above 32, so that spacing does not count. With none it is zero.

    Each step waits for the last, so four strings of about one size go side by side as far as the shortest reaches.
    """
    for first in range(0, len(found), 4):
        group, shared = by_size[first : first + 4], 0
        if len(group) == 4:
            a, b, c, d = group[0], group[1], group[2], group[3]
            shared = len(data)
            for index in group:
                shared = min(shared, offsets[index + 1] - offsets[index])
            one, two, three, four = data[offsets[a] :], data[offsets[b] :], data[offsets[c] :], data[offsets[d] :]
            p, q, r, s = found[a], found[b], found[c], found[d]
            for at in range(shared):
                p, q, r, s = _mix(p, one[at]), _mix(q, two[at]), _mix(r, three[at]), _mix(s, four[at])
            found[a], found[b], found[c], found[d] = p, q, r, s
        for index in group:
            state = found[index]
            for at in range(offsets[index] + shared, offsets[index + 1]):
                state = _mix(state, data[np.uint64(at)])
            found[index] = state
