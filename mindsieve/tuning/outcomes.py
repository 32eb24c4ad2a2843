"""The outcome of every document of a dataset (kept, or its drop reason), as arrays of a few bytes a document.

`tune`, `diff` and `review` choose documents with boolean masks over these arrays, and read only what they chose.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.query.corpus import Corpus
from mindsieve.workspace.columns import open_documents, read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import scramble

KEPT = 0
SHOWN = ["id", "source", "lang", "text", "reason", "value", "limit"]  # the columns of an example
_EXAMPLE_SHARDS = 4  # an example costs the reading of its shard's text
_BATCH_DOCUMENTS = 250_000

Batch = tuple[slice, Documents]  # neighbouring shards: their documents' places, and all their rows


class Outcomes:
    """`codes[place]` is a document's outcome, as an index into `reasons`.

    A document's place is its index in the whole dataset, in input order. `chosen` is always a mask over all places.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.shards = corpus, corpus.dataset.shards
        self.starts = np.cumsum([0, *(shard.rows for shard in self.shards)])
        self.reasons = ["kept", *corpus.dataset.counts()["dropped"]]
        self.codes, known = np.zeros(self.starts[-1], np.int16), pa.array(self.reasons)
        for shard in self.shards:
            found = pc.index_in(corpus.decisions(shard.number)["reason"], known)
            self.codes[self.span(shard)] = found.fill_null(KEPT).to_numpy()

    def span(self, shard: Shard) -> slice:
        return slice(*self.starts[shard.number : shard.number + 2])

    def code(self, reason: str) -> int:
        if reason not in self.reasons:
            self.reasons.append(reason)
        return self.reasons.index(reason)

    def count(self, codes: np.ndarray) -> dict[str, int]:
        """The number of documents with each reason, the commonest first."""
        counts = np.bincount(codes)
        return {self.reasons[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable") if counts[code]}

    def dropped_by(self, *names: str) -> np.ndarray:
        """A mask of the documents that these layers or reasons dropped."""
        return np.array([reason in names or reason.partition(".")[0] in names for reason in self.reasons])[self.codes]

    def places(self, references: np.ndarray) -> np.ndarray:
        return self.starts[references >> ROW_BITS] + (references & ROW_MASK)

    def documents(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, Documents]]:
        """The places of the chosen documents, and the documents, a shard at a time."""
        for shard, rows in self._rows(np.flatnonzero(chosen)):
            yield rows + self.starts[shard.number], open_documents(self.corpus.workspace, shard, rows)

    def column(self, name: str, chosen: np.ndarray) -> np.ndarray:
        """A numeric column of the chosen documents, with NaN where it is missing."""
        pieces = (
            each.values(name) if each.has(name) else np.full(len(each), np.nan) for _, each in self.documents(chosen)
        )
        return np.concatenate([np.empty(0), *pieces])

    def draw(self, chosen: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
        """The places of a repeatable random sample, independent of the samples that models were trained on."""
        keys = np.concatenate([np.empty(0, np.uint64), *(each.shuffle_keys for _, each in self.documents(chosen))])
        keys = scramble(keys ^ scramble(np.array([seed + 1], np.uint64)))
        return np.sort(np.flatnonzero(chosen)[keys.argsort(kind="stable")[:count]])

    def examples(self, groups: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
        """Like `draw` for each group, but from a few shards that are spread over the dataset, if those have enough."""
        near = np.zeros(len(self.codes), bool)
        for shard in self.shards[:: -(-len(self.shards) // _EXAMPLE_SHARDS) or 1]:
            near[self.span(shard)] = True
        return [self.draw(each & near if np.count_nonzero(each & near) >= count else each, count) for each in groups]

    def tables(self, places: np.ndarray, columns: Sequence[str]) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """The documents as `mindsieve docs` shows them, with personal data masked. `places` must be sorted."""
        for shard, rows in self._rows(places):
            yield rows + self.starts[shard.number], self.corpus.table(shard, rows, columns)

    def lines(self, places: np.ndarray, columns: Sequence[str]) -> dict[int, dict[str, Any]]:
        """Like `tables`, for a few places in any order."""
        return by_place(self.tables(np.unique(places), columns))

    def _rows(self, places: np.ndarray) -> Iterator[tuple[Shard, np.ndarray]]:
        for shard, some in zip(self.shards, np.split(places, places.searchsorted(self.starts[1:-1])), strict=False):
            if len(some):
                yield shard, some - self.starts[shard.number]


def by_place(tables: Iterator[tuple[np.ndarray, pa.Table]]) -> dict[int, dict[str, Any]]:
    return {at: line for some, table in tables for at, line in zip(some.tolist(), table.to_pylist(), strict=True)}


def batches_by_crawl_drop(outcomes: Outcomes, layer: str) -> Iterator[Iterator[Batch]]:
    """Joins neighbouring shards into batches, because deciding shard by shard would mostly open files.

    A column is read when it is first asked for, and those of `layer` are read together.
    """
    for _, shards in groupby(outcomes.shards, lambda shard: crawl_drop_of([shard])):
        runs = [
            list(some) for _, some in groupby(shards, lambda shard: outcomes.starts[shard.number] // _BATCH_DOCUMENTS)
        ]
        spans = [slice(outcomes.span(some[0]).start, outcomes.span(some[-1]).stop) for some in runs]
        yield zip(spans, (_joined(outcomes.corpus.workspace, some, layer) for some in runs), strict=True)


def _joined(workspace: Workspace, shards: Sequence[Shard], layer: str) -> Documents:
    starts = np.cumsum([0, *(shard.rows for shard in shards)])

    @cache
    def measured(slot: str, columns: tuple[str, ...]) -> tuple[pa.Table, pa.Array]:
        """A measurement's segments as one table, and each document's row in it."""
        tables, places, taken = [], np.full(starts[-1], -1), 0
        for shard, start in zip(shards, starts, strict=False):
            for name in shard.measurements[slot].segments:
                table = read_table(workspace.store / name, ["row", *columns])
                places[table["row"].to_numpy() + start] = taken + np.arange(len(table))
                tables.append(table)
                taken += len(table)
        return pa.concat_tables(tables).combine_chunks(), pa.array(places, mask=places < 0)

    @cache
    def read(name: str) -> pa.Array | None:
        slot = next((slot for slot, found in shards[0].measurements.items() if name in found.columns), "")
        if name not in ("text", "domain") and all(slot in shard.measurements for shard in shards):
            own = [each for each in shards[0].measurements[slot].columns if each != "text"]
            table, places = measured(slot, tuple(own) if slot == layer else (name,))
            return table[name].take(places).combine_chunks()
        opened = (open_documents(workspace, shard, np.arange(shard.rows)) for shard in shards)
        columns = [_column(each, name) for each in opened if each.has(name)]
        return pa.concat_arrays(columns) if columns else None

    return Documents(read, np.arange(starts[-1]))


def _column(documents: Documents, name: str) -> pa.Array:
    """A decision asks only whether a record is a PDF, and a batch's files would not fit in memory."""
    values = documents.column(name)
    return pc.if_else(values.is_valid(), b"", None) if name == "pdf" else values
