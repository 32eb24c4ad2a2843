"""Copies a published version to an object store or a folder. The manifest goes last, and marks the copy as complete.

Files that the previous version's copy has too are copied within the store, and not uploaded again. An empty
`.mindsieve-HASH` file marks which version a folder belongs to, and a folder that holds other files is refused.
"""

import json
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.io.locations import connect, identity, is_url
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.versions import COPIES, MANIFEST, REPORT, crawl_drop_keys, read_manifest, version_folder

_FILES_PER_JOB = 20


def copy_version(runner: Runner, number: int, destination: str) -> str:
    """Copies the files that the destination lacks, and returns the copy's location."""
    version = version_folder(runner.workspace, number)
    files, target = read_manifest(version)["files"], f"{identity(destination)}/{version.name}"
    _record(runner.workspace, target, version)
    # An empty marker file names the version that the folder is for, so that no run overwrites another's copy.
    claim = f".mindsieve-{digest_of(version / MANIFEST)}"
    with _connect(target) as (system, path):
        sizes = _sizes(system, path)
        if not sizes:
            system.pipe_file(f"{path}/{claim}", b"")
        elif claim not in sizes:
            raise RunFailed(f"{target} holds files that are not this version's; move them, or change export.copy_to")
    missing = [name for name, listed in files.items() if sizes.get(name) != listed["bytes"]]
    # Only the destination can say what has been copied, so these jobs get keys that no later run shares.
    attempt = key_of(target, missing, (runner.workspace.store / "lock").stat().st_mtime_ns)
    jobs = [
        Job("export", "copy", f"files-{first}", key_of(attempt, first), partial(_copy, number, names, destination))
        for first in range(0, len(missing), _FILES_PER_JOB)
        if (names := missing[first : first + _FILES_PER_JOB])
    ]
    runner.run(jobs)
    with _connect(target) as (system, path):
        report = (version / REPORT).read_bytes() if (version / REPORT).exists() else None
        if report and (REPORT not in sizes or system.cat_file(f"{path}/{REPORT}") != report):  # settings can change it
            system.pipe_file(f"{path}/{REPORT}", report)
        if sizes.get(MANIFEST) != (version / MANIFEST).stat().st_size:
            system.put_file(str(version / MANIFEST), f"{path}/{MANIFEST}")
    return target


def recorded_copies(workspace: Workspace) -> dict[str, Any]:
    """For each copy's location: its version's number and crawl drop keys. This is kept after the version is deleted."""
    return workspace.read_json(COPIES) or {}


def _record(workspace: Workspace, target: str, version: Path) -> None:
    if target not in (copies := recorded_copies(workspace)):
        workspace.write_json(COPIES, copies | {target: [int(version.name), crawl_drop_keys(read_manifest(version))]})


def check_destination(destination: str) -> None:
    try:
        with _connect(identity(destination)) as (system, path):
            system.find(f"{path}/{MANIFEST}")  # a listing says why it is refused, and notices a missing bucket
            if system.isfile(path):
                raise WrongCall(f"export.copy_to: {destination} is a file")
    except OSError as error:
        raise WrongCall(f"export.copy_to: cannot list {error}") from None


def _copy(number: int, names: list[str], destination: str, workspace: Workspace, folder: Path) -> JobResult:
    """A file that the previous version's copy has too is copied within the destination, and not uploaded again."""
    version = version_folder(workspace, number)
    files = read_manifest(version)["files"]
    with _connect(identity(destination)) as (system, root):
        there = _whole_files(system, f"{root}/{version_folder(workspace, number - 1).name}")
        for name in names:
            if same := there.get(files[name]["sha256"]):
                system.cp_file(same, f"{root}/{version.name}/{name}")
            else:
                system.put_file(str(version / name), f"{root}/{version.name}/{name}")
    return JobResult(0, 0)


def _whole_files(system: Any, copy: str) -> dict[str, str]:
    """The complete files of an earlier copy, by SHA-256."""
    sizes = _sizes(system, copy)
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # none, an unfinished one, or not a copy at all
        files = json.loads(system.cat_file(f"{copy}/{MANIFEST}"))["files"]
        return {files[name]["sha256"]: f"{copy}/{name}" for name in files if sizes.get(name) == files[name]["bytes"]}
    return {}


def _sizes(system: Any, path: str) -> dict[str, int]:
    found = system.find(path, detail=True)
    return {name.removeprefix(f"{path}/"): info["size"] for name, info in found.items() if not name.endswith("/")}


def _connect(location: str) -> AbstractContextManager[tuple[Any, str]]:
    import fsspec

    location = location.removeprefix("file://")
    return (
        connect(location) if is_url(location) else nullcontext((fsspec.filesystem("file", auto_mkdir=True), location))
    )
