"""Removes the bad passages of the documents that are kept.

It comes after every decision of `ppl` and `quality`, so their scores are of the whole text and outlive any cut.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.engine.groups import group_keys
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.ppl.limits import Limits
from mindsieve.layers.ppl.passages import without
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Measurement, Shard

VERSION = 1
_TEXT = "text.parquet"


def trim(runner: Runner, limits: Limits, shards: Sequence[Shard]) -> list[Shard]:
    ruling = [VERSION, limits.settings.deciding_settings(), [folder.name for folder in limits.quantiles.values()]]
    ruling += limits.settings.pattern_mark()
    jobs = []
    for shard in shards:
        scores = [found.key for found in shard.measurements.values() if "ppl_windows" in found.columns]
        key = key_of("trim", ruling, scores, group_keys(shard.measurements), shard.text_key, shard.live_key)
        jobs.append(Job("ppl", "passages", shard.name, key, partial(_trim, limits, shard)))
    results = runner.run(jobs)
    if count := sum(result.hits["passages"] for result in results):
        runner.note(f"ppl removed bad passages from {count:,} of the documents of {shards[0].name.partition('/')[0]}.")
    return [_after(shard, result) for shard, result in zip(shards, results, strict=True)]


def _trim(limits: Limits, shard: Shard, workspace: Workspace, folder: Path) -> JobResult:
    documents = open_documents(workspace, shard)
    found = limits.passages(documents)
    owners, starts, ends = found.owners[found.bad], found.starts[found.bad], found.ends[found.bad]
    changed, firsts = np.unique(owners, return_index=True)
    facts = {}
    if len(changed):
        documents = documents.where(changed)
        texts = map(without, documents.text.to_pylist(), np.split(starts, firsts[1:]), np.split(ends, firsts[1:]))
        rows = documents.rows.astype(np.int32)
        write_table(pa.table({"row": rows, "text": pa.array(texts, pa.large_string())}), folder / _TEXT)
        facts["removed"] = key_of(VERSION, rows.tolist(), firsts.tolist(), starts.tolist(), ends.tolist())
    return JobResult(shard.live_count, shard.live_count, {"passages": len(changed)}, facts=facts)


def _after(shard: Shard, result: JobResult) -> Shard:
    """The text's key follows what was removed, so later layers measure again only where the text differs."""
    if not result.facts:
        return shard
    key = key_of(shard.text_key, result.facts["removed"])
    rewrite = Measurement(key, ["text"], [f"{result.folder}/{_TEXT}"])
    return replace(shard, text_key=key, measurements=shard.measurements | {"ppl.text": rewrite})
