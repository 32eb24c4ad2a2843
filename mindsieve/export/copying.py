"""Copies a published version to an object store or another folder. Its manifest goes last, and marks it as whole."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from mindsieve.config.errors import RunFailed
from mindsieve.locations import connect, identity, is_url
from mindsieve.runner import Runner
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.versions import MANIFEST, read_manifest, version_folder

_CLAIM = ".mindsieve-result"  # says whose files these are, so that no run writes over another's
_FILES_A_TASK = 20


def copy_version(runner: Runner, number: int, destination: str) -> str:
    """Returns where the copy is."""
    version = version_folder(runner.workspace, number)
    manifest, target = read_manifest(version), f"{identity(destination)}/{version.name}"
    system, path = _connect(target)
    claim = manifest["result"].encode()
    sizes = {name.removeprefix(f"{path}/"): info["size"] for name, info in system.find(path, detail=True).items()}
    if sizes and (_CLAIM not in sizes or system.cat_file(f"{path}/{_CLAIM}") != claim):
        raise RunFailed(f"{target} holds files that are not this version's; choose another export.copy_to")
    if not sizes:
        system.pipe_file(f"{path}/{_CLAIM}", claim)
    missing = [name for name, listed in manifest["files"].items() if sizes.get(name) != listed["bytes"]]
    # The store has the last word on what is done, so these jobs' keys are good for this run only.
    attempt = key_of(target, missing, (runner.workspace.store / "lock").stat().st_mtime_ns)
    jobs = [
        Job("export", "copy", f"files-{first}", key_of(attempt, first), partial(_copy, number, names, destination))
        for first in range(0, len(missing), _FILES_A_TASK)
        if (names := missing[first : first + _FILES_A_TASK])
    ]
    runner.run(jobs)
    if MANIFEST not in sizes:
        system.put_file(str(version / MANIFEST), f"{path}/{MANIFEST}")
    return target


def check_destination(destination: str) -> None:
    """Raises if it cannot be listed."""
    system, path = _connect(identity(destination))
    system.exists(f"{path}/{_CLAIM}")


def _copy(number: int, names: list[str], destination: str, workspace: Workspace, folder: Path) -> Receipt:
    """A part that the last version's copy has too is copied within the store, and not sent again."""
    version, (system, root) = version_folder(workspace, number), _connect(identity(destination))
    last = f"{root}/{version_folder(workspace, number - 1).name}"
    there = json.loads(system.cat_file(f"{last}/{MANIFEST}"))["files"] if system.exists(f"{last}/{MANIFEST}") else {}
    here = read_manifest(version)["files"]
    for name in names:
        if there.get(name) == here[name] and system.exists(f"{last}/{name}"):
            system.cp_file(f"{last}/{name}", f"{root}/{version.name}/{name}")
        else:
            system.put_file(str(version / name), f"{root}/{version.name}/{name}")
    return Receipt(0, 0)


def _connect(location: str) -> tuple[Any, str]:
    if is_url(location):
        return connect(location)
    import fsspec

    return fsspec.filesystem("file", auto_mkdir=True), location
