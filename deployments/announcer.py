"""Emits the event that triggers a run, for the first waiting crawl drop only. So runs follow one another in order."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from prefect import get_client
from prefect.client.schemas.filters import FlowFilter, FlowFilterName, FlowRunFilter, FlowRunFilterExpectedStartTime
from prefect.events import emit_event

from mindsieve.deployments.register import COMPLETE_EVENT
from mindsieve.flows.crawl_drop import crawl_drop, run_name
from mindsieve.tasks.messages import safe
from mindsieve.workspace.deliveries import Delivery, deliveries
from mindsieve.workspace.folder import Workspace

_LOST_AFTER_SECONDS = 60.0  # a server that restarts forgets the events that it had not acted on


@dataclass
class Announcer:
    workspace: Workspace
    _announced: tuple[int, int] | None = None  # the first and the last that were waiting then
    _at: Any = None  # when
    _next_check: float = 0.0

    def announce(self, now: float) -> None:
        """A crawl drop whose run failed is announced again when another arrives, or the watcher restarts."""
        if not (waiting := deliveries(self.workspace, only_waiting=True)):
            return
        first, last = waiting[0], waiting[-1]
        if self._announced and self._announced[0] == first.number:
            if now < self._next_check:
                return
            self._next_check = now + _LOST_AFTER_SECONDS
            ended = self._runs_ended(first)
            if ended and (not all(ended) or self._announced[1] == last.number):
                return
        self._announced, self._at = (first.number, last.number), datetime.now(UTC)
        self._next_check = now + _LOST_AFTER_SECONDS
        emit_event(
            COMPLETE_EVENT,
            {
                "prefect.resource.id": f"mindsieve.crawl-drop.{first.number}.{self._at.timestamp()}",
                "prefect.resource.name": run_name(first.location),
            },
            payload=self._parameters(first),
        )

    def _parameters(self, delivery: Delivery) -> dict[str, str]:
        return {"drop": safe(delivery.location), "out": str(self.workspace.root)}

    def _runs_ended(self, delivery: Delivery) -> list[bool]:
        """For each run that the last event started, whether it has ended."""
        with get_client(sync_client=True) as client:
            runs = client.read_flow_runs(
                flow_filter=FlowFilter(name=FlowFilterName(any_=[crawl_drop.name])),
                flow_run_filter=FlowRunFilter(expected_start_time=FlowRunFilterExpectedStartTime(after_=self._at)),
            )
        own = [run for run in runs if self._parameters(delivery).items() <= run.parameters.items()]
        return [bool(run.state and run.state.is_final()) for run in own]
