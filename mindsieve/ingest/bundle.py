"""Reads a bundle of files into shards, holding about two shards' worth at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.formats import read_records
from mindsieve.ingest.record import DAMAGED_FILE, EXPANSION_LIMIT, Record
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
_NOTES = {
    DAMAGED_FILE: "{} is damaged: {}. Its sound records were read.",
    EXPANSION_LIMIT: "{} was not read to its end: {}.",
    "no_text": "{} has records without text, such as {}.",
}


def bundle_job(bundle: Bundle, settings: IngestSettings, part: str) -> Job:
    files = [(file.path, file.name, file.source, file.edition) for file in bundle.files]
    key = key_of("ingest", _reader_key(settings), settings.shard_mb, files)
    return Job("ingest", "", part, key, partial(_read_bundle, bundle, settings))


def _reader_key(settings: IngestSettings) -> str:
    return key_of(VERSION, settings.measuring_settings())


def _read_bundle(bundle: Bundle, settings: IngestSettings, workspace: Workspace, folder: Path) -> Receipt:
    files: dict[str, Any] = {}
    shards: list[dict[str, Any]] = []
    problems: dict[str, str] = {}
    tables = _tables(bundle, settings, workspace, files)
    for number, table in enumerate(_cut_evenly(tables, settings.shard_mb * 1e6)):
        (place := folder / str(number)).mkdir()
        write_table(table, place / RECORDS)
        faults = table["fault"].to_numpy()
        hits = [Hit(fault, faults == fault) for fault in pc.unique(table["fault"].drop_null()).to_pylist()]
        decision = write_decision(place, "ingest", np.arange(len(table)), hits)
        shards.append({"rows": len(table), "decision": asdict(decision)})
        problems = dict(_problems(table)) | problems
    entered = sum(shard["rows"] for shard in shards)
    hits_by_rule = add_counts(*(shard["decision"]["hits"] for shard in shards))
    facts = {"shards": shards, "files": files, "notes": sorted(problems.values()), "shards_measured": len(shards)}
    return Receipt(entered, entered - sum(hits_by_rule.values()), hits_by_rule, entered, facts)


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

    def is_copied(file: InputFile) -> bool:
        has_copy = file.path in before and before[file.path]["edition"] == file.edition
        if has_copy and (before[file.path]["reader"] == reader or file.superseded):
            return True
        is_gone = file.superseded or look_at(file.path) is None
        if is_gone and not has_copy:
            raise FileNotFoundError(f"{file.path} is gone and was not read; put it back, or `mindsieve forget` it")
        return is_gone

    def raw_records(file: InputFile) -> Iterator[Record]:
        at_start, count = look_at(file.path), 0
        with local_copy(file.path, workspace.store / "tmp") as path:
            digest = digest_of(path)
            for record in read_records(path, settings):
                count += 1
                yield record
        if look_at(file.path) != at_start:
            raise OSError(f"{file.path} changed while it was being read; run again once it is complete")
        files[file.path] = {"edition": file.edition, "reader": reader, "digest": digest, "records": count}

    for copied, neighbours in groupby(bundle.files, is_copied):
        if copied and stored:
            paths = [file.path for file in neighbours]
            files |= {path: before[path] for path in paths}
            yield from _stored_tables(workspace, stored, paths)
        else:
            yield from map(to_table, _chunks((file, raw_records(file)) for file in neighbours))


def _stored_tables(workspace: Workspace, stored: Receipt, paths: list[str]) -> Iterator[pa.Table]:
    wanted = pa.array([printable(path) for path in paths])
    for number in range(len(stored.facts["shards"])):
        path = workspace.store / stored.folder / str(number) / RECORDS
        if pc.any(own := pc.is_in(read_table(path, ["file"])["file"], wanted)).as_py():
            yield read_table(path).filter(own)


def _chunks(files: Iterable[tuple[InputFile, Iterable[Record]]]) -> Iterator[list[tuple[InputFile, list[Record]]]]:
    chunk: list[tuple[InputFile, list[Record]]] = []
    size = 0
    for file, records in files:
        chunk.append((file, own := []))
        for record in records:
            own.append(record)
            size += len(record.text or record.page or record.pdf or "") + len(record.fields or b"") + _RECORD_BYTES
            if size >= _CHUNK_CHARACTERS:
                yield chunk
                chunk, size = [(file, own := [])], 0
    if size:
        yield chunk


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
