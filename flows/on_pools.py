"""Hands a layer's model to the workers of a work pool, which see the workspace and are given only paths."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from loky import cpu_count
from prefect import flow
from pydantic import Field

from mindsieve.engine.filtering import is_measured
from mindsieve.flows.parameters import Out, Workers
from mindsieve.layer import Filter
from mindsieve.tasks.model_requests import Answer, LayerSpec, Request
from mindsieve.tasks.npus import check_npus
from mindsieve.tasks.pool import Pool
from mindsieve.tasks.preflight import Preflight
from mindsieve.tasks.run import Run
from mindsieve.tasks.session import check_deployment
from mindsieve.tasks.task_runner import TaskRunner
from mindsieve.tasks.work_pools import run_on_pool
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard, crawl_drop_of
from mindsieve.workspace.state import LastRun


@flow(name="run-model", persist_result=False)
def run_model(
    out: Out,
    request: Annotated[str, Field(description="Set by `curate` when it hands shards over.")],
    workers: Workers = None,
) -> None:
    """Runs the model of `quality` or `semantic` over the shards that a run is waiting on. `curate` starts it."""
    check_deployment(out)
    asked = Request.load(workspace := Workspace.open(out), request)  # under the lock of the run that asked
    asked.preflight.check()
    with closing(Pool(workers or cpu_count(), workspace.log)) as pool:
        runner = TaskRunner(workspace, LastRun(), pool, pool.window, asked.stall_seconds)
        shards = runner.apply([asked.layer_spec.build()], asked.shards)
    asked.answer(workspace, Answer(shards, runner.checkpoints.files))


@flow(name="check-in", persist_result=False)
def check_in(preflight: Preflight, npus: bool = False) -> None:
    """Checks that a work pool sees a run's workspace, and has its version and any NPUs. `curate` starts it."""
    preflight.check()
    if npus:
        check_npus()


def check_pools(run: Run) -> None:
    """Fails now if new files would only wait for a pool that cannot score them."""
    if all(file.digest for file in run.ledger.files()):
        return
    for pool, npus in run.pipeline.pools().items():
        if pool:
            parameters = {"preflight": Preflight.issue(run.workspace, []).model_dump(), "npus": npus}
            run_on_pool(check_in.name, pool, f"check-in {pool}", parameters)


def apply_on_pool(runner: TaskRunner, layer: Filter[Any], shards: list[Shard], flow_name: str) -> list[Shard]:
    """Like `runner.apply`, but on the layer's pool if it names one and there is something to measure."""
    workspace, pool = runner.workspace, layer.settings.pool
    if not pool or all(is_measured(workspace, layer, shard) for shard in shards):
        return runner.apply([layer], shards)
    spec = LayerSpec.of(layer)
    preflight = Preflight.issue(workspace, [Path(name) for name in spec.files.values() if Path(name).is_file()])
    request = Request(spec, shards, runner.stall_seconds, preflight)
    parameters = {"out": str(workspace.root), "request": request.save(workspace)}
    run_on_pool(flow_name, pool, f"{layer.name} {crawl_drop_of(shards)}", parameters)
    answer = request.take_answer(workspace)
    runner.checkpoints.files |= answer.files
    return answer.shards
