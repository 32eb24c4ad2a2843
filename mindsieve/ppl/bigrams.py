"""An interpolated bigram model over units, with absolute discounting, fitted on each half of a sample.

A document is scored by the half that it cannot be in, so no model has seen the text that it scores.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import Units, split_units

VERSION = 1
DISCOUNT = 0.75
_HALVING_UNITS = 1000  # a sample may hold only the start of a long document
_SPREAD = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Model:
    """Open-addressing tables of (key, value) pairs, with one row for each half."""

    words: np.ndarray  # unit → ln P(unit), ln of the weight that it leaves to unseen successors
    pairs: np.ndarray  # two units → ln P(second | first)
    unknown: np.ndarray  # ln P of a unit that was never seen


def half_of(units: Units) -> np.ndarray:
    """0 or 1, from a document's least 5-gram hash: so its copies, and most near copies, fall in the same half."""
    hashes, offsets = shingles(units, 5)
    ends = np.minimum(offsets[:-1] + _HALVING_UNITS, offsets[1:])
    least = np.minimum.reduceat(np.append(hashes, np.uint32(0)), np.column_stack([offsets[:-1], ends]).ravel())[::2]
    return (least & 1).astype(np.int64)


def fit(sample: pa.LargeStringArray, path: Path) -> None:
    """Stores the counts of each half. The file holds numbers only, and loading it runs no code."""
    units = split_units(sample)
    halves = half_of(units).repeat(units.counts)
    follows = np.ones(len(units.hashes) + 1, bool)
    follows[units.offsets] = False
    pairs = np.roll(units.hashes, 1).astype(np.uint64) << 32 | units.hashes
    with path.open("wb") as file:
        for half in (0, 1):
            for keys in (units.hashes[halves == half], pairs[(halves == half) & follows[:-1]]):
                distinct, counts = np.unique(keys, return_counts=True)
                np.save(file, distinct)
                np.save(file, counts.astype(np.uint32))


@lru_cache(maxsize=4)
def load(path: Path) -> Model:
    with path.open("rb") as file:
        halves = [[np.load(file) for _ in range(4)] for _ in (0, 1)]
    word_table, pair_table = (_empty_table(max(len(half[at]) for half in halves)) for at in (0, 2))
    unknown = np.empty(2)
    for half, (words, word_counts, pairs, pair_counts) in enumerate(halves):
        # Unseen units share the mass of one more count for each seen one, as if there were ten times as many.
        total = word_counts.sum() + len(words) + 1.0
        unigram, unknown[half] = word_counts / total, np.log(0.1 / total)
        first, second = words.searchsorted(pairs >> 32), words.searchsorted(pairs & 0xFFFFFFFF)
        followed = np.bincount(first, pair_counts, len(words))
        successors = np.bincount(first, minlength=len(words))
        left_over = np.where(followed > 0, DISCOUNT * successors / np.maximum(followed, 1), 1)
        bigram = (pair_counts - DISCOUNT) / followed[first] + left_over[first] * unigram[second]
        _insert(word_table[half], words.astype(np.int64), _pack(np.log(unigram), np.log(left_over)))
        _insert(pair_table[half], pairs.view(np.int64), _pack(np.log(bigram), np.ones(len(pairs))))
    return Model(word_table, pair_table, unknown)


def log_probabilities(
    model: Model, units: np.ndarray, offsets: np.ndarray, own_halves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's ln P under the bigram and the unigram model, of the half that its document is not in."""
    bigram, unigram = np.empty(len(units)), np.empty(len(units))
    floats = [table.view(np.float32) for table in (model.words, model.pairs)]
    _look_up(units, offsets, 1 - own_halves, model.words, model.pairs, *floats, model.unknown, bigram, unigram)
    return bigram, unigram


def _empty_table(entries: int) -> np.ndarray:
    return np.zeros((2, 2 << (2 * entries).bit_length()), np.int64)


def _pack(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.column_stack([first, second]).astype(np.float32).view(np.int64).ravel()


@kernel
def _home(table_length: int, key: int) -> np.uint64:
    return np.uint64(key * _SPREAD >> 32 & table_length - 2)


@kernel
def _slot(table: np.ndarray, key: int) -> np.uint64:
    """Where the key is, or else the empty place where it would be. A key's value follows it, and is never zero."""
    at = _home(len(table), key)
    while table[at] != key and table[at + np.uint64(1)]:
        at = at + np.uint64(2) & np.uint64(len(table) - 2)
    return at


@kernel
def _insert(table: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(keys)):
        at = _slot(table, keys[index])
        table[at], table[at + np.uint64(1)] = keys[index], values[index]


@kernel
def _look_up(
    units: np.ndarray,
    offsets: np.ndarray,
    halves: np.ndarray,
    word_tables: np.ndarray,
    pair_tables: np.ndarray,
    word_floats: np.ndarray,
    pair_floats: np.ndarray,
    unknown: np.ndarray,
    bigram: np.ndarray,
    unigram: np.ndarray,
) -> None:
    """bigram[i] = ln P(units[i] | units[i - 1]) and unigram[i] = ln P(units[i]). A document's first has no context."""
    for document in range(len(halves)):
        half = halves[document]
        words, word_values = word_tables[half], word_floats[half]
        pairs, pair_values = pair_tables[half], pair_floats[half]
        # Without branches, the processor fetches many slots at once. The real look-ups then find them in its cache.
        for at in range(offsets[document], offsets[document + 1]):
            bigram[at] = pairs[_home(len(pairs), np.int64(units[at - 1]) << 32 | np.int64(units[at]))]
        for at in range(offsets[document], offsets[document + 1]):
            before, unit = np.int64(units[at - 1]), np.int64(units[at])
            word, pair = np.int64(_slot(words, unit)), np.int64(_slot(pairs, before << 32 | unit))
            unigram[at] = word_values[2 * word + 2] if words[word + 1] else unknown[half]
            if at == offsets[document]:
                bigram[at] = unigram[at]
            elif pairs[pair + 1]:
                bigram[at] = pair_values[2 * pair + 2]
            else:
                bigram[at] = word_values[2 * np.int64(_slot(words, before)) + 3] + unigram[at]
