"""Hands a layer's model to the workers of a work pool, which see the workspace and are given only paths."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from loky import cpu_count
from prefect import flow
from pydantic import Field

from mindsieve.engine.filtering import is_measured
from mindsieve.flows.parameters import Out, Workers
from mindsieve.layer import Filter
from mindsieve.tasks.npus import check_npus
from mindsieve.tasks.pool import Pool
from mindsieve.tasks.preflight import Challenge
from mindsieve.tasks.requests import Answer, Order, Request
from mindsieve.tasks.run import Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.tasks.session import check_deployment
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
    with closing(Pool(workers or cpu_count(), workspace.log)) as pool:
        answer(TaskRunner(workspace, LastRun(), pool, pool.window, asked.stall_seconds), asked)


@flow(name="check-in", persist_result=False)
def check_in(challenge: Challenge, npus: bool = False) -> None:
    """Proves that a work pool sees a run's workspace, and has its version and any NPUs. `curate` starts it."""
    challenge.meet()
    if npus:
        check_npus()


def check_pools(run: Run) -> None:
    """Fails now if new files would only wait for a pool that cannot score them."""
    if all(file.digest for file in run.ledger.files()):
        return
    for pool, npus in run.pipeline.pools().items():
        if pool:
            parameters = {"challenge": Challenge.issue(run.workspace, []).model_dump(), "npus": npus}
            run_on_pool(check_in.name, pool, f"check-in {pool}", parameters)


def apply_on_pool(
    runner: TaskRunner, layer: Filter[Any], shards: list[Shard], flow_name: str = run_model.name
) -> list[Shard]:
    """Like `runner.apply`, but on the layer's pool if it names one and there is something to measure."""
    if not layer.settings.pool or all(is_measured(runner.workspace, layer, shard) for shard in shards):
        return runner.apply([layer], shards)
    return ask(runner, layer, shards, partial(run_on_pool, flow_name, layer.settings.pool))


def ask(
    runner: TaskRunner, layer: Filter[Any], shards: list[Shard], start: Callable[[str, dict[str, Any]], None]
) -> list[Shard]:
    """`start` runs the flow, given a name for the run and its parameters."""
    workspace, order = runner.workspace, Order.of(layer)
    challenge = Challenge.issue(workspace, [Path(name) for name in order.files.values() if Path(name).is_file()])
    request = Request(order, shards, runner.stall_seconds, challenge)
    name = f"{layer.name} {crawl_drop_of(shards)}"
    start(name, {"out": str(workspace.root), "request": request.save(workspace)})
    answered = request.take_answer(workspace)
    runner.checkpoints.files |= answered.files
    return answered.shards


def answer(runner: TaskRunner, request: Request) -> None:
    request.challenge.meet()
    shards = runner.apply([request.order.layer()], request.shards)
    request.answer(runner.workspace, Answer(shards, runner.checkpoints.files))
