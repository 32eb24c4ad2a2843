"""The takedowns of a workspace. They are no part of the recipe or the ledger, so no run can switch one off."""

from dataclasses import dataclass, field

from mindsieve.io.hashing import key_of
from mindsieve.workspace.folder import Workspace

TAKEDOWNS = "takedowns"  # a folder in the store
REMOVED = "removed"  # the rule, which counts as one of `ingest`, so that no later layer or sample has the text
REASON = f"ingest.{REMOVED}"
ERASED = "erased by a takedown"
_LIST = f"{TAKEDOWNS}/list.json"


@dataclass
class Takedown:
    number: int
    ids: list[str]
    hosts: list[str]
    urls: list[str]
    erase: bool
    last_version: int  # the newest version when it was recorded
    # Fingerprint file → the first crawl drop that it applies to, so that a host's later pages change no earlier result.
    fingerprints: dict[str, int] = field(default_factory=dict)
    copies: dict[str, int] = field(default_factory=dict)  # the same for copies found, which match only themselves

    def fingerprints_for(self, crawl_drop: int, with_copies: bool = False) -> list[str]:
        files = self.fingerprints | (self.copies if with_copies else {})
        return [name for name, first in files.items() if first <= crawl_drop]


@dataclass
class Takedowns:
    entries: list[Takedown] = field(default_factory=list)
    last_number: int = 0
    erased_in: list[int] = field(default_factory=list)  # the crawl drops that have held erased text
    must_sweep: bool = False  # results that are no longer used may hold erased text

    @classmethod
    def load(cls, workspace: Workspace) -> "Takedowns":
        stored = workspace.read_json(_LIST) or {}
        return cls(**stored | {"entries": [Takedown(**each) for each in stored.get("entries", [])]})

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(_LIST, self)

    def key(self, crawl_drop: int) -> str:
        """A hash of all that decides which documents are taken out of that crawl drop."""
        return key_of([(each.number, each.erase, each.fingerprints_for(crawl_drop, True)) for each in self.entries])
