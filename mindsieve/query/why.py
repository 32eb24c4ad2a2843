"""Traces one document through the layers, for `mindsieve why`: what each layer measured, and which one dropped it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.layers.dedup.passages.removed_passages import removed_passages
from mindsieve.privacy.outputs import place_in_id
from mindsieve.query.corpus import COLUMNS, Corpus
from mindsieve.workspace.columns import open_documents, pick, pick_text, read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard


@dataclass(frozen=True)
class Trace:
    document: dict[str, Any]  # its line of `mindsieve docs`
    layers: dict[str, dict[str, Any]]  # the layers that it reached, with what each measured
    passages: list[tuple[str, str]]  # each removed passage, and the id of the document that keeps it


def traces(corpus: Corpus, document_id: str) -> Iterator[Trace]:
    """A trace for each document with this id, since records can share one. The id can be given masked or unmasked."""
    place = place_in_id(document_id)
    for shard in corpus.dataset.shards:
        ids = read_table(corpus.workspace.store / shard.records, ["id"])["id"]
        rows = set(pc.indices_nonzero(pc.equal(ids, document_id)).to_pylist())
        if place and place[0] == shard.name and place[1] < shard.rows:  # noqa: SIM102
            if _line(corpus, shard, place[1], ["id"])["id"] == document_id:
                rows.add(place[1])
        yield from (_trace(corpus, shard, row) for row in sorted(rows))


def _trace(corpus: Corpus, shard: Shard, row: int) -> Trace:
    measures, layers = corpus.measures, {}
    document = _line(corpus, shard, row, list(dict.fromkeys([*COLUMNS, *measures])))
    for layer in corpus.dataset.layers:
        layers[layer] = {name: document[name] for name in shard.columns_of(layer) if name in measures}
        if (document["reason"] or "").startswith(f"{layer}."):
            break
    lost = removed_passages(corpus.workspace, shard, row)
    holders = corpus.ids(lost["stays_in"].to_numpy()).to_pylist()
    return Trace(document, layers, list(zip(lost["passage"].to_pylist(), holders, strict=True)))


def _line(corpus: Corpus, shard: Shard, row: int, columns: list[str]) -> dict[str, Any]:
    return corpus.shown(shard, open_document(corpus.workspace, shard, row), columns).to_pylist()[0]


def open_document(workspace: Workspace, shard: Shard, row: int) -> Documents:
    """One document's stored values. Unlike `open_documents`, this does not read its shard's whole text."""
    rows = np.array([row])
    among_all = open_documents(workspace, shard, rows)

    @cache
    def read(name: str) -> pa.Array | None:
        if name == "text":
            return pick_text(workspace, shard, rows)
        if shard.measurement_of(name) and name != "domain":
            return pick(workspace, shard, name, rows)
        return among_all.column(name) if among_all.has(name) else None

    return Documents(read, rows, shard.number)
