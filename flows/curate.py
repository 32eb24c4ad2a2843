"""The main job: raw files in, a published version out. `pipeline.LAYERS` lists the layers of each phase."""

from functools import partial
from typing import Any

from prefect import flow

from mindsieve.config.errors import RunFailed
from mindsieve.config.loading import parse_overrides
from mindsieve.engine.runner import Runner
from mindsieve.engine.stream import Stream
from mindsieve.flows.crawl_drop_order import curate_in_order
from mindsieve.flows.intake import InputCheck, read_inputs
from mindsieve.flows.on_pools import check_pools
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
from mindsieve.flows.publishing import finish_run, publish_dataset
from mindsieve.flows.recovery import with_recovery
from mindsieve.layers.boilerplate.layer import Boilerplate
from mindsieve.layers.dedup.replacements import replace_lost_survivors
from mindsieve.layers.takedown.layer import take_down
from mindsieve.layers.templates.layer import Templates
from mindsieve.pipeline import Phase
from mindsieve.tasks.call import Call
from mindsieve.tasks.cancelling import is_cancelled
from mindsieve.tasks.run import Run
from mindsieve.tasks.session import running
from mindsieve.workspace.ledger import CrawlDrop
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


def curate_and_publish(run: Run, runner: Runner, check: InputCheck | None = None) -> dict[str, Any]:
    if not run.ledger.last_number:
        raise RunFailed(f"no crawl drop has been added to {run.workspace.root}, so there is nothing to publish")
    check_pools(run)
    return finish_run(run, with_recovery(runner, partial(make_version, run, runner, check)))


def make_version(run: Run, runner: Runner, check: InputCheck | None = None) -> Dataset:
    pipeline, together = run.pipeline, run.record.reshuffle
    shards = read_inputs(run, runner, check)  # ingest
    crawl_drops = curate_in_order(run, runner, shards, clean, select)
    tokenized = pipeline.export.tokenize(runner, crawl_drops)
    mixed = pipeline.mix.sample(runner, tokenized, together)  # mix
    exported = pipeline.export.write(runner, tokenized, mixed, together)  # export
    if is_cancelled():  # Prefect takes some seconds to stop a run
        raise RunFailed("the run was cancelled, and has published nothing")
    return publish_dataset(runner, pipeline, run.ledger, run.takedowns, exported, may_hold=not run.call.takedown)


def clean(run: Run, stream: Stream) -> None:
    """What a crawl drop can go through before the earlier ones are done."""
    stream.through(run.pipeline[Phase.CLEAN])  # extract, clean


def select(run: Run, stream: Stream, crawl_drop: CrawlDrop) -> None:
    """The rest of one crawl drop's way. The stream's history holds what the earlier ones kept."""
    pipeline = run.pipeline
    without_menus = partial(stream.preview, [pipeline.find(Boilerplate), pipeline.find(Templates)])
    main_text = Boilerplate(pipeline.recipe.boilerplate).main_text
    stream.shards = take_down(stream.runner, run.takedowns, crawl_drop, stream.shards, without_menus, main_text)
    stream.through(pipeline[Phase.FILTER])  # boilerplate, templates, language, rules, junk
    stream.through(pipeline[Phase.DEDUP])  # exact, near
    survivors = stream.shards
    stream.through(pipeline[Phase.SCORE])  # ppl, quality, ppl.band, decontaminate
    replace_lost_survivors(stream, survivors, pipeline[Phase.DEDUP], pipeline[Phase.SCORE])
    stream.through(pipeline[Phase.FINISH])  # ppl.text, semantic, passages
