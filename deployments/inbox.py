"""Watches the inbox for crawl drops, and starts a run for each in turn.

`Inbox` decides when a folder is complete, and queues it in the workspace. `Announcer` emits the event that triggers a
run, only ever for the first crawl drop in the queue, so that runs follow one another in order.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from prefect.events import emit_event

from mindsieve.deployments.register import COMPLETE_EVENT
from mindsieve.flows.crawl_drop import run_name
from mindsieve.io.locations import Listed, list_files, list_folders
from mindsieve.tasks.cancelling import runs_of, settle_cancelled
from mindsieve.tasks.messages import safe
from mindsieve.workspace.deliveries import COMPLETE, PUBLISHED, Delivery, deliveries, enqueue, has_marker
from mindsieve.workspace.folder import Workspace

SETTLE_SECONDS = 60.0
_MARKER_SECONDS = 2.0  # `cp -r` can copy the marker before the files
_RECHECK_SECONDS = 600.0  # at most, for a quiet folder; listing all of them at every look would grow with history
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".filepart", ".aria2", "._COPYING_")

_SETTLING_SECONDS = 5.0
_LOST_AFTER_SECONDS = 60.0  # a server that restarts forgets the events that it had not acted on


@dataclass
class Inbox:
    location: str
    workspace: Workspace
    settle_seconds: float | None  # None waits for markers once one has been seen, and else for SETTLE_SECONDS
    say: Callable[[str], None]
    _queued: dict[str, Delivery] = field(default_factory=dict)  # each folder's last
    _changing: dict[str, tuple[list[Listed], float]] = field(default_factory=dict)  # folder → its files, since when
    _last_change: dict[str, float] = field(default_factory=dict)
    _next_look: dict[str, float] = field(default_factory=dict)
    _uses_markers: bool = False

    def __post_init__(self) -> None:
        for delivery in deliveries(self.workspace):
            self._queued[delivery.location] = delivery
            self._uses_markers |= delivery.marked

    def look(self, now: float) -> None:
        folders = [folder for folder in list_folders(self.location) if self._may_be_a_crawl_drop(folder)]
        complete = [(files, folder) for folder in folders if (files := self._complete_files(folder, now))]
        # Those that are found together, as after a pause, go in the order in which they were finished.
        for files, folder in sorted(complete, key=lambda each: (max(file.modified for file in each[0]), each[1])):
            self._queued[folder] = enqueue(self.workspace, folder, files, self._is_marked(folder, files))
            del self._changing[folder]
            self.say(f"{folder} is complete.")

    def _may_be_a_crawl_drop(self, folder: str) -> bool:
        is_own = f"{self.workspace.root}/".startswith(f"{folder}/")
        return not is_own and not folder.rpartition("/")[2].startswith((".", "_")) and not folder.endswith(_UNFINISHED)

    def _complete_files(self, folder: str, now: float) -> list[Listed]:
        """The folder's files if it has changed since it was last queued and has now settled, and else none."""
        if now < self._next_look.get(folder, now):
            return []
        files = list_files(folder)
        if not self._has_changed(folder, files):
            self._changing.pop(folder, None)
            quiet_for = now - self._last_change.setdefault(folder, now)
            self._next_look[folder] = now + min(quiet_for / 10, _RECHECK_SECONDS)
            return []
        self._last_change[folder] = now
        marked = self._is_marked(folder, files)
        self._uses_markers |= marked
        wait = self._seconds_to_wait(marked, has_marker(folder, files))
        if folder not in self._changing and not marked:
            until = "." if wait is None else f", or has not changed for {wait:g} s."
            self.say(f"{folder} is arriving. It is complete once it has a {COMPLETE} file{until}")
        if self._changing.get(folder, [None])[0] != files:
            self._changing[folder] = (files, now)
        copying = not marked and any(file.location.endswith(_UNFINISHED) for file in files)
        return files if wait is not None and now - self._changing[folder][1] >= wait and not copying else []

    def _has_changed(self, folder: str, files: list[Listed]) -> bool:
        """Removed files do not count, as they may have been archived, unless the crawl drop was refused or failed."""
        if (last := self._queued.get(folder)) is None or not files:
            return bool(files)
        if any(last.stamps.get(file.location) != file.stamp for file in files):
            return True
        return len(files) < len(last.stamps) and last.outcome(self.workspace) not in (None, PUBLISHED)

    def _is_marked(self, folder: str, files: list[Listed]) -> bool:
        return self._queued[folder].has_new_marker(files) if folder in self._queued else has_marker(folder, files)

    def _seconds_to_wait(self, marked: bool, has_old_marker: bool) -> float | None:
        if marked:
            return _MARKER_SECONDS
        if self.settle_seconds is None:
            return None if self._uses_markers and not has_old_marker else SETTLE_SECONDS
        return self.settle_seconds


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
