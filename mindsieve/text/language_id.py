"""Identifies languages without a model: by script, and within Latin script by common words.

`look_up_words` finds each unit in the lists of `common_words`, `count_words` counts them for each document, and
`identify` turns the counts into a label. `language` stores the label, and `rules` uses the counts of stop words.

A short phrase of unaccented words that are in no list counts as English, while a bare list of English names may be
`und`. Japanese without kana is `zh`. Sentences in an unlisted Latin-script language go unnoticed inside other text.
"""

from enum import IntEnum
from functools import cache

import numpy as np

from mindsieve.text import common_words
from mindsieve.text.characters import Kind
from mindsieve.text.common_words import OTHER_LANGUAGES
from mindsieve.text.kernel import kernel
from mindsieve.text.key_table import build_table, values_of
from mindsieve.text.language_codes import RELIABLE, UNKNOWN
from mindsieve.text.units import Units, unit_hashes

LABELS = np.array([*RELIABLE, UNKNOWN, *OTHER_LANGUAGES], object)
CHINESE, ENGLISH, JAPANESE, KOREAN, UNLISTED, FIRST_OTHER = range(6)


class Listed(IntEnum):
    """The columns of `count_words` for listed words.

    The columns before these count the unlisted units by their Kind, and those after these are the OTHER_LANGUAGES.
    """

    ENGLISH_STOP = len(Kind)
    AMBIGUOUS_STOP = len(Kind) + 1
    ENGLISH = len(Kind) + 2
    CHINESE_STOP = len(Kind) + 3
    GARBLED = len(Kind) + 4
    FOREIGN = len(Kind) + 5  # in more than one of the other languages


FIRST_OTHER_LANGUAGE = max(Listed) + 1
COLUMNS = FIRST_OTHER_LANGUAGE + len(OTHER_LANGUAGES)


def look_up_words(units: Units) -> np.ndarray:
    """Each unit's column in `count_words`."""
    listed = values_of(units.hashes, _word_table()).astype(np.uint8)
    return np.maximum(listed, units.kinds, out=listed)


def count_words(units: Units, columns: np.ndarray) -> np.ndarray:
    """An int64 matrix with a row for each document, which counts each unit in its column."""
    counts = np.zeros((len(units.characters), COLUMNS), np.int64)
    _count_words(columns, units.offsets, counts)
    return counts


def identify(characters: np.ndarray, word_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's index into LABELS, and a score from 0 to 1: the share of the evidence that is for that label."""
    han = characters[:, Kind.COMMON_HAN] + characters[:, Kind.RARE_HAN]
    kana = characters[:, Kind.KANA]
    english = word_counts[:, Listed.ENGLISH_STOP] + word_counts[:, Listed.ENGLISH]
    foreign = word_counts[:, Listed.FOREIGN :].sum(axis=1)
    words = word_counts[:, [Kind.LATIN, Kind.ACCENTED_LATIN, Listed.AMBIGUOUS_STOP]].sum(axis=1) + english + foreign

    # Scripts are weighed in words. Latin words count in full only as far as stop words show them to be prose, so
    # that terms and code do not outweigh the sentences around them.
    prose = np.minimum(words, 2.5 * (word_counts[:, Listed.ENGLISH_STOP] + foreign))
    latin = prose + 0.1 * (words - prose)
    hangul, other = characters[:, Kind.HANGUL] / 2.5, characters[:, Kind.OTHER_LETTER] / 6
    weights = np.stack([other, latin, hangul, (han + kana) / 1.5])
    script = weights.argmax(axis=0)

    latin_label, latin_score = _latin_language(words, english, foreign, characters[:, Kind.ACCENTED_LATIN], word_counts)
    han_label = np.where(kana > 0.25 * han, JAPANESE, CHINESE)  # Chinese quotes Japanese names, and borrows の
    labels = np.choose(script, [UNLISTED, latin_label, KOREAN, han_label])
    scores = weights.max(axis=0) / np.maximum(weights.sum(axis=0), 1e-9) * np.where(script == 1, latin_score, 1)
    return labels, np.where(labels == UNLISTED, 0, scores)


def _latin_language(
    words: np.ndarray, english: np.ndarray, foreign: np.ndarray, accents: np.ndarray, word_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The label and score that each document gets if it is written in Latin script."""
    against = foreign + accents / 4
    # A language without a list has next to no English words. A few words may have none by chance.
    is_english = (english >= against) & (english >= 0.05 * (words - 10))
    own = word_counts[:, FIRST_OTHER_LANGUAGE:]
    is_listed = (foreign >= 0.1 * words) & (own.max(axis=1) > own.sum(axis=1) / 2)
    labels = np.where(is_english, ENGLISH, np.where(is_listed, FIRST_OTHER + own.argmax(axis=1), UNLISTED))
    return labels, (np.where(is_english, english, against) + 0.5) / (english + against + 1)


def listed_units() -> dict[int, int]:
    """The column of each listed unit, by its hash."""
    columns: dict[int, int] = {}
    for column, text in enumerate(OTHER_LANGUAGES.values(), FIRST_OTHER_LANGUAGE):
        for unit in set(unit_hashes([text]).tolist()):
            columns[unit] = Listed.FOREIGN if unit in columns else column
    for column, text in (
        (Listed.ENGLISH, common_words.ENGLISH_WORDS),
        (Listed.ENGLISH_STOP, common_words.ENGLISH_STOP_WORDS),
        (Listed.AMBIGUOUS_STOP, common_words.AMBIGUOUS_STOP_WORDS),
        (Listed.CHINESE_STOP, common_words.CHINESE_STOP_WORDS),
        (Listed.GARBLED, common_words.GARBLED),
    ):
        columns |= dict.fromkeys(unit_hashes([text]).tolist(), column)
    return columns


@cache
def _word_table() -> np.ndarray:
    columns = listed_units()
    return build_table(np.array(list(columns)), np.array(list(columns.values())))


@kernel
def _count_words(columns: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    """Adds one to counts[document, column] for each unit."""
    for document in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
            counts[document, columns[at]] += 1
