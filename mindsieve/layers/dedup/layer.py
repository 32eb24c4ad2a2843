"""What a dedup layer is: a fingerprint of words, bands of it as keys, and a rule for when two are copies."""

from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.dedup import DedupSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.groups import labels, places
from mindsieve.layer import Hit
from mindsieve.layers.dedup.survivors import Likeness
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import ROW_BITS
from mindsieve.workspace.sorted_keys import scramble

Settings = TypeVar("Settings", bound=DedupSettings)

DUPLICATES = "duplicates.npy"  # three rows: duplicates in rising order, their survivors, and their similarity's bits


class Contents(NamedTuple):
    shingles: np.ndarray  # uint32: each document's different ones, in rising order
    counts: np.ndarray  # of each document's shingles
    completeness: np.ndarray  # of copies from equally good sources, the first with the highest value stays


class Dedup(KeyedFilter[Settings]):
    """Passes a shard twice: first it writes keys, and after the global step it drops what that found."""

    mapped = True
    step = "keys"
    word: type[np.unsignedinteger] = np.uint32
    words: int
    bands: int
    likeness: Likeness
    error_rate: float | None = None  # if set, Bloom filters stand in for the keys of kept documents
    rulings: tuple[Path, ...] | None = None

    @property
    def column(self) -> str:
        return self.schema.names[0]

    @property
    def fingerprint_bytes(self) -> int:
        return self.words * np.dtype(self.word).itemsize

    def as_column(self, fingerprints: np.ndarray) -> pa.Array:
        buffers = [None, pa.py_buffer(fingerprints)]
        return pa.Array.from_buffers(pa.binary(self.fingerprint_bytes), len(fingerprints), buffers)

    def as_matrix(self, column: pa.Array) -> np.ndarray:
        words = np.frombuffer(column.buffers()[1] or b"", self.word, (column.offset + len(column)) * self.words)
        return words.reshape(-1, self.words)[column.offset :]

    def band_values(self, fingerprints: np.ndarray) -> np.ndarray:
        """A uint64 for each document and band. Here a band is a run of words."""
        width = self.words // self.bands
        bands = fingerprints[:, : self.bands * width].reshape(len(fingerprints), self.bands, width)
        weights = scramble(np.arange(1, self.bands * width + 1, dtype=np.uint64)) | np.uint64(1)
        return np.einsum("dbw,bw->db", bands, weights.reshape(self.bands, width))

    def contents(self, documents: Documents) -> Iterator[Contents]:
        """Batch by batch. Where there are no shingles, the fingerprint decides."""
        nothing = np.zeros(len(documents), np.int64)
        yield Contents(np.empty(0, np.uint32), nothing, nothing)

    def sort_keys(self, documents: Documents) -> np.ndarray | None:
        if self.rulings is not None:
            return None
        values = self.band_values(self.as_matrix(documents.column(self.column)))
        if self.settings.scope != "global":
            groups = pc.dictionary_encode(labels(documents, self.settings.scope))
            salts = np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in groups.dictionary.to_pylist()], "u8")
            values += salts[groups.indices.to_numpy(), None]
        return scramble(values)

    def ruled_by(self, folders: list[Path]) -> Self:
        ruled = copy(self)
        ruled.rulings, ruled.decision_inputs, ruled.step = tuple(folders), [folder.name for folder in folders], ""
        return ruled

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if self.rulings is None:
            return
        first = documents.shard_number << ROW_BITS
        dropped, (survivors, similarities) = np.zeros(len(documents), bool), np.zeros((2, len(documents)), np.int64)
        for folder in self.rulings:
            found = map_array(folder / DUPLICATES)
            own = found[:, slice(*found[0].searchsorted([first, first + (1 << ROW_BITS)]))]
            at = documents.rows.searchsorted(own[0] - first)
            dropped[at] = True
            if not self.error_rate:  # a filter's file has only the first row
                survivors[at], similarities[at] = own[1:]
        if self.error_rate:
            yield Hit("probable_duplicate", dropped, limit=self.error_rate)
        else:
            yield Hit("duplicate", dropped, similarities.view(np.float64), self.likeness.threshold, survivors)


def source_ranks(documents: Documents, priority: Sequence[str]) -> np.ndarray:
    """Each document's place in `priority`. Other sources come last."""
    if not priority:
        return np.zeros(len(documents), np.int32)
    return places(documents, "source", priority).fill_null(len(priority)).to_numpy()
