"""Splits text into units (a word, or one CJK character) and counts its characters, in one pass.

Units are folded for NFKC and case, and kept only as 32-bit hashes. Every layer that needs words uses these.

In Thai, Lao, Khmer and Burmese, which are written without spaces, each letter is a unit too.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import (
    CODE_MASK,
    EXPANDS,
    IGNORED,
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
AFTER_MARK = AFTER_STOP | AFTER_PUNCTUATION | AFTER_SYMBOL
_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)
_MOST_UNITS_A_BYTE = 2  # the three bytes of ㌖ fold to six kana
# Plain text has at most a unit in two bytes. Once a document is this far above that, a character such as ㌖ folds only
# to the first of its own, since every layer's memory grows with the units.
_SPARE_UNITS = 1 << 18


class Units(NamedTuple):
    """Document i has the units offsets[i]:offsets[i + 1]."""

    hashes: np.ndarray  # uint32
    kinds: np.ndarray  # uint8: the Kind of a unit's first character
    gaps: np.ndarray  # uint8: AFTER_* bits
    offsets: np.ndarray  # int64
    characters: np.ndarray  # int64 [documents, Kind]: how many characters of each kind

    @property
    def counts(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]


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


@cache
def unit_flags(*words: str) -> np.ndarray:
    """A table that is True at the low 16 bits of each of these units' hashes. A few other units share those bits."""
    flags = np.zeros(1 << 16, bool)
    flags[unit_hashes(words).astype(np.uint16)] = True
    return flags


@kernel
def mixed(value: int) -> np.int64:
    """A 32-bit hash, such as of a sum of units. It is unsigned inside, since signed overflow is undefined in numba."""
    return np.int64(np.uint64(value) * np.uint64(0x2545F4914F6CDD1D) >> np.uint64(32))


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
    """Fills the last five arrays, as `Units` describes them.

    Units end at random, so runs of ASCII and of hanzi are split without branches: each of their characters writes the
    place of the next unit, and only one that starts a unit moves on from there.
    """
    count = 0
    for document in range(len(offsets) - 1):
        at, end, counts = offsets[document], offsets[document + 1], characters[document]
        open_role, gap, state = SEPARATES, 0, 0
        while at < end:
            start = at
            if data[np.uint64(at)] < 0x80:
                state *= open_role == JOINS_WORD
                while at < end and data[np.uint64(at)] < 0x80:
                    joins, kind, code = _parts(table[data[np.uint64(at)]])  # the role is 0 or 1
                    counts[np.uint64(kind)] += 1
                    kinds[np.uint64(count)], gaps[np.uint64(count)] = kind, gap
                    count += joins & ~open_role
                    state = _extended(state, code) * (_MULTIPLIER * joins)
                    hashes[np.uint64(count - joins)] = state >> 32
                    at, open_role, gap = at + 1, joins, (gap | 1 << kind) & joins - 1
                continue
            while at < end and data[np.uint64(at)] >> 4 == 0xE:
                role, kind, code = _parts(table[np.uint64(decode(data, at)[0])])
                if role & ~STANDS_ALONE:
                    break
                alone, state = role >> 1, code * _MULTIPLIER
                counts[np.uint64(kind)] += 1
                kinds[np.uint64(count)], gaps[np.uint64(count)], hashes[np.uint64(count)] = kind, gap, state >> 32
                at, count, open_role, gap = at + 3, count + alone, role, (gap | 1 << kind & 0x3F) & alone - 1
            if at > start:
                continue
            first, at = decode(data, at)
            role, kind, code = _parts(table[np.uint64(first)])
            counts[np.uint64(kind)] += 1
            is_crowded = count - unit_offsets[document] > (at - offsets[document]) // 2 + _SPARE_UNITS
            first = code if role == EXPANDS else first
            last = len(table) if role == EXPANDS and not is_crowded else first + 1
            for place in range(first, last):
                if not table[place]:
                    break
                role, kind, code = _parts(table[place])
                if role == SEPARATES:
                    open_role, gap = SEPARATES, gap | 1 << kind & 0x3F
                    continue
                if role == STANDS_ALONE or (role == JOINS_WORD and open_role != JOINS_WORD):
                    kinds[count], gaps[count] = kind, gap
                    count, open_role, gap, state = count + 1, role, 0, 0
                elif role == IGNORED or open_role == SEPARATES:
                    continue
                state = _extended(state, code) * _MULTIPLIER
                hashes[count - 1] = state >> 32
        unit_offsets[document + 1] = count


@kernel
def _parts(entry: int) -> tuple[int, int, int]:
    """The role, kind and folded code point in an entry of the character table."""
    return entry >> ROLE_SHIFT, entry >> KIND_SHIFT & KIND_MASK, entry & CODE_MASK


@kernel
def _extended(state: int, code: int) -> int:
    """A unit's hash with one more character, before it is multiplied."""
    return (state ^ state >> 29) + code
