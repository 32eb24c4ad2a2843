"""The records that an earlier run stored for a bundle. They stand in for raw files that are gone."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.readers.schema import printable
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult, are_whole, stored_result
from mindsieve.workspace.ledger import InputFile

RECORDS = "records.parquet"


class StoredBundle:
    """It can have lost some shards, and still holds the files that lie wholly in the others."""

    def __init__(self, workspace: Workspace, folder: str | None) -> None:
        self.workspace, self.folder = workspace, folder
        result = stored_result(workspace, folder, JobResult) if folder else None
        facts, self._sizes = (result.facts, result.files) if result else ({}, {})
        self.files: dict[str, Any] = facts.get("files", {})  # in the order of their records
        self.without_text: set[str] = set(facts.get("without_text", []))
        self._rows = [shard["rows"] for shard in facts.get("shards", [])]

    def holds(self, file: InputFile) -> bool:
        is_read = file.path in self.files and self.files[file.path]["edition"] == file.edition
        return is_read and all(self._is_there[number] for number in self._shards_of[file.path])

    def tables(self, paths: Sequence[str]) -> Iterator[pa.Table]:
        wanted = pa.array([printable(path) for path in paths])
        for number in sorted({number for path in paths for number in self._shards_of[path]}):
            table = read_table(self.workspace.store / self._records(number))
            yield table.filter(pc.is_in(table["file"], wanted))

    def check_same_rows(self, key: str, rows: list[int]) -> None:
        """Later layers' results go by row, so a result that is made again must have the rows that it had."""
        if self.folder and Path(self.folder).name == key and self._rows not in ([], rows):
            raise OSError(
                f"the stored records of {next(iter(self.files))} and its neighbours are damaged, and this release "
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
        shard_ends, ends = np.cumsum(self._rows), [0, *accumulate(each["records"] for each in self.files.values())]
        firsts, lasts = shard_ends.searchsorted(ends[:-1], "right"), shard_ends.searchsorted(ends[1:])
        spans = zip(self.files.items(), firsts.tolist(), lasts.tolist(), strict=True)
        return {path: range(first, last + 1 if read["records"] else first) for (path, read), first, last in spans}
