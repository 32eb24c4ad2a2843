"""What ingest stores for a bundle of files, and how it is read back. Stored records stand in for deleted raw files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.locations import printable
from mindsieve.workspace.checksums import DamagedResult, dump_json
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.decisions import Decision
from mindsieve.workspace.folder import RESULT_FILE, Workspace
from mindsieve.workspace.jobs import JobResult, are_whole
from mindsieve.workspace.ledger import InputFile

RECORDS = "records.parquet"


@dataclass(frozen=True)
class StoredShard:
    rows: int
    decision: Decision  # drops the records that could not be read


@dataclass(frozen=True)
class StoredInput:
    """What was read of one input file."""

    edition: str
    reader: str  # the key of its reader settings
    digest: str
    records: int


@dataclass(frozen=True, kw_only=True)
class BundleResult(JobResult):
    """It writes and parses its own JSON, because `inputs` is stored as `files`, a name that `JobResult` uses too."""

    shards: list[StoredShard]
    inputs: dict[str, StoredInput]  # by path, in the order of their records
    notes: list[str]  # warnings for the run's summary
    without_text: list[str] = field(default_factory=list)  # the paths of files in which no record has text

    @property
    def shards_measured(self) -> int:
        return len(self.shards)

    def to_json(self) -> bytes:
        common = dict(vars(self))
        own = {key: common.pop(key) for key in ("shards", "notes", "without_text")}
        own |= {"files": common.pop("inputs"), "shards_measured": self.shards_measured}
        return dump_json(common | {"facts": own})

    @classmethod
    def load(cls, workspace: Workspace, folder: str) -> "BundleResult | None":
        """None if there is no readable result. It does not check that the shards are still there."""
        try:
            stored = workspace.read_json(f"{folder}/{RESULT_FILE}")
        except DamagedResult:
            return None
        if not stored:
            return None
        own = stored.pop("facts")
        return cls(
            **stored,
            shards=[StoredShard(shard["rows"], Decision(**shard["decision"])) for shard in own["shards"]],
            inputs={path: StoredInput(**read) for path, read in own["files"].items()},
            notes=own["notes"],
            without_text=own.get("without_text", []),
        )


class StoredBundle:
    """The records of a bundle's last result. If some shards are lost, it still holds the files that lie in others."""

    def __init__(self, workspace: Workspace, folder: str | None) -> None:
        self.workspace, self.folder = workspace, folder
        result = BundleResult.load(workspace, folder) if folder else None
        result = result or BundleResult(0, 0, shards=[], inputs={}, notes=[])
        self.inputs, self.without_text = result.inputs, set(result.without_text)
        self._sizes, self._rows = result.files, [shard.rows for shard in result.shards]

    def holds(self, file: InputFile) -> bool:
        is_read = file.path in self.inputs and self.inputs[file.path].edition == file.edition
        return is_read and all(self._is_there[number] for number in self._shards_of[file.path])

    def tables(self, paths: Sequence[str]) -> Iterator[pa.Table]:
        wanted = pa.array([printable(path) for path in paths])
        for number in sorted({number for path in paths for number in self._shards_of[path]}):
            table = read_table(self.workspace.store / self._records(number))
            yield table.filter(pc.is_in(table["file"], wanted))

    def check_same_rows(self, key: str, rows: list[int]) -> None:
        """Later layers store their results by row, so a result that is made again must have the same row counts."""
        if self.folder and Path(self.folder).name == key and self._rows not in ([], rows):
            raise OSError(
                f"the stored records of {next(iter(self.inputs))} and its neighbours are damaged, and this release "
                "reads those files differently; `mindsieve forget` them, then name them again"
            )

    def _records(self, number: int) -> str:
        return f"{self.folder}/{number}/{RECORDS}"

    @cached_property
    def _is_there(self) -> list[bool]:
        names = map(self._records, range(len(self._rows)))
        return [are_whole(self.workspace, {name: self._sizes[name]}) for name in names]

    @cached_property
    def _shards_of(self) -> dict[str, range]:
        shard_ends, ends = np.cumsum(self._rows), [0, *accumulate(each.records for each in self.inputs.values())]
        firsts, lasts = shard_ends.searchsorted(ends[:-1], "right"), shard_ends.searchsorted(ends[1:])
        spans = zip(self.inputs.items(), firsts.tolist(), lasts.tolist(), strict=True)
        return {path: range(first, last + 1 if read.records else first) for (path, read), first, last in spans}
