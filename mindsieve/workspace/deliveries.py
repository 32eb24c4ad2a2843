"""The queue of crawl drops that have arrived in an inbox. The watcher adds to it, and runs take from it in order."""

import json
from dataclasses import asdict, dataclass

from mindsieve.locations import Listed
from mindsieve.workspace.folder import Workspace

COMPLETE = "_SUCCESS"  # the marker file
_QUEUE = "deliveries"


@dataclass(frozen=True)
class Delivery:
    number: int
    location: str
    stamps: dict[str, str]  # of every file in it

    @property
    def marked(self) -> bool:
        """It has a marker file, rather than having stopped changing."""
        return f"{self.location}/{COMPLETE}" in self.stamps

    def outcome(self, workspace: Workspace) -> str | None:
        """None while it waits."""
        return workspace.read_json(f"{_QUEUE}/{self.number}.outcome")

    def settle(self, workspace: Workspace, outcome: str) -> None:
        workspace.write_json(f"{_QUEUE}/{self.number}.outcome", outcome)


def deliveries(workspace: Workspace, only_waiting: bool = False) -> list[Delivery]:
    paths = sorted((workspace.store / _QUEUE).glob("*.json"), key=lambda path: int(path.stem))
    chosen = (path for path in paths if not (only_waiting and path.with_suffix(".outcome").exists()))
    return [Delivery(**json.loads(path.read_bytes())) for path in chosen]


def enqueue(workspace: Workspace, location: str, files: list[Listed]) -> Delivery:
    """Needs no lock on the workspace, since crawl drops arrive during runs."""
    folder, stamps = workspace.store / _QUEUE, {file.location: file.stamp for file in files}
    folder.mkdir(exist_ok=True)
    with workspace.lock(name="deliveries.lock", wait=True):
        delivery = Delivery(1 + max((int(p.stem) for p in folder.glob("*.json")), default=0), location, stamps)
        (folder / "new").write_text(json.dumps(asdict(delivery)))
        (folder / "new").replace(folder / f"{delivery.number}.json")
    return delivery
