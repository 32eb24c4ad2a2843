"""Labels each sentence with the language or script that it shows, in one pass over the units."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.language_id import COLUMNS, Listed
from mindsieve.text.sentence_kernels import starts_sentence
from mindsieve.text.units import AFTER_SPACE, AFTER_SYMBOL, Units


class Label(IntEnum):
    CHINESE = 0
    HAN = 1  # too little to tell Chinese from Japanese
    JAPANESE = 2
    KOREAN = 3
    OTHER_SCRIPT = 4
    ENGLISH = 5
    FOREIGN = 6  # another language in Latin script
    LATIN = 7  # names, terms or too few words
    CODE = 8  # Latin words glued together by symbols and punctuation


class Sentences(NamedTuple):
    """Document i has the sentences offsets[i]:offsets[i + 1]."""

    labels: np.ndarray  # uint8
    words: np.ndarray  # float32: the length in words, of which a Chinese character is two thirds
    offsets: np.ndarray  # int64


# What a sentence counts. From _WORD on, the units are Latin.
_NUMBER, _HAN, _HAN_STOP, _KANA, _HANGUL, _OTHER, _WORD, _ENGLISH_STOP, _ENGLISH, _FOREIGN = range(10)
_COUNTERS = np.full(COLUMNS, _NUMBER, np.uint8)
_COUNTERS[[Kind.COMMON_HAN, Kind.RARE_HAN, Listed.GARBLED]] = _HAN
_COUNTERS[[Listed.CHINESE_STOP, Kind.KANA, Kind.HANGUL, Kind.OTHER_LETTER]] = _HAN_STOP, _KANA, _HANGUL, _OTHER
_COUNTERS[[Kind.LATIN, Kind.ACCENTED_LATIN, Listed.AMBIGUOUS_STOP]] = _WORD
_COUNTERS[[Listed.ENGLISH_STOP, Listed.ENGLISH]] = _ENGLISH_STOP, _ENGLISH
_COUNTERS[Listed.FOREIGN :] = _FOREIGN


def label_sentences(units: Units, columns: np.ndarray) -> Sentences:
    """`columns` are what `look_up_words` gives for these units."""
    room = len(units.hashes)  # pages that are never written cost nothing
    labels, words, offsets = np.empty(room, np.uint8), np.empty(room, np.float32), np.zeros_like(units.offsets)
    counts = np.zeros(_FOREIGN + 1, np.int64)
    _split(columns, units.kinds, units.gaps, units.offsets, _COUNTERS, counts, labels, words, offsets)
    return Sentences(labels[: offsets[-1]], words[: offsets[-1]], offsets)


@kernel
def _split(
    columns: np.ndarray,
    kinds: np.ndarray,
    gaps: np.ndarray,
    unit_offsets: np.ndarray,
    counters: np.ndarray,
    counts: np.ndarray,
    labels: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fills the last three arrays."""
    sentence = 0
    for document in range(len(unit_offsets) - 1):
        at, end = np.uint64(unit_offsets[document]), np.uint64(unit_offsets[document + 1])
        while at < end:
            glued, unspaced, gap = 0, 0, AFTER_SPACE
            while True:
                counter = counters[columns[at]]
                counts[counter] += 1
                glued += (counter >= _WORD) & (gap != 0) & (gap & (AFTER_SPACE | AFTER_SYMBOL) != AFTER_SPACE)
                unspaced += (counter == _OTHER) & (gap == 0)
                at += np.uint64(1)
                if at == end:
                    break
                gap = gaps[at]
                if starts_sentence(gap, kinds[at]):
                    break
            labels[sentence], words[sentence] = _label_sentence(counts, glued, unspaced)
            sentence += 1
            for index in range(len(counts)):
                counts[index] = 0
        offsets[document + 1] = sentence


@kernel
def _label_sentence(counts: np.ndarray, glued: int, unspaced: int) -> tuple[int, float]:
    """A sentence's label and length, from its counts. Scripts are weighed as in a whole document."""
    han, kana, hangul = counts[_HAN] + counts[_HAN_STOP], counts[_KANA], 1.0 * counts[_HANGUL]
    english, foreign = counts[_ENGLISH_STOP] + counts[_ENGLISH], counts[_FOREIGN]
    words = counts[_WORD] + english + foreign
    ideographs, other = (han + kana) / 1.5, counts[_OTHER] - 0.75 * unspaced  # a unit of Thai is one letter
    latin = 0.1 * words + 0.9 * min(1.0 * words, 2.5 * (counts[_ENGLISH_STOP] + foreign))
    most = max(max(ideographs, hangul), other)
    length = ideographs + hangul + other + (words if latin >= most else latin)
    if latin >= most:
        if glued > 0.35 * words:
            return Label.CODE.value, length
        if english >= 2 * foreign + 2 and english >= 0.2 * words:
            return Label.ENGLISH.value, length
        if foreign >= 2 * english + 2 and foreign >= 0.15 * words:
            return Label.FOREIGN.value, length
        return Label.LATIN.value, length
    if most > ideographs:
        return Label.KOREAN.value if hangul == most else Label.OTHER_SCRIPT.value, length
    if kana > 1 and kana > 0.25 * han:
        return Label.JAPANESE.value, length
    return Label.CHINESE.value if not kana and han >= 8 and counts[_HAN_STOP] > 1 else Label.HAN.value, length
