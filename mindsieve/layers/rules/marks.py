"""Counts the marks that pages put between the items of a listing, and that sentences seldom hold."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers

_DOT, _DASH, _BAR, _SLASH, _SPACE, _ZERO, _NINE, _QUOTE, _COLON = b'.-|/ 09":'
_ELLIPSIS, _BULLET = (int.from_bytes(mark.encode()) for mark in "…•")


class Marks(NamedTuple):
    cut_offs: np.ndarray  # `...` or one `…`, as after a teaser; Chinese prose writes two, and speech closes a quote
    separators: np.ndarray  # `-`, `|` or `•` between spaces, inside a line; Markdown's bullets open one
    dates: np.ndarray  # such as 2024-03-15 or 3/15/24
    keys: np.ndarray  # `":` or `" :`, as in JSON


def count_marks(text: pa.LargeStringArray) -> Marks:
    data, offsets = buffers(text)
    likely, counts = np.zeros(len(data), bool), np.zeros((len(Marks._fields), len(text)), np.int64)
    _sift(data, likely)
    _count(data, offsets, np.flatnonzero(likely), counts)
    return Marks(*counts)


@kernel
def _sift(data: np.ndarray, likely: np.ndarray) -> None:
    """Flags the bytes at which `_count` might count something. It has no branches, so it takes many bytes at once."""
    for at in range(len(data) - 2):
        two, one, byte = data[at], data[at + 1], data[at + 2]
        likely[at + 2] = (
            (two == _DOT) & (one == _DOT)
            | (two == 0x80) & ((one == _ELLIPSIS & 0xFF) | (one == _BULLET & 0xFF))
            | ((one == _DASH) | (one == _SLASH) | (one == _BAR)) & (two <= _NINE) & (byte <= _NINE)
            | (byte == _COLON) & ((one == _QUOTE) | (two == _QUOTE))
        )
    likely[:2] = True


@kernel
def _count(data: np.ndarray, offsets: np.ndarray, places: np.ndarray, counts: np.ndarray) -> None:
    """Judges a mark at the byte after it, with the six bytes before that in one integer."""
    document = 0
    for at in places:
        while at >= offsets[document + 1]:
            document += 1
        byte, last = int(data[at]), 0
        for before in range(max(at - 6, offsets[document]), at):
            last = last << 8 | data[before]
        one, second, third, fourth = last & 0xFF, last >> 8 & 0xFF, last >> 16 & 0xFF, last >> 24 & 0xFF
        three, cut_off, separator, date = last & 0xFFFFFF, False, False, False
        if three == _DOT * 0x010101:
            cut_off = byte != _DOT and fourth != _DOT
        elif three == _ELLIPSIS:
            cut_off = byte != _ELLIPSIS >> 16 and last >> 24 != _ELLIPSIS
        elif three == _BULLET:
            separator = byte == _SPACE and fourth == _SPACE and last >> 32 & 0xFF > _SPACE
        elif (one == _DASH) | (one == _SLASH) | (one == _BAR):
            separator = one != _SLASH and byte == _SPACE and second == _SPACE and third > _SPACE
            if one != _BAR and _ZERO <= byte <= _NINE and _ZERO <= second <= _NINE:
                date = third == one or (fourth == one and _ZERO <= third <= _NINE)
        key = byte == _COLON and (one == _QUOTE or (one == _SPACE and second == _QUOTE))
        for row, found in enumerate((cut_off, separator, date, key)):
            counts[row, document] += found
