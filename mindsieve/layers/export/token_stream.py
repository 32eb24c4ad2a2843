"""The shuffle: all documents in order of their shuffle keys, seen as one long stream of tokens.

The stream is never written out. `map_stream` counts the tokens in each bucket of keys. A task that writes one file can
then find its `Stretch` of the stream by sorting a few buckets, and reads the tokens from the shards that hold them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.workspace.columns import find_rows, open_documents, pick
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import KeyRange, gather, read_sorted

READ_TOKENS = 1 << 23  # are read at a time, since each read opens every shard that it needs
_BUCKET_SHIFT = 48
_BUCKETS = 1 << 64 - _BUCKET_SHIFT
_STARTS = "starts.npy"


@dataclass(frozen=True, kw_only=True)
class StreamResult(JobResult):
    tokens: int


def map_stream(shards: Sequence[Shard], workspace: Workspace, folder: Path) -> StreamResult:
    """Stores where each bucket of shuffle keys starts in the stream, so that no task has to sort all of it."""
    tokens = np.zeros(_BUCKETS, np.int64)
    for shard in shards:
        keys, rows = read_sorted(workspace.store / shard.sorted_keys["export"])
        np.add.at(tokens, keys >> _BUCKET_SHIFT, pick(workspace, shard, "tokens", rows).to_numpy())
    np.save(folder / _STARTS, np.append(0, tokens.cumsum()))
    documents = sum(shard.live_count for shard in shards)
    return StreamResult(documents, documents, tokens=int(tokens.sum()))


@dataclass(frozen=True)
class Stretch:
    """Consecutive documents of the stream. Document i has the tokens offsets[i]:offsets[i + 1]."""

    workspace: Workspace
    shards: dict[int, Shard]
    references: np.ndarray
    offsets: np.ndarray
    dtype: type  # of the stored ids

    @classmethod
    def around(
        cls, workspace: Workspace, shards: Sequence[Shard], stream: str, first: int, last: int, dtype: type
    ) -> "Stretch":
        """The documents that hold the tokens from `first` to `last`, where `stream` is `map_stream`'s folder."""
        starts = load_array(workspace.store / stream / _STARTS)
        low, high = (int(starts.searchsorted(token, "right")) - 1 for token in (first, last))
        part = KeyRange(low << _BUCKET_SHIFT, (high + 1 << _BUCKET_SHIFT) - 1)
        keys, references = gather(workspace, "export", shards, part)
        by_number = {shard.number: shard for shard in shards}
        unplaced = cls(workspace, by_number, references[np.lexsort((references, keys))], np.empty(0), dtype)
        offsets = starts[low] + np.append(0, unplaced.column("tokens").to_numpy().cumsum())
        whole = replace(unplaced, offsets=offsets)
        return whole.take(whole.holding(first, last))

    def holding(self, first: int, last: int) -> slice:
        """The documents that hold the tokens from `first` to `last`, both included."""
        return slice(int(self.offsets.searchsorted(first, "right")) - 1, int(self.offsets.searchsorted(last, "right")))

    def take(self, documents: slice) -> "Stretch":
        offsets = self.offsets[documents.start : documents.stop + 1]
        return replace(self, references=self.references[documents], offsets=offsets)

    def choose(self, documents: np.ndarray) -> "Stretch":
        """These documents, as a stream of their own."""
        sizes = self.offsets[documents + 1] - self.offsets[documents]
        return replace(self, references=self.references[documents], offsets=np.append(0, sizes.cumsum()))

    def has(self, name: str) -> bool:
        return next(iter(self.shards.values())).measurement_of(name) is not None

    def column(self, name: str) -> pa.Array:
        """A column's value for each document, in the stream's order."""
        pieces, places = [], []
        for shard, rows, own in self._by_shard(self.references):
            if self.has(name):
                pieces.append(pick(self.workspace, shard, name, rows))
            else:
                distinct, repeats = np.unique(rows, return_inverse=True)  # `mix` can repeat a document
                pieces.append(open_documents(self.workspace, shard, distinct).column(name).take(repeats))
            places.append(own)
        return pa.concat_arrays(pieces).take(np.concatenate(places).argsort())

    def tokens(self, start: int, stop: int) -> np.ndarray:
        bounds = self.take(self.holding(start, stop - 1)).offsets.clip(start, stop)
        return self.spans(bounds[:-1], np.diff(bounds))

    def spans(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The tokens of these spans of the stream, end to end. No span leaves the document that it starts in."""
        documents = self.offsets.searchsorted(starts, "right") - 1
        skipped, places = starts - self.offsets[documents], lengths.cumsum() - lengths
        ids = np.empty(lengths.sum(), self.dtype)
        for shard, rows, own in self._by_shard(self.references[documents]):
            for stored, at, found in find_rows(self.workspace, shard, "token_ids", rows):
                _, offsets, values = stored.buffers()
                spans, firsts = own[found], np.frombuffer(offsets, np.int64)[at] // ids.itemsize
                source: np.ndarray = np.frombuffer(values or b"", self.dtype)
                _copy_spans(source, firsts + skipped[spans], lengths[spans], ids, places[spans])
        return ids

    def _by_shard(self, references: np.ndarray) -> Iterator[tuple[Shard, np.ndarray, np.ndarray]]:
        """For each shard: the rows that `references` names in it, in rising order, and their indexes there."""
        order = references.argsort()
        for own in np.split(order, np.flatnonzero(np.diff(references[order] >> ROW_BITS)) + 1):
            yield self.shards[references[own[0]] >> ROW_BITS], references[own] & ROW_MASK, own


@kernel
def _copy_spans(
    source: np.ndarray, starts: np.ndarray, lengths: np.ndarray, target: np.ndarray, places: np.ndarray
) -> None:
    for span in range(len(starts)):
        read, written = source[starts[span] :], target[places[span] :]
        for at in range(lengths[span]):
            written[at] = read[at]
