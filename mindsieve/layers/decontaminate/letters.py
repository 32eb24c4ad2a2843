"""Reduces text to its folded letters and digits, so that case, width, accents, punctuation and spacing do not count."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import (
    CODE_MASK,
    EXPANDS,
    JOINS_WORD,
    ROLE_SHIFT,
    SEPARATES,
    STANDS_ALONE,
    character_table,
)
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, decode

FIRST_WIDE = 0x2E80  # from here on a character is a syllable
BASE = np.uint64(0x2545F4914F6CDD1D)
_ANCHOR_LETTERS, _WIDE_LETTERS = 18, 3
_MOST_LETTERS_A_BYTE = 5  # the three bytes of ﷺ fold to fifteen


class Letters(NamedTuple):
    """Text i has the letters offsets[i]:offsets[i + 1]."""

    codes: np.ndarray
    opens: np.ndarray  # whether a letter starts a unit
    offsets: np.ndarray
    prefixes: np.ndarray  # the polynomial hash of all letters before each
    anchors: np.ndarray  # the hash of the few letters from each on, or 0 where its text has too few left

    @classmethod
    def of(cls, texts: pa.LargeStringArray) -> "Letters":
        data, text_offsets = buffers(texts)
        room = _MOST_LETTERS_A_BYTE * len(data)  # pages that are never written cost nothing
        codes, opens, offsets = np.empty(room, np.int32), np.empty(room, bool), np.zeros(len(text_offsets), np.int64)
        _fold(data, text_offsets, character_table(), codes, opens, offsets)
        count = offsets[-1]
        prefixes, anchors = np.zeros(count + 1, np.uint64), np.zeros(count, np.uint64)
        _hash(codes, offsets, powers(_ANCHOR_LETTERS), prefixes, anchors)
        return cls(codes[:count], opens[:count], offsets, prefixes, anchors)

    def hashes(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return self.prefixes[ends] - self.prefixes[starts] * powers((ends - starts).max(initial=0))[ends - starts]

    def hold_an_anchor(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        wide = np.flatnonzero(self.codes >= FIRST_WIDE)
        extra = (_WIDE_LETTERS - 1) * (wide.searchsorted(ends) - wide.searchsorted(starts))
        return ends - starts + extra >= _ANCHOR_LETTERS


def powers(most: int) -> np.ndarray:
    return np.append(np.uint64(1), np.full(most, BASE).cumprod())


@kernel
def _fold(
    data: np.ndarray,
    text_offsets: np.ndarray,
    table: np.ndarray,
    codes: np.ndarray,
    opens: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fills the last three arrays, as `Letters` describes them."""
    count = 0
    for text in range(len(offsets) - 1):
        at, end, pending, last = text_offsets[text], text_offsets[text + 1], 0, SEPARATES
        while at < end or pending:
            if not pending:
                code, at = decode(data, at)
                entry = table[code]
                if entry >> ROLE_SHIFT == EXPANDS:
                    pending = entry & CODE_MASK
            if pending:
                entry = table[pending]
                pending = pending + 1 if table[pending + 1] else 0
            role = entry >> ROLE_SHIFT
            if role in (JOINS_WORD, STANDS_ALONE):
                codes[count], opens[count] = entry & CODE_MASK, role == STANDS_ALONE or last != JOINS_WORD
                count, last = count + 1, role
            elif role == SEPARATES:
                last = role
        offsets[text + 1] = count


@kernel
def _hash(codes: np.ndarray, offsets: np.ndarray, power: np.ndarray, prefixes: np.ndarray, anchors: np.ndarray) -> None:
    """Fills the last two arrays, as `Letters` describes them."""
    for at in range(len(anchors)):
        prefixes[at + 1] = (prefixes[at] + np.uint64(codes[at])) * BASE
    for text in range(len(offsets) - 1):
        end, width = offsets[text], 0
        for start in range(offsets[text], offsets[text + 1]):
            while width < _ANCHOR_LETTERS and end < offsets[text + 1]:
                width += _WIDE_LETTERS if codes[end] >= FIRST_WIDE else 1
                end += 1
            if width >= _ANCHOR_LETTERS:
                anchors[start] = prefixes[end] - prefixes[start] * power[end - start]
            width -= _WIDE_LETTERS if codes[start] >= FIRST_WIDE else 1
