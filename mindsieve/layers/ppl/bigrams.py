"""An interpolated bigram model over units, with absolute discounting, fitted on each half of a sample.

A document is scored by the half that it cannot be in, so no model has seen the text that it scores.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.io.hashing import remembered_digest
from mindsieve.layers.ppl.counts import Counts, count_units, read_counts, write_counts
from mindsieve.text.kernel import kernel
from mindsieve.text.key_table import build_table, look_up
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import Units, split_units

VERSION = 1
DISCOUNT = 0.75
_STRETCH = 256  # units that are looked up together
_HALVING_UNITS = 1000  # a sample may hold only the start of a long document


class Half(NamedTuple):
    words: np.ndarray  # a key table: unit → row of `of_words`; row 0 is for a unit that was never seen
    of_words: np.ndarray  # ln P(unit), and ln of the weight that it leaves to unseen successors
    pairs: np.ndarray  # a key table: two units → the bits of ln P(second | first), a float32 that is never zero


Model = tuple[Half, ...]


def half_of(units: Units) -> np.ndarray:
    """0 or 1, from a document's least 5-gram hash: so its copies, and most near copies, fall in the same half."""
    hashes, offsets = shingles(units, 5)
    ends = np.minimum(offsets[:-1] + _HALVING_UNITS, offsets[1:])
    least = np.minimum.reduceat(np.append(hashes, np.uint32(0)), np.column_stack([offsets[:-1], ends]).ravel())[::2]
    return (least & 1).astype(np.int64)


def fit(sample: pa.LargeStringArray, path: Path) -> None:
    units = split_units(sample)
    halves = half_of(units)
    write_counts([count_units(units, halves == half) for half in (0, 1)], path)


@dataclass(frozen=True)
class _ModelFile:
    digest: str
    path: Path = field(compare=False)


def load(path: Path) -> Model:
    """Remembered by content, so the load that tries a new model out is the one that scoring needs."""
    return _loaded(_ModelFile(remembered_digest(path), path))


@lru_cache(maxsize=4)
def _loaded(file: _ModelFile) -> Model:
    return tuple(map(_smoothed, read_counts(file.path)))


def log_probabilities(
    model: Model, units: np.ndarray, offsets: np.ndarray, own_halves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's ln P under the bigram and the unigram model, of the half that its document is not in."""
    bigram, unigram = np.empty(len(units)), np.empty(len(units))
    keys, found, collided = np.empty(_STRETCH, np.uint64), *np.empty((2, _STRETCH), np.uint32)
    for number, half in enumerate(model):
        documents = np.flatnonzero(own_halves != number)
        _look_up(
            units, offsets, documents, half.words, half.of_words, half.pairs, keys, found, collided, bigram, unigram
        )
    return bigram, unigram


def _smoothed(counts: Counts) -> Half:
    words, word_counts, successors, second, pair_counts = counts
    # Unseen units share the mass of one more count for each seen one, as if there were ten times as many.
    total = word_counts.sum() + len(words) + 1.0
    unigram, first = word_counts / total, np.arange(len(words)).repeat(successors)
    followed = np.bincount(first, pair_counts, len(words))
    left_over = np.where(followed > 0, DISCOUNT * successors / np.maximum(followed, 1), 1)
    bigram = (pair_counts - DISCOUNT) / followed[first] + left_over[first] * unigram[second]
    of_words = np.log(np.column_stack([unigram, left_over])).astype(np.float32)
    return Half(
        build_table(words, np.arange(len(words)) + 1),
        np.vstack([[np.log(0.1 / total), 0], of_words]),
        build_table(words[first].astype(np.uint64) << 32 | words[second], np.log(bigram).astype("f4").view("u4")),
    )


@kernel
def _look_up(
    units: np.ndarray,
    offsets: np.ndarray,
    documents: np.ndarray,
    words: np.ndarray,
    of_words: np.ndarray,
    pairs: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
    collided: np.ndarray,
    bigram: np.ndarray,
    unigram: np.ndarray,
) -> None:
    """bigram[i] = ln P(units[i] | units[i - 1]) and unigram[i] = ln P(units[i]). A document's first has no context."""
    seen = found.view(np.float32)
    for document in documents:
        start, end, left_over = offsets[document], offsets[document + 1], 0.0
        for first in range(start, end, _STRETCH):
            size = min(end - first, _STRETCH)
            look_up(units[first : first + size], words, found, collided)
            for index in range(size):
                at, word = np.uint64(first + index), found[index]
                unigram[at], bigram[at] = of_words[word, 0], left_over + of_words[word, 0]
                left_over = of_words[word, 1]
            if first == start:
                first, size = first + 1, size - 1
            for index in range(size):
                before, unit = units[np.uint64(first + index - 1)], units[np.uint64(first + index)]
                keys[index] = np.uint64(before) << np.uint64(32) | unit
            look_up(keys[:size], pairs, found, collided)
            for index in range(size):
                at = np.uint64(first + index)
                bigram[at] = seen[index] + bigram[at] * (np.int64(found[index]) - 1 >> 32 & 1)  # 1 if unseen
