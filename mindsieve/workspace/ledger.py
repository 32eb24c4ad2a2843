"""The ordered record of crawl drops: which files the dataset holds, and which of them are read together."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.locations import identity, is_url
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.keys import digest_of

LEDGER = "ledger.json"
LEAST_SHARD_MB = 32.0
_HOLDS_PAGES = re.compile(r"\.(warc(?!\.wet)|x?html?)", re.IGNORECASE)


@dataclass
class InputFile:
    path: str
    name: str  # within its input folder, for records that have no id
    source: str  # for records that name none
    stamp: str
    edition: str  # the stamp at which this content was first seen; it stands for the content in keys
    digest: str | None = None  # known once the file has been read
    superseded: bool = False  # a later crawl drop has another file of this name

    def rewritten(self, stamp: str) -> None:
        self.stamp, self.edition, self.digest = stamp, stamp, None

    def is_unchanged(self, stamp: str) -> bool:
        """Looks at the content only if the file was touched. A store's stamps follow the content anyway."""
        if stamp != self.stamp and not is_url(self.path) and self.digest == digest_of(Path(self.path)):
            self.stamp = stamp
        return stamp == self.stamp


@dataclass
class Bundle:
    """Files that one task reads into shards."""

    files: list[InputFile]
    stored: str | None = None  # the last such result, which stands in for raw files that are gone
    shard_mb: float = LEAST_SHARD_MB  # unless the recipe has a size; stored, so that forgetting a file cuts no others

    def page_files(self) -> int:
        """How many hold web pages, going by their names."""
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
    forgotten: dict[str, InputFile] = field(default_factory=dict)  # by path; a folder does not bring them back
    last_number: int = 0

    @classmethod
    def load(cls, workspace: Workspace) -> "Ledger":
        stored = workspace.read_json(LEDGER) or asdict(cls())
        crawl_drops = [
            CrawlDrop(
                crawl_drop["number"],
                [
                    Bundle(**each | {"files": [InputFile(**file) for file in each["files"]]})
                    for each in crawl_drop["bundles"]
                ],
            )
            for crawl_drop in stored["crawl_drops"]
        ]
        forgotten = {path: InputFile(**file) for path, file in stored["forgotten"].items()}
        return cls(crawl_drops, forgotten, stored["last_number"])

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(LEDGER, self)

    def files(self) -> Iterator[InputFile]:
        return (file for crawl_drop in self.crawl_drops for file in crawl_drop.files())

    def add(self, bundles: list[Bundle]) -> None:
        self.last_number += 1
        self.crawl_drops.append(CrawlDrop(self.last_number, bundles))

    def forget(self, target: str) -> list[InputFile]:
        """Takes out a crawl drop (by number), a file, or the files in a folder. They need not exist any more."""
        gone = self._named(target)
        taken = set(map(id, gone))  # two crawl drops can have a file of one name
        if not gone:
            numbers = ", ".join(str(crawl_drop.number) for crawl_drop in self.crawl_drops) or "none"
            raise WrongCall(
                f"{target} is no input file, folder or crawl drop of this workspace (crawl drops: {numbers})"
            )
        for crawl_drop in self.crawl_drops:
            for bundle in crawl_drop.bundles:
                bundle.files = [file for file in bundle.files if id(file) not in taken]
            crawl_drop.bundles = [bundle for bundle in crawl_drop.bundles if bundle.files]
        self.crawl_drops = [crawl_drop for crawl_drop in self.crawl_drops if crawl_drop.bundles]
        self.forgotten |= {file.path: file for file in gone if not file.superseded}
        return gone

    def _named(self, target: str) -> list[InputFile]:
        for crawl_drop in self.crawl_drops:
            if target in (str(crawl_drop.number), crawl_drop.name):
                return list(crawl_drop.files())
        place = f"{identity(target).rstrip('/')}/"
        under = [file for file in self.files() if target and f"{identity(file.path)}/".startswith(place)]
        by_name = [file for file in self.files() if file.path.endswith(f"/{target}")]
        if not under and len(by_name) > 1:
            raise WrongCall(f"{target} could be {by_name[0].path} or {by_name[1].path}; give its whole path")
        if any(file.superseded for file in under or by_name):
            raise WrongCall(f"{target} came in several crawl drops; name the one to forget by its number")
        return under or by_name
