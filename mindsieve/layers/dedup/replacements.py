"""Dedup never loses every copy of a good text: when a later filter drops a survivor, its duplicates get their turn.

These heirs pass the filters first and are deduplicated after that, so one round settles them.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.workspace.columns import live_rows
from mindsieve.workspace.decisions import Decision, read_decisions, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import ROW_BITS, Shard, add_counts, crawl_drop_of


def find_heirs(runner: Runner, layer: str, deduplicated: Sequence[Shard], filtered: Sequence[Shard]) -> list[Shard]:
    """The shards that have heirs, each with only those alive."""
    has_duplicates = any(reason.endswith(".duplicate") for shard in filtered for reason in shard.dropped)
    if not has_duplicates or all(a.live_count == b.live_count for a, b in zip(deduplicated, filtered, strict=True)):
        return []
    key = key_of("heirs", [(shard.number, shard.decisions, shard.live_key) for shard in filtered])
    (result,) = runner.run([Job(layer, "heirs", crawl_drop_of(filtered), key, partial(_find, deduplicated, filtered))])
    heirs = []
    for shard in filtered:
        if found := result.facts.get(str(shard.number)):
            revived = replace(shard, dropped=add_counts(shard.dropped, found["revoked"]))
            heirs.append(Decision(**found["decision"]).apply(revived, f"{result.folder}/{shard.number}"))
    return heirs


def rejoin(shards: Sequence[Shard], heirs: Sequence[Shard]) -> list[Shard]:
    by_number = {shard.number: shard for shard in heirs}
    return [_union(shard, by_number[shard.number]) if shard.number in by_number else shard for shard in shards]


def _union(shard: Shard, heirs: Shard) -> Shard:
    live_key, live_count = key_of(shard.live_key, heirs.live_key), shard.live_count + heirs.live_count
    return replace(heirs, live=shard.live + heirs.live, live_key=live_key, live_count=live_count)


def _find(deduplicated: Sequence[Shard], filtered: Sequence[Shard], workspace: Workspace, folder: Path) -> JobResult:
    rejected, duplicates, survivors = [], [], []
    for before, shard in zip(deduplicated, filtered, strict=True):
        live, first = live_rows(workspace, shard), shard.number << ROW_BITS
        rejected.append(np.setdiff1d(live_rows(workspace, before), live).astype(np.int64) | first)
        copies = read_decisions(workspace, shard, live).select(["row", "duplicate_of"]).drop_null()
        duplicates.append(copies["row"].to_numpy().astype(np.int64) | first)
        survivors.append(copies["duplicate_of"].to_numpy())
    duplicate, survivor = np.concatenate(duplicates), np.concatenate(survivors)
    direct = np.isin(survivor, np.concatenate(rejected))
    heirs = duplicate[direct | np.isin(survivor, duplicate[direct])]  # an exact copy can name a near copy

    facts = {}
    for shard in filtered:
        first = shard.number << ROW_BITS
        rows = heirs[slice(*heirs.searchsorted([first, first + (1 << ROW_BITS)]))] - first
        if len(rows):
            (place := folder / str(shard.number)).mkdir()
            reasons = read_decisions(workspace, shard, live_rows(workspace, shard))["reason"].take(rows)
            revoked = {each["values"]: -each["counts"] for each in pc.value_counts(reasons).to_pylist()}
            facts[str(shard.number)] = {"revoked": revoked, "decision": asdict(write_decision(place, "", rows, []))}
    return JobResult(len(duplicate), len(heirs), facts=facts)
