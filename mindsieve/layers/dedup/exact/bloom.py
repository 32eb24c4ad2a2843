"""Exact dedup by Bloom filters. A task holds one filter and one shard's keys, and no key is stored for later.

A document is looked up in its own crawl drop's filter, which gets half of the error rate, and in each earlier one. The
nth of those gets 1/(2n(n + 1)) of the rate, so that the sum stays below it however many there are.

Filters cannot be merged, so the work for a crawl drop grows with the number of earlier ones.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mindsieve.layers.dedup.duplicates import DUPLICATES
from mindsieve.layers.dedup.signer import source_ranks
from mindsieve.text.kernel import kernel
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.mapped import load_array, map_array
from mindsieve.workspace.shard import ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import KeyRange, gather, gather_live

_FILTER, _RANGE = "bloom.npy", "range.npy"
_HEADER = 1  # word, which holds the number of probes


def find_duplicates(
    layer: str,
    error_rate: float,
    priority: Sequence[str],
    shards: Sequence[Shard],
    earlier: Sequence[str],
    part: KeyRange,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """Finds the documents whose key an earlier crawl drop, a better source or an earlier document seems to have."""
    count = _count(workspace, layer, shards, part)
    own, copies = new_filter(count, error_rate / 2), []
    ranges = {name: KeyRange(*load_array(workspace.store / name / _RANGE).tolist()) for name in earlier}
    ranges = {name: span for name, span in ranges.items() if span.first <= part.last and span.last >= part.first}
    for rank in range(len(priority) + 1):
        for shard in shards:
            keys, references = gather(workspace, layer, [shard], part)
            ranks = source_ranks(open_documents(workspace, shard, np.arange(shard.rows)), priority)
            in_turn = ranks[references & ROW_MASK] == rank
            keys, references = keys[in_turn], references[in_turn]
            seen = np.zeros(len(keys), bool)
            for name, span in ranges.items() if len(keys) else []:
                old, within = map_array(workspace.store / name / _FILTER), span.within(keys)
                seen[within] |= holds(old, keys[within])
            order = references.argsort()
            seen[order] |= add(own, keys[order])
            copies.append(references[seen])
    found = np.sort(np.concatenate([np.empty(0, np.int64), *copies]))
    np.save(folder / DUPLICATES, found[None])
    return JobResult(count, count - len(found), {"probable_duplicate": len(found)})


def write_filter(
    layer: str,
    error_rate: float,
    number: int,
    shards: Sequence[Shard],
    part: KeyRange,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """Of the live documents, as the history's filter of that `number`, from 1."""
    count = sum(len(gather_live(workspace, layer, shard, part)[0]) for shard in shards)
    kept = new_filter(count, error_rate / (2 * number * (number + 1)))
    for shard in shards:
        add(kept, gather_live(workspace, layer, shard, part)[0])
    np.save(folder / _FILTER, kept)
    np.save(folder / _RANGE, np.array([part.first, part.last], np.uint64))
    return JobResult(count, count)


def _count(workspace: Workspace, layer: str, shards: Sequence[Shard], part: KeyRange) -> int:
    return sum(len(gather(workspace, layer, [shard], part)[0]) for shard in shards)


def new_filter(keys: int, error_rate: float) -> np.ndarray:
    """A filter for well-mixed 64-bit keys. With that many in it, it claims another with at most that chance."""
    probes = math.ceil(-math.log2(error_rate))
    bits = -probes * keys / math.log(1 - error_rate ** (1 / probes))
    bloom = np.zeros(_HEADER + int(bits) // 64 + 2, np.uint64)
    bloom[0] = probes
    return bloom


def add(bloom: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Adds the keys in turn, and tells for each whether it seemed to be there already."""
    return _seen(bloom, keys, True)


def holds(bloom: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return _seen(bloom, keys, False)


def _seen(bloom: np.ndarray, keys: np.ndarray, adding: bool) -> np.ndarray:
    seen = np.ones(len(keys), bool)
    _probe(bloom[_HEADER:].view(np.int64), int(bloom[0]), keys.view(np.int64), adding, seen)
    return seen


@kernel
def _probe(words: np.ndarray, probes: int, keys: np.ndarray, adding: bool, seen: np.ndarray) -> None:
    """Clears `seen` for each key that has a bit which is not set, and sets those bits if `adding`."""
    for index in range(len(keys)):
        state = keys[index]
        for _ in range(probes):
            state = state * 0x5851F42D4C957F2D + 0x14057B7EF767814F
            mixed = (state ^ state >> 32 & 0xFFFFFFFF) * 0x2545F4914F6CDD1D
            word, bit = (mixed >> 32 & 0xFFFFFFFF) * len(words) >> 32, 1 << (mixed >> 26 & 63)
            if not words[word] & bit:
                seen[index] = False
                if not adding:
                    break
                words[word] |= bit
