"""The main job: raw files in, a published version out."""

from typing import Any

from prefect import flow

from mindsieve.dedup.heirs import find_heirs, rejoin
from mindsieve.dedup.history import History, remember
from mindsieve.dedup.step import deduplicate
from mindsieve.export.step import Exported, export
from mindsieve.flows.score_ppl import score
from mindsieve.ingest.step import ingest
from mindsieve.pipeline import Pipeline
from mindsieve.ppl.fitting import fit_models
from mindsieve.ppl.layer import LanguageModel
from mindsieve.publishing import publish_dataset
from mindsieve.reading.stats import stats
from mindsieve.tasks.artifacts import publish_funnel
from mindsieve.tasks.run import open_run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.workspace.shard import Shard, all_shards, regroup


@flow(name="curate")
def curate(
    inputs: list[str],
    out: str,
    recipe: str = "default",
    settings: dict[str, Any] | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Adds the new files among `inputs` to the workspace `out` as one crawl drop, and publishes a version."""
    with open_run(inputs, out, recipe, settings, workers) as run:
        runner, pipeline = TaskRunner(run), run.pipeline
        crawl_drops = ingest(runner, run.ledger, pipeline.recipe.ingest)
        crawl_drops = regroup(runner.sieve(pipeline.filters, all_shards(crawl_drops)), like=crawl_drops)
        crawl_drops, models = _deduplicate_and_score(runner, pipeline, crawl_drops)
        exported = Exported(crawl_drops)
        if pipeline.recipe.export.enabled:
            exported = export(
                runner, pipeline.recipe.export, pipeline.tokenizer, crawl_drops, pipeline.recipe.clean.mask
            )
        dataset = publish_dataset(run.workspace, pipeline, run.ledger, models, exported)
        if not dataset.counts()["kept"]:
            runner.note("No document was kept, so this version has no data.")
        run.record.finished = True
        run.record.save(run.workspace)
        publish_funnel(dataset, run.record)
        return stats(run.workspace)


def _deduplicate_and_score(
    runner: TaskRunner, pipeline: Pipeline, crawl_drops: list[list[Shard]]
) -> tuple[list[list[Shard]], dict[str, LanguageModel]]:
    """Takes the crawl drops in order, since each is compared with what the earlier ones kept."""
    history, done, ppl = History(), list[list[Shard]](), pipeline.recipe.ppl
    models: dict[str, LanguageModel] = {}
    for shards in crawl_drops:
        shards = survivors = deduplicate(runner, pipeline.dedup, shards, history)
        if ppl.enabled and shards:
            earlier, models = models, fit_models(runner, ppl, pipeline.languages, [*history.shards.values(), *shards])
            if history.shards and models != earlier:  # the earlier crawl drops are scored by the new model too
                return _deduplicate_and_score(runner, pipeline, crawl_drops)
            shards, layer = score(runner, ppl, models, survivors)
        history = remember(runner, pipeline.dedup, shards, history)
        if heirs := find_heirs(runner, survivors, shards):
            heirs, _ = score(runner, ppl, models, heirs, like=layer)
            heirs = deduplicate(runner, pipeline.dedup, heirs, history)
            history = remember(runner, pipeline.dedup, heirs, history)
            shards = rejoin(shards, heirs)
            history = History(history.shards | {shard.number: shard for shard in shards}, history.indexes)
        done.append(shards)
    if ppl.enabled and (unscored := [name for name in pipeline.languages if name not in models]):
        runner.note(
            f"There is too little text to fit an n-gram model ({', '.join(unscored)}), so ppl drops none of it."
        )
    return done, models
