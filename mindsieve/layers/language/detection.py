"""Computes the language columns of a batch.

The whole text gets a label from the built-in tables or from a fastText model. Its sentences are labelled too, which
gives each language's share, and a language with over half of the text overrules the first label. Last come the share of
the label's script, and whether Chinese is Simplified or Traditional.

With a fastText model, the built-in tables still decide what is Chinese, and which sentences are Japanese or Korean.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.layer import Columns
from mindsieve.layers.language.fasttext_model import Model
from mindsieve.layers.language.phrase_weights import Weights
from mindsieve.layers.language.quoted_japanese import without_quoted_japanese
from mindsieve.layers.language.sentence_labels import Label, Sentences, label_sentences
from mindsieve.text.characters import Kind
from mindsieve.text.language_codes import NOT_LATIN, UNKNOWN, short_code
from mindsieve.text.language_id import (
    CHINESE,
    ENGLISH,
    FIRST_OTHER,
    FIRST_OTHER_LANGUAGE,
    JAPANESE,
    KOREAN,
    LABELS,
    UNLISTED,
    Listed,
    count_words,
    identify,
    look_up_words,
)
from mindsieve.text.sentences import split_column
from mindsieve.text.units import Units, split_units

_CJK = [CHINESE, JAPANESE, KOREAN]
_HAS_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_SHORTEST_CHARS, _LONGEST_CHARS, _MOST_SENTENCES = 20, 300, 16
_CONFIDENT = 0.7  # a probability
_EXCERPTS, _EXCERPT_UNITS = 8, 50
_SCRIPTS = dict.fromkeys(NOT_LATIN, 5) | {"zh": 1, "ja": 2, "ko": 3, UNKNOWN: 4}  # places in `scripts` below


class Shares(NamedTuple):
    """How much of each document is in each language."""

    names: np.ndarray  # of the columns
    matrix: np.ndarray  # [document, language]; a row adds up to 1, or to 0 if there are no letters

    def as_lists(self) -> tuple[pa.ListArray, pa.ListArray]:
        """Each document's languages and their shares, the largest first."""
        rounded = self.matrix.round(3)
        rows, columns = rounded.nonzero()
        order = np.lexsort((-rounded[rows, columns], rows))
        offsets = pa.array(rows.searchsorted(np.arange(len(rounded) + 1)), pa.int32())
        names = pa.array(self.names, pa.string()).take(columns[order])
        return pa.ListArray.from_arrays(offsets, names), pa.ListArray.from_arrays(
            offsets, rounded[rows, columns][order]
        )


def language_values(documents: Documents, model: Model | None, is_code: np.ndarray, has_blocks: np.ndarray) -> Columns:
    """`is_code` marks the source files, and `has_blocks` the documents that mix prose and code."""
    units = documents.units
    letters = units.characters[:, Kind.LATIN :].sum(axis=1)
    counts, found, scores, shares = _by_tables(units, has_blocks)
    quoting, unquoted = without_quoted_japanese(documents.text, units.characters)
    if len(quoting):
        _, found[quoting], scores[quoting], again = _by_tables(split_units(unquoted), has_blocks[quoting])
        shares.matrix[quoting] = again.matrix
    labels = LABELS[found]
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
        # A few foreign names mislead fastText, as in "Abos is a commune in the Pyrénées-Atlantiques".
        is_prose = 4 * counts[:, Listed.ENGLISH_STOP] >= units.counts
        misled = (found == ENGLISH) & is_prose & (labels != "en") & (scores < _CONFIDENT)
        labels[misled], scores[misled], leads[misled] = "en", own_scores[misled], 0
        shares = _model_shares(model, documents.text, labels, shares)
    # The few sentences in a source file are its comments and strings, so they do not decide its language.
    whole = (is_code | ~shares.matrix.any(axis=1)) & (letters > 0)
    shares.matrix[whole] = labels[whole, None] == shares.names

    second, first = np.sort(shares.matrix, axis=1)[:, -2:].T
    largest = shares.names[shares.matrix.argmax(axis=1)]
    overruled = (first > 0.5) & (largest != labels)
    labels, scores = np.where(overruled, largest, labels), np.where(overruled, first, scores)
    margins = np.select([overruled, asked], [first - second, leads], np.minimum(first - second, leads))

    traditional = _traditional_shares(units, labels == "zh")
    neither = np.isnan(traditional)
    langs, lang_shares = shares.as_lists()
    return {
        "lang": labels,
        "lang_score": np.where(labels == UNKNOWN, 0, scores).astype(np.float32),
        "lang_margin": margins.clip(0, 1).astype(np.float32),
        "langs": langs,
        "lang_shares": lang_shares,
        "letters": letters,
        "script_share": _script_shares(units.characters, labels).astype(np.float32),
        "variant": pc.if_else(pa.array(traditional > 0.5, mask=neither), "traditional", "simplified"),
        "traditional_share": pa.array(traditional.astype(np.float32), mask=neither),
    }


def _by_tables(units: Units, has_blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Shares]:
    """What `count_words` and `identify` give, and the shares."""
    listed = look_up_words(units)
    counts = count_words(units, listed)
    found, scores = identify(units.characters, counts)
    return counts, found, scores, _table_shares(label_sentences(units, listed), found, counts, has_blocks)


def _table_shares(sentences: Sentences, found: np.ndarray, word_counts: np.ndarray, has_blocks: np.ndarray) -> Shares:
    """The shares by the built-in tables.

    A sentence with too little evidence takes its document's label, from `found`.
    """
    count = len(found)
    cells = np.repeat(np.arange(count) * len(Label), np.diff(sentences.offsets)) + sentences.labels
    words = np.bincount(cells, sentences.words, count * len(Label)).reshape(count, len(Label)).astype(float)
    is_cjk = np.isin(found, _CJK)
    # Names and code count for little beside prose, and for next to nothing in a document with code blocks.
    words[:, Label.LATIN] *= np.select([has_blocks, is_cjk], [0.02, 0.1], 1)
    words[:, Label.CODE] *= np.where(is_cjk | has_blocks, 0.01, 0.5)

    listed = word_counts[:, FIRST_OTHER_LANGUAGE:]
    likeliest = np.where(listed.any(axis=1), FIRST_OTHER + listed.argmax(axis=1), UNLISTED)
    labels: dict[Label, np.ndarray | int] = {
        Label.CHINESE: CHINESE,
        Label.HAN: np.where(np.isin(found, [JAPANESE, KOREAN]), found, CHINESE),
        Label.JAPANESE: JAPANESE,
        Label.KOREAN: KOREAN,
        Label.OTHER_SCRIPT: UNLISTED,
        Label.ENGLISH: ENGLISH,
        Label.FOREIGN: np.where(found >= UNLISTED, found, likeliest),
    }
    matrix = np.zeros((count, len(LABELS)))
    for label in Label:
        matrix[np.arange(count), labels.get(label, found)] += words[:, label]
    return Shares(LABELS, matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9))


def _model_shares(model: Model, text: pa.LargeStringArray, labels: np.ndarray, tables: Shares) -> Shares:
    """Divides what is not Chinese, Japanese or Korean by the model's labels for a sample of its sentences.

    A sentence that the model is not sure of takes its document's label.
    """
    rest = np.delete(tables.matrix, _CJK, axis=1).sum(axis=1)
    asked = np.flatnonzero(rest > 0)
    sentences, owners = _sample_sentences(text.take(asked))
    owners = asked[owners]
    guesses = model.classify(sentences, UNKNOWN)
    is_cjk = np.isin(labels, LABELS[_CJK])
    # What is left of a Chinese document is not Chinese, so there the best guess stands.
    sure = (guesses.scores >= _CONFIDENT) | is_cjk[owners]
    found = np.where(sure, np.array([short_code(label) for label in guesses.labels], object), labels[owners])
    everyone = np.arange(len(labels))
    names, columns = np.unique(np.concatenate([LABELS[_CJK], labels, found]), return_inverse=True)
    of_cjk, of_documents, of_sentences = np.split(columns, [len(_CJK), len(_CJK) + len(labels)])
    matrix = np.zeros((len(labels), len(names)))
    matrix[everyone, of_documents] = 1e-6  # all that a document without sampled sentences has
    np.add.at(matrix, (owners, of_sentences), pc.utf8_length(sentences).to_numpy())
    matrix *= (rest / matrix.sum(axis=1))[:, None]
    matrix[:, of_cjk] += tables.matrix[:, _CJK]
    return Shares(names, matrix)


def _sample_sentences(text: pa.LargeStringArray) -> tuple[pa.LargeStringArray, np.ndarray]:
    """Evenly spread sentences of each text that are long enough to label, and the texts that they are from."""
    split = split_column(text)
    sentences = split.flatten()
    fit = pc.and_not(
        pc.greater_equal(pc.utf8_length(sentences), _SHORTEST_CHARS), pc.match_substring_regex(sentences, _HAS_CJK)
    )
    chosen = np.flatnonzero(fit.to_numpy(zero_copy_only=False))
    owners = pc.list_parent_indices(split).to_numpy()[chosen]
    place = np.arange(len(owners)) - owners.searchsorted(owners)
    spread = place * _MOST_SENTENCES % np.bincount(owners)[owners] < _MOST_SENTENCES
    return pc.utf8_slice_codeunits(sentences.take(chosen[spread]), 0, _LONGEST_CHARS), owners[spread]


def _script_shares(characters: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The share of each document's letters that are in its language's script.

    Scripts other than Latin, hanzi, kana and Hangul count as one.
    """
    han = characters[:, Kind.COMMON_HAN] + characters[:, Kind.RARE_HAN]
    latin, other = characters[:, Kind.LATIN] + characters[:, Kind.ACCENTED_LATIN], characters[:, Kind.OTHER_LETTER]
    scripts = [latin, han, han + characters[:, Kind.KANA], characters[:, Kind.HANGUL], np.maximum(latin, other), other]
    distinct = pa.array(labels, pa.string()).dictionary_encode()
    written_in = np.array([_SCRIPTS.get(label, 0) for label in distinct.dictionary.to_pylist()], int)
    own = np.choose(written_in[distinct.indices.to_numpy()], scripts)
    return own / np.maximum(characters[:, Kind.LATIN :].sum(axis=1), 1)


def _traditional_shares(units: Units, chinese: np.ndarray) -> np.ndarray:
    """The share of Traditional characters among the sampled ones that only one of the two scripts has.

    It is NaN where there are none, and where the document is not Chinese.
    """
    simplified, traditional = _distinctive_characters().weigh(units, chinese, _EXCERPTS, _EXCERPT_UNITS).T
    return traditional / np.where(simplified + traditional > 0, simplified + traditional, np.nan)


@cache
def _distinctive_characters() -> Weights:
    """The common characters of GB 2312 and of Big5 that the other standard lacks."""
    hanzi = "".join(map(chr, range(0x4E00, 0xA000)))
    gb, big5 = (hanzi.encode(name, "ignore").decode(name) for name in ("gb2312", "big5"))
    traditional = [each for each in sorted(set(big5) - set(gb)) if each.encode("big5") < b"\xc7"]
    simplified = sorted(set(gb) - set(big5))
    return Weights([*((each, 0, 1) for each in simplified), *((each, 1, 1) for each in traditional)], 2)
