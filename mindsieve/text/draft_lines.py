"""Describes the lines of a draft in arrays, so that a test can be applied to all of them at once."""

from functools import cache
from typing import Literal

import numpy as np

from mindsieve.text.draft import NEWLINE, SPACE, TAB, Draft, Edit
from mindsieve.text.kernel import kernel


class Lines:
    """The lines that are not blank. Line i is text[start[i]:stop[i]], and its indentation ends at first[i]."""

    def __init__(self, draft: Draft) -> None:
        breaks = draft.find_bytes(b"\0\n")
        numbers, words = np.empty((6, len(breaks) - 1), np.int64), np.empty((2, len(breaks) - 1), np.uint64)
        flags = np.empty((2, len(breaks) - 1), np.bool_)
        count = _describe(draft.data, breaks, numbers, words, flags)
        self.draft = draft
        self.start, self.first, self.stop, self.end, self.indent, self.document = numbers[:, :count]
        self._opening, self._closing = words[:, :count]
        self.head, self.tail = words[:, :count].astype(np.uint8)
        self.opens_document, self.after_blank = flags[:, :count]

    def start_with(self, *literals: bytes) -> np.ndarray:
        """Which lines start with one of the literals. Here and in `end_with`, a literal has at most eight bytes."""
        return _begin(self._opening, literals, "little")

    def end_with(self, *literals: bytes) -> np.ndarray:
        return _begin(self._closing, literals, "big")

    def previous(self, values: np.ndarray) -> np.ndarray:
        """Each line's value for the line before it in the same document."""
        before = ~self.opens_document
        before[1:] &= values[:-1]
        return before

    def spans(self, chosen: np.ndarray) -> np.ndarray:
        """Where each run of chosen lines starts and stops, in turn. The blank lines inside a run belong to it."""
        joined = chosen & self.previous(chosen)
        return np.column_stack([self.start[chosen & ~joined], self.stop[chosen & ~np.roll(joined, -1)]]).ravel()

    def removal(self, row: int) -> Edit:
        """The edit that takes a line out, with its line break."""
        end = int(self.end[row])
        return int(self.start[row]), end + (self.draft.text[end] == NEWLINE), b""


def _begin(words: np.ndarray, literals: tuple[bytes, ...], order: Literal["little", "big"]) -> np.ndarray:
    found = np.zeros(len(words), np.bool_)
    _match(words, _masked(literals, order), found)
    return found


@cache
def _masked(literals: tuple[bytes, ...], order: Literal["little", "big"]) -> np.ndarray:
    return np.array([((1 << 8 * len(each)) - 1, int.from_bytes(each, order)) for each in literals], np.uint64)


@kernel
def _match(words: np.ndarray, literals: np.ndarray, found: np.ndarray) -> None:
    """Marks the words that, under a literal's mask, have its value."""
    for literal in range(len(literals)):
        mask, value = literals[literal, 0], literals[literal, 1]
        for at in range(len(words)):
            found[at] |= words[at] & mask == value


@kernel
def _describe(data: np.ndarray, breaks: np.ndarray, numbers: np.ndarray, words: np.ndarray, flags: np.ndarray) -> int:
    """Fills in the arrays of `Lines` and returns how many lines there are. A tab indents by four.

    The words are the eight bytes from a line's first on, and those from its last backwards; the nearest is the lowest.
    """
    count, document, opens, after_blank, last = 0, -1, True, True, len(data) - 1
    for line in range(len(breaks) - 1):
        left, right, columns = breaks[line] + 1, breaks[line + 1], 0
        if data[np.uint64(left - 1)] == 0:
            document, opens = document + 1, True
        while data[np.uint64(left)] == SPACE or data[np.uint64(left)] == TAB:
            columns += 4 if data[np.uint64(left)] == TAB else 1
            left += 1
        while right > left and data[np.uint64(right - 1)] <= SPACE:
            right -= 1
        if left == right:
            after_blank = True
            continue
        opening = closing = np.uint64(0)
        for at in range(8):
            opening |= np.uint64(data[np.uint64(min(left + at, last))]) << np.uint64(8 * at)
            closing |= np.uint64(data[np.uint64(max(right - 1 - at, 0))]) << np.uint64(8 * at)
        numbers[0, count], numbers[1, count], numbers[2, count] = breaks[line] + 1, left, right
        numbers[3, count], numbers[4, count], numbers[5, count] = breaks[line + 1], columns, document
        words[0, count], words[1, count] = opening, closing
        flags[0, count], flags[1, count] = opens, after_blank | opens
        count, opens, after_blank = count + 1, False, False
    return count
