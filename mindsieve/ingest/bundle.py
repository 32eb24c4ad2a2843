"""Reads a bundle of files into shards, holding about three shards' worth at a time."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.digesting import DigestingFile
from mindsieve.ingest.formats import read_in_bulk
from mindsieve.ingest.record import DAMAGED_FILE, EXPANSION_LIMIT, Record, Records
from mindsieve.ingest.schema import printable, tabulate, with_files
from mindsieve.layer import Hit
from mindsieve.locations import local_copy, look_at
from mindsieve.workspace.columns import read_table, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt, read_receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.ledger import Bundle, InputFile
from mindsieve.workspace.shard import add_counts
from mindsieve.workspace.verdicts import write_decision

VERSION = 1
RECORDS = "records.parquet"
_RECORD_BYTES = 256  # what a record weighs besides its text, so that a shard of tiny texts is not huge
_CHUNK_CHARACTERS = 1 << 20
_NOTES = {
    DAMAGED_FILE: "{} is damaged: {}. Its sound records were read.",
    EXPANSION_LIMIT: "{} was not read to its end: {}.",
    "no_text": "{} has records without text, such as {}.",
}


def bundle_job(bundle: Bundle, settings: IngestSettings, part: str) -> Job:
    files = [(file.path, file.name, file.source, file.edition) for file in bundle.files]
    shard_mb = settings.shard_mb or bundle.shard_mb
    key = key_of("ingest", _reader_key(settings), shard_mb, files)
    return Job("ingest", "", part, key, partial(_read_bundle, bundle, settings, shard_mb))


def _reader_key(settings: IngestSettings) -> str:
    return key_of(VERSION, settings.measuring_settings())


def _read_bundle(
    bundle: Bundle, settings: IngestSettings, shard_mb: float, workspace: Workspace, folder: Path
) -> Receipt:
    files: dict[str, Any] = {}
    written: list[Future[tuple[dict[str, Any], dict[str, str]]]] = []
    tables = _tables(bundle, settings, workspace, files)
    # One task reads a file, however large. Compressing is half of that work, and can use a core that would idle.
    with ThreadPoolExecutor(1) as writer:
        for number, table in enumerate(_cut_evenly(tables, shard_mb * 1e6)):
            if written:
                written[-1].result()
            written.append(writer.submit(_write_shard, table, folder / str(number)))
    shards = [each.result()[0] for each in written]
    problems = dict(problem for each in reversed(written) for problem in each.result()[1].items())
    entered = sum(shard["rows"] for shard in shards)
    hits_by_rule = add_counts(*(shard["decision"]["hits"] for shard in shards))
    facts = {"shards": shards, "files": files, "notes": sorted(problems.values()), "shards_measured": len(shards)}
    return Receipt(entered, entered - sum(hits_by_rule.values()), hits_by_rule, entered, facts)


def _write_shard(table: pa.Table, place: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Gives the shard's facts and its problems."""
    place.mkdir()
    write_table(table, place / RECORDS)
    faults = table["fault"]
    hits = [Hit(fault, faults.to_numpy() == fault) for fault in pc.unique(faults.drop_null()).to_pylist()]
    decision = write_decision(place, "ingest", np.arange(len(table)), hits)
    return {"rows": len(table), "decision": asdict(decision)}, dict(_problems(table)) if hits else {}


def _problems(table: pa.Table) -> Iterator[tuple[str, str]]:
    """For the summary: files that were not read to their end, and those whose records lack the text field."""
    faulty = table.select(["file", "fault", "detail"]).filter(pc.is_in(table["fault"], pa.array(list(_NOTES))))
    firsts = faulty.group_by(["file", "fault"], use_threads=False).aggregate([("detail", "first")])
    for found in firsts.to_pylist():
        yield found["file"] + found["fault"], _NOTES[found["fault"]].format(found["file"], found["detail_first"])


def _tables(
    bundle: Bundle, settings: IngestSettings, workspace: Workspace, files: dict[str, Any]
) -> Iterator[pa.Table]:
    """The files' records, from the bundle's last result where that still holds or is all that is left.

    Enters in `files` what was read.
    """
    stored = read_receipt(workspace, bundle.stored) if bundle.stored else None
    before, reader = stored.facts["files"] if stored else {}, _reader_key(settings)
    scratch = workspace.store / "tmp"

    def is_copied(file: InputFile) -> bool:
        if file.path not in before or before[file.path]["edition"] != file.edition:
            return False
        return before[file.path]["reader"] == reader or file.superseded or look_at(file.path) is None

    def raw_records(file: InputFile) -> Iterator[Record | Records]:
        at_start, count = look_at(file.path), 0
        if file.superseded or at_start is None:
            raise FileNotFoundError(f"{file.path} is gone and was not read; put it back, or `mindsieve forget` it")
        with local_copy(file.path, scratch) as path, io.BufferedReader(raw := DigestingFile(path)) as opened:
            for record in read_in_bulk(path, opened, settings):
                count += len(record.table) if isinstance(record, Records) else 1
                yield record
            digest = raw.digest()
        if look_at(file.path) != at_start:
            raise OSError(f"{file.path} changed while it was being read; run again once it is complete")
        files[file.path] = {"edition": file.edition, "reader": reader, "digest": digest, "records": count}

    for copied, neighbours in groupby(bundle.files, is_copied):
        if copied and stored:
            paths = [file.path for file in neighbours]
            files |= {path: before[path] for path in paths}
            yield from _stored_tables(workspace, stored, paths)
        else:
            yield from _gathered((file, record) for file in neighbours for record in raw_records(file))


def _stored_tables(workspace: Workspace, stored: Receipt, paths: list[str]) -> Iterator[pa.Table]:
    wanted = pa.array([printable(path) for path in paths])
    for number in range(len(stored.facts["shards"])):
        path = workspace.store / stored.folder / str(number) / RECORDS
        if pc.any(own := pc.is_in(read_table(path, ["file"])["file"], wanted)).as_py():
            yield read_table(path).filter(own)


def _gathered(found: Iterable[tuple[InputFile, Record | Records]]) -> Iterator[pa.Table]:
    """Tables of the records in their order, those that come one by one a megabyte at a time."""
    held: list[tuple[InputFile, Record]] = []
    size = 0
    for file, record in found:
        if isinstance(record, Record):
            held.append((file, record))
            content = record.text or record.page or record.utf8_page or record.pdf or ""
            size += len(content) + len(record.fields or b"") + _RECORD_BYTES
        if held and (size >= _CHUNK_CHARACTERS or isinstance(record, Records)):
            yield _table(held)
            held, size = [], 0
        if isinstance(record, Records):
            yield with_files(record.table, [file], np.zeros(len(record.table), np.int64))
    if held:
        yield _table(held)


def _table(held: list[tuple[InputFile, Record]]) -> pa.Table:
    runs = [list(run) for _, run in groupby((file for file, _ in held), id)]
    file_of = np.arange(len(runs)).repeat([len(run) for run in runs])
    return with_files(tabulate([record for _, record in held]), [run[0] for run in runs], file_of)


def _cut_evenly(tables: Iterable[pa.Table], shard_bytes: float) -> Iterator[pa.Table]:
    """Cuts only when half a shard more has come, so that the last one is no sliver."""
    held, sizes, total = [], [], 0
    for table in tables:
        text, pdf, fields = [
            pc.binary_length(table[name]).fill_null(0).to_numpy() for name in ("text", "pdf", "fields")
        ]
        held.append(table)
        sizes.append(text + pdf + fields + _RECORD_BYTES)
        total += sizes[-1].sum()
        while total > 1.5 * shard_bytes:
            whole, all_sizes = pa.concat_tables(held), np.concatenate(sizes)
            rows = int(all_sizes.cumsum().searchsorted(shard_bytes)) + 1
            yield whole.slice(0, rows)
            held, sizes, total = [whole.slice(rows)], [all_sizes[rows:]], all_sizes[rows:].sum()
    if total:
        yield pa.concat_tables(held)
