"""An interpolated bigram model over units, with absolute discounting: `fit` counts, `load` smooths, `score` scores.

A model is fitted on each half of a sample, and a document is scored by the half that it cannot be in, so no model has
seen the text that it scores. The model's file holds numbers only, so loading it runs no code.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.hashing import remembered_digest
from mindsieve.text.kernel import kernel
from mindsieve.text.key_table import build_table, look_up
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import Units, split_units
from mindsieve.workspace import old_formats
from mindsieve.workspace.sorted_keys import scramble

VERSION = 1
DISCOUNT = 0.75
_STRETCH = 256  # units that are looked up together
_HALVING_UNITS = 1000  # a sample may hold only the start of a long document
_ORDER_UNITS = 20_000  # of a document's start, which is plenty to show an order
_SHUFFLE = np.argsort(scramble(np.arange(_ORDER_UNITS, dtype=np.uint64) + 1))
_RANKS = np.argsort(_SHUFFLE).astype(np.uint64)


class Counts(NamedTuple):
    """Pairs are in the order of their first word, and then of their second."""

    words: np.ndarray  # uint32 hashes, rising
    word_counts: np.ndarray
    successors: np.ndarray  # how many pairs each word opens
    seconds: np.ndarray  # each pair's second word, as an index
    pair_counts: np.ndarray


class Half(NamedTuple):
    words: np.ndarray  # a key table: unit → row of `of_words`; row 0 is for a unit that was never seen
    of_words: np.ndarray  # ln P(unit), and ln of the weight that it leaves to unseen successors
    pairs: np.ndarray  # a key table: two units → the bits of ln P(second | first), a float32 that is never zero


Model = tuple[Half, ...]


class Scores(NamedTuple):
    """NaN for a document without units."""

    perplexity: np.ndarray  # per unit
    gain: np.ndarray  # of the bigram over the unigram model, in nats a unit
    order: np.ndarray  # only where the gain is negative: see `_evidence_of_order`


def fit(sample: pa.LargeStringArray, path: Path) -> None:
    units = split_units(sample)
    halves = half_of(units)
    write_counts([count_units(units, halves == half) for half in (0, 1)], path)


def half_of(units: Units) -> np.ndarray:
    """0 or 1, from a document's least 5-gram hash: so its copies, and most near copies, fall in the same half."""
    hashes, offsets = shingles(units, 5)
    ends = np.minimum(offsets[:-1] + _HALVING_UNITS, offsets[1:])
    least = np.minimum.reduceat(np.append(hashes, np.uint32(0)), np.column_stack([offsets[:-1], ends]).ravel())[::2]
    return (least & 1).astype(np.int64)


def count_units(units: Units, documents: np.ndarray) -> Counts:
    """In the documents that the mask chooses."""
    hashes = units.hashes[documents.repeat(units.counts)]
    follows = np.ones(len(hashes) + 1, bool)
    follows[0] = follows[units.counts[documents].cumsum()] = False
    pairs = (hashes[:-1].astype(np.uint64) << 32 | hashes[1:])[follows[1:-1]]
    return _indexed(*np.unique(hashes, return_counts=True), *np.unique(pairs, return_counts=True))


def write_counts(halves: Sequence[Counts], path: Path) -> None:
    """Each array has the narrowest type that holds it."""
    with path.open("wb") as file:
        np.savez(file, *(each.astype(np.min_scalar_type(each.max(initial=0))) for half in halves for each in half))


def read_counts(path: Path) -> list[Counts]:
    if halves := old_formats.hashed_bigrams(path):
        return [_indexed(*half) for half in halves]
    with path.open("rb") as file:
        arrays = list(np.load(file).values())
        return [Counts(*arrays[:5]), Counts(*arrays[5:])]


def _indexed(words: np.ndarray, word_counts: np.ndarray, pairs: np.ndarray, pair_counts: np.ndarray) -> Counts:
    successors = np.diff(pairs.searchsorted(words.astype(np.uint64) << 32), append=len(pairs))
    seconds = pc.index_in(pairs.astype(np.uint32), pa.array(words)).to_numpy()
    return Counts(words, word_counts, successors, seconds, pair_counts)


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


def _smoothed(counts: Counts) -> Half:
    words, word_counts, successors, second, pair_counts = counts
    # Unseen units share the mass of one more count for each seen one, as if there were ten times as many.
    total = word_counts.sum() + len(words) + 1.0
    unigram, first = word_counts / total, np.arange(len(words)).repeat(successors)
    followed = np.bincount(first, pair_counts, len(words))
    left_over = np.where(followed > 0, DISCOUNT * successors / np.maximum(followed, 1), 1)
    bigram = (pair_counts - DISCOUNT) / followed[first] + left_over[first] * unigram[second]
    of_words = np.log(np.column_stack([unigram, left_over])).astype(np.float32)
    pairs, of_pairs = words[first].astype(np.uint64) << 32 | words[second], np.log(bigram).astype("f4").view("u4")
    # The commonest go into the tables first, so that most look-ups find their key in the first slot.
    by_word, by_pair = (
        np.argsort(~each.clip(max=255).astype("u1"), kind="stable") for each in (word_counts, pair_counts)
    )
    return Half(
        build_table(words[by_word], by_word + 1),
        np.vstack([[np.log(0.1 / total), 0], of_words]),
        build_table(pairs[by_pair], of_pairs[by_pair]),
    )


def score(model: Model, units: Units) -> Scores:
    halves, counts = half_of(units), np.where(units.counts, units.counts, np.nan)
    of_units, alone = log_probabilities(model, units.hashes, units.offsets, halves)
    bigram, unigram = _sums(of_units, units.offsets) / counts, _sums(alone, units.offsets) / counts
    order, doubtful = np.full(len(counts), np.nan), np.flatnonzero(bigram < unigram)
    order[doubtful] = _evidence_of_order(model, units, of_units, doubtful, halves[doubtful])
    return Scores(np.exp(-bigram), bigram - unigram, order)


def _evidence_of_order(
    model: Model, units: Units, bigram: np.ndarray, documents: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """How far the documents beat shuffles of themselves, in standard errors: by likelihood, plus by repeated pairs.

    Text that the model has seen little of, such as classical Chinese or code, has as poor a gain as word salad has.
    But only word salad loses nothing by being shuffled.
    """
    counts = np.minimum(units.counts[documents], _ORDER_UNITS)
    offsets, owners = np.append(0, counts.cumsum()), np.arange(len(counts), dtype=np.uint64).repeat(counts)
    places = np.arange(offsets[-1]) - offsets[:-1].repeat(counts)
    chosen = units.offsets[documents].repeat(counts) + places
    written, advantage = units.hashes[chosen], bigram[chosen]
    # Each document's places in the order of their ranks. Sorting is faster than argsort.
    shuffle = (np.sort(owners << 32 | _RANKS[places]) & 0xFFFFFFFF).view(np.int64)
    shuffle = _SHUFFLE[shuffle] + offsets[:-1].repeat(counts)

    advantage[shuffle] -= log_probabilities(model, written[shuffle], offsets, halves)[0]
    by_likelihood = _sums(advantage, offsets) / np.sqrt(_sums(advantage**2, offsets) + 1e-9)

    def repeated_pairs(hashes: np.ndarray) -> np.ndarray:
        pairs = scramble((np.roll(hashes, 1) * (places > 0)).astype(np.uint64) << 32 | hashes)
        keys = np.sort(owners << 40 | pairs >> 24)
        return _sums(np.append(False, keys[1:] == keys[:-1]).astype(float), offsets)

    real, by_chance = repeated_pairs(written), repeated_pairs(written[shuffle])
    return by_likelihood + (real - by_chance) / np.sqrt(real + by_chance + 1)


def _sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    sums, filled = np.zeros(len(offsets) - 1), np.diff(offsets) > 0
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled])
    return sums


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
