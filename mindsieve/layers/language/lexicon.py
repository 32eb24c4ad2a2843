"""Counts each document's units by the word list that they are in, or else by script."""

from enum import IntEnum
from functools import cache

import numpy as np

from mindsieve.layers.language import words
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.key_table import build_table, values_of
from mindsieve.text.units import Units, unit_hashes


class Listed(IntEnum):
    """Columns of a tally. Those before these are the Kinds of unlisted units; those after, OTHER_LANGUAGES."""

    ENGLISH_STOP = len(Kind)
    AMBIGUOUS_STOP = len(Kind) + 1
    ENGLISH = len(Kind) + 2
    CHINESE_STOP = len(Kind) + 3
    GARBLED = len(Kind) + 4
    FOREIGN = len(Kind) + 5  # in more than one of the other languages


FIRST_OTHER_LANGUAGE = max(Listed) + 1
COLUMNS = FIRST_OTHER_LANGUAGE + len(words.OTHER_LANGUAGES)


def look_up_words(units: Units) -> np.ndarray:
    """Each unit's column in a tally."""
    listed = values_of(units.hashes, _word_table()).astype(np.uint8)
    return np.maximum(listed, units.kinds, out=listed)


def tally(units: Units, columns: np.ndarray) -> np.ndarray:
    """An int64 matrix with a row a document. Each unit is counted in its column."""
    counts = np.zeros((len(units.characters), COLUMNS), np.int64)
    _tally(columns, units.offsets, counts)
    return counts


def listed_units() -> dict[int, int]:
    """The column of each listed unit, by its hash."""
    columns: dict[int, int] = {}
    for column, text in enumerate(words.OTHER_LANGUAGES.values(), FIRST_OTHER_LANGUAGE):
        for unit in set(unit_hashes([text]).tolist()):
            columns[unit] = Listed.FOREIGN if unit in columns else column
    for column, text in (
        (Listed.ENGLISH, words.ENGLISH_WORDS),
        (Listed.ENGLISH_STOP, words.ENGLISH_STOP_WORDS),
        (Listed.AMBIGUOUS_STOP, words.AMBIGUOUS_STOP_WORDS),
        (Listed.CHINESE_STOP, words.CHINESE_STOP_WORDS),
        (Listed.GARBLED, words.GARBLED),
    ):
        columns |= dict.fromkeys(unit_hashes([text]).tolist(), column)
    return columns


@cache
def _word_table() -> np.ndarray:
    columns = listed_units()
    return build_table(np.array(list(columns)), np.array(list(columns.values())))


@kernel
def _tally(columns: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    """Adds one to counts[document, column] for each unit."""
    for document in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
            counts[document, columns[at]] += 1
