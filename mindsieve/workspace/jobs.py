"""A job is one keyed piece of work. It writes a folder, and it is done while that folder is whole."""

import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from mindsieve.workspace.checksums import SUFFIX, DamagedResult, dump_json
from mindsieve.workspace.damaged_files import reporting_damage
from mindsieve.workspace.folder import RESULT_FILE, Workspace

TRAIN_STEP = "train"  # its cost does not grow with the corpus


@dataclass(frozen=True)
class JobResult:
    """What a job did. The work fills in the counts, and `Job.execute` adds the rest.

    A job that has more to tell the next step returns a subclass, with `kw_only=True`. Results are stored, so a field's
    name is part of the workspace's format: to change one, change the job's key too.
    """

    entered: int  # documents
    left: int
    hits: dict[str, int] = field(default_factory=dict)  # rule → documents; one document can hit several
    measured: int = 0
    files: dict[str, int] = field(default_factory=dict)  # path in the store → bytes
    folder: str = ""
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    def to_json(self) -> bytes:
        own = {name: value for name, value in vars(self).items() if name not in _COMMON_FIELDS}
        return dump_json({name: getattr(self, name) for name in _COMMON_FIELDS} | {_OWN_FIELDS: own})


Result = TypeVar("Result", bound=JobResult, covariant=True)
_COMMON_FIELDS = [each.name for each in fields(JobResult)]
_OWN_FIELDS = "facts"  # the JSON key under which a subclass's fields are stored


@dataclass(frozen=True)
class Job(Generic[Result]):
    layer: str
    step: str  # "" for the layer's own pass over a shard
    part: str  # the shard, partition or file that it works on
    key: str
    work: Callable[[Workspace, Path], Result]  # writes into the folder that it is given
    on_npu: bool = False
    rehearsed: bool = False  # done once beforehand, so that its times hold no start-up

    @property
    def name(self) -> str:
        return " ".join(word for word in (self.layer, self.step, self.part) if word)

    @property
    def folder(self) -> str:
        return f"{self.layer}/results/{self.key}"

    def result(self, workspace: Workspace) -> Result | None:
        """None unless it is done. The result has the type that the work's function is annotated to return."""
        function = self.work.func if isinstance(self.work, partial) else self.work
        return read_result(workspace, self.folder, _return_type(function))

    def is_done(self, workspace: Workspace) -> bool:
        return read_result(workspace, self.folder, JobResult) is not None

    def execute(self, workspace: Workspace) -> None:
        if self.is_done(workspace):  # an attempt that was given up for lost has finished after all
            return
        with reporting_damage(workspace), workspace.writing(workspace.store / self.folder) as folder:
            if self.rehearsed:
                (rehearsal := folder.with_name("rehearsal")).mkdir()
                self.work(workspace, rehearsal)
            folder.mkdir()
            start, cpu_start = time.perf_counter(), time.process_time()
            result = self.work(workspace, folder)
            written = {f"{self.folder}/{path.relative_to(folder)}": path for path in folder.rglob("*")}
            files = {
                name: path.stat().st_size for name, path in written.items() if path.is_file() and path.suffix != SUFFIX
            }
            result = replace(result, files=result.files | files, folder=self.folder)
            result = replace(result, seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu_start)
            (folder / RESULT_FILE).write_bytes(result.to_json())
            # Only now may a result that has lost a file go: the rest of it can be all that is left of a raw file.
            if not self.is_done(workspace):
                shutil.rmtree(workspace.store / self.folder, ignore_errors=True)


def read_result(workspace: Workspace, folder: str, kind: type[Result]) -> Result | None:
    """None unless every file of the result is there, at its full size."""
    result = stored_result(workspace, folder, kind)
    return result if result and are_whole(workspace, result.files) else None


def stored_result(workspace: Workspace, folder: str, kind: type[Result]) -> Result | None:
    """Whatever has become of the result's other files."""
    try:
        stored = workspace.read_json(f"{folder}/{RESULT_FILE}")
    except DamagedResult:
        return None
    if not stored:
        return None
    own, parsed = stored.pop(_OWN_FIELDS), cast(Any, kind)
    return kind(**stored) if kind is JobResult else _parser(parsed)(stored | own)


@cache
def _parser(kind: Any) -> Callable[[object], Any]:
    from pydantic import TypeAdapter  # commands that only read a workspace have no time for it

    return TypeAdapter(kind).validate_python


def _return_type(function: Callable[..., object]) -> Any:
    return function.__annotations__.get("return", JobResult)


def are_whole(workspace: Workspace, files: dict[str, int]) -> bool:
    store = str(workspace.store)
    try:
        return all(os.stat(f"{store}/{name}").st_size == size for name, size in files.items())  # noqa: PTH116
    except FileNotFoundError:
        return False
