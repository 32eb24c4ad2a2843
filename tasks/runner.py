"""Submits jobs as Prefect tasks, a worker's worth at a time, and keeps the journal of what they did."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from queue import SimpleQueue
from typing import Any, Literal, TypeVar

from prefect import Task, flow
from prefect.futures import PrefectFuture

from mindsieve.config.errors import RunFailed
from mindsieve.engine.filtering import after_filter, filter_job
from mindsieve.layer import Filter
from mindsieve.tasks.job_task import Assignment, TaskFailed, layer_task
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.pool import Pool
from mindsieve.tasks.run import Progress
from mindsieve.workspace import journal
from mindsieve.workspace.checkpoints import Checkpoints
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import TRAIN_STEP, Job, JobResult
from mindsieve.workspace.journal import Entry
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.state import LastRun

SHARDS_A_SUBFLOW = 1000  # the UI cannot draw a larger flow run
_MOST_FAILURES_SHOWN = 20

Result = TypeVar("Result")
Chain = Generator[Job, JobResult, Result]  # jobs that follow one another, each sent the result of the last


@dataclass
class TaskRunner:
    workspace: Workspace
    record: LastRun
    pool: Pool
    window: int  # tasks under way at once
    stall_seconds: float
    ray: Any = None  # Prefect's task runner for a cluster, which then stands in for the pool
    progress: Progress | None = None
    is_sample: bool = False
    checkpoints: Checkpoints = field(init=False)
    _tasks: dict[str, Task[..., str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.checkpoints = Checkpoints(self.workspace)

    def attempt(self, jobs: Sequence[Job]) -> list[JobResult | None]:
        self._plan([Entry("planned", job.layer, [job.part], job.step) for job in jobs])
        if self.is_sample and len(jobs) == 1:  # no second job of its kind will show what it costs without start-up
            jobs = [replace(job, rehearsed=job.step != TRAIN_STEP) for job in jobs]
        return self._drive([_alone(job) for job in jobs], [job.part for job in jobs])

    def run(self, jobs: Sequence[Job]) -> list[JobResult]:
        return self._all_or_fail(self.attempt(jobs))

    def apply(self, layers: Sequence[Filter[Any]], shards: Sequence[Shard], step: str = "") -> list[Shard]:
        names = [shard.name for shard in shards]
        self._plan([Entry("planned", layer.name, names, step or getattr(layer, "step", "")) for layer in layers])
        return self._all_or_fail(self._drive([_through(layers, shard, step) for shard in shards], names))

    def mark(self, state: Literal["planned", "done"], layers: Sequence[str], shards: Sequence[Shard]) -> None:
        journal.append(self.workspace, *(Entry(state, layer, [shard.name for shard in shards]) for layer in layers))

    def note(self, message: str) -> None:
        if safe(message) not in self.record.notes:
            self.record.notes.append(safe(message))

    def _plan(self, entries: list[Entry]) -> None:
        journal.append(self.workspace, *entries)
        for entry in entries if self.progress else []:
            self._show(entry.layer, len(entry.parts), 0)

    def _show(self, layer: str, planned: int, done: int) -> None:
        if self.progress:
            self.progress(layer, planned, done)

    def _all_or_fail(self, results: list[Result | None]) -> list[Result]:
        if failures := self.record.failures:
            lines = "".join(f"\n  {failure}" for failure in failures[:_MOST_FAILURES_SHOWN])
            count = f"{len(failures):,} task{'s' * (len(failures) > 1)}"
            raise RunFailed(f"{count} failed. The same command, or `mindsieve resume`, redoes what is missing.{lines}")
        return [result for result in results if result is not None]

    def _drive(self, chains: list[Chain[Result]], parts: list[str]) -> list[Result | None]:
        """`parts` says what each chain works on."""
        if len(chains) <= SHARDS_A_SUBFLOW:
            return self._drive_here(chains, parts)
        results: list[Result | None] = []
        for first in range(0, len(chains), SHARDS_A_SUBFLOW):
            some, their_parts = chains[first : first + SHARDS_A_SUBFLOW], parts[first : first + SHARDS_A_SUBFLOW]

            @flow(name="shards", flow_run_name=f"shards {first} to {first + len(some) - 1}", persist_result=False)
            def subflow() -> None:
                results.extend(self._drive_here(some, their_parts))  # noqa: B023

            subflow()
        return results

    def _drive_here(self, chains: list[Chain[Result]], parts: list[str]) -> list[Result | None]:
        results: list[Result | None] = [None] * len(chains)
        finished: SimpleQueue[tuple[int, Assignment, PrefectFuture[str]]] = SimpleQueue()

        def advance(index: int, result: Any, after: list[PrefectFuture[str]]) -> bool:
            """Whether the chain had another job to submit."""
            try:
                job = chains[index].send(result)
            except StopIteration as end:
                results[index] = end.value
                return False
            assignment = Assignment(self.workspace, job, self.stall_seconds, None if self.ray else self.pool)
            future = self._submit(assignment, after)
            future.add_done_callback(lambda _: finished.put((index, assignment, future)))
            return True

        running, waiting = 0, list(range(len(chains)))
        try:
            while running or waiting:
                if running < self.window and waiting:
                    running += advance(waiting.pop(self.pool.nearest(parts[at] for at in waiting)), None, [])
                    continue
                index, assignment, future = finished.get()
                result = self._account(assignment, future)
                running -= result is None or not advance(index, result, [future])
        except BaseException:
            self.pool.close()  # or Prefect would wait for the tasks under way before it lets Ctrl-C through
            raise
        return results

    def _submit(self, assignment: Assignment, after: list[PrefectFuture[str]]) -> PrefectFuture[str]:
        layer = assignment.job.layer
        if layer not in self._tasks:
            self._tasks[layer] = layer_task(self.workspace, layer)
        if self.ray:  # no `wait_for`: it only draws an edge, and Ray would have to fetch a result from a lost node
            return self.ray.submit(self._tasks[layer], {"assignment": assignment})
        return self._tasks[layer].submit(assignment, wait_for=after)

    def _account(self, assignment: Assignment, future: PrefectFuture[str]) -> JobResult | None:
        """The workspace decides: a job is done if its result is there, whatever became of its task."""
        job = assignment.job
        future.wait()
        if (result := job.result(self.workspace)) is None:
            outcome = future.result(raise_on_failure=False)
            is_foreign = isinstance(outcome, BaseException) and not isinstance(outcome, TaskFailed)
            error = describe(outcome) if is_foreign else str(outcome)  # type: ignore[arg-type]
            self.record.failures.append(f"{job.name}: {error}")
            journal.append(self.workspace, Entry("failed", job.layer, [job.part], job.step, error=error))
            return None
        spent = result.measured, result.seconds, result.cpu_seconds
        work = () if assignment.was_done else (getattr(result, "shards_measured", 1), *spent)
        journal.append(self.workspace, Entry("done", job.layer, [job.part], job.step, *work))
        self.checkpoints.files |= result.files
        self._show(job.layer, 0, 1)
        return result


def _alone(job: Job) -> Chain[JobResult]:
    return (yield job)


def _through(layers: Sequence[Filter[Any]], shard: Shard, step: str) -> Chain[Shard]:
    for layer in layers:
        shard = after_filter(layer, shard, (yield filter_job(layer, shard, step)))
    return shard
