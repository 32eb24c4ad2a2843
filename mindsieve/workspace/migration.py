"""Upgrades a workspace of format 1 (releases 0.1.0 to 0.3.0) to format 2, before the first command that changes it.

Format 2 has checksums, remembers its recipe, keeps unpublished input apart, and lists the copies of its versions.
Earlier releases refuse an upgraded workspace, because they would not obey its takedowns. Commands that only read never
upgrade: see `old_formats`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.locations import identity
from mindsieve.workspace.checksums import DamagedResult, checksums_of, write_checksums
from mindsieve.workspace.folder import FORMAT, MARKER, RESULTS, Workspace, lacking_checksums
from mindsieve.workspace.ledger import LEDGER, Ledger
from mindsieve.workspace.pending import Pending
from mindsieve.workspace.state import PINS, Dataset, LastRun
from mindsieve.workspace.versions import COPIES, crawl_drop_keys, read_manifest


@contextmanager
def changing(workspace: Workspace) -> Iterator[None]:
    """Holds the workspace's lock, and upgrades it first if it has an old format."""
    with workspace.lock():
        upgrade(workspace)
        yield


def upgrade(workspace: Workspace) -> None:
    """The caller holds the lock. Each step can be repeated, so an interrupted upgrade simply starts again."""
    if json.loads((workspace.root / MARKER).read_bytes())["format"] == FORMAT:
        return
    _add_checksums(workspace)
    _record_copies(workspace)
    ledger, pending = ledgers(workspace)
    if pending:
        pending.save(workspace)
    ledger.save(workspace)
    with workspace.writing(workspace.root / MARKER) as marker:
        marker.write_text(json.dumps({"format": FORMAT}) + "\n")


def ledgers(workspace: Workspace) -> tuple[Ledger, Pending | None]:
    """The published ledger and that of an unfinished run, whether or not the workspace has been upgraded.

    Format 1 had one ledger, which took input in at once and held no settings. Those of the last run stand in for them.
    """
    stored = workspace.read_json(LEDGER) or {}
    ledger = Ledger.from_json(stored)
    if not stored or "recipe" in stored:
        return ledger, Pending.load(workspace)
    last_run = LastRun.load(workspace)
    ledger.recipe, reader = last_run.recipe, IngestSettings.unusual(last_run.recipe.get("ingest", {}))
    for file in ledger.files():
        file.reader = reader
    if last_run.finished:
        return ledger, None
    pending, published = Pending(deepcopy(ledger), workspace.read_json(PINS) or {}), 0
    with suppress(FileNotFoundError):
        published = max((each["number"] for each in read_manifest(workspace.latest)["crawl_drops"]), default=0)
    ledger.crawl_drops = [each for each in ledger.crawl_drops if each.number <= published]
    return ledger, pending


def _add_checksums(workspace: Workspace) -> None:
    for folder in (path for kind in RESULTS for path in workspace.store.glob(f"*/{kind}/*")):
        for path in lacking_checksums(folder):
            with workspace.writing(checksums_of(path)) as scratch:
                write_checksums(path, scratch)


def _record_copies(workspace: Workspace) -> None:
    """An erasing takedown names the copies that can still hold the text. Format 1 had only each version's recipe."""
    copies = {}
    for version in sorted(workspace.versions.glob("[0-9]*")):
        try:
            dataset = Dataset.of_version(workspace, int(version.name))
        except DamagedResult:  # the command that repairs it has to upgrade first
            continue
        if dataset and (place := dataset.recipe["export"].get("copy_to")):
            crawl_drops = [""]  # if its manifest cannot be read, the copy can hold anything
            with suppress(OSError, ValueError, KeyError):
                crawl_drops = crawl_drop_keys(read_manifest(version))
            copies[f"{identity(place)}/{version.name}"] = [int(version.name), crawl_drops]
    if copies:
        workspace.write_json(COPIES, copies)
