"""What a dedup layer is: a fingerprint of 32-bit words, bands of it as keys, and how many words must match."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.layer import Hit, Layer, Settings
from mindsieve.workspace.shard import ROW_BITS
from mindsieve.workspace.sorted_keys import scramble

DUPLICATES = "duplicates.npy"  # three rows: duplicates in rising order, their survivors, and matching words


class Dedup(Layer[Settings]):
    """Passes a shard twice: first it writes keys, and after the global step it drops what that found."""

    mapped = True
    words: int
    bands: int
    band_words: int
    min_matches: int
    rulings: tuple[Path, ...] | None = None

    @property
    def column(self) -> str:
        return self.schema.names[0]

    def as_column(self, fingerprints: np.ndarray) -> pa.Array:
        return pa.Array.from_buffers(pa.binary(4 * self.words), len(fingerprints), [None, pa.py_buffer(fingerprints)])

    def as_matrix(self, column: pa.Array) -> np.ndarray:
        words = np.frombuffer(column.buffers()[1] or b"", np.uint32, (column.offset + len(column)) * self.words)
        return words.reshape(-1, self.words)[column.offset :]

    def sort_keys(self, documents: Documents) -> np.ndarray | None:
        if self.rulings is not None:
            return None
        fingerprints = self.as_matrix(documents.column(self.column))[:, : self.bands * self.band_words]
        bands = fingerprints.reshape(len(documents), self.bands, self.band_words)
        weights = scramble(np.arange(1, self.bands * self.band_words + 1, dtype=np.uint64)) | np.uint64(1)
        return scramble(np.einsum("dbw,bw->db", bands, weights.reshape(self.bands, self.band_words)))

    def ruled_by(self, folders: list[Path]) -> Self:
        ruled = copy(self)
        ruled.rulings = tuple(folders)
        return ruled

    def ruling(self) -> object:
        return None if self.rulings is None else [folder.name for folder in self.rulings]

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if self.rulings is None:
            return
        first = documents.shard_number << ROW_BITS
        survivors, matches = np.full(len(documents), -1), np.zeros(len(documents))
        for folder in self.rulings:
            found = np.load(folder / DUPLICATES, mmap_mode="r")
            own = found[:, slice(*found[0].searchsorted([first, first + (1 << ROW_BITS)]))]
            at = documents.rows.searchsorted(own[0] - first)
            survivors[at], matches[at] = own[1], own[2]
        yield Hit("duplicate", survivors >= 0, matches / self.words, self.min_matches / self.words, survivors)
