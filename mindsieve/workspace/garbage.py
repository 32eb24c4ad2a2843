"""What `mindsieve gc` removes: results that the newest version does not use, and versions that the user names."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.workspace.checkpoints import CHECKPOINTS
from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.pending import Pending
from mindsieve.workspace.state import DATASET, PINS, Dataset, LastRun, dataset_file
from mindsieve.workspace.versions import version_folder


@dataclass(frozen=True)
class Garbage:
    versions: list[Path]
    results: list[Path]
    run_is_unfinished: bool

    @property
    def bytes(self) -> int:
        """What removing frees: a file counts only if all of its hard links go."""
        files = [file.stat() for path in self.versions + self.results for file in [path, *path.rglob("*")]]
        links = Counter(file.st_ino for file in files)
        return sum(
            {file.st_ino: 512 * file.st_blocks for file in files if links[file.st_ino] >= file.st_nlink}.values()
        )


def find_garbage(workspace: Workspace, versions: Sequence[int]) -> Garbage:
    dataset = Dataset.load(workspace)
    folders = [version_folder(workspace, number) for number in sorted(set(versions))]
    for folder in folders:
        if not folder.is_dir():
            raise WrongCall(f"{workspace.root} has no version {int(folder.name)}")
        if folder in (
            workspace.latest.resolve(),
            max(workspace.versions.glob("[0-9]*")),
        ):  # they can differ after a kill
            raise WrongCall(f"version {int(folder.name)} is the newest, and stays")
    if dataset is None:
        return Garbage(folders, [], run_is_unfinished=True)

    crawl_drops, pins = Ledger.load(workspace).crawl_drops, [workspace.read_json(PINS)]
    if pending := Pending.load(workspace):
        crawl_drops, pins = crawl_drops + pending.ledger.crawl_drops, [*pins, pending.earlier_pins]
    files = [bundle.stored for each in crawl_drops for bundle in each.bundles if bundle.stored]
    files += [pin["file"] for some in pins for pin in (some or {}).values()]
    published = Dataset.of_version(workspace, dataset.version) if dataset.held else None
    files += [name for each in filter(None, [dataset, published]) for shard in each.shards for name in shard.files()]
    for key in dataset.checkpoints:
        name = f"{CHECKPOINTS}/{key}.json"
        with suppress(DamagedResult):  # a run would not use a damaged checkpoint either
            files += [name, *(workspace.read_json(name) or {}).get("files", [])]
    needed = {workspace.store.joinpath(*name.split("/")[:3]) for name in files}
    needed |= {workspace.store / "prefect" / f"{path.parent.parent.name}-{path.name}" for path in needed}
    patterns = ("*/results/*", "*/measurements/*", f"{CHECKPOINTS}/*", "prefect/*")
    unused = [path for pattern in patterns for path in sorted(workspace.store.glob(pattern)) if path not in needed]
    if unfinished := not LastRun.load(workspace).finished:  # `resume` goes on from what was made since
        saved = (workspace.store / DATASET).stat().st_mtime_ns
        unused = [path for path in unused if path.stat().st_mtime_ns < saved]
    records = [workspace.store / dataset_file(number) for number in sorted(set(versions))]
    return Garbage(folders, unused + [path for path in records if path.exists()], unfinished)


def remove(workspace: Workspace, garbage: Garbage) -> None:
    """Moves each folder away first, so that an interrupted removal leaves nothing half there.

    It makes no file or folder, for which a full disk would have no room.
    """
    away = workspace.store / "tmp"  # it does not exist, since taking the lock removes it
    for path in garbage.versions + garbage.results:
        if path.is_dir():
            shutil.rmtree(path.rename(away))
        else:
            path.unlink()
