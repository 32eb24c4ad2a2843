"""The queue of crawl drops that have arrived in an inbox. The watcher adds to it, and runs take from it in order."""

from dataclasses import dataclass

from mindsieve.io.locations import Listed
from mindsieve.workspace.checksums import dump_json, load_json
from mindsieve.workspace.folder import Workspace

COMPLETE = "_SUCCESS"  # the marker file
PUBLISHED = "published"  # any other outcome says why it was refused
CANCELLED = "its run was cancelled. To add it after all, start `crawl-drop` on its folder."
_QUEUE = "deliveries"


@dataclass(frozen=True)
class Delivery:
    """A folder that has arrived in the inbox, and waits to become a crawl drop."""

    number: int
    location: str
    stamps: dict[str, str]  # of every file in it
    marked: bool  # True if a marker said that it is complete, False if it only stopped changing

    def has_new_marker(self, files: list[Listed]) -> bool:
        """Whether the folder's files now include a marker that was written after this delivery was queued."""
        return has_marker(self.location, [file for file in files if self.stamps.get(file.location) != file.stamp])

    def outcome(self, workspace: Workspace) -> str | None:
        """PUBLISHED or why it was refused, and None while it waits."""
        return workspace.read_json(f"{_QUEUE}/{self.number}.outcome")

    def queued_at(self, workspace: Workspace) -> float:
        return (workspace.store / _QUEUE / f"{self.number}.json").stat().st_mtime

    def record_outcome(self, workspace: Workspace, outcome: str) -> None:
        workspace.write_json(f"{_QUEUE}/{self.number}.outcome", outcome)


def has_marker(location: str, files: list[Listed]) -> bool:
    return any(file.location == f"{location}/{COMPLETE}" for file in files)


def deliveries(workspace: Workspace, only_waiting: bool = False) -> list[Delivery]:
    paths = sorted((workspace.store / _QUEUE).glob("*.json"), key=lambda path: int(path.stem))
    chosen = (path for path in paths if not (only_waiting and path.with_suffix(".outcome").exists()))
    return [Delivery(**load_json(path)) for path in chosen]


def enqueue(workspace: Workspace, location: str, files: list[Listed], marked: bool) -> Delivery:
    """Needs no lock on the workspace, since crawl drops arrive during runs."""
    folder, stamps = workspace.store / _QUEUE, {file.location: file.stamp for file in files}
    folder.mkdir(exist_ok=True)
    with workspace.lock(name="deliveries.lock", wait=True):
        delivery = Delivery(1 + max((int(p.stem) for p in folder.glob("*.json")), default=0), location, stamps, marked)
        (folder / "new").write_bytes(dump_json(delivery))
        (folder / "new").replace(folder / f"{delivery.number}.json")
    return delivery
