"""Takes the ledger's crawl drops in order, since each is compared with what the earlier ones kept."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

from mindsieve.config.errors import RunFailed
from mindsieve.engine.history import History
from mindsieve.io.hashing import key_of
from mindsieve.layers.ppl.fitting import pinned_models
from mindsieve.tasks.run import Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.shard import Curated, Shard

Start = Callable[[Run, TaskRunner, list[Shard]], list[Shard]]
Finish = Callable[[Run, TaskRunner, CrawlDrop, list[Shard], History], tuple[list[Shard], History]]


def replay(run: Run, runner: TaskRunner, read: list[list[Shard]], start: Start, finish: Finish) -> list[Curated]:
    """`start` needs no other crawl drop, and `finish` the earlier ones. One that has been through costs no task."""
    pipeline, history, done = run.pipeline, History(), list[Curated]()
    recipe_key, models = pipeline.key(), _models(run)
    for place, (crawl_drop, own) in enumerate(zip(run.ledger.crawl_drops, read, strict=True)):
        inputs = key_of(recipe_key, crawl_drop.name, [shard.records for shard in own], done[-1].key if done else None)
        if stored := runner.checkpoints.recall(key_of(inputs, models, run.takedowns.key(crawl_drop.number))):
            curated = Curated.from_json(stored)
        else:
            try:
                shards, history = finish(run, runner, crawl_drop, start(run, runner, own), history)
            except RunFailed:
                for later in read[place + 1 :]:
                    with suppress(RunFailed):
                        start(run, runner, later)
                raise
            if models != (models := _models(run)) and done:  # a new n-gram model scores the earlier crawl drops too
                runner.note("A new n-gram model was fitted, so the earlier crawl drops were scored by it too.")
                runner.checkpoints.used.clear()
                return replay(run, runner, read, start, finish)
            key = key_of(inputs, models, run.takedowns.key(crawl_drop.number))  # either can have grown meanwhile
            curated = Curated(crawl_drop.name, "", shards, history.indexes)
            curated = replace(curated, key=key_of(key, asdict(curated)))
            runner.checkpoints.keep(key, curated)
        runner.mark("done", [name for name in pipeline.layer_names if name not in ("mix", "export")], curated.shards)
        runner.mark("planned", ["export"], curated.shards)
        history = history.with_shards(curated.shards, curated.indexes)
        done.append(curated)
    runner.run([])  # raises if a bundle has failed
    return done


def _models(run: Run) -> dict[str, str]:
    pinned = pinned_models(run.workspace, run.pipeline.recipe.ppl, run.pipeline.languages)
    return {language: model.digest for language, model in pinned.items()}
