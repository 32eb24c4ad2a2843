"""Perplexity, as a flow of its own: it takes and gives only paths, so that it can run on other workers."""

from dataclasses import replace
from typing import Annotated, Any

from prefect import flow
from prefect.runtime import flow_run
from pydantic import Field

from mindsieve.engine.history import History
from mindsieve.engine.runner import Runner
from mindsieve.engine.stream import Stream
from mindsieve.flows.on_pools import apply_on_pool, run_model
from mindsieve.flows.parameters import Out, Ray, Workers, named_after_workspace
from mindsieve.layer import Filter
from mindsieve.layers.ppl.layer import Ppl
from mindsieve.pipeline import layer_order
from mindsieve.query.stats import finished_dataset
from mindsieve.tasks.call import Call
from mindsieve.tasks.messages import safe
from mindsieve.tasks.model_requests import Request
from mindsieve.tasks.session import InProcessFlow, running
from mindsieve.tasks.task_runner import TaskRunner
from mindsieve.workspace.shard import Shard, crawl_drop_of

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
    else:
        run_model.fn(out, request, workers)


def run_model_where_asked(runner: Runner, scorer: Filter[Any], shards: list[Shard]) -> list[Shard]:
    """On the work pool that the recipe names, or else here. Perplexity is this flow's work in both cases."""
    is_ppl = scorer.name == Ppl.name
    if not isinstance(runner, TaskRunner):
        return runner.apply([scorer], shards)
    if scorer.settings.pool or not is_ppl:
        return apply_on_pool(runner, scorer, shards, score_ppl.name if is_ppl else run_model.name)
    shown = {"out": safe(str(runner.workspace.root))}
    scored: list[Shard] = []  # not the flow's result, since Prefect would search every shard in that for futures
    name = f"ppl {crawl_drop_of(shards)}"
    InProcessFlow(lambda: scored.extend(runner.apply([scorer], shards)), score_ppl, name, shown)()
    return scored


def _score_alone(call: Call) -> None:
    with running(call) as (run, runner):
        if waiting := Request.waiting(run.workspace):
            runner.apply([waiting.layer_spec.build()], waiting.shards)
            return
        dataset, ppl = finished_dataset(run.workspace), run.pipeline.find(Ppl)
        if ppl and ppl.name not in dataset.layers:  # readers see the new column, and no decision changes
            ppl.score(stream := Stream(runner, dataset.shards, History()))
            scored = zip(dataset.shards, stream.shards, strict=True)
            shards = [replace(old, measurements=new.measurements) for old, new in scored]
            layers = [name for name in layer_order(run.pipeline.recipe) if name in [*dataset.layers, ppl.name]]
            replace(dataset, shards=shards, layers=layers).save(run.workspace)
