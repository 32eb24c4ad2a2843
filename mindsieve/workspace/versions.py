"""Publishes numbered, immutable versions. Their files are hard links into the store, so they share their parts."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mindsieve.io.hashing import key_of, sha256_of
from mindsieve.workspace.checksums import DamagedResult, checksums_of
from mindsieve.workspace.damaged_files import SHARED_DAMAGE, find_damaged, report_damage
from mindsieve.workspace.folder import Workspace

MANIFEST = "manifest.json"
DISCARDED = "discarded.json"  # in the store: names a damaged version that the next run is to replace
COPIES = "copies.json"  # in the store: where `export.copy_to` has copied each version
TRAIN, VALIDATION = "train", "validation"  # the splits; the second has a folder of that name
REPORT = "report.html"  # not in the manifest, because its timings differ between runs with the same result


@dataclass(frozen=True)
class PublishedFile:
    stored: str  # its path in the store
    bytes: int
    sha256: str


def version_folder(workspace: Workspace, number: int) -> Path:
    return workspace.versions / f"{number:05d}"


def read_manifest(version: Path) -> dict[str, Any]:
    return json.loads((version / MANIFEST).read_bytes())


def crawl_drop_keys(manifest: dict[str, Any]) -> list[str]:
    """For each crawl drop, a hash of its files' content."""
    return [key_of([file["xxh3_128"] for file in each["files"]]) for each in manifest["crawl_drops"]]


def files_ending(manifest: dict[str, Any], suffix: str, split: str = TRAIN) -> list[str]:
    names = [name for name in manifest["files"] if name.endswith(suffix)]
    return [name for name in names if name.startswith(f"{VALIDATION}/") == (split == VALIDATION)]


def counts_of(manifest: dict[str, Any], split: str = TRAIN) -> dict[str, Any]:
    """What a split's files hold. Without `mix`, each kept document is `written` once."""
    counts = manifest["counts"]
    return counts.get(VALIDATION, {}) if split == VALIDATION else {"written": counts["kept"], **counts}


def is_published(workspace: Workspace, result_key: str, files: dict[str, PublishedFile]) -> bool:
    return _holds(workspace, workspace.latest, key_of(result_key, _listed(files)), files)


def check_parts(workspace: Workspace, files: dict[str, PublishedFile]) -> None:
    """Checks the files that earlier runs wrote, since a new version links to them without reading them."""
    started, paths = (workspace.store / "lock").stat().st_mtime_ns, (workspace.store / f.stored for f in files.values())
    earlier = [path for path in paths if (sums := checksums_of(path)).exists() and sums.stat().st_mtime_ns <= started]
    if damaged := find_damaged(earlier):
        report_damage(workspace, damaged)
        raise DamagedResult(damaged[0])


def publish(
    workspace: Workspace,
    result_key: str,
    manifest: dict[str, Any],
    files: dict[str, PublishedFile],
    after: int,
    write_report: Callable[[int, Path], None] | None = None,
    describe: Callable[[dict[str, Any]], dict[str, str]] | None = None,
) -> int:
    """Publishes the files and moves `latest`. Returns the version's number.

    If the newest version already has this result, it is reused. Otherwise the number is one that was never used before.
    `describe` returns the files that are made from the manifest, such as the dataset card.
    """
    listed = _listed(files)
    result = key_of(result_key, listed)
    existing = [int(path.name) for path in workspace.versions.glob("*") if path.name.isdecimal()]
    number = max([after, *existing])
    if not _holds(workspace, version_folder(workspace, number), result, files):
        number += 1
        with workspace.writing(version_folder(workspace, number)) as folder:
            folder.mkdir()
            for name, file in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).hardlink_to(workspace.store / file.stored)
            whole = {"version": number, "result": result, **manifest, "files": listed}
            for name, text in (describe(whole) if describe else {}).items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content := text.encode())
                listed[name] = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
            (folder / MANIFEST).write_text(json.dumps(whole, indent=2) + "\n")
            if write_report:
                write_report(number, folder / REPORT)
    with workspace.writing(workspace.latest) as link:
        link.symlink_to(version_folder(workspace, number).relative_to(workspace.root))
    if (workspace.store / SHARED_DAMAGE).exists():
        _repair_earlier_versions(workspace, files)
        (workspace.store / SHARED_DAMAGE).unlink()
    return number


def _repair_earlier_versions(workspace: Workspace, files: dict[str, PublishedFile]) -> None:
    """Links the intact copy of each of these files into every version whose manifest lists it."""
    for version in workspace.versions.glob("[0-9]*"):
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # a manifest that cannot be read
            listed = read_manifest(version)["files"]
            for name in (name for name in files.keys() & listed if listed[name]["sha256"] == files[name].sha256):
                with workspace.writing(version / name) as link:
                    link.hardlink_to(workspace.store / files[name].stored)


def _listed(files: dict[str, PublishedFile]) -> dict[str, Any]:
    return {name: {"bytes": file.bytes, "sha256": file.sha256} for name, file in sorted(files.items())}


def _holds(workspace: Workspace, version: Path, result: str, files: dict[str, PublishedFile]) -> bool:
    """Whether the version has this result, undamaged. The store's own files have been checked."""

    def is_intact(name: str, sha256: str) -> bool:
        is_stored = name in files and (version / name).samefile(workspace.store / files[name].stored)
        return sha256 == (files[name].sha256 if is_stored else sha256_of(version / name))

    try:
        manifest = read_manifest(version)
        if manifest["result"] != result or workspace.read_json(DISCARDED) == version.resolve().name:
            return False
        listed = manifest["files"]
        return files.keys() <= listed.keys() and all(is_intact(name, listed[name]["sha256"]) for name in listed)
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return False
