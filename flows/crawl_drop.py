"""Adds a crawl drop that has arrived in an inbox. The watcher's event triggers it."""

from copy import deepcopy
from typing import Annotated, Any

from prefect import flow
from prefect.runtime import flow_run
from pydantic import Field

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.loading import parse_overrides
from mindsieve.flows.curate import curate_and_publish
from mindsieve.flows.parameters import Out, Ray, RecipeName, Settings, Workers
from mindsieve.ingest.admission import admit
from mindsieve.ingest.inputs import find_inputs
from mindsieve.ingest.record import DAMAGED_FILE
from mindsieve.ingest.step import ingest
from mindsieve.locations import identity, list_files
from mindsieve.tasks.messages import describe, last_name, safe
from mindsieve.tasks.run import Call, Run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.tasks.session import check_deployment, running
from mindsieve.workspace.deliveries import COMPLETE, PUBLISHED, Delivery, deliveries, enqueue, has_marker
from mindsieve.workspace.folder import Workspace

Drop = Annotated[str, Field(description="Its folder or prefix in the inbox. Those that came before it go first.")]


def run_name(drop: str) -> str:
    return f"crawl drop {last_name(drop)}"


@flow(name="crawl-drop", flow_run_name=lambda: run_name(flow_run.parameters["drop"]), persist_result=False)
def crawl_drop(
    drop: Drop,
    out: Out,
    recipe: RecipeName = "default",
    settings: Settings = [],  # noqa: B006
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Adds one delivery to the workspace, once, and publishes a version. It waits for any other run to end."""
    check_deployment(drop, out)
    workspace, location = Workspace.open(out), identity(drop)  # never `create`: this host must see the watcher's own
    named = (each for each in reversed(deliveries(workspace)) if location in (each.location, safe(each.location)))
    own = next(named, None)  # an event names it masked
    location = own.location if own else location
    if own is None or own.outcome(workspace) not in (None, PUBLISHED):  # started, or retried, by hand
        files = list_files(location)
        own = enqueue(workspace, location, files, own.vouches_for(files) if own else has_marker(location, files))
    if own.outcome(workspace) is None:
        with running(Call(out, (), recipe, parse_overrides(settings), workers, ray, wait=True)) as (run, runner):
            if not take_deliveries(run, runner, last=own.number) and run.ledger.crawl_drops:
                curate_and_publish(run, runner)  # nothing was added, and the run still has to finish
    if (outcome := own.outcome(workspace)) != PUBLISHED:
        raise RunFailed(f"{run_name(drop)} was not added: {outcome}")


def take_deliveries(run: Run, runner: TaskRunner, last: int | None = None) -> dict[str, Any] | None:
    """Publishes a version for each one that waits, in order, and returns the last one's figures."""
    result = None
    for delivery in deliveries(run.workspace, only_waiting=True):
        if last is not None and delivery.number > last:
            break
        before = deepcopy(run.ledger)
        if refusal := _admit(run, runner, delivery):
            vars(run.ledger).update(vars(before))  # in place, since the run holds this ledger
            delivery.settle(run.workspace, refusal)
            runner.note(f"{run_name(delivery.location)} was not added: {refusal}")
            continue
        run.ledger.save(run.workspace)
        run.record.finished = run.record.reshuffle = False
        run.record.save(run.workspace)
        result = curate_and_publish(run, runner)
        delivery.settle(run.workspace, PUBLISHED)
    return result


def _admit(run: Run, runner: TaskRunner, delivery: Delivery) -> str | None:
    """Reads the delivery into the ledger, which is not saved yet. Returns why it must not be, if it must not."""
    settings, known = run.pipeline.recipe.ingest, run.ledger.last_number
    prefix = f"{delivery.location}/"
    if not list_files(delivery.location) and any(file.path.startswith(prefix) for file in run.ledger.files()):
        return None  # an earlier attempt read it, and it has been archived since
    try:
        found = find_inputs([delivery.location], run.workspace.root, run.pipeline.recipe.export.copy_to)
    except WrongCall as error:
        return describe(error)
    for note in admit(run.ledger, found, settings.shard_mb, rewrites=False):
        runner.note(note)
    if run.ledger.last_number == known:
        return None
    shards = ingest(runner, run.ledger.crawl_drops[-1], settings, first_number=0)
    if {file.location: file.stamp for file in list_files(delivery.location)} != delivery.stamps:
        run.record.failures.clear()
        return "it changed after it seemed complete. It is taken once it is complete again."
    runner.run([])  # raises if a bundle failed
    if not delivery.marked and any(f"ingest.{DAMAGED_FILE}" in shard.dropped for shard in shards):
        return f"a file in it is cut short, as if half-copied. To take it as it is, add a {COMPLETE} file."
    return None
