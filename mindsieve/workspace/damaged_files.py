"""Finds damaged files and removes them from the store, so that the next run repeats the jobs that made them."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from mindsieve.io.hashing import key_of
from mindsieve.workspace.checksums import SUFFIX, SUMMARIES, DamagedResult, check, checksums_of, load_json
from mindsieve.workspace.folder import RESULTS, Workspace

SHARED_DAMAGE = "versions_are_damaged"  # a marker file in the store, until a run has repaired the versions
_REPORTS = "tmp/damaged"
_RECORDS = ("*.json", "takedowns/*.json", "splits/*.json")
_READERS = 8  # threads, which mostly wait for the disk


@contextmanager
def reporting_damage(workspace: Workspace) -> Iterator[None]:
    """Records a damaged file for the run to discard, and raises again.

    A task cannot discard the file itself, because other tasks may still be using it.
    """
    try:
        yield
    except DamagedResult as damage:
        report_damage(workspace, [damage.path])
        raise


def report_damage(workspace: Workspace, paths: Iterable[Path]) -> None:
    for path in paths:
        (folder := workspace.store / _REPORTS).mkdir(parents=True, exist_ok=True)
        (folder / key_of(str(path))).write_bytes(bytes(path))


def discard_reported(workspace: Workspace) -> list[Path]:
    """Discards the files that tasks have reported, and returns those that a run can now make again."""
    reports = sorted((workspace.store / _REPORTS).glob("*"))
    paths = [Path(os.fsdecode(report.read_bytes())) for report in reports]
    for report in reports:
        report.unlink()
    return [path for path in paths if discard(workspace, path)]


def discard(workspace: Workspace, path: Path) -> bool:
    """Returns False for a file that no job makes. Ingested records are only renamed, as their raw file may be gone."""
    place = path.relative_to(workspace.store).parts if path.is_relative_to(workspace.store) else ()
    if len(place) < 3 or place[1] not in RESULTS or not path.exists():
        return False
    if place[0] == "ingest":
        path.rename(path.with_name(f"{path.name}.damaged"))
    else:
        if path.stat().st_nlink > 1:
            (workspace.store / SHARED_DAMAGE).touch()
        path.unlink()
    return True


def discard_damaged_summaries(workspace: Workspace) -> None:
    for path in find_damaged(filter(Path.exists, (workspace.store / name for name in SUMMARIES))):
        path.unlink()


def find_damaged(paths: Iterable[Path]) -> list[Path]:
    with ThreadPoolExecutor(_READERS) as threads:
        return [path for path in threads.map(_if_damaged, paths) if path]


def stored_files(workspace: Workspace) -> list[Path]:
    """The results that have checksums, and the workspace's own records."""
    records = [path for pattern in _RECORDS for path in sorted(workspace.store.glob(pattern))]
    sums = (path for kind in RESULTS for path in workspace.store.glob(f"*/{kind}/**/*{SUFFIX}"))
    return sorted(filter(Path.exists, (path.with_suffix("") for path in sums))) + records


def _if_damaged(path: Path) -> Path | None:
    try:
        load_json(path) if path.suffix == ".json" and not checksums_of(path).exists() else check(path)
    except DamagedResult:
        return path
    return None
