"""The language columns of a batch: the whole text's label, checked against its sentences."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.layer import Columns
from mindsieve.layers.language.lexicon import Listed, look_up_words, tally
from mindsieve.layers.language.model import Model
from mindsieve.layers.language.scripts import script_shares, traditional_shares
from mindsieve.layers.language.sentences import split_sentences
from mindsieve.layers.language.shares import SURE, model_shares, table_shares
from mindsieve.layers.language.tables import CHINESE, ENGLISH, JAPANESE, KOREAN, LABELS, identify
from mindsieve.text.characters import Kind
from mindsieve.text.language_codes import UNKNOWN, short_code


def language_values(documents: Documents, model: Model | None, is_code: np.ndarray, has_blocks: np.ndarray) -> Columns:
    units = documents.units
    listed = look_up_words(units)
    counts = tally(units, listed)
    letters = units.characters[:, Kind.LATIN :].sum(axis=1)
    found, scores = identify(units.characters, counts)
    labels, shares = LABELS[found], table_shares(split_sentences(units, listed), found, counts, has_blocks)
    by_script = np.isin(found, [CHINESE, JAPANESE, KOREAN]) | (2 * units.characters[:, Kind.OTHER_LETTER] > letters)
    leads = np.where(by_script, 1, 2 * scores - 1)  # within Latin script, how far the word lists agree
    asked = np.zeros(len(documents), bool)
    if model:
        # fastText often takes short or classical Chinese for Japanese, and finds a language in bare punctuation.
        asked = (found != CHINESE) & (letters > 0)
        guesses = model.classify(documents.text.filter(asked), UNKNOWN)
        own_scores = scores.copy()
        labels[asked] = [short_code(label) for label in guesses.labels]
        scores[asked], leads[asked] = guesses.scores, guesses.margins
        # A few foreign names sway fastText, as in "Abos is a commune in the Pyrénées-Atlantiques".
        is_prose = 4 * counts[:, Listed.ENGLISH_STOP] >= units.counts
        swayed = (found == ENGLISH) & is_prose & (labels != "en") & (scores < SURE)
        labels[swayed], scores[swayed], leads[swayed] = "en", own_scores[swayed], 0
        shares = model_shares(model, documents.text, labels, shares)
    # The few sentences in a source file are its comments and strings, which do not speak for the rest.
    whole = (is_code | ~shares.matrix.any(axis=1)) & (letters > 0)
    shares.matrix[whole] = labels[whole, None] == shares.names

    second, first = np.sort(shares.matrix, axis=1)[:, -2:].T
    largest = shares.names[shares.matrix.argmax(axis=1)]
    overruled = (first > 0.5) & (largest != labels)
    labels, scores = np.where(overruled, largest, labels), np.where(overruled, first, scores)
    margins = np.select([overruled, asked], [first - second, leads], np.minimum(first - second, leads))

    traditional = traditional_shares(units, labels == "zh")
    neither = np.isnan(traditional)
    langs, lang_shares = shares.as_lists()
    return {
        "lang": labels,
        "lang_score": np.where(labels == UNKNOWN, 0, scores).astype(np.float32),
        "lang_margin": margins.clip(0, 1).astype(np.float32),
        "langs": langs,
        "lang_shares": lang_shares,
        "letters": letters,
        "script_share": script_shares(units.characters, labels).astype(np.float32),
        "variant": pc.if_else(pa.array(traditional > 0.5, mask=neither), "traditional", "simplified"),
        "traditional_share": pa.array(traditional.astype(np.float32), mask=neither),
    }
