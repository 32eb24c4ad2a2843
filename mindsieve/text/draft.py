"""A draft is a batch of documents as one byte string, so that a step can search and edit all of them at once.

A step uses the `find` methods to get the few places where something may start, tries its regular expression only there,
and passes its edits to `edited`.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from operator import or_
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

Edit = tuple[int, int, bytes]  # text[start:stop] becomes these bytes

NEWLINE, TAB, SPACE = b"\n\t "
LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
DIGITS = b"0123456789"
# The bytes that the default steps search for, whose places are found in one pass. A few more are included, since the
# time depends on the number of ranges.
_INDEXED_RANGES = (b"\0\n", b"#(", b"-.", b":@", b"JL", b"[`", b"z{", b"\xef\xef")
_INDEXED = bytes(byte for low, high in _INDEXED_RANGES for byte in range(low, high + 1))
# How the words that masking searches for start, so that one pass finds them all.
_WORD_STARTS = tuple(" do|ssw|密|口|信|加|eCh|ech|eix|vx|VX|wx|WX".encode().split(b"|"))
_BLOCK = 1 << 16  # edits
HEX = DIGITS + b"abcdefABCDEF"


def among(values: np.ndarray, members: bytes) -> np.ndarray:
    """Which of the bytes in `values` are members."""
    return _table(members).take(values)


@cache
def _table(members: bytes) -> np.ndarray:
    table = np.zeros(256, bool)
    table[np.frombuffer(members, np.uint8)] = True
    return table


def find_bytes(data: np.ndarray, members: bytes) -> np.ndarray:
    """Every place of one of a few bytes. Comparisons are many times faster than a table."""
    found = data == members[0]
    for member in members[1:]:
        found |= data == member
    return found.nonzero()[0]


@cache
def _anchors(literals: tuple[bytes, ...], rare: bytes) -> tuple[list[int], np.ndarray]:
    """Prepares `find_any`.

    Returns the index of each literal's first rare byte, and three tables: for the byte before that one, the byte itself
    and the byte after it, they give the literals that each value fits.
    """
    anchors = [next(index for index, byte in enumerate(literal) if byte in rare) for literal in literals]
    fitting = np.zeros((3, 256), np.uint32)  # a bit for each literal
    for bit, (literal, anchor) in enumerate(zip(literals, anchors, strict=True)):
        for table, at in zip(fitting, range(anchor - 1, anchor + 2), strict=True):
            table[literal[at] if 0 <= at < len(literal) else slice(None)] |= 1 << bit
    return anchors, fitting


def pattern(written: str) -> re.Pattern[bytes]:
    """A verbose pattern for UTF-8 that ignores case. A wide character cannot be in a [class]."""
    return re.compile(written.encode(), re.VERBOSE | re.IGNORECASE)


def without_overlaps(edits: Iterable[Edit]) -> list[Edit]:
    """Leaves out the edits that start inside another. Of two that start together, the longer one stays."""
    kept, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if edit[0] >= done:
            kept.append(edit)
            done = edit[1]
    return kept


@dataclass(frozen=True)
class Draft:
    """Zero bytes separate the documents. No pattern may match one, so a document's result never depends on others."""

    text: bytes  # a zero byte, then each document with a zero byte after it
    code: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # where code starts and stops, in turn
    normalised: bool = False  # its invisible characters and unusual spaces are gone

    @classmethod
    def of(cls, documents: Iterable[bytes]) -> "Draft":
        return cls(b"\0".join([b"", *documents, b""]))

    def with_code(self, code: np.ndarray) -> "Draft":
        marked = replace(self, code=code)
        marked.__dict__.update(vars(self) | {"code": code})  # with what was found in the text so far
        return marked

    @cached_property
    def data(self) -> np.ndarray:
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def borders(self) -> np.ndarray:
        """Document i lies between borders[i] and borders[i + 1]."""
        return self.find(b"\0") if "_index" in vars(self) else find_bytes(self.data, b"\0")

    def documents(self) -> "pa.LargeStringArray":
        from mindsieve.text.utf8 import strings  # masking alone never loads numba

        borders = self.borders
        return strings(np.frombuffer(self.text.replace(b"\0", b""), np.uint8), borders - np.arange(len(borders)))

    def at(self, places: np.ndarray) -> np.ndarray:
        """The bytes at `places`; zero beyond either end."""
        return self.data.take(places, mode="clip")

    def find(self, literal: bytes, after: bytes = b"") -> np.ndarray:
        """Every place where `literal` starts, optionally only `after` one of some bytes.

        A rare first byte is fastest.
        """
        places = self._narrowed(self.find_bytes(literal[:1]), literal, 0)
        return places[among(self.at(places - 1), after)] if after else places

    def find_word(self, *literals: bytes) -> np.ndarray:
        """Like `find`, for literals of two bytes or more, none of which is rare."""
        if self.normalised and all(literal.startswith(_WORD_STARTS) for literal in literals):
            places = self._word_starts
        else:
            data, starts = self.data, {literal[:2] for literal in literals}
            places = np.flatnonzero(reduce(or_, ((data[:-1] == one) & (data[1:] == two) for one, two in starts)))
        firsts = self.data.take(places)
        met = set(firsts.tobytes())
        found = (self._narrowed(places[firsts == each[0]], each, 0) for each in literals if each[0] in met)
        return np.sort(np.concatenate([places[:0], *found]))

    def find_bytes(self, members: bytes) -> np.ndarray:
        if not self.normalised or members.translate(None, _INDEXED):
            return find_bytes(self.data, members)
        places, values = self._index
        return places.take(find_bytes(values, members))

    def find_digits(self) -> np.ndarray:
        return self._locate("30-39") if self.normalised else np.flatnonzero(self.data - ord("0") < 10)

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        places = self._locate(",".join(ends.hex("-") for ends in _INDEXED_RANGES))
        return places, self.data.take(places)

    @cached_property
    def _word_starts(self) -> np.ndarray:
        return self._locate(",".join(start.hex(" ") for start in _WORD_STARTS))

    def _locate(self, patterns: str) -> np.ndarray:
        from mindsieve.text.byte_search import locate  # masking alone never loads numba

        return locate(self.data, patterns)

    def find_any(self, literals: tuple[bytes, ...], rare: bytes) -> np.ndarray:
        """Every place where one of the literals starts.

        Each must hold one of the `rare` bytes, which are found first.
        """
        anchors, fitting = _anchors(literals, rare)
        places = self.find_bytes(rare)
        before, own, after = (self.at(places + offset) for offset in (-1, 0, 1))
        fits = fitting[0].take(before) & fitting[1].take(own) & fitting[2].take(after)
        places, fits = places[fits > 0], fits[fits > 0]
        met, found = int(np.bitwise_or.reduce(fits)), [places[:0]]
        for bit, (literal, anchor) in enumerate(zip(literals, anchors, strict=True)):
            if met >> bit & 1:
                found.append(self._narrowed(places[fits >> bit & 1 > 0] - anchor, literal, anchor))
        return np.sort(np.concatenate(found))

    def _narrowed(self, starts: np.ndarray, literal: bytes, known: int) -> np.ndarray:
        for offset, byte in enumerate(literal):
            if offset != known and len(starts):
                starts = starts[self.at(starts + offset) == byte]
        return starts

    def removal(self, start: int, stop: int) -> Edit:
        """The edit that takes something out, and leaves no indent at a line's start and no space before a stop."""
        if self.text[start - 1] in b"\0\n":
            return start, stop + (self.text[stop] in b" \n"), b""
        return start - (self.text[start - 1] == SPACE and self.text[stop] in b".,;"), stop, b""

    def in_prose(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.code, places, "right") & 1 == 0

    def document_of(self, places: np.ndarray | Sequence[int]) -> np.ndarray:
        return np.searchsorted(self.borders, places) - 1

    def totals(self, places: np.ndarray | Sequence[int], weights: Sequence[int] | None = None) -> np.ndarray:
        """For each document, how many of the places are in it, or the sum of their weights."""
        return np.bincount(self.document_of(places), weights, len(self.borders) - 1).astype(np.int32)

    def edited(self, edits: Iterable[Edit]) -> "Draft":
        """Applies the edits that do not start inside another, and moves the bounds of code with the text.

        They are held in arrays and applied in blocks, since a long document can have millions.
        """
        spans, replacements = array("q"), []
        for start, stop, replacement in edits:
            spans.append(start)
            spans.append(stop)
            replacements.append(replacement)
        if not replacements:
            return self
        starts, stops = np.frombuffer(spans, np.int64).reshape(-1, 2).T
        order = np.lexsort((-stops, starts < stops, starts))  # at one place: insertions, then the longest
        applied, blocks, done = np.ones(len(order), bool), [], 0
        for first in range(0, len(order), _BLOCK):
            rows, pieces = order[first : first + _BLOCK], list[bytes]()
            for row, start, stop in zip(rows.tolist(), starts[rows].tolist(), stops[rows].tolist(), strict=True):
                if start < done:
                    applied[row] = False
                else:
                    pieces += self.text[done:start], replacements[row]
                    done = stop
            blocks.append(b"".join(pieces + [self.text[done:]] * (first + _BLOCK >= len(order))))
        if not len(self.code):
            return replace(self, text=b"".join(blocks))
        order = order[applied[order]]
        starts, stops, sizes = starts[order], stops[order], np.fromiter(map(len, replacements), np.int64)[order]
        before = np.searchsorted(starts, self.code)  # how many edits start before each bound
        growth = np.append(0, np.cumsum(sizes - (stops - starts)))
        code = np.maximum(self.code, np.append(0, stops)[before]) + growth[before]
        return replace(self, text=b"".join(blocks), code=code)
