"""Dedup by Bloom filters. A task holds one filter and one shard's keys, and the history is a filter a partition.

A document meets its own crawl drop's filter, which gets half of the error rate, and each earlier one. The nth of those
gets 1/(2n(n + 1)) of it, so that the sum stays below the rate however many there are.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mindsieve.layers.dedup import bloom
from mindsieve.layers.dedup.layer import DUPLICATES, source_ranks
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.mapped import load_array, map_array
from mindsieve.workspace.shard import ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import KeyRange, gather, gather_live

_FILTER, _RANGE = "bloom.npy", "range.npy"


def sift(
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
    own, copies = bloom.new_filter(count, error_rate / 2), []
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
                seen[within] |= bloom.holds(old, keys[within])
            order = references.argsort()
            seen[order] |= bloom.add(own, keys[order])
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
    kept = bloom.new_filter(count, error_rate / (2 * number * (number + 1)))
    for shard in shards:
        bloom.add(kept, gather_live(workspace, layer, shard, part)[0])
    np.save(folder / _FILTER, kept)
    np.save(folder / _RANGE, np.array([part.first, part.last], np.uint64))
    return JobResult(count, count)


def _count(workspace: Workspace, layer: str, shards: Sequence[Shard], part: KeyRange) -> int:
    return sum(len(gather(workspace, layer, [shard], part)[0]) for shard in shards)
