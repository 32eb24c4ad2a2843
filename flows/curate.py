"""The main job: raw files in, a published version out."""

from functools import partial
from typing import Any

from prefect import flow

from mindsieve.config.errors import RunFailed
from mindsieve.config.loading import parse_overrides
from mindsieve.engine.history import History, remember
from mindsieve.flows.intake import InputCheck, take_in
from mindsieve.flows.mending import mending
from mindsieve.flows.on_pools import apply_on_pool, check_pools
from mindsieve.flows.parameters import (
    IfChanged,
    Inputs,
    Out,
    Ray,
    RecipeName,
    Settings,
    Source,
    Workers,
    named_after_workspace,
)
from mindsieve.flows.publishing import publish_dataset
from mindsieve.flows.replay import replay
from mindsieve.flows.score_ppl import perplexity
from mindsieve.layers.decontaminate.step import decontaminate
from mindsieve.layers.dedup.passages.step import remove_passages
from mindsieve.layers.dedup.replacements import find_heirs, rejoin
from mindsieve.layers.dedup.semantic.step import drop_paraphrases
from mindsieve.layers.dedup.step import deduplicate
from mindsieve.layers.quality.step import Grading
from mindsieve.layers.takedown.layer import take_down
from mindsieve.layers.templates.step import remove_templates
from mindsieve.query.stats import stats
from mindsieve.report.alarms import held_back
from mindsieve.takedown.erasing import sweep
from mindsieve.tasks.alarm_events import emit_alarms
from mindsieve.tasks.artifacts import publish_funnel
from mindsieve.tasks.call import Call
from mindsieve.tasks.cancelling import is_cancelled
from mindsieve.tasks.run import Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.tasks.session import running
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.state import Dataset


@flow(name="curate", flow_run_name=named_after_workspace("curate"), persist_result=False)
def curate(
    inputs: Inputs,
    out: Out,
    recipe: RecipeName = None,
    settings: Settings = [],  # noqa: B006
    workers: Workers = None,
    ray: Ray = None,
    source: Source = None,
    changed: IfChanged = None,
) -> dict[str, Any]:
    """Adds the new files among the inputs to the workspace as one crawl drop, and publishes a version."""
    call = Call(out, inputs, recipe or None, parse_overrides(settings), workers, ray, source or None, changed)
    with running(call) as (run, runner):
        return curate_and_publish(run, runner)


def curate_and_publish(run: Run, runner: TaskRunner, check: InputCheck | None = None) -> dict[str, Any]:
    if not run.ledger.last_number:
        raise RunFailed(f"no crawl drop has been added to {run.workspace.root}, so there is nothing to publish")
    check_pools(run)
    dataset = mending(runner, partial(_curate, run, runner, check))
    emit_alarms(run.workspace, dataset)
    if dataset.held:
        raise held_back(run.workspace, dataset)
    run.finish()
    result = stats(run.workspace)
    run.hand_back()
    if run.takedowns.must_sweep:
        sweep(run.workspace, run.takedowns)
    publish_funnel(dataset, result["seconds"])
    return result


def _curate(run: Run, runner: TaskRunner, check: InputCheck | None) -> Dataset:
    crawl_drops = replay(run, runner, take_in(run, runner, check), _clean, _filter)
    pipeline, together = run.pipeline, run.record.reshuffle
    tokenized = pipeline.export.tokenize(runner, crawl_drops)
    mixed = pipeline.mix.sample(runner, tokenized, together)
    exported = pipeline.export.write(runner, tokenized, mixed, together)
    if is_cancelled():  # Prefect takes some seconds to stop a run
        raise RunFailed("the run was cancelled, and has published nothing")
    return publish_dataset(runner, run.pipeline, run.ledger, run.takedowns, exported, may_hold=not run.call.takedown)


def _clean(run: Run, runner: TaskRunner, shards: list[Shard]) -> list[Shard]:
    runner.mark("planned", run.pipeline.layer_names[1:], shards)
    # Shards are alike in bytes, but one of many pages takes longest, and must not start last.
    cleaned = runner.apply(run.pipeline.cleaners, sorted(shards, key=lambda shard: -shard.rows))
    return sorted(cleaned, key=lambda shard: shard.number)


def _filter(
    run: Run, runner: TaskRunner, crawl_drop: CrawlDrop, shards: list[Shard], history: History
) -> tuple[list[Shard], History]:
    pipeline, on_pool = run.pipeline, partial(apply_on_pool, runner)
    ppl, quality = perplexity(run, runner), Grading(runner, pipeline.quality, on_pool)

    def judge(shards: list[Shard]) -> list[Shard]:
        return decontaminate(runner, pipeline.decontaminate, ppl.decide_band(quality.filter(ppl.filter(shards))))

    without_templates = partial(remove_templates, runner, pipeline.recipe.templates, history=history)
    shards = take_down(runner, run.takedowns, crawl_drop, shards, lambda all_of_them: without_templates(all_of_them)[0])
    shards, history = without_templates(shards)
    survivors = deduplicate(runner, pipeline.dedup, shards, history, after=pipeline.filters)
    shards = judge(survivors)
    history = remember(runner, pipeline.dedup, shards, history)
    if pipeline.dedup and (heirs := find_heirs(runner, pipeline.dedup[-1].name, survivors, shards)):
        heirs = deduplicate(runner, pipeline.dedup, judge(heirs), history)
        history = remember(runner, pipeline.dedup, heirs, history)
        shards = rejoin(shards, heirs)
    shards = ppl.trim(shards)
    if pipeline.semantic:
        shards, history = drop_paraphrases(runner, pipeline.semantic, on_pool(pipeline.semantic, shards), history)
    return remove_passages(runner, pipeline.recipe.passages, shards, history)
