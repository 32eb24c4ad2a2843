"""Makes chunks of stored sentence vectors, and says how much of one document another one holds.

A stored vector is as long as its sentence has bytes, so a chunk's vector is the sum of its sentences'.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mindsieve.workspace.columns import pick
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard

_SHORTEST, _LONGEST = 0.4, 1.8  # of the passages that a chunk can match, in chunks
_BLOCK = 256  # chunks compared at once, so that two books need no matrix of all their pairs


class Embedded:
    """One document."""

    def __init__(self, sentences: np.ndarray, chunk_bytes: int) -> None:
        padded = np.concatenate([np.zeros_like(sentences[:1]), sentences], dtype=np.float32)
        self.sums, self.ends = padded.cumsum(axis=0), np.linalg.norm(padded, axis=1).round().cumsum()
        self.chunk_bytes = chunk_bytes

    def chunks(self) -> np.ndarray:
        """Of about equal size, cut at the nearest sentence ends."""
        ideal = np.linspace(0, self.ends[-1], max(round(self.ends[-1] / self.chunk_bytes), 1) + 1)[1:-1]
        nearest = ((self.ends[1:] + self.ends[:-1]) / 2).searchsorted(ideal)
        return _directions(np.diff(self.sums[np.unique([0, *nearest, len(self.ends) - 1])], axis=0))

    def share_of(self, chunks: np.ndarray, similarity: float) -> float:
        """The share of the chunks that match a passage here, which can start at any sentence."""
        best = np.full(len(chunks), -1.0)
        for count in range(1, len(self.ends)):
            sizes = self.ends[count:] - self.ends[:-count]
            fitting = (sizes <= _LONGEST * self.chunk_bytes) | (count == 1)
            if not fitting.any():
                break
            starts = np.flatnonzero(fitting & (sizes >= min(_SHORTEST * self.chunk_bytes, self.ends[-1])))
            passages = _directions(self.sums[starts + count] - self.sums[starts])
            for block in (slice(first, first + _BLOCK) for first in range(0, len(chunks), _BLOCK)):
                best[block] = np.maximum(best[block], (chunks[block] @ passages.T).max(axis=1, initial=-1))
        return float((best >= similarity).mean())


@dataclass(frozen=True)
class Vectors:
    workspace: Workspace
    shards: Mapping[int, Shard]
    width: int
    chunk_bytes: int

    def of(self, reference: int) -> Embedded:
        shard = self.shards[reference >> ROW_BITS]
        stored = pick(self.workspace, shard, "embedding", np.array([reference & ROW_MASK]))[0].as_buffer()
        return Embedded(np.frombuffer(stored, np.float16).reshape(-1, self.width), self.chunk_bytes)


def _directions(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
