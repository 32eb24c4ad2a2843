"""Adds a crawl drop that has arrived in an inbox. The watcher's event triggers it."""

from copy import deepcopy
from functools import partial
from typing import Annotated, Any

from prefect import flow
from prefect.runtime import flow_run
from pydantic import Field

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.loading import parse_overrides
from mindsieve.engine.runner import Runner
from mindsieve.flows.curate import curate_and_publish
from mindsieve.flows.parameters import Out, Ray, RecipeName, Settings, Source, Workers
from mindsieve.io.locations import identity, list_files
from mindsieve.io.readers.record import DAMAGED_FILE
from mindsieve.layers.ingest.admission import Admission
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.tasks.call import Call
from mindsieve.tasks.cancelling import CRAWL_DROP_FLOW, settle_cancelled
from mindsieve.tasks.messages import describe, last_name, safe
from mindsieve.tasks.run import Run
from mindsieve.tasks.session import check_deployment, running
from mindsieve.workspace.deliveries import COMPLETE, PUBLISHED, Delivery, deliveries, enqueue, has_marker
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

Drop = Annotated[str, Field(description="Its folder or prefix in the inbox. Those that came before it go first.")]


def run_name(drop: str) -> str:
    return f"crawl drop {last_name(drop)}"


@flow(name=CRAWL_DROP_FLOW, flow_run_name=lambda: run_name(flow_run.parameters["drop"]), persist_result=False)
def crawl_drop(
    drop: Drop,
    out: Out,
    recipe: RecipeName = None,
    settings: Settings = [],  # noqa: B006
    workers: Workers = None,
    ray: Ray = None,
    source: Source = None,
) -> None:
    """Adds one delivery to the workspace, once, and publishes a version. It waits for any other run to end."""
    check_deployment(drop, out)
    workspace, location = Workspace.open(out), identity(drop)  # never `create`: this host must see the watcher's own
    named = (each for each in reversed(deliveries(workspace)) if location in (each.location, safe(each.location)))
    own = next(named, None)  # an event names it masked
    location = own.location if own else location
    if own is None or own.outcome(workspace) not in (None, PUBLISHED):  # started, or retried, by hand
        if not (files := list_files(location)):
            raise RunFailed(f"{run_name(drop)} was not added: {safe(drop)} is no folder with files in it")
        own = enqueue(workspace, location, files, own.has_new_marker(files) if own else has_marker(location, files))
    if own.outcome(workspace) is None:
        call = Call(out, (), recipe or None, parse_overrides(settings), workers, ray, source or None, from_inbox=True)
        try:
            with running(call) as (run, runner):
                if take_deliveries(run, runner, last=own.number) is None:
                    run.abandon()
        except BaseException:
            settle_cancelled(workspace)
            raise
    if (outcome := own.outcome(workspace)) != PUBLISHED:
        raise RunFailed(f"{run_name(drop)} was not added: {outcome}")


def take_deliveries(run: Run, runner: Runner, last: int | None = None) -> dict[str, Any] | None:
    """Publishes a version for each one that waits, in order, and returns the last one's figures."""
    result = None
    settle_cancelled(run.workspace)
    for delivery in deliveries(run.workspace, only_waiting=True):
        if last is not None and delivery.number > last:
            break
        before = deepcopy(run.ledger)
        try:
            _admit(run, delivery)
            run.begin(delivery.number)
            result = curate_and_publish(run, runner, partial(_check_complete, run, delivery, before.last_number))
        except WrongCall as refusal:
            run.ledger = before
            run.abandon()
            delivery.record_outcome(run.workspace, describe(refusal))
            runner.note(f"{run_name(delivery.location)} was not added: {describe(refusal)}")
        else:
            delivery.record_outcome(run.workspace, PUBLISHED)
    return result


def _admit(run: Run, delivery: Delivery) -> None:
    """The inbox replaces nothing: other content under an old name is a new file."""
    if list_files(delivery.location):
        found = find_inputs([delivery.location], run.workspace.root, run.pipeline.recipe.export.copy_to)
        run.admit(Admission(run.workspace, run.ledger, run.ledger.inbox_reader, "add"), found)
    elif not any(delivery.stamps.get(file.path) == file.stamp for file in run.ledger.files()):
        raise WrongCall("it left the inbox before it was published")


def _check_complete(run: Run, delivery: Delivery, last_number: int, shards: list[list[Shard]]) -> None:
    if run.ledger.last_number == last_number:
        return
    if {file.location: file.stamp for file in list_files(delivery.location)} != delivery.stamps:
        run.record.failures.clear()
        raise WrongCall("it changed after it seemed complete. It is taken once it is complete again.")
    if not delivery.marked and any(f"ingest.{DAMAGED_FILE}" in shard.dropped for shard in shards[-1]):
        raise WrongCall(f"a file in it is cut short, as if half-copied. To take it as it is, add a {COMPLETE} file.")
