"""What the bigram model says about each document."""

from typing import NamedTuple

import numpy as np

from mindsieve.layers.ppl.bigrams import Model, half_of, log_probabilities
from mindsieve.text.units import Units
from mindsieve.workspace.sorted_keys import scramble

_ORDER_UNITS = 20_000  # of a document's start, which is plenty to show an order
_SHUFFLE = np.argsort(scramble(np.arange(_ORDER_UNITS, dtype=np.uint64) + 1))
_RANKS = np.argsort(_SHUFFLE).astype(np.uint64)


class Scores(NamedTuple):
    """NaN for a document without units."""

    perplexity: np.ndarray
    gain: np.ndarray  # of the bigram over the unigram model, in nats a unit
    order: np.ndarray  # only where the gain is negative: see `_evidence_of_order`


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
