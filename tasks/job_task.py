"""The one Prefect task: any job, retried, cached under the workspace's key, and with a retention artifact."""

from functools import cache
from pathlib import Path
from typing import Any

from prefect import Task
from prefect.cache_policies import CachePolicy
from prefect.serializers import JSONSerializer

from mindsieve.tasks.artifacts import publish_retention
from mindsieve.tasks.messages import describe
from mindsieve.tasks.pool import Pool, Stopped
from mindsieve.tasks.supervision import supervise
from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job

RETRIES = 2


class TaskFailed(RuntimeError):
    """Stands in for a job's error, with a message that is safe to store on the server."""


class MetDamage(TaskFailed):
    """Trying again is no use until the run has made the damaged file anew."""


class Assignment:
    """A task's only parameter. Not a dataclass, or Prefect would search all that the job holds for futures."""

    def __init__(self, workspace: Workspace, job: Job, stall_seconds: float, pool: Pool | None) -> None:
        self.workspace, self.job, self.stall_seconds = workspace, job, stall_seconds
        self.pool = pool  # None on a Ray node
        self.was_done = job.result(workspace) is not None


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
    """Returns the result's folder in the store."""
    workspace, job = assignment.workspace, assignment.job
    try:
        if job.result(workspace) is None:
            pool = assignment.pool or _node_pool(workspace.log)
            with (pool.on_npus if job.on_npu else pool).worker(job.part) as worker:
                supervise(worker, workspace, job, assignment.stall_seconds)
    except Stopped:
        raise
    except Exception as error:
        raise (MetDamage if isinstance(error, DamagedResult) else TaskFailed)(describe(error)) from None
    result = job.result(workspace)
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
