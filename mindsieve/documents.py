"""Some rows of a shard, as a layer sees them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.readers.record import SHUFFLE_KEY

if TYPE_CHECKING:
    from mindsieve.text.units import Units

BATCH_BYTES = 1 << 20  # small enough for a batch's text and units to stay in the processor's cache


class Documents:
    """Columns are those of `ingest` and of every layer that has run. They are read when first asked for."""

    def __init__(self, read: Callable[[str], pa.Array | None], rows: np.ndarray, shard_number: int = 0) -> None:
        self._read = read
        self.rows = rows
        self.shard_number = shard_number

    @classmethod
    def of(cls, texts: Sequence[str], **columns: Any) -> "Documents":
        """Documents that belong to no workspace."""
        arrays = {name: pa.array(values) for name, values in columns.items()}
        return cls({"text": pa.array(texts, pa.large_string()), **arrays}.get, np.arange(len(texts)))

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: np.ndarray | slice) -> "Documents":
        return Documents(self._read, self.rows[chosen], self.shard_number)

    def has(self, name: str) -> bool:
        """False for the column of a layer that is off."""
        return self._read(name) is not None

    def column(self, name: str) -> pa.Array:
        whole = self._read(name)
        if whole is None:
            raise KeyError(f"no layer has stored a column called {name}")
        return whole if len(whole) == len(self) else whole.take(self.rows)

    def values(self, name: str) -> np.ndarray:
        """A column as NumPy, with NaN for a missing number and None for a missing string."""
        return self.column(name).to_numpy(zero_copy_only=False)

    def equals(self, name: str, value: object) -> np.ndarray:
        """Which documents have this value in a column. None has if the column's layer is off."""
        if not self.has(name):
            return np.zeros(len(self), bool)
        return pc.equal(self.column(name), value).fill_null(False).to_numpy(zero_copy_only=False)

    @property
    def holds_code(self) -> np.ndarray:
        """Which documents are source code, by their file's name or as `clean` found."""
        return self.equals("kind", "code") | self.equals("is_code", True)

    @property
    def shuffle_keys(self) -> np.ndarray:
        """A fixed random number for each document. The documents with the lowest ones are a fair sample."""
        return self.values(SHUFFLE_KEY)

    @cached_property
    def text(self) -> pa.LargeStringArray:
        """The text as the last rewriting layer left it. Never null."""
        return self.column("text")

    @cached_property
    def units(self) -> "Units":
        from mindsieve.text.units import split_units  # commands that only read a workspace never load numba

        return split_units(self.text)

    @property
    def sizes(self) -> np.ndarray:
        """The bytes of each text, which is not copied for this."""
        return pc.binary_length(self._read("text")).to_numpy()[self.rows]

    def batches(self, size: int = BATCH_BYTES) -> Iterator["Documents"]:
        if not len(self):
            return
        batch_of = np.cumsum(self.sizes + 256) // size  # a document's values take room too
        starts = np.flatnonzero(np.diff(batch_of, prepend=-1))
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=True):
            yield self.where(slice(start, stop))
