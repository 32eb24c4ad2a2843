"""Emits the event that triggers a run, for the first waiting crawl drop only. So runs follow one another in order."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from prefect.events import emit_event

from mindsieve.deployments.register import COMPLETE_EVENT
from mindsieve.flows.crawl_drop import run_name
from mindsieve.tasks.cancelling import runs_of, settle_cancelled
from mindsieve.tasks.messages import safe
from mindsieve.workspace.deliveries import deliveries
from mindsieve.workspace.folder import Workspace

_SETTLING_SECONDS = 5.0
_LOST_AFTER_SECONDS = 60.0  # a server that restarts forgets the events that it had not acted on


@dataclass
class Announcer:
    workspace: Workspace
    _announced: tuple[int, int] | None = None  # the first and the last that were waiting then
    _at: Any = None  # when
    _next_check: float = 0.0
    _next_settling: float = 0.0

    def announce(self, now: float) -> None:
        """A crawl drop whose run failed is announced again when another arrives, or the watcher restarts."""
        if now >= self._next_settling:
            self._next_settling = now + _SETTLING_SECONDS
            settle_cancelled(self.workspace)
        if not (waiting := deliveries(self.workspace, only_waiting=True)):
            return
        first, last = waiting[0], waiting[-1]
        if self._announced and self._announced[0] == first.number:
            if now < self._next_check:
                return
            self._next_check = now + _LOST_AFTER_SECONDS
            ended = [bool(run.state and run.state.is_final()) for run in runs_of(self.workspace, first, self._at)]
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
            payload={"drop": safe(first.location), "out": str(self.workspace.root)},
        )
