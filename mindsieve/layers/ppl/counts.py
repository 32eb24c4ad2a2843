"""Counts units and their pairs, and keeps them in a model's file. It holds numbers only, so loading runs no code."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.units import Units
from mindsieve.workspace import old_formats


class Counts(NamedTuple):
    """Pairs are in the order of their first word, and then of their second."""

    words: np.ndarray  # uint32 hashes, rising
    word_counts: np.ndarray
    successors: np.ndarray  # how many pairs each word opens
    seconds: np.ndarray  # each pair's second word, as an index
    pair_counts: np.ndarray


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
