"""Reads a run's new files, and refuses them before any other work if they are not what the call meant."""

from collections.abc import Callable

from mindsieve.ingest.step import ingest, refuse_without_text
from mindsieve.tasks.run import Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.shard import Shard

InputCheck = Callable[[list[list[Shard]]], None]  # raises WrongCall


def take_in(run: Run, runner: TaskRunner, check: InputCheck | None = None) -> list[list[Shard]]:
    """The shards of each crawl drop. If a bundle has failed, the others still go on as far as they can alone."""
    shards = ingest(runner, run.ledger.crawl_drops, run.pipeline.recipe.ingest.shard_mb)
    run.save()
    runner.checkpoints.start_over()  # every run looks for the records itself, so no checkpoint stands for them
    runner.mark("done", ["ingest"], [shard for own in shards for shard in own])
    if check:
        check(shards)
    if not run.record.failures:
        refuse_without_text(run.workspace, Ledger.load(run.workspace), run.ledger, shards)
    return shards
