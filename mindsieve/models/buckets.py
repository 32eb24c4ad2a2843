"""Pads token sequences into batches of a few fixed shapes, since a graph is compiled once for each shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Batch:
    members: np.ndarray  # the sequences in its first rows; the other rows are padding
    ids: np.ndarray  # int32, padded on the right
    lengths: np.ndarray  # int32, and 0 for a row of padding


def bucketed(sequences: Sequence[np.ndarray], widths: Sequence[int], tokens: int, pad_id: int = 0) -> Iterator[Batch]:
    """Puts each sequence in the narrowest of the sorted `widths` that holds it. A batch has about `tokens` tokens."""
    lengths = np.array([len(sequence) for sequence in sequences], np.int32)
    buckets = np.searchsorted(widths, lengths)
    if len(lengths) and lengths.max() > widths[-1]:
        raise ValueError(f"a sequence of {lengths.max()} tokens is wider than the widest bucket, {widths[-1]}")
    for bucket, width in enumerate(widths):
        rows, chosen = max(tokens // width, 1), np.flatnonzero(buckets == bucket)
        for first in range(0, len(chosen), rows):
            members = chosen[first : first + rows]
            ids = np.full((rows, width), pad_id, np.int32)
            for row, member in enumerate(members):
                ids[row, : lengths[member]] = sequences[member]
            yield Batch(members, ids, np.pad(lengths[members], (0, rows - len(members))))
