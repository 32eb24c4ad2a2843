"""A job is one keyed piece of work. Its result is a folder with a receipt, and it is done while that is whole."""

import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mindsieve.workspace.checksums import SUFFIX, DamagedResult, dump_json
from mindsieve.workspace.damage import reporting_damage
from mindsieve.workspace.folder import RECEIPT, Workspace

TRAIN_STEP = "train"  # its cost does not grow with the corpus


@dataclass(frozen=True)
class Receipt:
    """The work fills in the counts and facts; `Job.execute` adds the rest."""

    entered: int  # documents
    left: int
    hits: dict[str, int] = field(default_factory=dict)  # rule → documents; one document can hit several
    measured: int = 0
    facts: dict[str, Any] = field(default_factory=dict)  # what the next step needs to know
    files: dict[str, int] = field(default_factory=dict)  # path in the store → bytes
    folder: str = ""
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Job:
    layer: str
    step: str  # "" for the layer's own pass over a shard
    part: str  # the shard, partition or file that it works on
    key: str
    work: Callable[[Workspace, Path], Receipt]  # writes into the folder that it is given
    on_card: bool = False
    rehearsed: bool = False  # done once beforehand, so that its times hold no start-up

    @property
    def name(self) -> str:
        return " ".join(word for word in (self.layer, self.step, self.part) if word)

    @property
    def folder(self) -> str:
        return f"{self.layer}/results/{self.key}"

    def receipt(self, workspace: Workspace) -> Receipt | None:
        return read_receipt(workspace, self.folder)

    def execute(self, workspace: Workspace) -> None:
        if self.receipt(workspace):  # an attempt that was given up for lost has finished after all
            return
        with reporting_damage(workspace), workspace.writing(workspace.store / self.folder) as folder:
            if self.rehearsed:
                (rehearsal := folder.with_name("rehearsal")).mkdir()
                self.work(workspace, rehearsal)
            folder.mkdir()
            start, cpu_start = time.perf_counter(), time.process_time()
            receipt = self.work(workspace, folder)
            written = {f"{self.folder}/{path.relative_to(folder)}": path for path in folder.rglob("*")}
            files = {
                name: path.stat().st_size for name, path in written.items() if path.is_file() and path.suffix != SUFFIX
            }
            receipt = replace(receipt, files=receipt.files | files, folder=self.folder)
            receipt = replace(receipt, seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu_start)
            (folder / RECEIPT).write_bytes(dump_json(receipt))
            # Only now may a result that has lost a file go: the rest of it can be all that is left of a raw file.
            if not self.receipt(workspace):
                shutil.rmtree(workspace.store / self.folder, ignore_errors=True)


def read_receipt(workspace: Workspace, folder: str) -> Receipt | None:
    """None unless every file of the result is there, at its full size."""
    receipt = stored_receipt(workspace, folder)
    return receipt if receipt and are_whole(workspace, receipt.files) else None


def stored_receipt(workspace: Workspace, folder: str) -> Receipt | None:
    """Whatever has become of the result's other files."""
    try:
        stored = workspace.read_json(f"{folder}/{RECEIPT}")
    except DamagedResult:
        return None
    return stored and Receipt(**stored)


def are_whole(workspace: Workspace, files: dict[str, int]) -> bool:
    store = str(workspace.store)
    try:
        return all(os.stat(f"{store}/{name}").st_size == size for name, size in files.items())  # noqa: PTH116
    except FileNotFoundError:
        return False
