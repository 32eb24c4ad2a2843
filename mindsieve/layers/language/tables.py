"""Tells languages apart without a model: by script, and within Latin script by common words."""

import numpy as np

from mindsieve.layers.language.lexicon import FIRST_OTHER_LANGUAGE, Listed
from mindsieve.layers.language.words import OTHER_LANGUAGES
from mindsieve.text.characters import Kind
from mindsieve.text.language_codes import RELIABLE, UNKNOWN

LABELS = np.array([*RELIABLE, UNKNOWN, *OTHER_LANGUAGES], object)
CHINESE, ENGLISH, JAPANESE, KOREAN, UNLISTED, FIRST_OTHER = range(6)


def identify(characters: np.ndarray, tally: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's index into LABELS, and a score from 0 to 1: the share of the evidence that is for that label."""
    han = characters[:, Kind.COMMON_HAN] + characters[:, Kind.RARE_HAN]
    kana = characters[:, Kind.KANA]
    english = tally[:, Listed.ENGLISH_STOP] + tally[:, Listed.ENGLISH]
    foreign = tally[:, Listed.FOREIGN :].sum(axis=1)
    words = tally[:, [Kind.LATIN, Kind.ACCENTED_LATIN, Listed.AMBIGUOUS_STOP]].sum(axis=1) + english + foreign

    # Scripts are weighed in words. Latin words count in full only as far as stop words show them to be prose, so
    # that terms and code do not outweigh the sentences around them.
    prose = np.minimum(words, 2.5 * (tally[:, Listed.ENGLISH_STOP] + foreign))
    latin = prose + 0.1 * (words - prose)
    hangul, other = characters[:, Kind.HANGUL] / 2.5, characters[:, Kind.OTHER_LETTER] / 6
    weights = np.stack([other, latin, hangul, (han + kana) / 1.5])
    script = weights.argmax(axis=0)

    latin_label, latin_score = _latin_language(words, english, foreign, characters[:, Kind.ACCENTED_LATIN], tally)
    han_label = np.where(kana > 0.25 * han, JAPANESE, CHINESE)  # Chinese quotes Japanese names, and borrows の
    labels = np.choose(script, [UNLISTED, latin_label, KOREAN, han_label])
    scores = weights.max(axis=0) / np.maximum(weights.sum(axis=0), 1e-9) * np.where(script == 1, latin_score, 1)
    return labels, np.where(labels == UNLISTED, 0, scores)


def _latin_language(
    words: np.ndarray, english: np.ndarray, foreign: np.ndarray, accents: np.ndarray, tally: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    against = foreign + accents / 4
    # A language without a list has next to no English words. A few words may have none by chance.
    is_english = (english >= against) & (english >= 0.05 * (words - 10))
    own = tally[:, FIRST_OTHER_LANGUAGE:]
    is_listed = (foreign >= 0.1 * words) & (own.max(axis=1) > own.sum(axis=1) / 2)
    labels = np.where(is_english, ENGLISH, np.where(is_listed, FIRST_OTHER + own.argmax(axis=1), UNLISTED))
    return labels, (np.where(is_english, english, against) + 0.5) / (english + against + 1)
