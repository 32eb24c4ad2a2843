"""Builds the three tables that the quality features are looked up in: n-gram counts, topic vectors and log-odds.

Counting learns in a second what gradient descent would learn slowly. `layers/quality/window_features.py` reads them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from mindsieve.layers.quality.ngram_table import (
    COUNT_SHIFT,
    FINGERPRINT_SHIFT,
    MOST_COUNTED,
    RARITY,
    TERM,
    find_slot,
    keys_of,
    look_up,
)
from mindsieve.layers.quality.unit_windows import FOLDS, WIDTH, Windows, split_keys
from mindsieve.layers.quality.window_features import (
    FAULTS,
    LEAST_TOPIC_COUNT,
    LOG_ODDS_SCALE,
    LOG_ODDS_SHIFT,
    TOPIC_DIMENSIONS,
    TOPIC_SHIFT,
)
from mindsieve.text.kernel import kernel
from mindsieve.text.units import Units

_ROUNDS = 2  # of subspace iteration
_PRIOR = 4  # added to both counts of a log-odds ratio


def count_ngrams(batches: Iterable[Units], units: int) -> np.ndarray:
    """The n-gram table of the batches, sized for about that many units."""
    table = np.zeros(1 << max(units.bit_length(), 16), np.uint32)  # most n-grams repeat, so it is half empty
    for batch in batches:
        _add(table, keys_of(batch), (split_keys(batch) % FOLDS).repeat(batch.counts))
    return table


@kernel
def _add(table: np.ndarray, keys: np.ndarray, folds: np.ndarray) -> None:
    for order in range(TERM):
        for at in range(len(folds)):
            key = keys[order, at]
            slot = find_slot(table, key)
            if slot >= 0:
                entry = np.int64(table[slot]) | (key >> 54 & 0x3FF) << FINGERPRINT_SHIFT | 1 << folds[at]
                table[slot] = entry + (entry >> COUNT_SHIFT & MOST_COUNTED < MOST_COUNTED) * (1 << COUNT_SHIFT)


def blank_topics(counts: np.ndarray) -> np.ndarray:
    return np.zeros((len(counts) // 64, TOPIC_DIMENSIONS), np.int8)


def learn_topics(topics: np.ndarray, counts: np.ndarray, batches: Iterable[Units]) -> None:
    """Adds vectors for one language's terms by latent semantic analysis, so that terms used together point alike."""
    passages = sparse.vstack([_passages(counts, len(topics), units) for units in batches], "csc")
    (used,) = np.nonzero(np.diff(passages.indptr))
    if min(len(used), passages.shape[0]) <= TOPIC_DIMENSIONS:
        return
    passages = passages[:, used].tocsr().sqrt()
    passages = sparse.diags_array(1 / (np.sqrt(passages.power(2).sum(1)) + 1e-6)) @ passages
    basis = np.random.default_rng(0).standard_normal((passages.shape[0], TOPIC_DIMENSIONS), np.float32)
    for _ in range(_ROUNDS):
        basis = _orthonormal(passages @ (passages.T @ basis))
    vectors = _orthonormal(passages.T @ basis)
    vectors *= 127 / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    topics[used] = np.clip(topics[used] + vectors.round(), -127, 127)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    values, directions = np.linalg.eigh((columns.T @ columns).astype(float))
    return columns @ (directions / np.sqrt(np.maximum(values, values[-1] * 1e-6))).astype(np.float32)


def _passages(table: np.ndarray, rows: int, units: Units) -> Any:
    """A sparse matrix of the terms' squared weights, with a row for each window's worth of text."""
    keys = keys_of(units)
    counts = np.empty_like(keys)
    look_up(table, keys, keys.shape[1], FOLDS, counts)
    weights = RARITY[counts[TERM]] * (counts[TERM] >= LEAST_TOPIC_COUNT)
    places = np.arange(len(weights)) - units.offsets[:-1].repeat(units.counts)
    passage, chosen = np.cumsum(places % WIDTH == 0) - 1, weights > 0
    entries = weights[chosen] ** 2, (passage[chosen], keys[TERM, chosen] >> TOPIC_SHIFT & rows - 1)
    return sparse.csr_array(entries, (passage[-1] + 1, rows))


def learn_log_odds(windows: Windows, kinds: np.ndarray) -> np.ndarray:
    """The log-odds of each unigram and bigram in the worse texts against the better ones, for each kind of fault.

    The windows come in pairs, the better first, and `kinds` has an entry for each pair. Each fold gets the odds of the
    other folds.
    """
    rows = 1 << min(max(int(windows.lengths.sum() // 16).bit_length(), 12), 19)
    odds, slots = np.zeros((rows, FOLDS, len(FAULTS)), np.int8), keys_of(windows.units)[:2] >> LOG_ODDS_SHIFT & rows - 1
    for fault, names in enumerate(FAULTS):
        others = []
        for side in (0, 1):
            some = windows.where(2 * np.flatnonzero(np.isin(kinds, names)) + side)
            cells = slots[:, some.places()] * FOLDS + some.folds.repeat(some.lengths)
            seen = np.bincount(cells.ravel(), minlength=rows * FOLDS).reshape(rows, FOLDS).astype(np.float32)
            others.append(seen.sum(1, keepdims=True) - seen + _PRIOR)
        odds[:, :, fault] = np.clip(np.log(others[1] / others[0]) * LOG_ODDS_SCALE, -127, 127).round()
    return odds
