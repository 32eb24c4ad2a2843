"""What became of every document of a dataset, as arrays of a few bytes a document, in input order."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.query.corpus import Corpus
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import scramble

KEPT = 0
SHOWN = ["id", "source", "lang", "text", "reason", "value", "limit"]  # the columns of an example
_EXAMPLE_SHARDS = 4  # an example costs the reading of its shard's text


class Fates:
    """A document's place is its number in the dataset, and a reason's code is its number in `reasons`."""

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
        """By reason, the commonest first."""
        counts = np.bincount(codes)
        return {self.reasons[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable") if counts[code]}

    def dropped_by(self, *names: str) -> np.ndarray:
        """Each name is a layer or a reason."""
        return np.array([reason in names or reason.partition(".")[0] in names for reason in self.reasons])[self.codes]

    def places(self, references: np.ndarray) -> np.ndarray:
        return self.starts[references >> ROW_BITS] + (references & ROW_MASK)

    def documents(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, Documents]]:
        """The chosen ones and their places, a shard at a time."""
        for shard, rows in self._rows(np.flatnonzero(chosen)):
            yield rows + self.starts[shard.number], open_documents(self.corpus.workspace, shard, rows)

    def column(self, name: str, chosen: np.ndarray) -> np.ndarray:
        """The chosen ones' numbers: NaN where there is none."""
        pieces = (
            each.values(name) if each.has(name) else np.full(len(each), np.nan) for _, each in self.documents(chosen)
        )
        return np.concatenate([np.empty(0), *pieces])

    def draw(self, chosen: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
        """The places of a random few, the same each time, and unrelated to the samples that models were trained on."""
        lots = np.concatenate([np.empty(0, np.uint64), *(each.values("lot") for _, each in self.documents(chosen))])
        lots = scramble(lots ^ scramble(np.array([seed + 1], np.uint64)))
        return np.sort(np.flatnonzero(chosen)[lots.argsort(kind="stable")[:count]])

    def examples(self, groups: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
        """Like `draw` for each group, but from a few shards that are spread over the dataset, if those have enough."""
        near = np.zeros(len(self.codes), bool)
        for shard in self.shards[:: -(-len(self.shards) // _EXAMPLE_SHARDS) or 1]:
            near[self.span(shard)] = True
        return [self.draw(each & near if np.count_nonzero(each & near) >= count else each, count) for each in groups]

    def tables(self, places: np.ndarray, columns: Sequence[str]) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """Masked, as `docs` shows them. The places must rise."""
        for shard, rows in self._rows(places):
            yield rows + self.starts[shard.number], self.corpus.table(shard, rows, columns)

    def lines(self, places: np.ndarray, columns: Sequence[str]) -> dict[int, dict[str, Any]]:
        """For a few places in any order."""
        return by_place(self.tables(np.unique(places), columns))

    def _rows(self, places: np.ndarray) -> Iterator[tuple[Shard, np.ndarray]]:
        for shard, some in zip(self.shards, np.split(places, places.searchsorted(self.starts[1:-1])), strict=False):
            if len(some):
                yield shard, some - self.starts[shard.number]


def by_place(tables: Iterator[tuple[np.ndarray, pa.Table]]) -> dict[int, dict[str, Any]]:
    return {at: line for some, table in tables for at, line in zip(some.tolist(), table.to_pylist(), strict=True)}
