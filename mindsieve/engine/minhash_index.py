"""A few documents' MinHash signatures, against which whole shards are compared."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.text.minhash import sign
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import Units
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.sorted_keys import scramble

WORDS, _BANDS = 128, 32  # a pair with a Jaccard similarity of 0.7 shares a band 9,998 times in 10,000
_SHINGLE_UNITS = 5
_MOST_A_BUCKET = 64  # so that a much-used template costs linear time
_RANDOM = scramble(np.arange(1, 2 * WORDS + 1, dtype=np.uint64)).reshape(2, WORDS) | np.uint64(1)


def signatures_of(units: Units) -> np.ndarray:
    return sign(*shingles(units, _SHINGLE_UNITS), _RANDOM.astype(np.uint32))


def as_signatures(column: pa.Array) -> np.ndarray:
    words = np.frombuffer(column.buffers()[1] or b"", np.uint32, (column.offset + len(column)) * WORDS)
    return words.reshape(-1, WORDS)[column.offset :]


def uncrowded(signatures: np.ndarray) -> np.ndarray:
    """Which of the signatures are among the first few of all their buckets."""
    keys = _band_keys(signatures)
    order = keys.argsort(axis=1, kind="stable")
    ranked = np.take_along_axis(keys, order, axis=1)
    late = order[:, _MOST_A_BUCKET:][ranked[:, _MOST_A_BUCKET:] == ranked[:, :-_MOST_A_BUCKET]]
    return ~np.isin(np.arange(len(signatures)), late)


@dataclass(frozen=True)
class MinHashIndex:
    references: np.ndarray
    signatures: np.ndarray
    keys: np.ndarray  # [band, place], sorted
    owners: np.ndarray  # whose each key is

    @classmethod
    def of(cls, references: np.ndarray, signatures: np.ndarray) -> "MinHashIndex":
        keys = _band_keys(signatures)
        owners = keys.argsort(axis=1, kind="stable")
        return cls(references, signatures, np.take_along_axis(keys, owners, axis=1), owners)

    @classmethod
    def load(cls, folder: Path) -> "MinHashIndex":
        return cls(*(map_array(folder / f"{each.name}.npy") for each in fields(cls)))

    def save(self, folder: Path) -> None:
        for name, values in vars(self).items():
            np.save(folder / f"{name}.npy", values)

    def pairs(self, signatures: np.ndarray, least: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Batches of (places in `signatures`, places here, similarity). A pair comes once for each shared band."""
        for keys, owners, asked in zip(self.keys, self.owners, _band_keys(signatures), strict=True):
            starts = keys.searchsorted(asked)
            counts = keys.searchsorted(asked, "right") - starts
            for step in range(counts.max(initial=0)):
                found = np.flatnonzero(counts > step)
                others = owners[starts[found] + step]
                similarity = (signatures[found] == self.signatures[others]).mean(axis=1)
                alike = similarity >= least
                yield found[alike], others[alike], similarity[alike]


def _band_keys(signatures: np.ndarray) -> np.ndarray:
    bands = signatures.reshape(len(signatures), _BANDS, WORDS // _BANDS)
    return np.ascontiguousarray(np.einsum("dbw,bw->bd", bands, _RANDOM[0].reshape(_BANDS, -1)))
