"""What `exact` and `near` each bring to their global step: a signature, its bands, and a test for copies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.dedup import DedupSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.groups import labels, places
from mindsieve.layers.dedup.survivors import Likeness
from mindsieve.workspace.sorted_keys import scramble

Settings = TypeVar("Settings", bound=DedupSettings)


class Contents(NamedTuple):
    shingles: np.ndarray  # uint32: each document's different ones, in rising order
    counts: np.ndarray  # of each document's shingles
    completeness: np.ndarray  # of copies from equally good sources, the first with the highest value stays


class Signer(KeyedFilter[Settings]):
    """Stores a signature of `words` numbers in its first column, and writes a key for each of its `bands`."""

    step, mapped = "keys", True
    word: type[np.unsignedinteger] = np.uint32
    words: int
    bands: int
    likeness: Likeness

    @property
    def column(self) -> str:
        return self.schema.names[0]

    @property
    def signature_bytes(self) -> int:
        return self.words * np.dtype(self.word).itemsize

    def as_column(self, signatures: np.ndarray) -> pa.Array:
        return pa.Array.from_buffers(pa.binary(self.signature_bytes), len(signatures), [None, pa.py_buffer(signatures)])

    def as_matrix(self, column: pa.Array) -> np.ndarray:
        words = np.frombuffer(column.buffers()[1] or b"", self.word, (column.offset + len(column)) * self.words)
        return words.reshape(-1, self.words)[column.offset :]

    def sort_keys(self, documents: Documents) -> np.ndarray:
        values = self.band_values(self.as_matrix(documents.column(self.column)))
        if self.settings.scope != "global":
            groups = pc.dictionary_encode(labels(documents, self.settings.scope))
            salts = np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in groups.dictionary.to_pylist()], "u8")
            values += salts[groups.indices.to_numpy(), None]
        return scramble(values)

    def band_values(self, signatures: np.ndarray) -> np.ndarray:
        """A uint64 for each document and band. Here a band is a run of words."""
        width = self.words // self.bands
        bands = signatures[:, : self.bands * width].reshape(len(signatures), self.bands, width)
        weights = scramble(np.arange(1, self.bands * width + 1, dtype=np.uint64)) | np.uint64(1)
        return np.einsum("dbw,bw->db", bands, weights.reshape(self.bands, width))

    def contents(self, documents: Documents) -> Iterator[Contents]:
        """What candidates are verified by, batch by batch. Where there are no shingles, the signature decides."""
        nothing = np.zeros(len(documents), np.int64)
        yield Contents(np.empty(0, np.uint32), nothing, nothing)


def source_ranks(documents: Documents, priority: Sequence[str]) -> np.ndarray:
    """Each document's place in `priority`. Other sources come last."""
    if not priority:
        return np.zeros(len(documents), np.int32)
    return places(documents, "source", priority).fill_null(len(priority)).to_numpy()
