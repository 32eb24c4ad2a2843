"""A batch of documents as one byte string, so that a step can search and edit all of them at once.

NumPy finds the few places worth a look, and a regular expression is tried only there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from mindsieve.text.utf8 import strings

Edit = tuple[int, int, bytes]  # text[start:stop] becomes these bytes

NEWLINE, TAB, SPACE = b"\n\t "
LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
DIGITS = b"0123456789"


def among(values: np.ndarray, members: bytes) -> np.ndarray:
    """Which of the bytes in `values` are members."""
    table = np.zeros(256, bool)
    table[np.frombuffer(members, np.uint8)] = True
    return table.take(values)


@dataclass(frozen=True)
class Draft:
    """No pattern may match a zero byte. That keeps a document's result independent of its neighbours."""

    text: bytes  # a zero byte, then each document with a zero byte after it
    code: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # where code starts and stops, in turn

    @cached_property
    def data(self) -> np.ndarray:
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def borders(self) -> np.ndarray:
        """Document i lies between borders[i] and borders[i + 1]."""
        return self.find(b"\0")

    def documents(self) -> pa.LargeStringArray:
        return strings(
            np.frombuffer(self.text.replace(b"\0", b""), np.uint8), self.borders - np.arange(len(self.borders))
        )

    def at(self, places: np.ndarray) -> np.ndarray:
        """The bytes at `places`; zero beyond either end."""
        return self.data.take(places, mode="clip")

    def find(self, literal: bytes) -> np.ndarray:
        """Every place where `literal` starts. The rarer its first byte, the faster."""
        places = np.flatnonzero(self.data == literal[0])
        for offset in range(1, len(literal)):
            places = places[self.at(places + offset) == literal[offset]]
        return places

    def in_prose(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.code, places, "right") & 1 == 0

    def document_of(self, places: np.ndarray | Sequence[int]) -> np.ndarray:
        return np.searchsorted(self.borders, places) - 1

    def totals(self, places: np.ndarray | Sequence[int], weights: Sequence[int] | None = None) -> np.ndarray:
        """For each document, how many of the places are in it, or the sum of their weights."""
        return np.bincount(self.document_of(places), weights, len(self.borders) - 1).astype(np.int32)

    def edited(self, edits: Sequence[Edit]) -> "Draft":
        """Applies edits, which must not overlap, and moves the bounds of code with the text."""
        if not edits:
            return self
        starts, stops, replacements = zip(*sorted(edits), strict=True)
        pieces = [b""] * (2 * len(edits) + 1)
        pieces[::2] = [self.text[stop:start] for stop, start in zip((0, *stops), (*starts, None), strict=True)]
        pieces[1::2] = replacements
        new_starts = np.cumsum([0, *map(len, pieces[:-1])])[::2]  # of the pieces that stay
        piece = np.searchsorted(starts, self.code)
        return Draft(b"".join(pieces), new_starts[piece] + np.maximum(self.code - np.array((0, *stops))[piece], 0))
