"""One document's way through the layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from mindsieve.layers.dedup.passages.removed import removed_passages
from mindsieve.privacy.outputs import place_in_id
from mindsieve.query.corpus import COLUMNS, Corpus
from mindsieve.query.one_document import open_document
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.shard import Shard


@dataclass(frozen=True)
class Way:
    document: dict[str, Any]  # its line of `mindsieve docs`
    layers: dict[str, dict[str, Any]]  # the layers that it reached, with what each measured
    passages: list[tuple[str, str]]  # each that it lost, and the id of the document in which it stays


def ways(corpus: Corpus, document_id: str) -> Iterator[Way]:
    """Ids are the records' own, so there can be several. One that `docs` shows masked is found in both forms."""
    place = place_in_id(document_id)
    for shard in corpus.dataset.shards:
        ids = read_table(corpus.workspace.store / shard.records, ["id"])["id"]
        rows = set(pc.indices_nonzero(pc.equal(ids, document_id)).to_pylist())
        if place and place[0] == shard.name and place[1] < shard.rows:  # noqa: SIM102
            if _line(corpus, shard, place[1], ["id"])["id"] == document_id:
                rows.add(place[1])
        yield from (_way(corpus, shard, row) for row in sorted(rows))


def _way(corpus: Corpus, shard: Shard, row: int) -> Way:
    measures, layers = corpus.measures, {}
    document = _line(corpus, shard, row, list(dict.fromkeys([*COLUMNS, *measures])))
    for layer in corpus.dataset.layers:
        layers[layer] = {name: document[name] for name in shard.columns_of(layer) if name in measures}
        if (document["reason"] or "").startswith(f"{layer}."):
            break
    lost = removed_passages(corpus.workspace, shard, row)
    holders = corpus.ids(lost["stays_in"].to_numpy()).to_pylist()
    return Way(document, layers, list(zip(lost["passage"].to_pylist(), holders, strict=True)))


def _line(corpus: Corpus, shard: Shard, row: int, columns: list[str]) -> dict[str, Any]:
    return corpus.shown(shard, open_document(corpus.workspace, shard, row), columns).to_pylist()[0]
