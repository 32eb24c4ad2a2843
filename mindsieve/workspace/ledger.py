"""The ledger is the workspace's record of its input: the crawl drops in order, their files, and its recipe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.io.hashing import digest_of
from mindsieve.io.locations import identity, is_url
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.old_formats import recipe_sections

LEDGER = "ledger.json"
LEAST_SHARD_MB = 32.0
_HOLDS_PAGES = re.compile(r"\.(warc(?!\.wet)|x?html?)", re.IGNORECASE)


@dataclass
class InputFile:
    path: str
    name: str  # within its input folder, for records that have no id
    source: str  # for records that name none
    stamp: str  # changes whenever the file is touched
    edition: str  # the stamp at which this content was first seen; it stands for the content in keys
    digest: str | None = None  # known once the file has been read
    superseded: bool = False  # a later crawl drop has another file of this name
    reader: dict[str, Any] = field(default_factory=dict)  # the reader settings that differ from the defaults
    read_again: bool = False  # until it has been read with new reader settings
    erased: list[int] = field(default_factory=list)  # the positions of records that a takedown has erased
    # A file that grows has an entry in each crawl drop that took some of its records.
    start: int = 0  # the records before it are in earlier crawl drops
    stop: int | None = None
    grown_digest: str | None = None  # of the file as it was last seen
    grown_records: int = 0

    @property
    def newest_digest(self) -> str | None:
        return self.grown_digest or self.digest

    def rewritten(self, stamp: str) -> None:
        """Marks the file as changed, so that it is read again."""
        self.stamp, self.edition, self.digest = stamp, stamp, None
        self.stop, self.grown_digest, self.grown_records = None, None, 0

    def is_unchanged(self, stamp: str) -> bool:
        """Hashes a local file only if its stamp has changed. An object store's stamp already follows the content."""
        if stamp != self.stamp and not is_url(self.path) and self.newest_digest == digest_of(Path(self.path)):
            self.stamp = stamp
        return stamp == self.stamp


@dataclass
class Bundle:
    """Files that one task reads into shards."""

    files: list[InputFile]
    stored: str | None = None  # the folder of that task's last result, which stands in for raw files that are gone
    shard_mb: float = LEAST_SHARD_MB  # unless the recipe sets one; stored, so that `forget` moves no shard's border

    def page_files(self) -> int:
        """How many of the files hold web pages, going by their names."""
        return sum(bool(_HOLDS_PAGES.search(file.name)) for file in self.files)


@dataclass
class CrawlDrop:
    number: int
    bundles: list[Bundle]

    @property
    def name(self) -> str:
        return f"drop-{self.number}"

    def files(self) -> Iterator[InputFile]:
        return (file for bundle in self.bundles for file in bundle.files)


@dataclass
class Ledger:
    crawl_drops: list[CrawlDrop] = field(default_factory=list)
    forgotten: dict[str, InputFile] = field(
        default_factory=dict
    )  # by path; naming their folder does not add them again
    last_number: int = 0
    recipe: dict[str, Any] = field(default_factory=dict)  # with every setting; empty until a run has published
    deployed: str | None = None  # the key of the deployments' own recipe and settings, once a run has applied them
    inbox_reader: dict[str, Any] = field(default_factory=dict)  # their reader settings, for `resume`

    @classmethod
    def load(cls, workspace: Workspace) -> "Ledger":
        """The input that has been published, or is about to be. `Pending` has that of an unfinished run."""
        return cls.from_json(workspace.read_json(LEDGER) or {})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Ledger":
        crawl_drops = [
            CrawlDrop(
                crawl_drop["number"],
                [
                    Bundle(**each | {"files": [InputFile(**file) for file in each["files"]]})
                    for each in crawl_drop["bundles"]
                ],
            )
            for crawl_drop in stored.get("crawl_drops", [])
        ]
        forgotten = {path: InputFile(**file) for path, file in stored.get("forgotten", {}).items()}
        recipe = recipe_sections(stored.get("recipe", {}))
        return replace(cls(**stored), crawl_drops=crawl_drops, forgotten=forgotten, recipe=recipe)

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(LEDGER, self)

    def files(self) -> Iterator[InputFile]:
        return (file for crawl_drop in self.crawl_drops for file in crawl_drop.files())

    def bundles(self) -> Iterator[Bundle]:
        return (bundle for crawl_drop in self.crawl_drops for bundle in crawl_drop.bundles)

    def add(self, bundles: list[Bundle]) -> None:
        self.last_number += 1
        self.crawl_drops.append(CrawlDrop(self.last_number, bundles))

    def forget(self, target: str) -> list[InputFile]:
        """Takes out a crawl drop (by number), a file, or the files in a folder. They need not exist any more."""
        gone = self.named(target)
        if not gone:
            numbers = ", ".join(str(crawl_drop.number) for crawl_drop in self.crawl_drops) or "none"
            raise WrongCall(
                f"{target} is no input file, folder or crawl drop of this workspace (crawl drops: {numbers})"
            )
        self.take_out(gone)
        self.forgotten |= {file.path: file for file in gone if not file.superseded}
        return gone

    def take_out(self, files: list[InputFile]) -> None:
        taken = set(map(id, files))  # two crawl drops can have a file of one name
        for crawl_drop in self.crawl_drops:
            for bundle in crawl_drop.bundles:
                bundle.files = [file for file in bundle.files if id(file) not in taken]
            crawl_drop.bundles = [bundle for bundle in crawl_drop.bundles if bundle.files]
        self.crawl_drops = [crawl_drop for crawl_drop in self.crawl_drops if crawl_drop.bundles]

    def named(self, target: str) -> list[InputFile]:
        """The files that `target` names: a crawl drop, a folder or a file."""
        for crawl_drop in self.crawl_drops:
            if target in (str(crawl_drop.number), crawl_drop.name):
                return list(crawl_drop.files())
        place = f"{identity(target).rstrip('/')}/"
        under = [file for file in self.files() if target and f"{identity(file.path)}/".startswith(place)]
        by_name = [file for file in self.files() if file.path.endswith(f"/{target}")]
        if not under and len(paths := sorted({file.path for file in by_name})) > 1:
            raise WrongCall(f"{target} could be {paths[0]} or {paths[1]}; give its whole path")
        if any(file.superseded for file in under or by_name):
            raise WrongCall(f"{target} came in several crawl drops; name the one to forget by its number")
        return under or by_name
