"""Finds out from the Prefect server whether a user cancelled a run, as opposed to its worker being stopped."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from httpx import HTTPError
from prefect import get_client
from prefect.client.schemas.filters import FlowFilter, FlowFilterName, FlowRunFilter, FlowRunFilterExpectedStartTime
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.exceptions import PrefectException

from mindsieve.tasks.messages import safe
from mindsieve.workspace.deliveries import CANCELLED, Delivery, deliveries
from mindsieve.workspace.folder import Workspace

CRAWL_DROP_FLOW = "crawl-drop"


def is_cancelled() -> bool:
    """Whether the current flow run has been cancelled."""
    if (context := FlowRunContext.get()) and context.flow_run:
        with suppress(HTTPError, PrefectException), get_client(sync_client=True) as client:
            return was_cancelled(client.read_flow_run(context.flow_run.id))
    return False


def was_cancelled(run: FlowRun) -> bool:
    return bool(run.state and (run.state.is_cancelled() or run.state.is_cancelling()))


def runs_of(workspace: Workspace, delivery: Delivery, since: Any) -> list[FlowRun]:
    """The flow runs that were started for a delivery, the newest first."""
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            flow_filter=FlowFilter(name=FlowFilterName(any_=[CRAWL_DROP_FLOW])),
            flow_run_filter=FlowRunFilter(expected_start_time=FlowRunFilterExpectedStartTime(after_=since)),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        )
    names = (delivery.location, safe(delivery.location))
    return [run for run in runs if run.parameters["drop"] in names and run.parameters["out"] == str(workspace.root)]


def settle_cancelled(workspace: Workspace) -> None:
    """Takes a delivery out of the queue if its last run was cancelled, which can be before that run has started."""
    for delivery in deliveries(workspace, only_waiting=True):
        runs = runs_of(workspace, delivery, datetime.fromtimestamp(delivery.queued_at(workspace), UTC))
        if runs and was_cancelled(runs[0]):
            delivery.record_outcome(workspace, CANCELLED)
