"""The main job: raw files in, a published version out."""

from dataclasses import asdict, replace
from typing import Any

from prefect import flow

from mindsieve.config.loading import parse_overrides
from mindsieve.dedup.heirs import find_heirs, rejoin
from mindsieve.dedup.history import History, remember
from mindsieve.dedup.step import deduplicate
from mindsieve.export.step import export
from mindsieve.flows.parameters import Inputs, Out, Ray, RecipeName, Settings, Workers
from mindsieve.flows.score_ppl import check_pool, score
from mindsieve.ingest.step import ingest, ingest_jobs
from mindsieve.ppl.fitting import fit_models, pinned_models
from mindsieve.publishing import publish_dataset
from mindsieve.reading.stats import stats
from mindsieve.tasks.artifacts import publish_funnel
from mindsieve.tasks.run import Call, Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.tasks.session import running
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.shard import Curated


@flow(name="curate", flow_run_name="curate {out}", persist_result=False)
def curate(
    inputs: Inputs,
    out: Out,
    recipe: RecipeName = "default",
    settings: Settings = [],  # noqa: B006
    workers: Workers = None,
    ray: Ray = None,
) -> dict[str, Any]:
    """Adds the new files among the inputs to the workspace as one crawl drop, and publishes a version."""
    with running(Call(out, inputs, recipe, parse_overrides(settings), workers, ray)) as (run, runner):
        return curate_and_publish(run, runner)


def curate_and_publish(run: Run, runner: TaskRunner) -> dict[str, Any]:
    recipe = run.pipeline.recipe
    check_pool(run)
    crawl_drops = _curate_in_order(run, runner)
    exported = export(runner, recipe.export, run.pipeline.tokenizer, crawl_drops, run.record.reshuffle)
    dataset = publish_dataset(runner, run.pipeline, run.ledger, exported)
    run.record.finished = True
    run.record.save(run.workspace)
    result = stats(run.workspace)
    publish_funnel(dataset, result["seconds"])
    return result


def _curate_crawl_drop(run: Run, runner: TaskRunner, crawl_drop: CrawlDrop, history: History) -> Curated:
    """The layers up to `export`, in the order that documents pass them."""
    pipeline, ppl = run.pipeline, run.pipeline.recipe.ppl
    shards = ingest(runner, crawl_drop, pipeline.recipe.ingest, first_number=len(history.shards))
    run.ledger.save(run.workspace)
    runner.mark("done", ["ingest"], shards)
    runner.mark("planned", pipeline.layer_names[1:], shards)
    shards = runner.sieve(pipeline.filters, shards)
    shards = survivors = deduplicate(runner, pipeline.dedup, shards, history)
    if ppl.enabled and shards:
        models = fit_models(runner, ppl, pipeline.languages, [*history.shards.values(), *shards])
        shards, cut = score(runner, ppl, models, survivors)
    history = remember(runner, pipeline.dedup, shards, history)
    if pipeline.dedup and (heirs := find_heirs(runner, pipeline.dedup[-1].name, survivors, shards)):
        heirs, _ = score(runner, ppl, models, heirs, like=cut)
        heirs = deduplicate(runner, pipeline.dedup, heirs, history)
        history = remember(runner, pipeline.dedup, heirs, history)
        shards = rejoin(shards, heirs)
    return Curated(crawl_drop.name, "", shards, history.indexes)


def _curate_in_order(run: Run, runner: TaskRunner) -> list[Curated]:
    """Each crawl drop is compared with what the earlier ones kept. One that has been through costs no task."""
    pipeline, history, done = run.pipeline, History(), list[Curated]()

    def models() -> list[tuple[str, str]]:
        pinned = pinned_models(run.workspace, pipeline.recipe.ppl, pipeline.languages)
        return [(language, model.digest) for language, model in pinned.items()]

    recipe_key, models_before = pipeline.key(), models()
    for crawl_drop in run.ledger.crawl_drops:
        bundles = [job.key for job in ingest_jobs(crawl_drop, pipeline.recipe.ingest)]
        inputs = key_of(recipe_key, crawl_drop.name, bundles, done[-1].key if done else None)
        if stored := runner.checkpoints.recall(key_of(inputs, models_before)):
            curated = Curated.from_json(stored)
        else:
            curated = _curate_crawl_drop(run, runner, crawl_drop, history)
            if done and models() != models_before:  # a new n-gram model scores the earlier crawl drops too
                runner.checkpoints.used.clear()
                return _curate_in_order(run, runner)
            models_before = models()
            curated = replace(curated, key=key_of(inputs, models_before, asdict(curated)))
            runner.checkpoints.keep(key_of(inputs, models_before), curated)
        runner.mark("done", [name for name in pipeline.layer_names if name != "export"], curated.shards)
        runner.mark("planned", ["export"], curated.shards)
        history = history.with_shards(curated.shards, curated.indexes)
        done.append(curated)
    return done
