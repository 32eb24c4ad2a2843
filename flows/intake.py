"""Reads a run's new files, and refuses them before any other work if they are not what the call meant."""

from collections.abc import Callable

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import no_effect_message
from mindsieve.config.ingest import SOURCE
from mindsieve.engine.runner import Runner
from mindsieve.io.locations import identity, printable
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.layers.ingest.layer import Ingest, refuse_without_text
from mindsieve.recipes.data_prerequisites import refuse_ineffective_on_data
from mindsieve.recipes.entries import describe_sources
from mindsieve.tasks.run import Run
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.shard import Shard

InputCheck = Callable[[list[list[Shard]]], None]  # raises WrongCall


def read_inputs(run: Run, runner: Runner, check: InputCheck | None = None) -> list[list[Shard]]:
    """The shards of each crawl drop. If a bundle has failed, the others still go on as far as they can alone."""
    shards = Ingest.from_recipe(run.pipeline.recipe).read(runner, run.ledger.crawl_drops)
    run.save()
    runner.checkpoints.start_over()  # every run looks for the records itself, so no checkpoint stands for them
    runner.mark("done", ["ingest"], [shard for own in shards for shard in own])
    if check:
        check(shards)
    if run.record.failures:
        return shards
    published = Ledger.load(run.workspace)
    refuse_without_text(run.workspace, published, run.ledger, shards)
    settled = {bundle.stored for bundle in published.bundles()}
    fresh = [shard for own in shards for shard in own if _bundle_of(shard) not in settled]
    _refuse_ineffective(run, [shard for own in shards for shard in own], fresh)
    for line in describe_sources(run.workspace, run.pipeline.recipe, fresh):
        run.tell(line)
    return shards


def _refuse_ineffective(run: Run, shards: list[Shard], fresh: list[Shard]) -> None:
    """Reader settings are for the named files alone. An inbox's settings can be for deliveries yet to come."""
    choice, workspace = run.start.choice, run.workspace
    typed, of_reader = set() if run.call.from_inbox else choice.typed, {f"ingest.{name}" for name in choice.reader}
    refuse_ineffective_on_data(
        workspace, choice.recipe, choice.given - of_reader, shards, typed - of_reader, choice.before
    )
    if not (fresh and typed & of_reader):
        return
    bundles = _named_bundles(run) | set(map(_bundle_of, fresh))
    named = [shard for shard in shards if _bundle_of(shard) in bundles]
    refuse_ineffective_on_data(workspace, choice.for_named_files(), typed & of_reader, named, typed & of_reader)
    if "ingest.source_field" in typed:
        usual = {printable(file.reader.get(SOURCE, file.source)) for file in run.ledger.files()}
        sources = (read_table(workspace.store / shard.records, ["source"])["source"].unique() for shard in named)
        if choice.reader["source_field"] != "source" and all(usual.issuperset(own.to_pylist()) for own in sources):
            raise WrongCall(
                no_effect_message("ingest.source_field", "no record takes its source from it", "Check its name")
            )


def _named_bundles(run: Run) -> set[str | None]:
    """The folders that hold records of the call's files, whichever run read them."""
    inputs = run.call.inputs if run.pipeline.recipe.ingest.enabled else []
    found = find_inputs(inputs, run.workspace.root, run.pipeline.recipe.export.copy_to)
    named = {file.identity for file in found.files}
    return {each.stored for each in run.ledger.bundles() if any(identity(file.path) in named for file in each.files)}


def _bundle_of(shard: Shard) -> str:
    return shard.records.rsplit("/", 2)[0]
