"""The one Prefect task: any job, retried, cached under the workspace's key, and with a retention artifact."""

from functools import partial
from typing import Any

from prefect import Task
from prefect.cache_policies import CachePolicy
from prefect.serializers import JSONSerializer

from mindsieve.tasks.artifacts import publish_retention
from mindsieve.tasks.run import Run
from mindsieve.workspace.jobs import Job

RETRIES = 2


class Assignment:
    """A task's only parameter. Not a dataclass, or Prefect would search all that the job holds for futures."""

    def __init__(self, run: Run, job: Job) -> None:
        self.run, self.job = run, job
        self.was_done = job.receipt(run.workspace) is not None


class WorkspaceKey(CachePolicy):
    """Prefect's cache would outlive the files, so an entry goes when the workspace says that the job is not done."""

    def compute_key(self, task_ctx: Any, inputs: dict[str, Any], flow_parameters: dict[str, Any], **_: Any) -> str:
        assignment = inputs["assignment"]
        key = f"{assignment.job.layer}-{assignment.job.key}"
        if not assignment.was_done:
            (assignment.run.workspace.store / "prefect" / key).unlink(missing_ok=True)
        return key


def layer_task(run: Run, layer: str) -> Task[..., str]:
    return Task(
        _do,
        name=layer,
        task_run_name="{assignment.job.name}",
        retries=RETRIES,
        retry_delay_seconds=[0, 1],
        retry_condition_fn=lambda *_: not run.pool.closed,
        cache_policy=WorkspaceKey(),
        persist_result=True,
        result_storage=run.workspace.store / "prefect",
        result_serializer=JSONSerializer(),  # unlike a pickle, it cannot run code when a shared workspace is read
    )


def _do(assignment: Assignment) -> str:
    """Returns the result's folder in the store."""
    run, job = assignment.run, assignment.job
    if job.receipt(run.workspace) is None:
        run.pool.call(partial(job.execute, run.workspace), affinity=job.part)
    receipt = job.receipt(run.workspace)
    if receipt is None:
        raise FileNotFoundError(f"the result in {run.workspace.store / job.folder} vanished")
    publish_retention(job, receipt)
    return job.folder
