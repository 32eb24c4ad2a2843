"""The global step of the layers that take repeated text out of documents: `templates` and `passages`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.engine.history import History, add_index
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.layer import Hit
from mindsieve.workspace.columns import write_table
from mindsieve.workspace.decisions import Decision, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Index, Measurement, Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import KeyRange, partitions

SEEN, _TEXT = "seen", "text.parquet"
TEXT_SCHEMA = pa.schema({"row": pa.int32(), "text": pa.large_string()})


@dataclass(frozen=True)
class Repeats:
    layer: str
    # Writes a shard's sorted keys, and gives their number as the fact `keys`.
    write_keys: Callable[[Shard, Workspace, Path], JobResult]
    # From those and the history, writes a partition's index of what repeats, and in SEEN that for later crawl drops.
    count: Callable[[list[str], Sequence[str], KeyRange, Workspace, Path], JobResult]
    # From a shard's keys and all those indexes, ends with `write_rewrite` if anything changes.
    rewrite: Callable[[Shard, str, list[str], Workspace, Path], JobResult]

    def remove(
        self, runner: Runner, shards: Sequence[Shard], keys: Sequence[str], settings: object, history: History
    ) -> tuple[list[Shard], History]:
        """`keys` are those of the `write_keys` jobs, and `settings` is whatever else `rewrite` depends on."""
        layer, earlier = self.layer, history.folders(self.layer)
        jobs = [
            Job(layer, "keys", shard.name, key, partial(self.write_keys, shard))
            for shard, key in zip(shards, keys, strict=True)
        ]
        keyed = runner.run(jobs)
        folders, key_count = [result.folder for result in keyed], sum(result.facts["keys"] for result in keyed)
        inputs, name = key_of(folders, earlier), f"{crawl_drop_of(shards)}/partition"
        works = [partial(self.count, folders, history.folders(layer, part), part) for part in partitions(key_count)]
        jobs = [Job(layer, "count", f"{name}-{at}", key_of(inputs, at), work) for at, work in enumerate(works)]
        counts = [result.folder for result in runner.run(jobs)]
        ruling = key_of(counts, settings)
        jobs = [
            Job(layer, "", shard.name, key_of(folder, ruling), partial(self.rewrite, shard, folder, counts))
            for shard, folder in zip(shards, folders, strict=True)
        ]
        done = [self._after(shard, result) for shard, result in zip(shards, runner.run(jobs), strict=True)]
        seen = Index(key_count, [f"{folder}/{SEEN}" for folder in counts])
        return done, add_index(runner, layer, shards, seen, history)

    def _after(self, shard: Shard, result: JobResult) -> Shard:
        """The text's key follows what was removed, not why, so later layers measure again only where it differs."""
        if not result.facts:
            return shard
        key = key_of(shard.text_key, result.facts["text"]) if result.facts["text"] else shard.text_key
        measurement = Measurement(key, ["text"], [f"{result.folder}/{_TEXT}"])
        shard = replace(shard, text_key=key, measurements=shard.measurements | {self.layer: measurement})
        return Decision(**result.facts["decision"]).apply(shard, result.folder)


def write_rewrite(folder: Path, layer: str, live: Documents, text: pa.Table, emptied: Hit) -> JobResult:
    write_table(text, folder / _TEXT)
    decision = write_decision(folder, layer, live.rows, [emptied])
    facts = {"decision": asdict(decision), "text": digest_of(folder / _TEXT) if len(text) else None}
    return JobResult(len(live), decision.live_count, decision.hits, facts=facts)
