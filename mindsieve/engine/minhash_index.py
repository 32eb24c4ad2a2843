"""A MinHash LSH index of a small set of documents, in which whole shards look for their near duplicates.

`mix` indexes the validation split with it, and takedowns index the removed documents. Workspaces keep these signatures
for good, so they depend on no setting, and the way in which they are computed must never change.
"""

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

PERMUTATIONS, _BANDS = 128, 32  # a pair with a Jaccard similarity of 0.7 shares a band 9,998 times in 10,000
_SHINGLE_UNITS = 5
_MAX_PER_BUCKET = 64  # or many pages of one template would take quadratic time
_RANDOM = scramble(np.arange(1, 2 * PERMUTATIONS + 1, dtype=np.uint64)).reshape(2, PERMUTATIONS) | np.uint64(1)


def signatures_of(units: Units) -> np.ndarray:
    return sign(*shingles(units, _SHINGLE_UNITS), _RANDOM.astype(np.uint32))


def as_signatures(column: pa.Array, dtype: type = np.uint32) -> np.ndarray:
    """A stored column of signatures as a matrix, without a copy."""
    values: np.ndarray = np.frombuffer(column.buffers()[1] or b"", dtype, (column.offset + len(column)) * PERMUTATIONS)
    return values.reshape(-1, PERMUTATIONS)[column.offset :]


@dataclass(frozen=True)
class MinHashIndex:
    """Each field is stored as a file of its name."""

    references: np.ndarray  # what the caller knows each document by
    signatures: np.ndarray
    keys: np.ndarray  # a sorted row of hashes for each band
    owners: np.ndarray  # the index of the document that each key belongs to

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
        """Batches of (indexes in `signatures`, indexes here, estimated Jaccard similarity), from `least` upwards.

        A pair is given once for each band that it shares.
        """
        for keys, owners, asked in zip(self.keys, self.owners, _band_keys(signatures), strict=True):
            starts = keys.searchsorted(asked)
            counts = keys.searchsorted(asked, "right") - starts
            for step in range(counts.max(initial=0)):
                found = np.flatnonzero(counts > step)
                others = owners[starts[found] + step]
                similarity = (signatures[found] == self.signatures[others]).mean(axis=1)
                alike = similarity >= least
                yield found[alike], others[alike], similarity[alike]


def within_bucket_limit(signatures: np.ndarray) -> np.ndarray:
    """Which signatures to index, so that no bucket is too large: those among the first few in all their buckets."""
    keys = _band_keys(signatures)
    order = keys.argsort(axis=1, kind="stable")
    ranked = np.take_along_axis(keys, order, axis=1)
    late = order[:, _MAX_PER_BUCKET:][ranked[:, _MAX_PER_BUCKET:] == ranked[:, :-_MAX_PER_BUCKET]]
    return ~np.isin(np.arange(len(signatures)), late)


def _band_keys(signatures: np.ndarray) -> np.ndarray:
    bands = signatures.reshape(len(signatures), _BANDS, PERMUTATIONS // _BANDS)
    return np.ascontiguousarray(np.einsum("dbw,bw->bd", bands, _RANDOM[0].reshape(_BANDS, -1)))
