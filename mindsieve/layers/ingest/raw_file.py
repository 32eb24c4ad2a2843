"""Reads one input file with its own reader settings, and turns its records into tables."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.ingest import SOURCE, IngestSettings
from mindsieve.io.hashing import DigestingFile, key_of
from mindsieve.io.locations import local_copy, look_at, printable
from mindsieve.io.readers.dispatch import read_in_bulk
from mindsieve.io.readers.record import SCHEMA, SHUFFLE_KEY, Record, Records, tabulate
from mindsieve.workspace.ledger import InputFile
from mindsieve.workspace.sorted_keys import scramble

VERSION = 1
RECORD_BYTES = 256  # counted for each record on top of its text, so that a shard of tiny texts is not huge
_CHUNK_CHARACTERS = 1 << 20


_SUFFIXES = re.compile(r"\.[^/]*$")


class RawFile:
    """`count` and `digest` cover the whole file, and are set once `records` is exhausted."""

    def __init__(self, file: InputFile, scratch: Path) -> None:
        self.file, self.scratch = file, scratch
        self.count, self.digest = 0, ""

    def records(self, start: int = 0, stop: int | None = None) -> Iterator[Record | Records]:
        location, settings = self.file.path, _reader(*self.file.reader.items())[0]
        at_start = look_at(location)
        with local_copy(location, self.scratch) as path, io.BufferedReader(raw := DigestingFile(path)) as opened:
            for record in read_in_bulk(path, opened, settings):
                size = len(record.table) if isinstance(record, Records) else 1
                low, high = max(start - self.count, 0), size if stop is None else min(stop - self.count, size)
                self.count += size
                if low < high:
                    yield record._replace(table=record.table[low:high]) if isinstance(record, Records) else record
            self.digest = raw.digest()
        if look_at(location) != at_start:
            raise OSError(f"{location} changed while it was being read; run again once it is complete")


def reader_key(reader: Mapping[str, Any]) -> str:
    """The cache key of a file's reader settings."""
    return _reader(*reader.items())[1]


@lru_cache(maxsize=64)
def _reader(*items: tuple[str, Any]) -> tuple[IngestSettings, str]:
    settings, source = IngestSettings.of_reader(dict(items)), [value for name, value in items if name == SOURCE]
    return settings, key_of(VERSION, settings.measuring_settings(), *source)


def to_tables(found: Iterable[tuple[InputFile, Record | Records]]) -> Iterator[pa.Table]:
    """Tables of the records, in order. Single records are collected into tables of about a megabyte."""
    held: list[tuple[InputFile, Record]] = []
    size = 0
    for file, record in found:
        if isinstance(record, Record):
            held.append((file, record))
            content = record.text or record.page or record.utf8_page or record.pdf or ""
            size += len(content) + len(record.fields or b"") + RECORD_BYTES
        if held and (size >= _CHUNK_CHARACTERS or isinstance(record, Records)):
            yield _table(held)
            held, size = [], 0
        if isinstance(record, Records):
            yield _with_file_columns(record.table, [file], np.zeros(len(record.table), np.int64))
    if held:
        yield _table(held)


def _table(held: list[tuple[InputFile, Record]]) -> pa.Table:
    runs = [list(run) for _, run in groupby((file for file, _ in held), id)]
    file_of = np.arange(len(runs)).repeat([len(run) for run in runs])
    return _with_file_columns(tabulate([record for _, record in held]), [run[0] for run in runs], file_of)


def _with_file_columns(table: pa.Table, files: Sequence[InputFile], file_of: np.ndarray) -> pa.Table:
    """Adds the columns that depend on the file: its path, the default id and source, and the shuffle key.

    It takes several files at once, since a table for each of 100,000 small files would cost more than reading them.
    """
    paths, names = [printable(file.path) for file in files], [printable(file.name) for file in files]
    sources = [printable(file.reader.get(SOURCE, file.source)) for file in files]
    ids, text = table["id"], pa.large_string()
    if ids.null_count:
        places = pa.array(names, text).take(file_of), table["position"].cast(text)
        ids = pc.coalesce(ids, pc.binary_join_element_wise(*places, pa.scalar(":", text)))
    positions, sizes = (
        each.to_numpy().astype(np.uint64) for each in (table["position"], pc.binary_length(table["text"]))
    )
    stems = np.array([xxhash.xxh3_64_intdigest(_SUFFIXES.sub("", name).encode()) for name in names], np.uint64)
    columns = dict(zip(table.column_names, table.columns, strict=True)) | {
        "file": pa.array(paths).take(file_of),
        "id": ids,
        "source": pc.coalesce(table["source"], pa.array(sources, text).take(file_of)),
        SHUFFLE_KEY: scramble(scramble(positions + stems[file_of]) + sizes),
    }
    return pa.table(columns, SCHEMA)
