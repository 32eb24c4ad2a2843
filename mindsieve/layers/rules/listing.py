"""Scores how much a text is a listing: a catalogue, a tag cloud, search results or a page of teasers.

Good text shows each sign now and then, so all but one are capped, and it takes several to pass the default limit.
"""

import numpy as np

from mindsieve.layers.rules.marks import Marks
from mindsieve.layers.rules.wording import unjoined_units
from mindsieve.text.units import Units

LEAST_ARTICLE = 300  # words; this much running text is worth keeping, whatever stands around it
_FEWEST_WORDS = 150  # or one chance phrase or mark would weigh too much in a short text


def listing_score(marks: Marks, units: Units, boilerplate: np.ndarray, values: dict[str, np.ndarray]) -> np.ndarray:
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
