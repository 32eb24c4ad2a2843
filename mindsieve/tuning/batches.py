"""Neighbouring shards as one batch of documents, since deciding shard by shard would mostly open files."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.tuning.fates import Fates
from mindsieve.workspace.columns import open_documents, read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard, crawl_drop_of

Batch = tuple[slice, Documents]  # their places, and all the rows of the shards
_DOCUMENTS = 250_000


def crawl_drops(fates: Fates, layer: str) -> Iterator[Iterator[Batch]]:
    """Each crawl drop's batches. Columns are read when first asked for, the layer's own all at once."""
    for _, shards in groupby(fates.shards, lambda shard: crawl_drop_of([shard])):
        runs = [list(some) for _, some in groupby(shards, lambda shard: fates.starts[shard.number] // _DOCUMENTS)]
        spans = [slice(fates.span(some[0]).start, fates.span(some[-1]).stop) for some in runs]
        yield zip(spans, (_joined(fates.corpus.workspace, some, layer) for some in runs), strict=True)


def _joined(workspace: Workspace, shards: Sequence[Shard], layer: str) -> Documents:
    starts = np.cumsum([0, *(shard.rows for shard in shards)])

    @cache
    def measured(slot: str, columns: tuple[str, ...]) -> tuple[pa.Table, pa.Array]:
        """Its segments, and where in them each document is."""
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
