"""Makes each job a Prefect task: retried, cached under the workspace's key, and with a retention artifact."""

from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from prefect import Task, flow
from prefect.cache_policies import CachePolicy
from prefect.futures import PrefectFuture
from prefect.serializers import JSONSerializer

from mindsieve.engine.isolation import Stopped, supervise
from mindsieve.engine.runner import Chain, Outcome, Progress, Runner
from mindsieve.tasks.artifacts import publish_retention
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.pool import Pool
from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult, read_result
from mindsieve.workspace.state import LastRun

RETRIES = 2
SHARDS_A_SUBFLOW = 1000  # the UI cannot draw a larger flow run


class TaskRunner(Runner):
    def __init__(
        self,
        workspace: Workspace,
        record: LastRun,
        pool: Pool,
        window: int,
        stall_seconds: float,
        ray: Any = None,
        progress: Progress | None = None,
        is_sample: bool = False,
    ) -> None:
        """`window` tasks are under way at once. `ray` is Prefect's task runner for a cluster, in place of the pool."""
        super().__init__(workspace, record, progress, is_sample)
        self.pool, self.window, self.stall_seconds, self.ray = pool, window, stall_seconds, ray
        self._tasks: dict[str, Task[..., str]] = {}

    def note(self, message: str) -> None:
        super().note(safe(message))

    def drive(self, chains: list[Chain[Outcome]], parts: list[str]) -> list[Outcome | None]:
        if len(chains) <= SHARDS_A_SUBFLOW:
            return self._drive_here(chains, parts)
        outcomes: list[Outcome | None] = []
        for first in range(0, len(chains), SHARDS_A_SUBFLOW):
            some, their_parts = chains[first : first + SHARDS_A_SUBFLOW], parts[first : first + SHARDS_A_SUBFLOW]

            @flow(name="shards", flow_run_name=f"shards {first} to {first + len(some) - 1}", persist_result=False)
            def subflow() -> None:
                outcomes.extend(self._drive_here(some, their_parts))  # noqa: B023

            subflow()
        return outcomes

    def _drive_here(self, chains: list[Chain[Outcome]], parts: list[str]) -> list[Outcome | None]:
        outcomes: list[Outcome | None] = [None] * len(chains)
        finished: SimpleQueue[tuple[int, Assignment, PrefectFuture[str]]] = SimpleQueue()

        def advance(index: int, result: Any, after: list[PrefectFuture[str]]) -> bool:
            """Whether the chain had another job to submit."""
            try:
                job = chains[index].send(result)
            except StopIteration as end:
                outcomes[index] = end.value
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
                result = self._collect(assignment, future)
                running -= result is None or not advance(index, result, [future])
        except BaseException:
            self.pool.close()  # or Prefect would wait for the tasks under way before it lets Ctrl-C through
            raise
        return outcomes

    def _submit(self, assignment: "Assignment", after: list[PrefectFuture[str]]) -> PrefectFuture[str]:
        layer = assignment.job.layer
        if layer not in self._tasks:
            self._tasks[layer] = layer_task(self.workspace, layer)
        if self.ray:  # no `wait_for`: it only draws an edge, and Ray would have to fetch a result from a lost node
            return self.ray.submit(self._tasks[layer], {"assignment": assignment})
        return self._tasks[layer].submit(assignment, wait_for=after)

    def _collect(self, assignment: "Assignment", future: PrefectFuture[str]) -> JobResult | None:
        """The workspace decides: a job is done if its result is there, whatever became of its task."""
        future.wait()
        if result := assignment.job.result(self.workspace):
            self.record_done(assignment.job, result, assignment.was_done)
            return result
        outcome = future.result(raise_on_failure=False)
        is_foreign = isinstance(outcome, BaseException) and not isinstance(outcome, TaskFailed)
        self.record_failure(assignment.job, describe(outcome) if is_foreign else str(outcome))  # type: ignore[arg-type]
        return None


class TaskFailed(RuntimeError):
    """Stands in for a job's error, with a message that is safe to store on the server."""


class MetDamage(TaskFailed):
    """Trying again is no use until the run has made the damaged file anew."""


class Assignment:
    """A task's only parameter. Not a dataclass, or Prefect would search all that the job holds for futures."""

    def __init__(self, workspace: Workspace, job: Job[Any], stall_seconds: float, pool: Pool | None) -> None:
        self.workspace, self.job, self.stall_seconds = workspace, job, stall_seconds
        self.pool = pool  # None on a Ray node
        self.was_done = job.is_done(workspace)


class WorkspaceKey(CachePolicy):
    """Prefect's cache would outlive the files, so an entry goes when the workspace says that the job is not done."""

    def compute_key(self, task_ctx: Any, inputs: dict[str, Any], flow_parameters: dict[str, Any], **_: Any) -> str:
        assignment = inputs["assignment"]
        key = f"{assignment.job.layer}-{assignment.job.key}"
        entry = assignment.workspace.store / "prefect" / key
        if not assignment.was_done or not _is_whole(entry):
            entry.unlink(missing_ok=True)
        return key


def layer_task(workspace: Workspace, layer: str) -> Task[..., str]:
    return Task(
        _do,
        name=layer,
        task_run_name="{assignment.job.name}",
        retries=RETRIES,
        retry_delay_seconds=[0, 1],
        retry_condition_fn=_is_worth_retrying,
        cache_policy=WorkspaceKey(),
        persist_result=True,
        result_storage=workspace.store / "prefect",
        result_serializer=JSONSerializer(),  # unlike a pickle, it cannot run code when a shared workspace is read
    )


def _do(assignment: Assignment) -> str:
    """The task itself. Returns the result's folder in the store."""
    workspace, job = assignment.workspace, assignment.job
    try:
        if not job.is_done(workspace):
            pool = assignment.pool or _node_pool(workspace.log)
            with (pool.on_npus if job.on_npu else pool).worker(job.part) as worker:
                supervise(worker, workspace, job, assignment.stall_seconds)
    except Stopped:
        raise
    except Exception as error:
        raise (MetDamage if isinstance(error, DamagedResult) else TaskFailed)(describe(error)) from None
    result = read_result(workspace, job.folder, JobResult)
    if result is None:
        raise TaskFailed("its result vanished from the store")
    publish_retention(job, result)
    return job.folder


def _is_worth_retrying(task: Any, task_run: Any, state: Any) -> bool:
    return not isinstance(state.data, Stopped | MetDamage)


def _is_whole(entry: Path) -> bool:
    """Prefect writes its entries in place, so a kill or a full disk can cut one short."""
    return entry.is_file() and entry.read_bytes().endswith((b'"}', b"}}"))


@cache
def _node_pool(log: Path) -> Pool:
    """A Ray worker hands its jobs to a process of its own too, so that crashes and hangs are dealt with alike."""
    return Pool(1, log)
