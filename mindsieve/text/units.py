"""Splits text into units (a word, or one CJK character) and counts its characters, in one pass.

Units are folded for NFKC and case, and kept only as 32-bit hashes. Every layer that needs words uses these.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import (
    ATTACHES,
    CODE_MASK,
    EXPANDS,
    JOINS_WORD,
    KIND_MASK,
    KIND_SHIFT,
    ROLE_SHIFT,
    SEPARATES,
    STANDS_ALONE,
    Kind,
    character_table,
)
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, decode

KINDS = len(Kind)
# Bits of `Units.gaps`: the kinds of character that stand between a unit and the one before it.
AFTER_SPACE, AFTER_NEWLINE, AFTER_STOP, AFTER_PUNCTUATION, AFTER_SYMBOL, AFTER_BROKEN = (1 << bit for bit in range(6))
_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)
_MOST_UNITS_A_BYTE = 2  # the three bytes of ㌖ fold to six kana


class Units(NamedTuple):
    """Document i has the units offsets[i]:offsets[i + 1]."""

    hashes: np.ndarray  # uint32
    kinds: np.ndarray  # uint8: the Kind of a unit's first character
    gaps: np.ndarray  # uint8: AFTER_* bits
    offsets: np.ndarray  # int64
    characters: np.ndarray  # int64 [documents, Kind]: how many characters of each kind

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)


def split_units(text: pa.LargeStringArray) -> Units:
    data, offsets = buffers(text)
    room = _MOST_UNITS_A_BYTE * len(data) + 1  # pages that are never written cost nothing
    hashes, kinds, gaps = np.empty(room, np.uint32), np.empty(room, np.uint8), np.empty(room, np.uint8)
    unit_offsets, characters = np.zeros(len(offsets), np.int64), np.zeros((len(text), KINDS), np.int64)
    _split(data, offsets, character_table(), hashes, kinds, gaps, unit_offsets, characters)
    total = unit_offsets[-1]
    return Units(hashes[:total], kinds[:total], gaps[:total], unit_offsets, characters)


def unit_hashes(words: Iterable[str]) -> np.ndarray:
    """The hashes of the units in `words`, for tables of stop words and the like."""
    return split_units(pa.array([" ".join(words)], pa.large_string())).hashes


@kernel
def _split(
    data: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    hashes: np.ndarray,
    kinds: np.ndarray,
    gaps: np.ndarray,
    unit_offsets: np.ndarray,
    characters: np.ndarray,
) -> None:
    """Fills the last five arrays, as `Units` describes them."""
    last = -1
    for document in range(len(offsets) - 1):
        at, end = offsets[document], offsets[document + 1]
        counts = characters[document]
        open_role, gap, state, pending = SEPARATES, 0, 0, 0
        while at < end or pending:
            if not pending:
                code, at = decode(data, at)
                entry = table[np.uint64(code)]
                counts[np.uint64(entry >> KIND_SHIFT & KIND_MASK)] += 1
                if entry >> ROLE_SHIFT == EXPANDS:
                    pending = entry & CODE_MASK
            if pending:
                entry = table[pending]
                pending = pending + 1 if table[pending + 1] else 0
            role, kind = entry >> ROLE_SHIFT, entry >> KIND_SHIFT & KIND_MASK
            if role == SEPARATES:
                open_role = SEPARATES
                gap |= 1 << kind & 0x3F
                continue
            if role == STANDS_ALONE or (role == JOINS_WORD and open_role != JOINS_WORD):
                last += 1
                kinds[np.uint64(last)], gaps[np.uint64(last)] = kind, gap
                open_role, gap, state = role, 0, 0
            elif role != JOINS_WORD and (role != ATTACHES or open_role == SEPARATES):
                continue
            state = ((state ^ state >> 29) + (entry & CODE_MASK)) * _MULTIPLIER
            hashes[np.uint64(last)] = state >> 32
        unit_offsets[document + 1] = last + 1
