"""Every document that was dropped as a copy, with the one that it was compared with."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.workspace.shard import ROW_MASK

if TYPE_CHECKING:
    from mindsieve.query.corpus import Corpus

SCHEMA = pa.schema(
    {
        "id": pa.large_string(),
        "duplicate_of": pa.large_string(),
        "similarity": pa.float64(),
        "compared_with": pa.large_string(),
        "reason": pa.string(),
        "source": pa.large_string(),
        "file": pa.string(),
        "position": pa.int64(),
    }
)
_AS_IN_DOCS = [name for name in SCHEMA.names if name not in ("similarity", "compared_with")]


def duplicate_tables(corpus: "Corpus") -> Iterator[pa.Table]:
    """A table a shard, in input order."""
    for shard in corpus.dataset.shards:
        verdicts = corpus.decisions(shard.number)
        # A Bloom filter names no document.
        is_copy = pc.or_kleene(verdicts["duplicate_of"].is_valid(), pc.ends_with(verdicts["reason"], "duplicate"))
        rows = np.flatnonzero(is_copy.fill_null(False).to_numpy())
        if len(rows):
            others, similarities = _comparisons(corpus, verdicts.take(rows))
            table = corpus.table(shard, rows, _AS_IN_DOCS).append_column("compared_with", corpus.ids(others))
            table = table.append_column("similarity", pa.array(similarities, from_pandas=True))
            yield table.select(SCHEMA.names).cast(SCHEMA)


def _comparisons(corpus: "Corpus", verdicts: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """What holds for a dropped document holds for its exact copies, so they take over its comparison."""
    others, similarities = verdicts["duplicate_of"].fill_null(-1).to_numpy().copy(), verdicts["value"].to_numpy().copy()
    is_exact = pc.equal(verdicts["reason"], "exact.duplicate").to_numpy()
    for shard, at in corpus.by_shard(np.where(is_exact, others, -1)):
        onward = corpus.decisions(shard.number).take(others[at] & ROW_MASK)
        at, onward = at[onward["duplicate_of"].is_valid().to_numpy()], onward.filter(onward["duplicate_of"].is_valid())
        others[at], similarities[at] = onward["duplicate_of"].to_numpy(), onward["value"].to_numpy()
    return others, similarities
