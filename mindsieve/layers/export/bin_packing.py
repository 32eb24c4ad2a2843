"""Plans the rows for `export.packing` of `paragraphs` or `documents`, by best-fit bin packing.

A document that is longer than a row is cut at a paragraph, or else at a line or a sentence. Short documents and the
ends of long ones fill the room that is left. A piece that does not end its document is the last in its row, so that
inside a row, documents meet only at an end token.
"""

from bisect import bisect_right, insort
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np

from mindsieve.formats.codecs import Codec
from mindsieve.text.sentences import ends_sentence

_Span = tuple[int, int]  # a piece's start in the stream, and its tokens
WORD, SENTENCE, LINE, PARAGRAPH = range(4)  # what ends with a token
_BLANK = 4  # a flag: the token is nothing but white space, with a line break
_CUTS_TRIED = 32
_CLOSE_ENOUGH = 1024  # a row that lacks under one part in this many is full


def fit_rows(offsets: np.ndarray, strengths: Iterable[np.ndarray], length: int, together: bool) -> list[list[_Span]]:
    """The pieces of each row, for documents that lie between `offsets` in the stream.

    `strengths` has the `break_strengths` of the documents over `length`, in order. Without `together`, a row holds a
    single piece.
    """
    starts, sizes = offsets[:-1], np.diff(offsets)
    pool, rows = _Pool(), []
    for start, size in zip(starts[sizes <= length].tolist(), sizes[sizes <= length].tolist(), strict=True):
        pool.add(start, size)
    fillers = pool if together else _Pool()
    for start, strength in zip(starts[sizes > length].tolist(), strengths, strict=True):
        at = 0
        while len(strength) - at > length:
            size = _best_cut(_cuts(strength[at : at + length]), fillers, length)
            rows.append([*fillers.fill(length - size), (start + at, size)])
            at += size
        pool.add(start + at, len(strength) - at)
    while pool.sizes:  # best fit, largest first
        rows.append(list(pool.fill(length)) if together else [pool.take(length)])
    return rows


def _cuts(strengths: np.ndarray) -> list[int]:
    """The possible sizes of the next piece, largest first. A strong break is preferred if it fills half the row."""
    half = len(strengths) // 2
    for least, first in ((PARAGRAPH, half), (LINE, half), (LINE, 0), (SENTENCE, half)):
        if len(found := np.flatnonzero(strengths >= least)) and found[-1] >= first:
            return (found[::-1][:_CUTS_TRIED] + 1).tolist()
    return [len(strengths)]


def _best_cut(cuts: list[int], pool: "_Pool", length: int) -> int:
    """The cut that wastes the least room. An earlier one wins if a waiting piece fills the gap that it leaves."""
    return min(cuts, key=lambda size: max(length - size - pool.largest(length - size), length // _CLOSE_ENOUGH))


class _Pool:
    """The pieces that end a document, and wait for a row."""

    def __init__(self) -> None:
        self.sizes: list[int] = []  # distinct, so never more than a row has tokens
        self.starts: dict[int, deque[int]] = {}

    def add(self, start: int, size: int) -> None:
        if size not in self.starts:
            insort(self.sizes, size)
            self.starts[size] = deque()
        self.starts[size].append(start)

    def largest(self, room: int) -> int:
        at = bisect_right(self.sizes, room)
        return self.sizes[at - 1] if at else 0

    def take(self, room: int) -> _Span:
        size = self.largest(room)
        start = self.starts[size].popleft()
        if not self.starts[size]:
            del self.starts[size], self.sizes[bisect_right(self.sizes, size) - 1]
        return start, size

    def fill(self, room: int) -> Iterator[_Span]:
        while size := self.largest(room):
            yield self.take(room)
            room -= size


def add_rows(rows: list[list[_Span]], more: int) -> list[list[_Span]]:
    """Makes `more` rows by splitting rows between pieces, or else inside one. There must be tokens enough."""
    rows, wanted = list(rows), len(rows) + more
    while len(rows) < wanted:
        shared = [at for at, row in enumerate(rows) if len(row) > 1]
        chosen = shared or sorted((at for at, row in enumerate(rows) if row[0][1] > 1), key=lambda at: -rows[at][0][1])
        for at in chosen[: wanted - len(rows)]:
            start, size = rows[at][0]
            row = rows[at] if shared else [(start, size // 2), (start + size // 2, size - size // 2)]
            rows[at] = row[: len(row) // 2]
            rows.append(row[len(row) // 2 :])
    return rows


@lru_cache(maxsize=1)
def token_endings(codec: Codec) -> np.ndarray:
    """For each id, whether its token ends a word, a sentence, a line or a paragraph."""
    endings = np.zeros(codec.size, np.int8)
    for token in range(codec.size):
        with suppress(KeyError):  # a tiktoken file can leave ids out
            text = codec.decode([token]).replace("\r", "")
            if breaks := text[len(text.rstrip()) :].count("\n"):
                endings[token] = (PARAGRAPH if breaks > 1 else LINE) | _BLANK * text.isspace()
            elif ends_sentence(text):
                endings[token] = SENTENCE
    return endings


def break_strengths(ids: np.ndarray, endings: np.ndarray) -> np.ndarray:
    """For each of a document's tokens, how good a cut after it would be, from WORD to PARAGRAPH."""
    found = endings[ids]
    strengths, blank = found & ~_BLANK, (found[1:] & _BLANK) > 0
    strengths[1:][blank & (strengths[:-1] >= LINE)] = PARAGRAPH
    strengths[:-1][blank] = WORD  # a cut comes after the last of the line breaks
    strengths[-2:] = WORD  # and leaves more than the end token
    return strengths
