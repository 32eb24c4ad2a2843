"""Finds the candidates: documents that share a key with another, and the buckets in which they meet."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindsieve.engine.history import look_up
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import ROW_BITS, Shard
from mindsieve.workspace.sorted_keys import KeyRange, gather, scramble

NEW = 1 << 62  # set in the references of documents still to be judged, which so sort after the kept ones


class Buckets(NamedTuple):
    """Bucket i has the next sizes[i] members, which are flagged references."""

    members: np.ndarray
    sizes: np.ndarray


class Candidates(NamedTuple):
    """Entry i puts the document flagged[owners[i]] in buckets[i]. Both `flagged` and `owners` rise."""

    flagged: np.ndarray
    owners: np.ndarray
    buckets: np.ndarray


def collide(
    workspace: Workspace, layer: str, shards: Sequence[Shard], indexes: Sequence[str], part: KeyRange
) -> Buckets:
    """A bucket for each key in `part` that a document of the shards shares with another, there or in the indexes."""
    keys, references = gather(workspace, layer, shards, part)
    order = keys.argsort()
    keys = keys[order]
    starts = np.ones(len(keys) + 1, bool)
    starts[1:-1] = keys[1:] != keys[:-1]
    old_keys, old_references = look_up(workspace, indexes, keys[starts[:-1]])
    shared = ~(starts[:-1] & starts[1:])
    shared[keys.searchsorted(old_keys)] = True
    keys, members = np.append(keys[shared], old_keys), np.append(references[order[shared]] | NEW, old_references)
    order = keys.argsort(kind="stable")  # merges the sorted runs
    return Buckets(members[order], _runs(keys[order]))


def link(partitions: Iterable[Buckets]) -> Candidates:
    """Of buckets with the same members only one is kept, since two copies meet in most of their bands."""
    seen, all_members, all_sizes = np.empty(0, np.uint64), [], []
    for members, sizes in partitions:
        digests = np.add.reduceat(scramble(members.view(np.uint64) + np.uint64(1)), sizes.cumsum() - sizes)
        digests, firsts = np.unique(digests, return_index=True)
        places = seen.searchsorted(digests)
        is_new, wanted = seen.searchsorted(digests, "right") == places, np.zeros(len(sizes), bool)
        wanted[firsts[is_new]] = True
        seen = np.insert(seen, places[is_new], digests[is_new])
        all_members.append(members[wanted.repeat(sizes)])
        all_sizes.append(sizes[wanted])
    members, sizes = np.concatenate(all_members), np.concatenate(all_sizes)
    del seen, all_members, all_sizes
    order = members.argsort()
    members.sort()
    entries = _runs(members)
    flagged = members[entries.cumsum() - 1]
    del members
    buckets = np.arange(len(sizes)).repeat(sizes)[order]
    return Candidates(flagged, np.arange(len(flagged)).repeat(entries), buckets)


def by_shard(flagged: np.ndarray) -> list[tuple[int, int]]:
    """(Shard number, how many) for each run of them. A shard with heirs has a run of kept and one of new documents."""
    counts = _runs(flagged >> ROW_BITS)
    return list(zip(((flagged[counts.cumsum() - 1] & ~NEW) >> ROW_BITS).tolist(), counts.tolist(), strict=True))


def save(folder: Path, arrays: Buckets | Candidates) -> None:
    for name, values in arrays._asdict().items():
        np.save(folder / f"{name}.npy", values)


def load(folder: Path, kind: type[Buckets | Candidates]) -> list[np.ndarray]:
    return [map_array(folder / f"{name}.npy") for name in kind._fields]


def _runs(values: np.ndarray) -> np.ndarray:
    """The lengths of the runs of equal values."""
    edges = np.ones(len(values) + 1, bool)
    edges[1:-1] = values[1:] != values[:-1]
    return np.diff(np.flatnonzero(edges))
