"""Takes the workspace's crawl drops in order, since each is compared with what the earlier ones kept.

A crawl drop that has been through the same layers before has a checkpoint, and costs no task.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from mindsieve.config.errors import RunFailed
from mindsieve.engine.history import History
from mindsieve.engine.runner import Runner
from mindsieve.engine.stream import Stream
from mindsieve.flows.score_ppl import run_model_where_asked
from mindsieve.io.hashing import key_of
from mindsieve.layers.ppl.layer import Ppl
from mindsieve.tasks.run import Run
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.shard import Curated, Shard

Clean = Callable[[Run, Stream], None]
Select = Callable[[Run, Stream, CrawlDrop], None]


def curate_in_order(run: Run, runner: Runner, read: list[list[Shard]], clean: Clean, select: Select) -> list[Curated]:
    """`read` has the shards of each crawl drop."""
    pipeline, history, done = run.pipeline, History(), list[Curated]()
    recipe_key, models = pipeline.key(), _ngram_models(run)
    for place, (crawl_drop, own) in enumerate(zip(run.ledger.crawl_drops, read, strict=True)):
        inputs = key_of(recipe_key, crawl_drop.name, [shard.records for shard in own], done[-1].key if done else None)
        if stored := runner.checkpoints.recall(key_of(inputs, models, run.takedowns.key(crawl_drop.number))):
            curated = Curated.from_json(stored)
        else:
            try:
                stream = Stream(
                    runner, _cleaned(run, runner, own, clean), history, partial(run_model_where_asked, runner)
                )
                select(run, stream, crawl_drop)
                shards, history = stream.shards, stream.history
            except RunFailed:
                for later in read[place + 1 :]:  # so that `resume` has less to do
                    with suppress(RunFailed):
                        _cleaned(run, runner, later, clean)
                raise
            if models != (models := _ngram_models(run)) and done:
                runner.note("A new n-gram model was fitted, so the earlier crawl drops were scored by it too.")
                runner.checkpoints.used.clear()
                return curate_in_order(run, runner, read, clean, select)
            key = key_of(inputs, models, run.takedowns.key(crawl_drop.number))  # either can have grown meanwhile
            curated = Curated(crawl_drop.name, "", shards, history.indexes)
            curated = replace(curated, key=key_of(key, asdict(curated)))
            runner.checkpoints.keep(key, curated)
        runner.mark(
            "done", [pipeline.ingest.name, *dict.fromkeys(each.name for each in pipeline.layers)], curated.shards
        )
        runner.mark("planned", [pipeline.export.name], curated.shards)
        history = history.with_shards(curated.shards, curated.indexes)
        done.append(curated)
    runner.run([])  # raises if a file could not be read
    return done


def _cleaned(run: Run, runner: Runner, shards: list[Shard], clean: Clean) -> list[Shard]:
    runner.mark("planned", run.pipeline.layer_names[1:], shards)
    # Shards are alike in bytes, but one of many pages takes longest, and must not start last.
    clean(run, stream := Stream(runner, sorted(shards, key=lambda shard: -shard.rows), History()))
    cleaned = sorted(stream.shards, key=lambda shard: shard.number)  # runs the queued filters
    runner.run([])  # raises if a file could not be read, even where no layer of this phase is on
    return cleaned


def _ngram_models(run: Run) -> dict[str, str]:
    ppl = run.pipeline.find(Ppl)
    return ppl.ngram_models(run.workspace) if ppl else {}
