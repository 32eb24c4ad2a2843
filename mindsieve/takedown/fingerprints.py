"""What is kept of a removed document, by which its copies are known after its text is gone.

Workspaces store these for good. So they depend on no setting, and the way in which they are computed must not change.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.takedowns import TAKEDOWNS

WORDS = 128
NONE = 0  # the hash of an empty text, which is a copy of nothing


@dataclass(frozen=True)
class Fingerprints:
    hashes: np.ndarray  # uint64: of records as they were read, and of cleaned texts as `exact` folds them
    signatures: np.ndarray  # uint16 [text, WORDS]: MinHash

    @classmethod
    def joined(cls, pieces: Iterable["Fingerprints"]) -> "Fingerprints":
        """Sorted, and each once."""
        pieces = [cls.of_hashes(np.empty(0, np.uint64)), *pieces]
        hashes, signatures = (np.concatenate([vars(each)[name] for each in pieces]) for name in vars(pieces[0]))
        distinct = np.unique(_as_rows(signatures[signatures.any(axis=1)]))
        return cls(np.unique(hashes[hashes != NONE]), distinct.view(np.uint16).reshape(-1, WORDS))

    @classmethod
    def of_hashes(cls, hashes: np.ndarray) -> "Fingerprints":
        return cls(hashes, np.empty((0, WORDS), np.uint16))

    @classmethod
    def load(cls, workspace: Workspace, names: Iterable[str]) -> "Fingerprints":
        return cls.joined(cls._decoded(workspace, name) for name in names)

    @classmethod
    def _decoded(cls, workspace: Workspace, name: str) -> "Fingerprints":
        if (stored := workspace.read_json(name)) is None:
            raise FileNotFoundError(f"{workspace.store / name} is gone, and a takedown needs it; restore it")
        hashes, signatures = map(b64decode, stored)
        return cls(np.frombuffer(hashes, "<u8"), np.frombuffer(signatures, "<u2").reshape(-1, WORDS))

    def save(self, workspace: Workspace) -> str:
        """Returns its name in the store."""
        encoded = [b64encode(values.tobytes()).decode() for values in (self.hashes, self.signatures)]
        workspace.write_json(name := f"{TAKEDOWNS}/{key_of(encoded)}.json", encoded)
        return name

    def without(self, known: "Fingerprints") -> "Fingerprints":
        is_new = ~np.isin(_as_rows(self.signatures), _as_rows(known.signatures))
        return Fingerprints(np.setdiff1d(self.hashes, known.hashes), self.signatures[is_new])

    def __bool__(self) -> bool:
        return bool(len(self.hashes) or len(self.signatures))


def record_hashes(records: pa.Table) -> np.ndarray:
    """Of each record's text, page or PDF file."""
    contents = (pdf.as_buffer() or text.as_buffer() for text, pdf in zip(records["text"], records["pdf"], strict=True))
    return np.fromiter((xxhash.xxh3_64_intdigest(each) if each else NONE for each in contents), np.uint64, len(records))


def _as_rows(signatures: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(signatures).view(f"V{2 * WORDS}").ravel()
