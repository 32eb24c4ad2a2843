"""Cuts long texts into pieces, for work whose memory grows with the length of a text."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mindsieve.text.utf8 import buffers, strings

# Each is greedy: up to the last line break, or else the last space, or else the last whole character.
_PIECES = [re.compile(pattern, re.DOTALL) for pattern in (rb".*\n", rb".* ", rb".+(?=[^\x80-\xbf])")]


def split_long(text: pa.LargeStringArray, size: int) -> tuple[pa.LargeStringArray, np.ndarray]:
    """(Pieces of at most `size` bytes, the text that each is from). Joined, they give the texts; nothing is copied."""
    data, borders = buffers(text)
    long = np.flatnonzero(np.diff(borders) > size)
    cuts = np.array([cut for row in long for cut in _cuts(data, borders[row], borders[row + 1], size)], np.int64)
    places = borders.searchsorted(cuts)
    return strings(data, np.insert(borders, places, cuts)), np.insert(np.arange(len(text)), places, places - 1)


def openings(text: pa.LargeStringArray, size: int) -> pa.LargeStringArray:
    """The first piece of each text."""
    pieces, owners = split_long(text, size)
    return text if len(pieces) == len(text) else pieces.filter(np.diff(owners, prepend=-1) > 0)


def _cuts(data: np.ndarray, start: int, stop: int, size: int) -> Iterator[int]:
    while stop - start > size:
        pieces = (piece.match(data.data, start + size // 2, start + size) for piece in _PIECES)
        yield (start := next(filter(None, pieces)).end())
