"""Scores how much a text is a listing: a catalogue, a tag cloud, search results or a page of teasers.

The score adds up several signals. Good text shows each of them now and then, so all but one are capped, and it takes
several to exceed the default limit.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text import common_words
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_STOP, Units, unit_flags
from mindsieve.text.utf8 import buffers

LEAST_ARTICLE = 300  # words; this much running text is worth keeping, whatever stands around it
_FEWEST_WORDS = 150  # or one chance phrase or mark would weigh too much in a short text
LONGEST_PHRASE, WORD = 24, 3  # both in hanzi: a Latin word counts as three
_COMMON_HAN = int(Kind.COMMON_HAN)
_STOP_WORDS = common_words.ENGLISH_STOP_WORDS, common_words.AMBIGUOUS_STOP_WORDS, common_words.CHINESE_STOP_WORDS
_DOT, _DASH, _BAR, _SLASH, _SPACE, _ZERO, _NINE, _QUOTE, _COLON = b'.-|/ 09":'
_ELLIPSIS, _BULLET = (int.from_bytes(mark.encode()) for mark in "…•")


class Marks(NamedTuple):
    """Counts, for each document, of the marks that stand between the items of a listing and seldom in sentences."""

    cut_offs: np.ndarray  # `...` or one `…`, as after a teaser; Chinese prose writes two, and speech closes a quote
    separators: np.ndarray  # `-`, `|` or `•` between spaces, inside a line; Markdown's bullets open one
    dates: np.ndarray  # such as 2024-03-15 or 3/15/24
    keys: np.ndarray  # `":` or `" :`, as in JSON


def listing_score(marks: Marks, units: Units, boilerplate: np.ndarray, values: dict[str, np.ndarray]) -> np.ndarray:
    """`boilerplate` counts the units in boilerplate phrases, and `values` are the other values of the documents."""
    chinese, size = values["chinese"], np.maximum(units.counts, 1)
    per_word = np.where(chinese, 2, 1)
    words = np.maximum(size / per_word, _FEWEST_WORDS)
    # Good Chinese strings titles and names together, and repeats its terms. Good English has dashes and dates.
    score = (
        unjoined_units(units) / size * np.where(chinese, 0.4, 0.7)
        + np.minimum(10 * boilerplate / per_word / words, 0.5)
        + np.minimum(np.where(chinese, 0.7 * values["keyword_share"], 2 * values["top_ngram_share"]), 0.3)
        + np.minimum(15 * marks.cut_offs / words, 0.3)
        + np.where(
            chinese,
            np.minimum(12 * marks.dates / words, 0.3) + np.minimum(3 * marks.separators / words, 0.3),
            np.clip(1.5 * (0.4 - values["stop_word_share"]), -0.15, 0.3),
        )
    )
    score *= np.where(chinese, 1, 0.85)  # the signs are less sure in English
    return np.where(words * (1 - score) < LEAST_ARTICLE, np.maximum(score, 0), 0).astype(np.float32)


def count_marks(text: pa.LargeStringArray) -> Marks:
    data, offsets = buffers(text)
    likely, counts = np.zeros(len(data), bool), np.zeros((len(Marks._fields), len(text)), np.int64)
    _flag_candidates(data, likely)
    _count(data, offsets, np.flatnonzero(likely), counts)
    return Marks(*counts)


def unjoined_units(units: Units) -> np.ndarray:
    """How many units are in runs that have no stop word and no full stop, and are too long for a phrase."""
    counts = np.zeros(len(units.characters), np.int64)
    _unjoined(units.hashes, units.kinds, units.gaps, units.offsets, unit_flags(*_STOP_WORDS), counts)
    return counts


@kernel
def _flag_candidates(data: np.ndarray, likely: np.ndarray) -> None:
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
    """Recognises a mark at the byte after it, with the six bytes before that in one integer."""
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


@kernel
def _unjoined(
    units: np.ndarray, kinds: np.ndarray, gaps: np.ndarray, offsets: np.ndarray, stop_words: np.ndarray, out: np.ndarray
) -> None:
    """Fills `out` for `unjoined_units`. It has no branches, since stop words come at random."""
    for document in range(len(offsets) - 1):
        weight, run, total = 0, 0, 0
        for at in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
            goes_on = int(not stop_words[np.uint16(units[at])])
            joined = goes_on & int(gaps[at] & AFTER_STOP == 0)
            total += run * ((weight > LONGEST_PHRASE) & (1 - joined))
            weight = weight * joined + goes_on * (1 if kinds[at] >= _COMMON_HAN else WORD)
            run = run * joined + goes_on
        out[document] = total + run * (weight > LONGEST_PHRASE)
