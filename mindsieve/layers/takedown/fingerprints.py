"""The hashes and sketches that are kept of a removed document, to recognise its copies after its text is gone.

Workspaces store them for good, so they depend on no setting, and the way in which they are computed must never change.
`signing` computes them from cleaned text.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.io.hashing import key_of
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.takedowns import TAKEDOWNS

PERMUTATIONS, SAMPLED = 128, 512
NONE = 0  # the hash of an empty text, which is a copy of nothing
NO_SHINGLE = 0xFFFFFFFF
# The MinHash signature finds candidate pairs. The lowest shingle hashes (a bottom-k sketch, padded) verify them.
SKETCH = np.dtype([("signature", "<u2", PERMUTATIONS), ("shingles", "<u4", SAMPLED)])


@dataclass(frozen=True)
class Fingerprints:
    hashes: np.ndarray  # uint64: of records as they were read, and of cleaned texts as `exact` folds them
    sketches: np.ndarray = field(default_factory=lambda: np.empty(0, SKETCH))

    @classmethod
    def joined(cls, pieces: Iterable["Fingerprints"]) -> "Fingerprints":
        """The union, sorted, without the fingerprints of empty texts."""
        pieces = [cls(np.empty(0, np.uint64)), *pieces]
        hashes, sketches = (np.concatenate([vars(each)[name] for each in pieces]) for name in vars(pieces[0]))
        sketches = sketches[sketches["signature"].any(axis=1)]
        return cls(np.unique(hashes[hashes != NONE]), np.unique(_as_bytes(sketches)).view(SKETCH))

    @classmethod
    def load(cls, workspace: Workspace, names: Iterable[str]) -> "Fingerprints":
        return cls.joined(cls._decoded(workspace, name) for name in names)

    @classmethod
    def _decoded(cls, workspace: Workspace, name: str) -> "Fingerprints":
        if (stored := workspace.read_json(name)) is None:
            raise FileNotFoundError(f"{workspace.store / name} is gone, and a takedown needs it; restore it")
        hashes, sketches = (zlib.decompress(b64decode(each)) for each in stored)
        return cls(np.frombuffer(hashes, "<u8"), np.frombuffer(sketches, SKETCH))

    def save(self, workspace: Workspace) -> str:
        """Returns its name in the store."""
        encoded = [b64encode(zlib.compress(values.tobytes(), 1)).decode() for values in (self.hashes, self.sketches)]
        workspace.write_json(name := f"{TAKEDOWNS}/{key_of(encoded)}.json", encoded)
        return name

    def without(self, known: "Fingerprints") -> "Fingerprints":
        is_new = ~np.isin(_as_bytes(self.sketches), _as_bytes(known.sketches))
        return Fingerprints(np.setdiff1d(self.hashes, known.hashes), self.sketches[is_new])

    def __bool__(self) -> bool:
        return bool(len(self.hashes) or len(self.sketches))


def record_hashes(records: pa.Table) -> np.ndarray:
    """The hash of each record's raw text, page or PDF file."""
    contents = (pdf.as_buffer() or text.as_buffer() for text, pdf in zip(records["text"], records["pdf"], strict=True))
    return np.fromiter((xxhash.xxh3_64_intdigest(each) if each else NONE for each in contents), np.uint64, len(records))


def jaccard(one: np.ndarray, other: np.ndarray) -> float:
    """The Jaccard similarity of two sketches' shingles. It is exact unless a text has more than SAMPLED of them."""
    highest = min(one[-1], other[-1], NO_SHINGLE - 1)
    one, other = one[one <= highest], other[other <= highest]
    shared = len(np.intersect1d(one, other, assume_unique=True))
    return shared / max(len(one) + len(other) - shared, 1)


def _as_bytes(sketches: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(sketches).view(f"V{SKETCH.itemsize}")
