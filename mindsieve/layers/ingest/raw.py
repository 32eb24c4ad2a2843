"""Reads one input file with its own reader settings, and makes tables of the records."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mindsieve.config.ingest import SOURCE, IngestSettings
from mindsieve.io.digesting import DigestingFile
from mindsieve.io.hashing import key_of
from mindsieve.io.locations import local_copy, look_at
from mindsieve.io.readers.formats import read_in_bulk
from mindsieve.io.readers.record import Record, Records
from mindsieve.io.readers.schema import tabulate, with_files
from mindsieve.workspace.ledger import InputFile

VERSION = 1
RECORD_BYTES = 256  # what a record weighs besides its text, so that a shard of tiny texts is not huge
_CHUNK_CHARACTERS = 1 << 20


def reader_key(reader: Mapping[str, Any]) -> str:
    return _reader(*reader.items())[1]


@lru_cache(maxsize=64)
def _reader(*items: tuple[str, Any]) -> tuple[IngestSettings, str]:
    settings, source = IngestSettings.of_reader(dict(items)), [value for name, value in items if name == SOURCE]
    return settings, key_of(VERSION, settings.measuring_settings(), *source)


class RawFile:
    """`count` and `digest` are of the whole file, and known once `records` has ended."""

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


def gathered(found: Iterable[tuple[InputFile, Record | Records]]) -> Iterator[pa.Table]:
    """Tables of the records in their order, those that come one by one a megabyte at a time."""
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
            yield with_files(record.table, [file], np.zeros(len(record.table), np.int64))
    if held:
        yield _table(held)


def _table(held: list[tuple[InputFile, Record]]) -> pa.Table:
    runs = [list(run) for _, run in groupby((file for file, _ in held), id)]
    file_of = np.arange(len(runs)).repeat([len(run) for run in runs])
    return with_files(tabulate([record for _, record in held]), [run[0] for run in runs], file_of)
