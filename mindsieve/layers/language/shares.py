"""How much of each document is in each language, by the labels of its sentences."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.language.lexicon import FIRST_OTHER_LANGUAGE
from mindsieve.layers.language.model import Model
from mindsieve.layers.language.sentences import Says, Sentences
from mindsieve.layers.language.tables import CHINESE, ENGLISH, FIRST_OTHER, JAPANESE, KOREAN, LABELS, UNLISTED
from mindsieve.text.language_codes import UNKNOWN, short_code
from mindsieve.text.sentences import split_column

_CJK = [CHINESE, JAPANESE, KOREAN]
_HAS_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_SHORTEST_CHARS, _LONGEST_CHARS, _MOST_SENTENCES = 20, 300, 16
SURE = 0.7  # a probability


class Shares(NamedTuple):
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


def table_shares(sentences: Sentences, found: np.ndarray, tally: np.ndarray, has_blocks: np.ndarray) -> Shares:
    """`found` has the documents' own labels, which settle the sentences that say too little."""
    count = len(found)
    cells = np.repeat(np.arange(count) * len(Says), np.diff(sentences.offsets)) + sentences.says
    words = np.bincount(cells, sentences.words, count * len(Says)).reshape(count, len(Says)).astype(float)
    is_cjk = np.isin(found, _CJK)
    # Names and code count for little beside prose, and for next to nothing in a document with code blocks.
    words[:, Says.LATIN] *= np.select([has_blocks, is_cjk], [0.02, 0.1], 1)
    words[:, Says.CODE] *= np.where(is_cjk | has_blocks, 0.01, 0.5)

    listed = tally[:, FIRST_OTHER_LANGUAGE:]
    likeliest = np.where(listed.any(axis=1), FIRST_OTHER + listed.argmax(axis=1), UNLISTED)
    labels: dict[Says, np.ndarray | int] = {
        Says.CHINESE: CHINESE,
        Says.HAN: np.where(np.isin(found, [JAPANESE, KOREAN]), found, CHINESE),
        Says.JAPANESE: JAPANESE,
        Says.KOREAN: KOREAN,
        Says.OTHER_SCRIPT: UNLISTED,
        Says.ENGLISH: ENGLISH,
        Says.FOREIGN: np.where(found >= UNLISTED, found, likeliest),
    }
    matrix = np.zeros((count, len(LABELS)))
    for says in Says:
        matrix[np.arange(count), labels.get(says, found)] += words[:, says]
    return Shares(LABELS, matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9))


def model_shares(model: Model, text: pa.LargeStringArray, labels: np.ndarray, tables: Shares) -> Shares:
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
    sure = (guesses.scores >= SURE) | is_cjk[owners]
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
