"""Finds out whether a changed file has only had records appended since it was stored.

It compares records rather than bytes. A text file that grew is one changed document, while a Parquet file that was
written again with more rows has only grown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.readers.record import SCHEMA
from mindsieve.layers.ingest.raw_file import RawFile, to_tables
from mindsieve.layers.ingest.stored import StoredBundle
from mindsieve.workspace.ledger import InputFile
from mindsieve.workspace.takedowns import REMOVED


@dataclass(frozen=True)
class Growth:
    known: int  # records that the file had when it was last seen
    records: int
    digest: str
    was_cut_short: bool  # its last record was unreadable then, and is different now


def find_growth(entries: Sequence[tuple[InputFile, StoredBundle]]) -> Growth | None:
    """Takes one file's ledger entries, in order. None if a stored record differs, is gone, or cannot be compared."""
    if not all(stored.holds(file) for file, stored in entries):
        return None
    (scratch := entries[0][1].workspace.store / "tmp").mkdir(exist_ok=True)
    newest, stored = entries[-1]
    known = max(newest.start + stored.inputs[newest.path].records, newest.grown_records)
    raw, was_cut_short = RawFile(newest, scratch), False
    now = _Rows(to_tables((newest, record) for record in raw.records()))
    for file, stored in entries:
        now.skip_to(file.start)
        for before in stored.tables([file.path]):
            after = now.take(len(before))
            if len(after) < len(before):
                return None
            if not _are_same(before, after):
                was_cut_short = now.place == known and before["fault"][-1].is_valid
                if not (was_cut_short and _are_same(before[:-1], after[:-1])):
                    return None
    now.skip_to(None)
    return Growth(known, raw.count, raw.digest, was_cut_short) if raw.count >= known else None


def _are_same(before: pa.Table, after: pa.Table) -> bool:
    is_there = pc.not_equal(before["fault"].fill_null(""), REMOVED)
    return bool(before.filter(is_there).equals(after.filter(is_there)))


class _Rows:
    """Hands out a stream of tables in pieces of any length."""

    def __init__(self, tables: Iterator[pa.Table]) -> None:
        self._tables, self._held, self.place = tables, SCHEMA.empty_table(), 0

    def take(self, count: int) -> pa.Table:
        while len(self._held) < count and (table := next(self._tables, None)) is not None:
            self._held = pa.concat_tables([self._held, table])
        taken, self._held = self._held[:count], self._held[count:]
        self.place += len(taken)
        return taken

    def skip_to(self, place: int | None) -> None:
        """Skips to that row, or to the end if it is None."""
        while len(self.take(1000 if place is None else min(place - self.place, 1000))):
            pass
