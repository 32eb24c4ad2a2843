"""Stores a decision: the rows that stay alive, and the reason and value for each that does not."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.workspace import old_formats
from mindsieve.workspace.columns import read_table, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.rule_statistics import EVIDENCE, counts_table, rule_statistics
from mindsieve.workspace.shard import Shard, add_counts

if TYPE_CHECKING:
    from mindsieve.layer import Hit

SCHEMA = pa.schema(
    {"row": pa.int32(), "reason": pa.string(), "value": pa.float64(), "limit": pa.float64(), "duplicate_of": pa.int64()}
    | {"detail": pa.large_string()}
)
LIVE, DECISIONS = "live.npy", "verdicts.parquet"


@dataclass(frozen=True)
class Decision:
    live_key: str
    live_count: int
    hits: dict[str, int]  # rule → documents that it would drop alone
    dropped: dict[str, int]  # reason → documents
    has_evidence: bool = False

    def apply(self, shard: Shard, folder: str) -> Shard:
        return replace(
            shard,
            live=[f"{folder}/{LIVE}"],
            live_key=self.live_key,
            live_count=self.live_count,
            decisions=shard.decisions + [f"{folder}/{DECISIONS}"] * bool(self.dropped),
            dropped=add_counts(shard.dropped, self.dropped),
            evidence=shard.evidence + [f"{folder}/{EVIDENCE}"] * self.has_evidence,
        )


def write_decision(folder: Path, layer: str, rows: np.ndarray, hits: Iterable["Hit"]) -> Decision:
    alive, tables, hits = np.ones(len(rows), bool), [], list(hits)
    counts: dict[str, int] = {}
    dropped: dict[str, int] = {}
    for hit in hits:
        counts[hit.rule] = counts.get(hit.rule, 0) + int(hit.dropped.sum())
        first, reason = np.flatnonzero(hit.dropped & alive), f"{layer}.{hit.rule}"
        if not len(first):
            continue
        alive[first] = False
        dropped[reason] = dropped.get(reason, 0) + len(first)
        evidence = [
            pa.nulls(len(first)) if values is None else np.broadcast_to(values, rows.shape)[first]
            for values in (hit.value, hit.limit, hit.duplicate_of, hit.detail)
        ]
        tables.append(pa.table([rows[first], [reason] * len(first), *evidence], SCHEMA.names).cast(SCHEMA))
    if tables:
        write_table(pa.concat_tables(tables), folder / DECISIONS)
    if hits:
        write_table(counts_table(rule_statistics(layer, hits)), folder / EVIDENCE)
    live = rows[alive].astype(np.int32)
    np.save(folder / LIVE, live)
    return Decision(xxhash.xxh3_128_hexdigest(live.tobytes()), len(live), counts, dropped, bool(hits))


def read_decisions(workspace: Workspace, shard: Shard, live: np.ndarray) -> pa.Table:
    """A line for every row of the shard, all null for the `live` ones."""
    tables = [old_formats.decision_columns(read_table(workspace.store / name)) for name in shard.decisions]
    decisions = pa.concat_tables([SCHEMA.empty_table(), *tables])
    last = np.full(shard.rows, -1)
    np.maximum.at(last, decisions["row"].to_numpy(), np.arange(len(decisions)))
    last[live] = -1
    return decisions.take(pa.array(last, mask=last < 0))
