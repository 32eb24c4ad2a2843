"""A checkpoint caches the outcome of many jobs under one key, so that a run spends no task on earlier crawl drops.

It lists the files of those jobs, and is valid only while all of them are there.
"""

from dataclasses import dataclass, field
from typing import Any

from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import are_whole

CHECKPOINTS = "checkpoints"


@dataclass
class Checkpoints:
    workspace: Workspace
    files: dict[str, int] = field(default_factory=dict)  # of the jobs since the last checkpoint: path → bytes
    used: list[str] = field(default_factory=list)  # the keys that this run's result depends on, for `gc` to keep

    def recall(self, key: str) -> Any:
        """The value stored under the key, or None if there is none or one of its files is gone."""
        try:
            stored = self.workspace.read_json(f"{CHECKPOINTS}/{key}.json")
        except DamagedResult:  # cut short from outside, by a failed copy for instance
            return None
        if stored is None or not are_whole(self.workspace, stored["files"]):
            return None
        self.used.append(key)
        return stored["value"]

    def start_over(self) -> None:
        self.files, self.used = {}, []

    def keep(self, key: str, value: object) -> None:
        """Stores the value, with the files of the jobs that ran since the last checkpoint."""
        self.workspace.write_json(f"{CHECKPOINTS}/{key}.json", {"files": self.files, "value": value})
        self.files = {}
        self.used.append(key)
