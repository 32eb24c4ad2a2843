"""What later crawl drops are compared with: indexes of sorted keys, which are searched but never read whole.

A Bloom filter stands before each index, since most keys are absent and every search costs a read from disk. After 20
million documents and with a cold page cache, it halves what a whole run reads and saves a sixth of its time
(benchmarks/history.py).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import SparseArray, load_array
from mindsieve.workspace.shard import Index, Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import (
    EVERY_KEY,
    KeyRange,
    SortedKeys,
    overlapping,
    partitions,
    read_range,
    scramble,
    write_sorted,
)

_FENCES = "fences.npy"  # the first key of every block, so that a search touches only one; then the last key
_BLOCK = 256
_FILTER = "filter.npy"  # a Bloom filter, a fifth of the keys' size, that spares 99 of 100 searches for an absent key
_KEYS_A_WORD, _BITS_A_KEY = 5, 5
_MERGE_FROM = 8  # indexes; merging keeps their number logarithmic in the crawl drops'


@dataclass(frozen=True)
class History:
    shards: dict[int, Shard] = field(default_factory=dict)  # by number
    indexes: dict[str, list[Index]] = field(default_factory=dict)  # by layer, oldest first

    def with_shards(self, shards: Sequence[Shard], indexes: dict[str, list[Index]]) -> "History":
        return History(self.shards | {shard.number: shard for shard in shards}, indexes)

    def folders(self, layer: str, part: KeyRange = EVERY_KEY) -> list[str]:
        return _folders(self.indexes.get(layer, []), part)


def add_index(
    runner: Runner, layer: str, shards: Sequence[Shard], index: Index, history: History, can_merge: bool = True
) -> History:
    """Adds the index of these shards, whose folders `write_index` wrote."""
    indexes = [*history.indexes.get(layer, []), index]
    if can_merge and len(newest := indexes[how_many_stay([each.keys for each in indexes]) :]) > 1:
        keys, inputs = sum(each.keys for each in newest), key_of(_folders(newest, EVERY_KEY))
        jobs = index_jobs(layer, shards, keys, inputs, lambda part: partial(_merge, _folders(newest, part), part))
        indexes[-len(newest) :] = [Index(keys, [result.folder for result in runner.run(jobs)])]
    return History(history.shards, history.indexes | {layer: indexes})


def _folders(indexes: Iterable[Index], part: KeyRange) -> list[str]:
    return [folder for index in indexes for folder in overlapping(index.folders, part)]


def index_jobs(
    layer: str,
    shards: Sequence[Shard],
    keys: int,
    inputs: str,
    work_on: Callable[[KeyRange], Callable[[Workspace, Path], JobResult]],
) -> list[Job[JobResult]]:
    """One for each partition of so many keys."""
    name = f"{crawl_drop_of(shards)}/partition"
    return [
        Job(layer, "index", f"{name}-{number}", key_of("index", inputs, part.first, part.last), work_on(part))
        for number, part in enumerate(partitions(keys))
    ]


def how_many_stay(sizes: list[int]) -> int:
    """The newest indexes merge once they are many, from the first that the later ones have outgrown threefold."""
    outgrown = (at for at in range(len(sizes) - _MERGE_FROM + 1) if 3 * sizes[at] <= sum(sizes[at + 1 :]))
    return next(outgrown, len(sizes) - 1)


def _merge(indexes: list[str], part: KeyRange, workspace: Workspace, folder: Path) -> JobResult:
    write_index(folder, *read_range(workspace, indexes, part))
    return JobResult(0, 0)


def write_index(folder: Path, keys: np.ndarray, references: np.ndarray) -> None:
    write_sorted(folder, keys, references)
    stored = SortedKeys.open(folder)
    keys = stored.words[:] & ~np.uint64(stored.spare)
    fences, bloom = np.append(keys[::_BLOCK], keys[-1:]), np.zeros(len(keys) // _KEYS_A_WORD + 2, np.uint64)
    if len(keys):
        np.bitwise_or.at(bloom, *_filter_bits(keys, fences, len(bloom), stored.spare))
    np.save(folder / _FENCES, fences)
    np.save(folder / _FILTER, bloom)


def look_up(workspace: Workspace, folders: Sequence[str], wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indexed (keys, references) whose key is among `wanted`, which is sorted and has no repeats."""
    found_keys, found_references = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for folder in (workspace.store / name for name in folders):
        fences = load_array(folder / _FENCES)
        if not len(fences) or not len(sought := wanted[KeyRange(fences[0], fences[-1]).within(wanted)]):
            continue
        bloom, stored = SparseArray(folder / _FILTER), SortedKeys.open(folder)
        words, bits = _filter_bits(sought, fences, len(bloom), stored.spare)
        sought = sought[(_advised(bloom, len(words))[words] & bits == bits) & (sought & stored.spare == 0)]
        words, fences = _advised(stored.words, len(sought)).unchecked, fences[:-1]
        starts = _search(words, fences, sought, "left")
        counts = _search(words, fences, sought | stored.spare, "right") - starts
        stored.words.confirm([starts, starts + counts])
        places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        if stored.owners is not None:
            _advised(stored.owners, len(places))
        keys, references = stored.take(places)
        found_keys.append(keys)
        found_references.append(references)
    return np.concatenate(found_keys), np.concatenate(found_references)


def values_of(workspace: Workspace, folders: Sequence[str], keys: np.ndarray, absent: int) -> np.ndarray:
    """For any keys, what the indexes hold for each, which must be at most one value."""
    wanted, places = np.unique(keys, return_inverse=True)
    found, values = look_up(workspace, folders, wanted)
    by_key = np.full(len(wanted), absent, np.int64)
    by_key[wanted.searchsorted(found)] = values
    return by_key[places]


def _filter_bits(keys: np.ndarray, fences: np.ndarray, words: int, spare: int) -> tuple[np.ndarray, np.ndarray]:
    """Each key's word of the filter, which rises with the key, and the bits of it that stand for the key."""
    bits, mixed = np.zeros(len(keys), np.uint64), scramble(keys) if spare else keys
    for shift in range(0, 6 * _BITS_A_KEY, 6):
        bits |= np.uint64(1) << (mixed >> shift & 63)
    return ((keys - fences[0]) // ((fences[-1] - fences[0]) // words + 1)).astype(np.int64), bits


def _advised(array: SparseArray, look_ups: int) -> SparseArray:
    array.file.expect_few_reads(look_ups)
    return array


def _search(keys: np.ndarray, fences: np.ndarray, sought: np.ndarray, side: Any) -> np.ndarray:
    """keys.searchsorted(sought, side), looking into one block for each."""
    is_before = np.less if side == "left" else np.less_equal
    low = np.maximum(fences.searchsorted(sought, side) - 1, 0) * _BLOCK
    step = _BLOCK
    while step := step // 2:
        ahead = np.minimum(low + step, len(keys) - 1)
        low = np.where(is_before(keys[ahead], sought), ahead, low)
    return low + is_before(keys[low], sought)
