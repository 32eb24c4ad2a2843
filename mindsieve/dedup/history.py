"""The kept documents that later ones are compared with, as sorted key files that are searched but never read whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.dedup.layer import Dedup
from mindsieve.runner import Runner
from mindsieve.workspace.columns import live_rows
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.shard import ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import KeyRange, gather, partitions, read_sorted, write_sorted


@dataclass(frozen=True)
class History:
    shards: dict[int, Shard] = field(default_factory=dict)  # by number
    indexes: dict[str, list[str]] = field(default_factory=dict)  # layer → folders of sorted keys


def remember(runner: Runner, layers: Sequence[Dedup[Any]], shards: Sequence[Shard], history: History) -> History:
    """Adds the shards' live documents. Only those block later ones, so a dropped text never takes its copies along."""
    jobs = []
    for layer in layers:
        inputs = [(shard.number, shard.sorted_keys[layer.name], shard.live_key) for shard in shards]
        for index, part in enumerate(partitions(layer.bands * sum(shard.live_count for shard in shards))):
            key = key_of("index", inputs, part.first, part.last)
            jobs.append(Job(layer.name, "index", f"partition {index}", key, partial(_index, layer.name, shards, part)))
    indexes = {layer.name: list(history.indexes.get(layer.name, [])) for layer in layers}
    for job, receipt in zip(jobs, runner.run(jobs), strict=True):
        indexes[job.layer].append(receipt.folder)
    return History(history.shards | {shard.number: shard for shard in shards}, indexes)


def _index(layer: str, shards: Sequence[Shard], part: KeyRange, workspace: Workspace, folder: Path) -> Receipt:
    kept_keys, kept_references = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for shard in shards:
        keys, references = gather(workspace, layer, [shard], part)
        alive = np.isin(references & ROW_MASK, live_rows(workspace, shard), kind="table")
        kept_keys.append(keys[alive])
        kept_references.append(references[alive])
    write_sorted(folder, np.concatenate(kept_keys), np.concatenate(kept_references))
    documents = sum(shard.live_count for shard in shards)
    return Receipt(documents, documents)


def look_up(workspace: Workspace, indexes: Sequence[str], wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indexed (keys, references) whose key is among `wanted`, which is sorted and has no repeats."""
    found_keys, found_references = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for index in indexes:
        keys, references = read_sorted(workspace.store / index)
        if not len(keys):
            continue
        sought = wanted[KeyRange(keys[0], keys[-1]).within(wanted)]
        starts = keys.searchsorted(sought)
        present = keys[starts] == sought
        starts = starts[present]
        counts = keys.searchsorted(sought[present], "right") - starts
        places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        found_keys.append(np.array(keys[places]))
        found_references.append(np.array(references[places]))
    return np.concatenate(found_keys), np.concatenate(found_references)
