"""Reads a bundle of files into shards, holding about two shards' worth at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.formats import read_records
from mindsieve.ingest.record import DAMAGED_FILE, Record
from mindsieve.ingest.schema import printable, to_table
from mindsieve.layer import Hit
from mindsieve.locations import local_copy, look_at
from mindsieve.workspace.columns import read_table, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt, read_receipt
from mindsieve.workspace.keys import digest_of, key_of
from mindsieve.workspace.ledger import Bundle, InputFile
from mindsieve.workspace.shard import add_counts
from mindsieve.workspace.verdicts import write_decision

VERSION = 1
RECORDS = "records.parquet"
_RECORD_BYTES = 256  # what a record weighs besides its text, so that a shard of tiny texts is not huge
_CHUNK_CHARACTERS = 1 << 20


def bundle_job(bundle: Bundle, settings: IngestSettings, part: str) -> Job:
    files = [(file.path, file.source, file.edition) for file in bundle.files]
    key = key_of("ingest", _reader_key(settings), settings.shard_mb, files)
    return Job("ingest", "", part, key, partial(_read_bundle, bundle, settings))


def _reader_key(settings: IngestSettings) -> str:
    return key_of(VERSION, settings.measuring_settings())


def _read_bundle(bundle: Bundle, settings: IngestSettings, workspace: Workspace, folder: Path) -> Receipt:
    files: dict[str, Any] = {}
    shards: list[dict[str, Any]] = []
    problems = []
    tables = _tables(bundle, settings, workspace, files)
    for number, table in enumerate(_cut_evenly(tables, settings.shard_mb * 1e6)):
        (place := folder / str(number)).mkdir()
        write_table(table, place / RECORDS)
        faults = table["fault"].to_numpy()
        hits = [Hit(fault, faults == fault) for fault in pc.unique(table["fault"].drop_null()).to_pylist()]
        decision = write_decision(place, "ingest", np.arange(len(table)), hits)
        shards.append({"rows": len(table), "decision": asdict(decision)})
        damaged = table.select(["file", "detail"]).filter(faults == DAMAGED_FILE).to_pylist()
        problems += [f"{record['file']} is damaged: {record['detail']}" for record in damaged]
    entered = sum(shard["rows"] for shard in shards)
    hits_by_rule = add_counts(*(shard["decision"]["hits"] for shard in shards))
    facts = {"shards": shards, "files": files, "damage": problems, "shards_measured": len(shards)}
    return Receipt(entered, entered - sum(hits_by_rule.values()), hits_by_rule, entered, facts)


def _tables(
    bundle: Bundle, settings: IngestSettings, workspace: Workspace, files: dict[str, Any]
) -> Iterator[pa.Table]:
    """Each file's records, from the bundle's last result where that still holds or is all that is left.

    Enters in `files` what was read.
    """
    stored = read_receipt(workspace, bundle.stored) if bundle.stored else None
    stored_records, reader = _StoredRecords(workspace, stored), _reader_key(settings)
    for file in bundle.files:
        before: Any = stored.facts["files"].get(file.path) if stored else None
        has_copy = before and before["edition"] == file.edition
        now = None if file.superseded or (has_copy and before["reader"] == reader) else look_at(file.path)
        if now is None and not has_copy:
            raise FileNotFoundError(f"{file.path} is gone and was not read; put it back, or `mindsieve forget` it")
        if now is None:
            files[file.path] = before
            yield from stored_records.of(file, before["records"])
            continue
        with local_copy(file.path, workspace.store / "tmp") as path:
            digest, count = digest_of(path), 0
            for records in _chunks(read_records(path, settings)):
                count += len(records)
                yield to_table(file, records)
        if look_at(file.path) != now:
            raise OSError(f"{file.path} changed while it was being read; run again once it is complete")
        files[file.path] = {
            "edition": file.edition,
            "reader": reader,
            "digest": digest,
            "records": count,
        }


class _StoredRecords:
    """Walks once through an earlier result, whose files are in the same order as the bundle's."""

    def __init__(self, workspace: Workspace, stored: Receipt | None) -> None:
        paths = [f"{stored.folder}/{n}/{RECORDS}" for n in range(len(stored.facts["shards"]))] if stored else []
        self._tables = (read_table(workspace.store / path) for path in paths)
        self._current: pa.Table | None = None

    def of(self, file: InputFile, count: int) -> Iterator[pa.Table]:
        while count:
            table = self._current or next(self._tables)
            own = table.filter(pc.equal(table["file"], printable(file.path)))
            count -= len(own)
            self._current = None if count else table
            yield own


def _chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += len(record.text or record.page or "") + len(record.fields or b"") + _RECORD_BYTES
        if size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _cut_evenly(tables: Iterable[pa.Table], shard_bytes: float) -> Iterator[pa.Table]:
    """Cuts only when half a shard more has come, so that the last one is no sliver."""
    held, sizes, total = [], [], 0
    for table in tables:
        text, fields = [pc.binary_length(table[name]).fill_null(0).to_numpy() for name in ("text", "fields")]
        held.append(table)
        sizes.append(text + fields + _RECORD_BYTES)
        total += sizes[-1].sum()
        while total > 1.5 * shard_bytes:
            whole, all_sizes = pa.concat_tables(held), np.concatenate(sizes)
            rows = int(all_sizes.cumsum().searchsorted(shard_bytes)) + 1
            yield whole.slice(0, rows)
            held, sizes, total = [whole.slice(rows)], [all_sizes[rows:]], all_sizes[rows:].sum()
    if total:
        yield pa.concat_tables(held)
