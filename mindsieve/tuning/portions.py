"""Reads a part of an input file, as far apart as its format allows, with the readers of `ingest`."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from backports import zstd

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.compression import MAGIC_BYTES, decompress, is_compressed
from mindsieve.io.content import Allowance, Content, Overexpanded
from mindsieve.io.locations import connect, is_url
from mindsieve.io.readers.formats import read_content, reader_of
from mindsieve.io.readers.parquet import parts_of, read_batch
from mindsieve.io.readers.record import DAMAGED_FILE, Record
from mindsieve.io.readers.schema import printable
from mindsieve.layers.ingest.inputs import NamedFile

_STREAMS = ("jsonl.read", "delimited.read", "warc.read", "archive.read_tar")
_PARQUET, _ZIP = "parquet.read", "archive.read_zip"
_STEP, _STRETCH, _MOST_STRETCHES = 1 << 12, 1 << 14, 256
_OBJECT_LINES = re.compile(rb'(?:\xef\xbb\xbf)?\{ *"')
_FREE_BYTES = 1e8
_BATCH_ROWS = 32


class Portion(NamedTuple):
    records: list[Record]
    weight: float  # the file has about this many times as many
    start_only: bool = False
    bytes_read: int = 0


def is_one_piece(file: NamedFile) -> bool:
    return reader_of(file.location) not in (*_STREAMS, _PARQUET, _ZIP)


def read_portion(named: NamedFile, wanted: int, settings: IngestSettings) -> Portion:
    """About `wanted` of the stored bytes, and more if it takes more to hold a record."""
    with _opened(named.location) as raw:
        meter = _Meter(raw)
        file = io.BufferedReader(meter, _STEP)
        return _Reading(named, file, settings).portion(wanted)._replace(bytes_read=min(meter.count, named.size))


class _Reading:
    def __init__(self, named: NamedFile, file: "io.BufferedReader[Any]", settings: IngestSettings) -> None:
        self.name, self.size, self.file, self.settings = Path(named.location).name, named.size, file, settings
        self.id_prefix = named.name

    def portion(self, wanted: int) -> Portion:
        reader, head = reader_of(self.name), self.file.peek(MAGIC_BYTES)
        if wanted < self.size:
            if reader == "jsonl.read" and _OBJECT_LINES.match(head) and self.name.lower().endswith(("jsonl", "ndjson")):
                return self._stretches(wanted)
            if reader == _PARQUET and len(parts_of(self.file)) == 1:  # joined ones are read whole
                with suppress(pa.ArrowException, OSError):  # the usual reader says what is wrong with it
                    return self._row_groups(wanted)
            if reader == _ZIP and not is_compressed(head):
                return self._first_members(wanted)
        while reader in _STREAMS and wanted < self.size:
            if (portion := self._start(wanted, is_compressed(head))).records:
                return portion
            wanted *= 4
        self.file.seek(0)
        return Portion(list(self._records(self.file)), 1)

    def _records(self, stored: IO[bytes] | Iterator[bytes]) -> Iterator[Record]:
        allowance = Allowance(self.settings.max_expansion * self.size + _FREE_BYTES)
        with suppress(Overexpanded):
            yield from read_content(Content(self.name, stored, allowance), self.settings)

    def _stretches(self, wanted: int) -> Portion:
        """The lines that start within evenly spaced stretches. Their numbers are unknown, so ids have the offset."""
        count = min(max(wanted // _STRETCH, 1), _MOST_STRETCHES)
        records, length = list[Record](), max(wanted // count, 1)
        for start in ((np.arange(count) + 0.5) * self.size / count - length / 2).astype(int).tolist():
            self.file.seek(max(start - 1, 0))
            limit = self.settings.max_record_bytes
            self.file.readline(limit if start else 0)
            if (first := self.file.tell()) < start + length:
                lines = self.file.read(start + length - first - 1) + self.file.readline(limit)
                found = self._records(iter([lines]))
                records += [each._replace(id=each.id or self._id(first, each)) for each in found]
        return Portion(records, self.size / (count * length))

    def _id(self, offset: int, record: Record) -> str:
        return f"{printable(self.id_prefix)}@{offset}:{record.position}"

    def _row_groups(self, wanted: int) -> Portion:
        """The first rows of evenly spaced groups."""
        table = pq.ParquetFile(self.file, buffer_size=1 << 16, pre_buffer=False)
        sizes = np.array([table.metadata.row_group(index).num_rows for index in range(table.num_row_groups)], int)
        rows, firsts = int(sizes.sum()), sizes.cumsum() - sizes
        if not rows:
            return Portion([], 1)
        probes = min(max(wanted // (8 * _STRETCH), 1), _MOST_STRETCHES)
        groups = sizes.cumsum().searchsorted((np.arange(probes) + 0.5) * rows / probes, "right")
        records: list[Record] = []
        for group, times in zip(*np.unique(groups, return_counts=True), strict=True):
            batches = table.iter_batches(_BATCH_ROWS, row_groups=[int(group)], use_threads=False)
            first_rows = itertools.count(int(firsts[group]) + 1, _BATCH_ROWS)
            found = itertools.chain.from_iterable(map(read_batch, batches, first_rows, itertools.repeat(self.settings)))
            records += itertools.islice(found, int(np.ceil(rows * wanted / self.size * times / probes)))
        return Portion(records, rows / len(records), table.num_row_groups == 1)

    def _first_members(self, wanted: int) -> Portion:
        """Readers read ahead, so the bytes so far are used up only once they read on."""
        records, used = list[Record](), 0
        for record in self._records(self.file):
            if wanted <= used < self.file.tell():
                return Portion(records, self.size / used, True)
            records.append(record)
            used = self.file.tell()
        return Portion(records, 1)

    def _start(self, wanted: int, is_packed: bool) -> Portion:
        """A compressed stream can be entered nowhere else. The cut falls where a decoder has just given output."""
        is_cut, unpacked = False, 0

        def chunks() -> Iterator[bytes]:
            nonlocal is_cut, unpacked
            stored = iter(lambda: self.file.read(_STEP), b"")
            for chunk in decompress(stored) if is_packed else stored:
                unpacked += len(chunk)
                yield chunk
                if is_cut := wanted <= self.file.tell() < self.size:
                    return

        self.file.seek(0)
        records = list(self._records(chunks()))
        if not is_cut:
            return Portion(records, 1)
        records = [record for record in records[:-1] if record.reason != DAMAGED_FILE]
        share = (len(records) + 0.5) / max(len(records), 1)  # on average, half of the cut one was read
        return Portion(records, share * max(self.size / self.file.tell(), self._stated_size() / unpacked), True)

    def _stated_size(self) -> int:
        """Unpacked, where zstd's header has it. A file's start packs worse than the rest, and so understates it."""
        self.file.seek(0)
        with suppress(zstd.ZstdError):
            stated = zstd.get_frame_info(self.file.read(32)).decompressed_size or 0
            return min(stated, int(self.settings.max_expansion * self.size))
        return 0


class _Meter(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


@contextmanager
def _opened(location: str) -> Iterator[IO[bytes]]:
    if is_url(location):
        with connect(location) as (system, path), system.open(path, "rb", block_size=1 << 18) as remote:
            yield remote
    else:
        with Path(location).open("rb", buffering=0) as file:
            yield file
