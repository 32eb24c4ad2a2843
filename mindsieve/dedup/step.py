"""Dedup across shards: write keys, find collisions by partition, choose survivors, then drop the others."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.dedup.history import History, look_up
from mindsieve.dedup.layer import DUPLICATES, Dedup
from mindsieve.dedup.survivors import choose_survivors
from mindsieve.runner import Runner
from mindsieve.workspace.columns import pick
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import KeyRange, gather, partitions, read_sorted, write_sorted

_NEW = 1 << 62  # set in the references of documents still to be judged, which so sort after the kept ones


def deduplicate(runner: Runner, layers: Sequence[Dedup[Any]], shards: list[Shard], history: History) -> list[Shard]:
    for layer in layers:
        shards = runner.sieve([layer], shards, "keys")
        collisions = [receipt.folder for receipt in runner.run(_collision_jobs(layer, shards, history))]
        # With one key a document, no cluster crosses a partition.
        groups = [[folder] for folder in collisions] if layer.bands == 1 else [collisions]
        by_number = history.shards | {shard.number: shard for shard in shards}
        jobs = [
            Job(
                layer.name,
                "resolve",
                f"{crawl_drop_of(shards)}/partition-{index}",
                key_of(group),
                partial(_resolve, layer, group, by_number),
            )
            for index, group in enumerate(groups)
        ]
        rulings = [runner.workspace.store / receipt.folder for receipt in runner.run(jobs)]
        shards = runner.sieve([layer.ruled_by(rulings)], shards)
    return shards


def _collision_jobs(layer: Dedup[Any], shards: Sequence[Shard], history: History) -> list[Job]:
    indexes = history.folders(layer.name)
    inputs = key_of([(shard.number, shard.sorted_keys[layer.name], shard.live_key) for shard in shards], indexes)
    return [
        Job(
            layer.name,
            "collide",
            f"{crawl_drop_of(shards)}/partition-{index}",
            key_of(inputs, part.first, part.last),
            partial(_collide, layer.name, shards, indexes, part),
        )
        for index, part in enumerate(partitions(layer.bands * sum(shard.live_count for shard in shards)))
    ]


def _collide(
    layer: str, shards: Sequence[Shard], indexes: list[str], part: KeyRange, workspace: Workspace, folder: Path
) -> Receipt:
    """Keeps the keys that more than one document has."""
    keys, references = gather(workspace, layer, shards, part)
    order = keys.argsort(kind="stable")  # merges the sorted runs
    keys, references = keys[order], references[order]
    starts = np.ones(len(keys) + 1, bool)
    starts[1:-1] = keys[1:] != keys[:-1]
    old_keys, old_references = look_up(workspace, indexes, keys[starts[:-1]])
    shared = ~(starts[:-1] & starts[1:])
    shared[keys.searchsorted(old_keys)] = True
    write_sorted(folder, np.append(keys[shared], old_keys), np.append(references[shared] | _NEW, old_references))
    documents = sum(shard.live_count for shard in shards)
    return Receipt(documents, documents)


def _resolve(
    layer: Dedup[Any], collisions: list[str], shards: dict[int, Shard], workspace: Workspace, folder: Path
) -> Receipt:
    parts = [[np.array(mapped) for mapped in read_sorted(workspace.store / name)] for name in collisions]
    keys, references = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    buckets = np.cumsum(np.append(False, keys[1:] != keys[:-1]))[: len(keys)]
    order = references.argsort()
    flagged, owners = np.unique(references[order], return_inverse=True)
    documents, settled = flagged & ~_NEW, int(flagged.searchsorted(_NEW))

    # On disk, so that a corpus of nothing but copies needs no more memory than the page cache can spare.
    scratch = folder / "fingerprints"
    starts = np.flatnonzero(np.diff(flagged >> ROW_BITS, prepend=-1, append=-1))
    with scratch.open("wb") as file:  # not through the mapping, where a full disk is a crash
        for start, stop in pairwise(starts):
            shard, rows = shards[documents[start] >> ROW_BITS], documents[start:stop] & ROW_MASK
            file.write(layer.as_matrix(pick(workspace, shard, layer.column, rows)).data)
        file.write(bytes(4 * layer.words))  # an empty file cannot be mapped
    fingerprints = np.asarray(np.memmap(scratch, np.uint32, "r+")).reshape(-1, layer.words)[:-1]
    scratch.unlink()

    survivors, matches = choose_survivors(owners, buckets[order], fingerprints, settled, layer.min_matches)
    copies = np.flatnonzero(survivors >= 0)
    np.save(folder / DUPLICATES, np.stack([documents[copies], documents[survivors[copies]], matches[copies]]))
    candidates = len(documents) - settled
    return Receipt(candidates, candidates - len(copies), {"duplicate": len(copies)})
