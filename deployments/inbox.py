"""Decides when a folder in the inbox is a complete crawl drop, and queues it in the workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mindsieve.io.locations import Listed, list_files, list_folders
from mindsieve.workspace.deliveries import COMPLETE, PUBLISHED, Delivery, deliveries, enqueue, has_marker
from mindsieve.workspace.folder import Workspace

SETTLE_SECONDS = 60.0
_MARKER_SECONDS = 2.0  # `cp -r` can copy the marker before the files
_RECHECK_SECONDS = 600.0  # at most, for a quiet folder; listing all of them at every look would grow with history
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".filepart", ".aria2", "._COPYING_")


@dataclass
class Inbox:
    location: str
    workspace: Workspace
    settle_seconds: float | None  # None waits for markers once one has been seen, and else for SETTLE_SECONDS
    say: Callable[[str], None]
    _queued: dict[str, Delivery] = field(default_factory=dict)  # each folder's last
    _changing: dict[str, tuple[list[Listed], float]] = field(default_factory=dict)  # folder → its files, since when
    _last_news: dict[str, float] = field(default_factory=dict)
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
        """Nothing unless the folder has something new, and has been as it is for long enough."""
        if now < self._next_look.get(folder, now):
            return []
        files = list_files(folder)
        if not self._has_news(folder, files):
            self._changing.pop(folder, None)
            quiet_for = now - self._last_news.setdefault(folder, now)
            self._next_look[folder] = now + min(quiet_for / 10, _RECHECK_SECONDS)
            return []
        self._last_news[folder] = now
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

    def _has_news(self, folder: str, files: list[Listed]) -> bool:
        """Archiving a crawl drop's files is no news. Taking a bad file out of one that was refused is."""
        if (last := self._queued.get(folder)) is None or not files:
            return bool(files)
        if any(last.stamps.get(file.location) != file.stamp for file in files):
            return True
        return len(files) < len(last.stamps) and last.outcome(self.workspace) not in (None, PUBLISHED)

    def _is_marked(self, folder: str, files: list[Listed]) -> bool:
        return self._queued[folder].vouches_for(files) if folder in self._queued else has_marker(folder, files)

    def _seconds_to_wait(self, marked: bool, has_old_marker: bool) -> float | None:
        if marked:
            return _MARKER_SECONDS
        if self.settle_seconds is None:
            return None if self._uses_markers and not has_old_marker else SETTLE_SECONDS
        return self.settle_seconds
