"""Sorted files of 64-bit keys, each with its owner: the row or document that it belongs to.

A global step splits the key space into ranges, and each of its tasks maps only one range of every file.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.workspace.columns import live_rows
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.mapped import SparseArray, load_array
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard

KEYS_A_PARTITION = 4_000_000
_SPARE_BITS = 16
SPARE = (1 << _SPARE_BITS) - 1  # if no key of a file has these bits, they hold those of its owner
_KEYS, _OWNERS, _PACKED, _HIGHS = "keys.npy", "owners.npy", "packed.npy", "highs.npy"


@dataclass(frozen=True)
class KeyRange:
    first: int
    last: int

    def within(self, keys: np.ndarray) -> slice:
        return slice(keys.searchsorted(np.uint64(self.first)), keys.searchsorted(np.uint64(self.last), "right"))


EVERY_KEY = KeyRange(0, (1 << 64) - 1)


def partitions(key_count: int) -> list[KeyRange]:
    count = max(1, -(-key_count // KEYS_A_PARTITION))
    return [KeyRange((index << 64) // count, ((index + 1) << 64) // count - 1) for index in range(count)]


def overlapping(folders: list[str], part: KeyRange) -> list[str]:
    """Given a folder for each of the `partitions`, returns those that can hold a key of `part`."""
    first, last = (((key + 1) * len(folders) - 1) >> 64 for key in (part.first, part.last))
    return folders[first : last + 1]


def write_sorted(folder: Path, keys: np.ndarray, owners: np.ndarray) -> None:
    """Where the keys leave their low bits free, the owners' low bits are packed into them, which saves room."""
    if not len(keys) or np.bitwise_or.reduce(keys) & SPARE:
        order = np.argsort(keys)
        np.save(folder / _KEYS, keys[order])
        np.save(folder / _OWNERS, owners[order])
        return
    words, highs = keys | owners.astype(np.uint16), pa.array(owners >> _SPARE_BITS).dictionary_encode()
    np.save(folder / _HIGHS, highs.dictionary.to_numpy())
    if len(highs.dictionary) == 1:
        np.save(folder / _PACKED, np.sort(words))
    else:
        order = np.argsort(words)
        np.save(folder / _PACKED, words[order])
        np.save(folder / _OWNERS, highs.indices.to_numpy().astype(np.min_scalar_type(len(highs.dictionary)))[order])


@dataclass(frozen=True)
class SortedKeys:
    """What `write_sorted` wrote, mapped. Equal keys are in no particular order."""

    words: SparseArray  # the keys, with their owners' low bits in the `spare` ones
    owners: SparseArray | None  # or, with spare bits, the places of their high bits in `highs`, if that has several
    highs: np.ndarray | None = None

    @classmethod
    def open(cls, folder: Path) -> "SortedKeys":
        if (folder / _KEYS).exists():
            return cls(SparseArray(folder / _KEYS), SparseArray(folder / _OWNERS))
        highs = load_array(folder / _HIGHS)
        return cls(SparseArray(folder / _PACKED), SparseArray(folder / _OWNERS) if len(highs) > 1 else None, highs)

    @property
    def spare(self) -> int:
        return 0 if self.highs is None else SPARE

    def span(self, part: KeyRange) -> slice:
        before = np.uint64(part.first - 1 | self.spare) if part.first else None
        start = 0 if before is None else self.words.unchecked.searchsorted(before, "right")
        stop = self.words.unchecked.searchsorted(np.uint64(part.last | self.spare), "right")
        self.words.confirm([start, stop])
        return slice(start, stop)

    def take(self, places: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """(keys, owners), which may still be mapped."""
        words = self.words[places]
        owners = 0 if self.owners is None else self.owners[places]
        if self.highs is None:
            return words, np.asarray(owners)
        return words & ~np.uint64(SPARE), (self.highs << _SPARE_BITS)[owners] | words.astype(np.uint16)


def read_sorted(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    return SortedKeys.open(folder).take(slice(None))


def read_range(workspace: Workspace, folders: Iterable[str], part: KeyRange) -> tuple[np.ndarray, np.ndarray]:
    """The keys in `part` of all the folders, unsorted, and their owners."""
    all_keys, all_owners = [], []
    for folder in folders:
        stored = SortedKeys.open(workspace.store / folder)
        keys, owners = stored.take(stored.span(part))
        all_keys.append(np.array(keys))  # a copy, since every mapping holds a file open
        all_owners.append(np.array(owners))
    return np.concatenate(all_keys), np.concatenate(all_owners)


def gather(workspace: Workspace, layer: str, shards: Iterable[Shard], part: KeyRange) -> tuple[np.ndarray, np.ndarray]:
    """The keys in `part` that `layer` wrote for the shards, unsorted, and references to their documents."""
    all_keys, references = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for shard in shards:
        keys, rows = read_range(workspace, [shard.sorted_keys[layer]], part)
        all_keys.append(keys)
        references.append(rows.astype(np.int64) | shard.number << ROW_BITS)
    return np.concatenate(all_keys), np.concatenate(references)


def gather_live(workspace: Workspace, layer: str, shard: Shard, part: KeyRange) -> tuple[np.ndarray, np.ndarray]:
    """Like `gather`, without the documents that have been dropped since."""
    keys, references = gather(workspace, layer, [shard], part)
    alive = np.isin(references & ROW_MASK, live_rows(workspace, shard), kind="table")
    return keys[alive], references[alive]


def scramble(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: a bijection on uint64 after which every bit depends on all the others."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> 31
