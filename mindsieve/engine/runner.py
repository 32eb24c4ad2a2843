"""Runs jobs side by side, and keeps the journal of what they did. `tasks.task_runner` makes each one a Prefect task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from mindsieve.config.errors import RunFailed
from mindsieve.engine.filtering import after_filter, filter_job
from mindsieve.layer import Filter
from mindsieve.workspace import journal
from mindsieve.workspace.checkpoints import Checkpoints
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import TRAIN_STEP, Job, JobResult
from mindsieve.workspace.journal import Entry
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.state import LastRun

_MOST_FAILURES_SHOWN = 20

Result = TypeVar("Result", bound=JobResult)
Outcome = TypeVar("Outcome")
Chain = Generator[Job[Any], Any, Outcome]  # jobs that follow one another, each sent the result of the one before
Progress = Callable[[str, int, int], None]  # a layer, and how many more of its tasks are planned and done


class Runner(ABC):
    def __init__(
        self, workspace: Workspace, record: LastRun, progress: Progress | None = None, is_sample: bool = False
    ) -> None:
        self.workspace, self.record, self.checkpoints = workspace, record, Checkpoints(workspace)
        self._progress, self._is_sample = progress or (lambda *_: None), is_sample

    @abstractmethod
    def drive(self, chains: list[Chain[Outcome]], parts: list[str]) -> list[Outcome | None]:
        """Does each chain's jobs in turn, and records each as done or failed. A chain with a failure gives None.

        `parts` names the shard or partition that each chain works on.
        """

    def apply(self, layers: Sequence[Filter[Any]], shards: Sequence[Shard], step: str = "") -> list[Shard]:
        """Takes each shard through the filters in turn, without waiting for the other shards."""

        def chain(shard: Shard) -> Chain[Shard]:
            for layer in layers:
                shard = after_filter(layer, shard, (yield filter_job(layer, shard, step)))
            return shard

        names = [shard.name for shard in shards]
        self._plan([Entry("planned", layer.name, names, step or layer.step) for layer in layers])
        return self._all_or_fail(self.drive([chain(shard) for shard in shards], names))

    def run(self, jobs: Sequence[Job[Result]]) -> list[Result]:
        """Raises RunFailed once all of the jobs have had their turn, if any job of the run has failed."""
        return self._all_or_fail(self.attempt(jobs))

    def attempt(self, jobs: Sequence[Job[Result]]) -> list[Result | None]:
        """Like `run`, but a job that fails gives None. The run then ends after the next `run` or `apply`."""

        def chain(job: Job[Result]) -> Chain[Result]:
            return (yield job)

        self._plan([Entry("planned", job.layer, [job.part], job.step) for job in jobs])
        if self._is_sample and len(jobs) == 1:  # no second job of its kind will show what it costs without start-up
            jobs = [replace(job, rehearsed=job.step != TRAIN_STEP) for job in jobs]
        return self.drive([chain(job) for job in jobs], [job.part for job in jobs])

    def mark(self, state: Literal["planned", "done"], layers: Sequence[str], shards: Sequence[Shard]) -> None:
        """Tells `mindsieve status` about shards that no task stands for, yet or any more."""
        journal.append(self.workspace, *(Entry(state, layer, [shard.name for shard in shards]) for layer in layers))

    def note(self, message: str) -> None:
        """Tells the user something in the run's summary."""
        if message not in self.record.notes:
            self.record.notes.append(message)

    def record_done(self, job: Job[Any], result: JobResult, was_cached: bool) -> None:
        work = getattr(result, "shards_measured", 1), result.measured, result.seconds, result.cpu_seconds
        journal.append(self.workspace, Entry("done", job.layer, [job.part], job.step, *(() if was_cached else work)))
        self.checkpoints.files |= result.files
        self._progress(job.layer, 0, 1)

    def record_failure(self, job: Job[Any], error: str) -> None:
        self.record.failures.append(f"{job.name}: {error}")
        journal.append(self.workspace, Entry("failed", job.layer, [job.part], job.step, error=error))

    def _plan(self, entries: list[Entry]) -> None:
        journal.append(self.workspace, *entries)
        for entry in entries:
            self._progress(entry.layer, len(entry.parts), 0)

    def _all_or_fail(self, outcomes: list[Outcome | None]) -> list[Outcome]:
        if failures := self.record.failures:
            lines = "".join(f"\n  {failure}" for failure in failures[:_MOST_FAILURES_SHOWN])
            count = f"{len(failures):,} task{'s' * (len(failures) > 1)}"
            raise RunFailed(f"{count} failed. The same command, or `mindsieve resume`, redoes what is missing.{lines}")
        return [outcome for outcome in outcomes if outcome is not None]
