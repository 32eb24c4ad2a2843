"""A vector for each term, by latent semantic analysis: terms that share passages point the same way."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mindsieve.layers.quality.ngram_table import RARITY, TERM, keys_of, look_up
from mindsieve.layers.quality.unit_windows import FOLDS, WIDTH
from mindsieve.text.units import Units

DIMENSIONS = 64
LEAST_COUNT = 13  # a rarer term's vector would only recall the few documents that it came from
SHIFT = 36  # of a key, for its row
_ROUNDS = 2


def blank_topics(counts: np.ndarray) -> np.ndarray:
    return np.zeros((len(counts) // 64, DIMENSIONS), np.int8)


def learn_topics(topics: np.ndarray, counts: np.ndarray, batches: Iterable[Units]) -> None:
    """Fills in the terms of one language, which thus has all the dimensions to itself."""
    from scipy import sparse  # scoring does without it

    passages = sparse.vstack([_passages(counts, len(topics), units) for units in batches], "csc")
    (used,) = np.nonzero(np.diff(passages.indptr))
    if min(len(used), passages.shape[0]) <= DIMENSIONS:
        return
    passages = passages[:, used].tocsr().sqrt()
    passages = sparse.diags_array(1 / (np.sqrt(passages.power(2).sum(1)) + 1e-6)) @ passages
    basis = np.random.default_rng(0).standard_normal((passages.shape[0], DIMENSIONS), np.float32)
    for _ in range(_ROUNDS):  # subspace iteration
        basis = _orthonormal(passages @ (passages.T @ basis))
    vectors = _orthonormal(passages.T @ basis)
    vectors *= 127 / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    topics[used] = np.clip(topics[used] + vectors.round(), -127, 127)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    values, directions = np.linalg.eigh((columns.T @ columns).astype(float))
    return columns @ (directions / np.sqrt(np.maximum(values, values[-1] * 1e-6))).astype(np.float32)


def _passages(table: np.ndarray, rows: int, units: Units) -> Any:
    """A sparse matrix of the terms' squared weights, with a row for each window's worth of text."""
    from scipy import sparse

    keys = keys_of(units)
    counts = np.empty_like(keys)
    look_up(table, keys, keys.shape[1], FOLDS, counts)
    weights = RARITY[counts[TERM]] * (counts[TERM] >= LEAST_COUNT)
    places = np.arange(len(weights)) - units.offsets[:-1].repeat(units.counts)
    passage, chosen = np.cumsum(places % WIDTH == 0) - 1, weights > 0
    entries = weights[chosen] ** 2, (passage[chosen], keys[TERM, chosen] >> SHIFT & rows - 1)
    return sparse.csr_array(entries, (passage[-1] + 1, rows))
