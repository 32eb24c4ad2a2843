"""Dedup never loses every copy of a good text: when a later filter drops the copy that stayed, the others return.

These replacement copies pass the scoring layers first and are deduplicated after that, so one round settles them.

No copy returns for a document that `semantic` or `passages` drops, since its content stays in another document, or for
one that `mix` leaves out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from mindsieve.engine.stream import Stream
from mindsieve.io.hashing import key_of
from mindsieve.layer import Layer
from mindsieve.layers.dedup.duplicates import Dedup, index_kept
from mindsieve.workspace.columns import live_rows
from mindsieve.workspace.decisions import Decision, read_decisions, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import ROW_BITS, Shard, add_counts, crawl_drop_of


@dataclass(frozen=True)
class Revival:
    decision: Decision  # with only the replacement copies alive
    revoked: dict[str, int]  # by reason: the drops that no longer hold, as negative counts


@dataclass(frozen=True, kw_only=True)
class Replacements(JobResult):
    by_shard: dict[int, Revival]


def replace_lost_survivors(
    stream: Stream, survivors: Sequence[Shard], dedup: Sequence[Dedup[Any]], scoring: Sequence[Layer[Any]]
) -> None:
    """`survivors` are the shards as dedup left them. The stream has been through `scoring` since."""
    index_kept(stream, dedup)
    kept = stream.shards
    if not dedup or not (replacements := _revived(stream, dedup[-1].name, survivors, kept)):
        return
    stream.shards = replacements
    stream.through([*scoring, *dedup])
    index_kept(stream, dedup)
    added = {shard.number: shard for shard in stream.shards}
    stream.shards = [_union(shard, added[shard.number]) if shard.number in added else shard for shard in kept]


def _revived(stream: Stream, layer: str, survivors: Sequence[Shard], kept: Sequence[Shard]) -> list[Shard]:
    """The shards that have replacement copies, each with only those alive."""
    has_duplicates = any(reason.endswith(".duplicate") for shard in kept for reason in shard.dropped)
    if not has_duplicates or all(a.live_count == b.live_count for a, b in zip(survivors, kept, strict=True)):
        return []
    key = key_of("replacements", [(shard.number, shard.decisions, shard.live_key) for shard in kept])
    job = Job(layer, "replacements", crawl_drop_of(kept), key, partial(_find, survivors, kept))
    (result,) = stream.runner.run([job])
    revived = []
    for shard in kept:
        if found := result.by_shard.get(shard.number):
            shard = replace(shard, dropped=add_counts(shard.dropped, found.revoked))
            revived.append(found.decision.apply(shard, f"{result.folder}/{shard.number}"))
    return revived


def _find(deduplicated: Sequence[Shard], kept: Sequence[Shard], workspace: Workspace, folder: Path) -> Replacements:
    lost, duplicates, survivors = [], [], []
    for before, shard in zip(deduplicated, kept, strict=True):
        live, first = live_rows(workspace, shard), shard.number << ROW_BITS
        lost.append(np.setdiff1d(live_rows(workspace, before), live).astype(np.int64) | first)
        copies = read_decisions(workspace, shard, live).select(["row", "duplicate_of"]).drop_null()
        duplicates.append(copies["row"].to_numpy().astype(np.int64) | first)
        survivors.append(copies["duplicate_of"].to_numpy())
    duplicate, survivor = np.concatenate(duplicates), np.concatenate(survivors)
    direct = np.isin(survivor, np.concatenate(lost))
    returning = duplicate[direct | np.isin(survivor, duplicate[direct])]  # an exact copy can name a near copy

    by_shard = {}
    for shard in kept:
        first = shard.number << ROW_BITS
        rows = returning[slice(*returning.searchsorted([first, first + (1 << ROW_BITS)]))] - first
        if len(rows):
            (place := folder / str(shard.number)).mkdir()
            reasons = read_decisions(workspace, shard, live_rows(workspace, shard))["reason"].take(rows)
            revoked = {each["values"]: -each["counts"] for each in pc.value_counts(reasons).to_pylist()}
            by_shard[shard.number] = Revival(write_decision(place, "", rows, []), revoked)
    return Replacements(len(duplicate), len(returning), by_shard=by_shard)


def _union(shard: Shard, added: Shard) -> Shard:
    live_key, live_count = key_of(shard.live_key, added.live_key), shard.live_count + added.live_count
    return replace(added, live=shard.live + added.live, live_key=live_key, live_count=live_count)
