"""Dedup across shards: write keys, find collisions by partition, choose survivors, then drop the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mindsieve.config.sources import pattern_mark
from mindsieve.engine.history import History
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layer import Filter
from mindsieve.layers.dedup.collisions import Buckets, Candidates, by_shard, collide, link, load, save
from mindsieve.layers.dedup.layer import Dedup
from mindsieve.layers.dedup.sifting import sift
from mindsieve.layers.dedup.verifying import join_evidence, rule, write_evidence
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import KeyRange, partitions

CANDIDATES_A_TASK = 50_000
_CANDIDATES_AN_OPENING = 50  # what it costs to open a shard
_MOST_SHARDS_ALONE = 256  # among which one task looks for the text of all candidates


def deduplicate(
    runner: Runner,
    layers: Sequence[Dedup[Any]],
    shards: list[Shard],
    history: History,
    after: Sequence[Filter[Any]] = (),
) -> list[Shard]:
    """Each shard first goes through the layers in `after`, without waiting for the others in between."""
    # Or one layer would drop the copy that the other was told to keep.
    shared: list[str] = next(filter(None, (layer.settings.source_priority for layer in layers)), [])
    for layer in layers:
        shards = runner.apply([*after, layer], shards)
        step = _GlobalStep(layer, layer.settings.source_priority or shared, shards, history)
        after = [layer.ruled_by([runner.workspace.store / result.folder for result in step.run(runner)])]
    return runner.apply(after, shards)


@dataclass(frozen=True)
class _GlobalStep:
    layer: Dedup[Any]
    priority: list[str]
    shards: Sequence[Shard]
    history: History

    def run(self, runner: Runner) -> list[JobResult]:
        layer, shards = self.layer, [shard.only(self.layer.name) for shard in self.shards]
        parts = partitions(layer.bands * sum(shard.live_count for shard in shards))
        if layer.error_rate:
            work = partial(sift, layer.name, layer.error_rate, self.priority, shards)
            return runner.run(self._partition_jobs("sift", work, parts))
        known = {number: shard.only(layer.name) for number, shard in self.history.shards.items()}
        known |= {shard.number: shard for shard in shards}
        # With one key a document, no cluster crosses a partition, and no text is read.
        if layer.bands == 1 or (len(parts) == 1 and len(known) <= _MOST_SHARDS_ALONE):
            work = partial(_resolve, layer, self.priority, known, shards)
            return runner.run(self._partition_jobs("resolve", work, parts))
        collided = runner.run(self._partition_jobs("collide", partial(_collide, layer.name, shards), parts))
        return self._resolve_across(runner, [result.folder for result in collided], known)

    def _partition_jobs(self, step: str, work: Callable[..., JobResult], parts: list[KeyRange]) -> list[Job]:
        name, folders = self.layer.name, self.history.folders
        inputs = key_of(step, [(each.number, each.sorted_keys[name], each.live_key) for each in self.shards])
        inputs = key_of(inputs, folders(name), self.priority, *pattern_mark(self.priority))
        return [
            self._job(
                step, f"partition-{at}", (inputs, part.first, part.last), partial(work, folders(name, part), part)
            )
            for at, part in enumerate(parts)
        ]

    def _resolve_across(self, runner: Runner, collided: list[str], known: dict[int, Shard]) -> list[JobResult]:
        (linked,) = runner.run([self._job("link", "all", collided, partial(_link, collided))])
        jobs = []
        for numbers, span in _portions(linked.facts["shards"]):
            shards = {number: known[number] for number in numbers}
            work = partial(_gather_evidence, self.layer, self.priority, shards, linked.folder, span)
            jobs.append(self._job("evidence", f"from-{span.start}", (linked.folder, span.start, span.stop), work))
        pieces = [result.folder for result in runner.run(jobs)]
        work = partial(_rule, self.layer, linked.folder, pieces)
        return runner.run([self._job("resolve", "all", (linked.folder, pieces), work)])

    def _job(self, step: str, part: str, inputs: object, work: Callable[[Workspace, Path], JobResult]) -> Job:
        return Job(self.layer.name, step, f"{crawl_drop_of(self.shards)}/{part}", key_of(step, inputs), work)


def _portions(runs: list[tuple[int, int]]) -> Iterator[tuple[list[int], slice]]:
    """The shards of each task, and its span of the candidates."""
    numbers, start, stop = [], 0, 0
    for number, count in runs:
        numbers.append(number)
        stop += count
        if stop - start + _CANDIDATES_AN_OPENING * len(numbers) >= CANDIDATES_A_TASK:
            yield numbers, slice(start, stop)
            numbers, start = [], stop
    if numbers:
        yield numbers, slice(start, stop)


def _resolve(
    layer: Dedup[Any],
    priority: list[str],
    known: dict[int, Shard],
    shards: Sequence[Shard],
    indexes: list[str],
    part: KeyRange,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """The four tasks below in one."""
    candidates = link([collide(workspace, layer.name, shards, indexes, part)])
    write_evidence(layer, priority, known, candidates.flagged, workspace, folder)
    return rule(layer, candidates, folder)


def _collide(
    layer: str, shards: Sequence[Shard], indexes: list[str], part: KeyRange, workspace: Workspace, folder: Path
) -> JobResult:
    save(folder, collide(workspace, layer, shards, indexes, part))
    documents = sum(shard.live_count for shard in shards)
    return JobResult(documents, documents)


def _link(collided: list[str], workspace: Workspace, folder: Path) -> JobResult:
    save(folder, candidates := link(Buckets(*load(workspace.store / name, Buckets)) for name in collided))
    count = len(candidates.flagged)
    return JobResult(count, count, facts={"shards": by_shard(candidates.flagged)})


def _gather_evidence(
    layer: Dedup[Any],
    priority: list[str],
    shards: dict[int, Shard],
    linked: str,
    span: slice,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    flagged = Candidates(*load(workspace.store / linked, Candidates)).flagged[span]
    write_evidence(layer, priority, shards, flagged, workspace, folder)
    return JobResult(len(flagged), len(flagged))


def _rule(layer: Dedup[Any], linked: str, pieces: list[str], workspace: Workspace, folder: Path) -> JobResult:
    join_evidence([workspace.store / name for name in pieces], folder)
    return rule(layer, Candidates(*load(workspace.store / linked, Candidates)), folder)
