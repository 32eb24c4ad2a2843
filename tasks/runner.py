"""Submits jobs as Prefect tasks, a worker's worth at a time, and counts what they did."""

from collections.abc import Generator, Sequence
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

from prefect import flow
from prefect.futures import PrefectFuture

from mindsieve.config.errors import RunFailed
from mindsieve.layer import Layer
from mindsieve.sieve import after_sieve, sieve_job
from mindsieve.tasks.job_task import Assignment, layer_task
from mindsieve.tasks.run import Run
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.shard import Shard

SHARDS_A_SUBFLOW = 1000  # the UI cannot draw a larger flow run
_MOST_FAILURES_SHOWN = 20

Result = TypeVar("Result")
Chain = Generator[Job, Receipt, Result]  # jobs that follow one another, each sent the receipt of the last


class TaskRunner:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.workspace = run.workspace
        self._task_of = cache(partial(layer_task, run))

    def attempt(self, jobs: Sequence[Job]) -> list[Receipt | None]:
        for job in jobs:
            self._run.progress(job.layer, 1, 0)
        return self._drive([_alone(job) for job in jobs])

    def run(self, jobs: Sequence[Job]) -> list[Receipt]:
        return self._all_or_fail(self.attempt(jobs))

    def sieve(self, layers: Sequence[Layer[Any]], shards: Sequence[Shard], step: str = "") -> list[Shard]:
        for layer in layers:
            self._run.progress(layer.name, len(shards), 0)
        return self._all_or_fail(self._drive([_through(layers, shard, step) for shard in shards]))

    def note(self, message: str) -> None:
        if message not in self._run.record.notes:
            self._run.record.notes.append(message)

    def _all_or_fail(self, results: list[Result | None]) -> list[Result]:
        if failures := self._run.record.failures:
            lines = "".join(f"\n  {failure}" for failure in failures[:_MOST_FAILURES_SHOWN])
            count = f"{len(failures):,} task{'s' * (len(failures) > 1)}"
            raise RunFailed(
                f"{count} failed, so nothing was published. The same command redoes what is missing.{lines}"
            )
        return [result for result in results if result is not None]

    def _drive(self, chains: list[Chain[Result]]) -> list[Result | None]:
        if len(chains) <= SHARDS_A_SUBFLOW:
            return self._drive_here(chains)
        results: list[Result | None] = []
        for first in range(0, len(chains), SHARDS_A_SUBFLOW):
            some = chains[first : first + SHARDS_A_SUBFLOW]

            @flow(name="shards", flow_run_name=f"shards {first} to {first + len(some) - 1}")
            def subflow() -> None:
                results.extend(self._drive_here(some))  # noqa: B023

            subflow()
        return results

    def _drive_here(self, chains: list[Chain[Result]]) -> list[Result | None]:
        results: list[Result | None] = [None] * len(chains)
        finished: SimpleQueue[tuple[int, Assignment, PrefectFuture[str]]] = SimpleQueue()

        def advance(index: int, receipt: Any, after: list[PrefectFuture[str]]) -> bool:
            """Whether the chain had another job to submit."""
            try:
                assignment = Assignment(self._run, chains[index].send(receipt))
            except StopIteration as end:
                results[index] = end.value
                return False
            future = self._task_of(assignment.job.layer).submit(assignment, wait_for=after)
            future.add_done_callback(lambda _: finished.put((index, assignment, future)))
            return True

        running = started = 0
        try:
            while running or started < len(chains):
                if running < self._run.pool.size and started < len(chains):
                    running += advance(started, None, [])
                    started += 1
                    continue
                index, assignment, future = finished.get()
                receipt = self._account(assignment, future)
                running -= receipt is None or not advance(index, receipt, [future])
        except BaseException:
            self._run.pool.close()  # or Prefect would wait for the tasks under way before it lets Ctrl-C through
            raise
        return results

    def _account(self, assignment: Assignment, future: PrefectFuture[str]) -> Receipt | None:
        job, record = assignment.job, self._run.record
        outcome = future.result(raise_on_failure=False)
        receipt = None if isinstance(outcome, BaseException) else job.receipt(self.workspace)
        if receipt is None:
            record.failures.append(f"{job.name}: {type(outcome).__name__}: {outcome}")
            return None
        self._run.progress(job.layer, 0, 1)
        if not assignment.was_done:
            record.seconds[job.layer] += receipt.seconds
            record.measured[job.layer] += receipt.measured
            if receipt.measured:
                shards = self._run.measured_shards.setdefault(job.layer, set())
                shards.update((job.part, index) for index in range(receipt.facts.get("shards_measured", 1)))
                record.computed[job.layer] = len(shards)
        return receipt


def _alone(job: Job) -> Chain[Receipt]:
    return (yield job)


def _through(layers: Sequence[Layer[Any]], shard: Shard, step: str) -> Chain[Shard]:
    for layer in layers:
        shard = after_sieve(layer, shard, (yield sieve_job(layer, shard, step)))
    return shard
