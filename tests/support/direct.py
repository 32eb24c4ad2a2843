"""Takes crawl drops through the dedup layers in this process, without Prefect, which would cost seconds a run."""

from pathlib import Path

from mindsieve.config.loading import load_recipe
from mindsieve.engine.filtering import after_filter, filter_job
from mindsieve.engine.history import History, remember
from mindsieve.layers.dedup.passages.step import remove_passages
from mindsieve.layers.dedup.step import deduplicate
from mindsieve.layers.ingest.admission import Admission
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.layers.ingest.layer import Ingest
from mindsieve.pipeline import Pipeline
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import Dataset


class DirectRunner:
    def __init__(self, out: Path) -> None:
        self.workspace = Workspace.create(out)
        self.done = []  # (job, result), less those that were there already

    def run(self, jobs):
        for job in jobs:
            if not job.result(self.workspace):
                job.execute(self.workspace)
                self.done.append((job, job.result(self.workspace)))
        return [job.result(self.workspace) for job in jobs]

    attempt = run

    def apply(self, layers, shards, step=""):
        for layer in layers:
            results = self.run([filter_job(layer, shard, step) for shard in shards])
            shards = [after_filter(layer, *pair) for pair in zip(shards, results, strict=True)]
        return shards

    def note(self, message):
        print(message)


def run_directly(crawl_drops: list[Path], out: Path, settings: dict, runner_type=DirectRunner):
    """Leaves a workspace that `mindsieve.open` reads, and returns the runner. `settings` add to the `bare` recipe."""
    recipe = load_recipe("bare", {"extract.enabled": False} | settings)
    pipeline, runner, ledger, history = (
        Pipeline.build(recipe),
        runner_type(out),
        Ledger(recipe=recipe.model_dump()),
        History(),
    )
    for path in crawl_drops:
        Admission(runner.workspace, ledger).admit(find_inputs([str(path)], out), recipe.ingest.shard_mb)
        shards = Ingest.from_recipe(recipe).read(runner, ledger.crawl_drops)[-1]
        shards = deduplicate(runner, pipeline.dedup, shards, history, pipeline.filters)
        history = remember(runner, pipeline.dedup, shards, history)
        shards, history = remove_passages(runner, recipe.passages, shards, history)
        history = history.with_shards(shards, history.indexes)
    numbers = [crawl_drop.number for crawl_drop in ledger.crawl_drops]
    shards = list(history.shards.values())
    Dataset(pipeline.layer_names, numbers, shards, recipe.model_dump(mode="json"), []).save(runner.workspace)
    return runner
