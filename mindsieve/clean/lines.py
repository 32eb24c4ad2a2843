"""The lines of a draft, as arrays."""

import numpy as np

from mindsieve.clean.draft import NEWLINE, SPACE, TAB, Draft, Edit, among
from mindsieve.text.kernel import kernel


class Lines:
    """The lines that are not blank. Line i is text[start[i]:stop[i]], and its indentation ends at first[i]."""

    def __init__(self, draft: Draft) -> None:
        breaks = draft.find_bytes(b"\0\n")
        first, stop, indent = (np.empty(len(breaks) - 1, np.int64) for _ in range(3))
        _trim(draft.data, breaks, first, stop, indent)
        filled = np.flatnonzero(first < stop)
        self.draft = draft
        self.start, self.first, self.stop, self.indent = breaks[filled] + 1, first[filled], stop[filled], indent[filled]
        self.end = breaks[filled + 1]
        self.head, self.tail = draft.data[self.first], draft.data[self.stop - 1]
        self.document = np.cumsum(draft.data[breaks] == 0)[filled] - 1
        self.opens_document = np.diff(self.document, prepend=-1) > 0
        self.after_blank = (np.diff(filled, prepend=-1) > 1) | self.opens_document

    def start_with(self, *literals: bytes) -> np.ndarray:
        rows = np.flatnonzero(among(self.head, bytes(literal[0] for literal in literals)))
        return self._match(rows, self.draft.words(self.first[rows]), literals)

    def end_with(self, *literals: bytes) -> np.ndarray:
        rows = np.flatnonzero(among(self.tail, bytes(literal[-1] for literal in literals)))
        backwards = self.draft.words(self.stop[rows] - 8).byteswap()
        return self._match(rows, backwards, tuple(literal[::-1] for literal in literals))

    def previous(self, values: np.ndarray) -> np.ndarray:
        """Each line's value for the line before it in the same document."""
        return np.append(False, values)[:-1] & ~self.opens_document

    def spans(self, chosen: np.ndarray) -> np.ndarray:
        """Where each run of chosen lines starts and stops, in turn. The blank lines inside a run belong to it."""
        joined = chosen & self.previous(chosen)
        return np.column_stack([self.start[chosen & ~joined], self.stop[chosen & ~np.roll(joined, -1)]]).ravel()

    def removal(self, row: int) -> Edit:
        """The edit that takes a line out, with its line break."""
        end = int(self.end[row])
        return int(self.start[row]), end + (self.draft.text[end] == NEWLINE), b""

    def _match(self, rows: np.ndarray, words: np.ndarray, literals: tuple[bytes, ...]) -> np.ndarray:
        found = np.zeros(len(self.head), bool)
        for literal in literals:
            found[rows[words & ((1 << 8 * len(literal)) - 1) == int.from_bytes(literal, "little")]] = True
        return found


@kernel
def _trim(data: np.ndarray, breaks: np.ndarray, first: np.ndarray, stop: np.ndarray, indent: np.ndarray) -> None:
    """Fills in the bounds of each line without its outer spaces and tabs, and its indentation (a tab counts four)."""
    for line in range(len(first)):
        left, right, columns = breaks[line] + 1, breaks[line + 1], 0
        while data[left] == SPACE or data[left] == TAB:
            columns += 4 if data[left] == TAB else 1
            left += 1
        while right > left and data[right - 1] <= SPACE:
            right -= 1
        first[line], stop[line], indent[line] = left, right, columns
