"""The ledger of a run that has not published yet. It becomes the workspace's ledger when the version is published.

So a run that is refused, cancelled or killed changes nothing, and `resume` still finds all that it needs.
"""

from dataclasses import dataclass
from typing import Any

from mindsieve.io.hashing import key_of
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Bundle, InputFile, Ledger

PENDING = "pending.json"


@dataclass
class Pending:
    ledger: Ledger
    earlier_pins: dict[str, Any]  # to restore if the run is abandoned, since it may have trained models on its input
    delivery: int | None = None  # the number of the inbox's delivery that it adds

    @classmethod
    def load(cls, workspace: Workspace) -> "Pending | None":
        stored = workspace.read_json(PENDING)
        return stored and cls(**stored | {"ledger": Ledger.from_json(stored["ledger"])})

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(PENDING, self)

    def rebase(self, published: Ledger, pins: dict[str, Any]) -> None:
        """Takes over the erasures made since this was written, so that it keeps no erased record in the store."""
        newer = {_content(bundle): bundle for bundle in published.bundles()}
        for crawl_drop in self.ledger.crawl_drops:
            crawl_drop.bundles = [newer.get(_content(bundle), bundle) for bundle in crawl_drop.bundles]
        self.earlier_pins = pins

    def files_beyond(self, published: Ledger) -> list[InputFile]:
        """The files that this run adds to the published ledger."""
        settled = {(file.path, file.edition) for file in published.files()}
        return [file for file in self.ledger.files() if (file.path, file.edition) not in settled]


def _content(bundle: Bundle) -> str:
    return key_of([vars(file) | {"erased": None} for file in bundle.files])


def commit(workspace: Workspace, ledger: Ledger) -> None:
    """Makes the run's ledger the workspace's own."""
    ledger.save(workspace)
    (workspace.store / PENDING).unlink(missing_ok=True)


def forget(workspace: Workspace, target: str) -> list[InputFile]:
    """Takes a crawl drop, folder or file out of the workspace's ledger, and out of an unfinished run's."""
    ledger, pending = Ledger.load(workspace), Pending.load(workspace)
    if pending is None or not pending.ledger.named(target):
        files = ledger.forget(target)
    else:
        files = pending.ledger.forget(target)
        if ledger.named(target):
            ledger.forget(target)
        known = {file.path for file in ledger.files()}
        ledger.forgotten |= {file.path: file for file in files if file.path not in known}
        pending.save(workspace)
    ledger.save(workspace)
    return files
