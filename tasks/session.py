"""What every flow starts with: an open run, and a runner on this machine or on Ray."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect import Flow, get_run_logger
from prefect.context import FlowRunContext

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.loading import parse_overrides
from mindsieve.io.locations import is_url
from mindsieve.tasks.call import Call
from mindsieve.tasks.cancelling import is_cancelled
from mindsieve.tasks.cluster import ray_cluster
from mindsieve.tasks.messages import safe
from mindsieve.tasks.preflight import Preflight, code_version
from mindsieve.tasks.run import Run, open_run, recorded
from mindsieve.tasks.task_runner import TaskRunner

_MOST_INPUTS_CHECKED = 20


@contextmanager
def running(call: Call) -> Iterator[tuple[Run, TaskRunner]]:
    """For a flow that is given a call's parameters."""
    form = check_deployment(call.out, *call.inputs)
    call = replace(call, deployed=(form.get("recipe"), parse_overrides(form.get("settings", []))))
    with _masked_errors(), open_run(call) as run, working(run) as runner:
        yield run, runner


@contextmanager
def working(run: Run) -> Iterator[TaskRunner]:
    """For a flow that is given an open run."""
    with _masked_errors(), recorded(run, is_cancelled), ExitStack() as stack:
        if FlowRunContext.get():
            run.listeners.append(log := get_run_logger().info)
            for line in run.record.changes:
                log(line)
        ray, window = None, run.pool.window
        if run.call.ray:
            unread = [Path(file.path) for file in run.ledger.files() if not file.digest and not is_url(file.path)]
            preflight = Preflight.issue(run.workspace, run.pipeline.model_files() + unread[:_MOST_INPUTS_CHECKED])
            ray, cores = stack.enter_context(ray_cluster(run.call.ray, preflight))
            window = run.call.workers or cores
        stall_seconds, is_sample = run.pipeline.recipe.stall_seconds, run.call.is_sample
        yield TaskRunner(run.workspace, run.record, run.pool, window, stall_seconds, ray, run.progress, is_sample)


class InProcessFlow(Flow[..., Any]):
    """A flow whose parameters are objects of this process. The UI files its runs under `like`, with those `shown`."""

    def __init__(self, work: Callable[..., Any], like: Flow[..., Any], run_name: str, shown: dict[str, Any]) -> None:
        options: dict[str, Any] = {"description": like.description, "validate_parameters": False}
        super().__init__(work, like.name, flow_run_name=lambda: run_name, persist_result=False, **options)
        self._shown = shown

    def serialize_parameters(self, parameters: Any) -> dict[str, Any]:
        return self._shown


@contextmanager
def _masked_errors() -> Iterator[None]:
    """Prefect stores the message and traceback of a flow that fails."""
    try:
        yield
    except (WrongCall, RunFailed) as error:
        raise type(error)(safe(str(error))) from None


def check_deployment(*locations: str) -> dict[str, Any]:
    """A deployment's run is on some worker, in a folder that is deleted afterwards. Returns its form's defaults."""
    context = FlowRunContext.get()
    if not (context and context.flow_run and context.flow_run.deployment_id):
        return {}
    if relative := [name for name in locations if not is_url(name) and not Path(name).expanduser().is_absolute()]:
        raise WrongCall(f"{relative[0]} is a relative path, which means nothing on a worker; give the whole path")
    deployment: Any = context.client.read_deployment(context.flow_run.deployment_id)
    if (deployed := deployment.version) != code_version():
        raise WrongCall(
            f"this worker runs mindsieve {code_version()}, and the deployment is of {deployed}; "
            "install the same one everywhere, then run `mindsieve deploy`"
        )
    return deployment.parameters
