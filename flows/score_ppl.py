"""Perplexity, as a flow of its own: it takes and gives only paths, so that it can run on other workers."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from prefect import flow
from prefect.runtime import flow_run
from pydantic import Field

from mindsieve.flows.on_pools import answer, apply_on_pool, ask, run_model
from mindsieve.flows.parameters import Out, Ray, Workers, named_after_workspace
from mindsieve.layers.ppl.layer import Ppl
from mindsieve.layers.ppl.neural import NeuralPpl
from mindsieve.layers.ppl.step import Perplexity
from mindsieve.query.stats import finished_dataset
from mindsieve.tasks.call import Call
from mindsieve.tasks.requests import Request
from mindsieve.tasks.run import Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.tasks.session import active_runner, running
from mindsieve.workspace.shard import Shard

RequestName = Annotated[str | None, Field(description="Set by `curate` when it hands shards over. Leave it empty.")]


def _run_name() -> str:
    """A run that `curate` started already has a name, with its crawl drop."""
    return str(flow_run.name) if flow_run.parameters.get("request") else named_after_workspace("score-ppl")()


@flow(name="score-ppl", flow_run_name=_run_name, persist_result=False)
def score_ppl(out: Out, request: RequestName = None, workers: Workers = None, ray: Ray = None) -> None:
    """Writes the `ppl` column for the shards that a run is waiting on or, if none is, for the kept documents.

    It publishes nothing: `resume` does.
    """
    if request is None:
        _score_alone(Call(out, settings={"ppl.enabled": True}, workers=workers, ray=ray, resume=True))
    elif runner := active_runner.get(None):
        answer(runner, Request.load(runner.workspace, request))
    else:  # on another worker
        run_model.fn(out, request, workers)


def perplexity(run: Run, runner: TaskRunner) -> Perplexity:
    """The `ppl` layer for one crawl drop, with this flow doing the scoring."""
    pipeline = run.pipeline
    return Perplexity(runner, pipeline.recipe.ppl, pipeline.languages, pipeline.neural, partial(_score, runner))


def _score(runner: TaskRunner, layer: Ppl | NeuralPpl, shards: list[Shard]) -> list[Shard]:
    if layer.settings.pool:
        return apply_on_pool(runner, layer, shards, score_ppl.name)

    def subflow(name: str, parameters: dict[str, Any]) -> None:
        score_ppl.with_options(flow_run_name=name)(**parameters)

    return ask(runner, layer, shards, subflow)


def _score_alone(call: Call) -> None:
    with running(call) as (run, runner):
        if waiting := Request.waiting(run.workspace):
            runner.apply([waiting.order.layer()], waiting.shards)
            return
        dataset = finished_dataset(run.workspace)
        if "ppl" not in dataset.layers:  # readers see the new column, and the verdicts stay as they were published
            here = replace(perplexity(run, runner), score=lambda layer, shards: runner.apply([layer], shards))
            scored = here.measure(dataset.shards)
            shards = [
                replace(old, measurements=new.measurements) for old, new in zip(dataset.shards, scored, strict=True)
            ]
            layers = [name for name in run.pipeline.recipe.sections() if name in [*dataset.layers, "ppl"]]
            replace(dataset, shards=shards, layers=layers).save(run.workspace)
