"""The log of the last run's tasks: planned, done or failed. It is appended line by line, so it survives a kill."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from mindsieve.workspace.folder import Workspace

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Entry:
    state: Literal["planned", "done", "failed"]
    layer: str
    parts: list[str]  # shards, bundles, partitions or files
    step: str = ""
    shards_measured: int = 0
    measured: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    error: str = ""


def append(workspace: Workspace, *entries: Entry) -> None:
    with (workspace.store / JOURNAL).open("a") as file:
        file.write("".join(json.dumps(vars(entry)) + "\n" for entry in entries))


def read(workspace: Workspace) -> list[Entry]:
    entries = []
    with suppress(FileNotFoundError):
        for line in (workspace.store / JOURNAL).read_text(errors="replace").splitlines():
            with suppress(ValueError, TypeError):  # a line that is damaged, or that a full disk cut short
                entries.append(Entry(**json.loads(line)))
    return entries


def clear(workspace: Workspace) -> None:
    (workspace.store / JOURNAL).unlink(missing_ok=True)
