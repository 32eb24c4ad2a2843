"""The global step of the layers that take repeated text out of documents: `templates` and `passages`.

1. Each shard writes sorted keys, one for each piece of text that could repeat.
2. Each partition of the keys is counted, together with the keys of earlier crawl drops.
3. Each shard is rewritten without the pieces that repeat.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.engine.history import add_index
from mindsieve.engine.stream import GlobalStep, Stream
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.layer import Hit, Settings
from mindsieve.workspace.columns import write_table
from mindsieve.workspace.decisions import Decision, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Index, Measurement, Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import KeyRange, partitions

SEEN, _TEXT = "seen", "text.parquet"
TEXT_SCHEMA = pa.schema({"row": pa.int32(), "text": pa.large_string()})


@dataclass(frozen=True, kw_only=True)
class KeysWritten(JobResult):
    keys: int


@dataclass(frozen=True, kw_only=True)
class Rewritten(JobResult):
    decision: Decision | None = None  # None if nothing was removed
    text: str | None = None  # the digest of the changed texts, if there are any


class RepeatedText(GlobalStep[Settings]):
    def write_keys(self, shard: Shard, workspace: Workspace, folder: Path) -> KeysWritten:
        raise NotImplementedError

    def count(
        self, keyed: list[str], earlier: Sequence[str], part: KeyRange, workspace: Workspace, folder: Path
    ) -> JobResult:
        """Writes the partition's index of what repeats, and in SEEN the index that later crawl drops look up."""
        raise NotImplementedError

    def rewrite(self, shard: Shard, keyed: str, counted: list[str], workspace: Workspace, folder: Path) -> Rewritten:
        """Ends with `write_rewrite` if anything changes."""
        raise NotImplementedError

    def remove_repeats(self, stream: Stream, shards: Sequence[Shard], keys: Sequence[str], settings: object) -> None:
        """`keys` are those of the `write_keys` jobs, and `settings` is whatever else `rewrite` depends on."""
        runner, history, layer = stream.runner, stream.history, self.name
        work = zip(shards, keys, strict=True)
        keyed = runner.run(
            [Job(layer, "keys", shard.name, key, partial(self.write_keys, shard)) for shard, key in work]
        )
        folders, key_count = [result.folder for result in keyed], sum(result.keys for result in keyed)

        inputs, name = key_of(folders, history.folders(layer)), f"{crawl_drop_of(shards)}/partition"
        works = [partial(self.count, folders, history.folders(layer, part), part) for part in partitions(key_count)]
        counting = [Job(layer, "count", f"{name}-{at}", key_of(inputs, at), work) for at, work in enumerate(works)]
        counted = [result.folder for result in runner.run(counting)]

        inputs = key_of(counted, settings)
        rewriting = [
            Job(layer, "", shard.name, key_of(folder, inputs), partial(self.rewrite, shard, folder, counted))
            for shard, folder in zip(shards, folders, strict=True)
        ]
        results = {shard.number: result for shard, result in zip(shards, runner.run(rewriting), strict=True)}
        stream.shards = [self._after(shard, results.get(shard.number)) for shard in stream.shards]
        seen = Index(key_count, [f"{folder}/{SEEN}" for folder in counted])
        stream.history = add_index(runner, layer, shards, seen, history)

    def write_rewrite(self, folder: Path, live: Documents, text: pa.Table, emptied: Hit) -> Rewritten:
        write_table(text, folder / _TEXT)
        decision = write_decision(folder, self.name, live.rows, [emptied])
        digest = digest_of(folder / _TEXT) if len(text) else None
        return Rewritten(len(live), decision.live_count, decision.hits, decision=decision, text=digest)

    def _after(self, shard: Shard, result: Rewritten | None) -> Shard:
        """The text's key follows what was removed, not why, so later layers measure again only where it differs."""
        if result is None or result.decision is None:
            return shard
        key = key_of(shard.text_key, result.text) if result.text else shard.text_key
        measurement = Measurement(key, ["text"], [f"{result.folder}/{_TEXT}"])
        shard = replace(shard, text_key=key, measurements=shard.measurements | {self.name: measurement})
        return result.decision.apply(shard, result.folder)
