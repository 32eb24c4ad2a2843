"""Takes a workspace of format 1 to format 2, which has checksums and remembers its recipe.

Earlier releases refuse it from then on. They would not obey its takedowns.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy

from mindsieve.config.ingest import IngestSettings
from mindsieve.workspace.checksums import checksums_of, write_checksums
from mindsieve.workspace.folder import FORMAT, MARKER, RESULTS, Workspace, lacking_checksums
from mindsieve.workspace.ledger import LEDGER, Ledger
from mindsieve.workspace.pending import Pending
from mindsieve.workspace.state import PINS, LastRun
from mindsieve.workspace.versions import read_manifest


@contextmanager
def changing(workspace: Workspace) -> Iterator[None]:
    """Holds the lock, on a workspace of this release's format."""
    with workspace.lock():
        upgrade(workspace)
        yield


def ledgers(workspace: Workspace) -> tuple[Ledger, Pending | None]:
    """As format 2 has them, whether or not the workspace has been upgraded."""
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


def upgrade(workspace: Workspace) -> None:
    """Each step can be taken again, so it can be interrupted anywhere."""
    if json.loads((workspace.root / MARKER).read_bytes())["format"] == FORMAT:
        return
    for folder in (path for kind in RESULTS for path in workspace.store.glob(f"*/{kind}/*")):
        for path in lacking_checksums(folder):
            with workspace.writing(checksums_of(path)) as scratch:
                write_checksums(path, scratch)
    ledger, pending = ledgers(workspace)
    if pending:
        pending.save(workspace)
    ledger.save(workspace)
    with workspace.writing(workspace.root / MARKER) as marker:
        marker.write_text(json.dumps({"format": FORMAT}) + "\n")
