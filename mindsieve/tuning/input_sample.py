"""Draws about N records from input files for `run --sample`, reading only a part of each file or some of the files.

Every record that is read has a weight: the number of records that it stands for. The sample is drawn from them by
weight, so it has the make-up of the whole input, and one factor scales its figures. Within a file, the records are
taken from as far apart as its format allows, with the readers of `ingest`.
"""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from backports import zstd

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.compression import MAGIC_BYTES, decompress, is_compressed
from mindsieve.io.content import Allowance, Content, Overexpanded
from mindsieve.io.locations import connect, is_url, printable
from mindsieve.io.readers.dispatch import read_content, reader_of
from mindsieve.io.readers.parquet import parts_of, read_batch
from mindsieve.io.readers.record import DAMAGED_FILE, Record
from mindsieve.layers.ingest.inputs import NamedFile

_LEAST_FILE_SAMPLE = 1 << 17  # stored bytes
_FIRST_SHARE, _FIRST_BYTES = 0.05, 32e6
_FEW = 256  # of this many files or sources, each is looked at
_STREAMS = ("jsonl.read", "delimited.read", "warc.read", "archive.read_tar")
_PARQUET, _ZIP = "parquet.read", "archive.read_zip"
_STEP, _STRETCH, _MOST_STRETCHES = 1 << 12, 1 << 14, 256
_OBJECT_LINES = re.compile(rb'(?:\xef\xbb\xbf)?\{ *"')
_FREE_BYTES = 1e8
_BATCH_ROWS = 32


@dataclass(frozen=True)
class Sample:
    records: list[Record]
    all_records: float  # estimates for the whole input
    all_bytes: float
    files: int
    files_read: int
    stored_bytes: int
    stored_bytes_read: int
    starts_only: int  # files of which only the start could be read


class FileSample(NamedTuple):
    """The records that were read from one file."""

    records: list[Record]
    weight: float  # the file has about this many times as many
    start_only: bool = False
    bytes_read: int = 0


def draw_sample(files: Sequence[NamedFile], count: int, settings: IngestSettings) -> Sample:
    """Starts with a small share of the input, and reads a larger one until there are enough records."""
    total, spent = sum(file.size for file in files), 0
    share = min(_FIRST_SHARE, _FIRST_BYTES / max(total, 1))
    while True:
        sampled = list(_sample_files(files, share, settings))
        spent += sum(part.bytes_read for _, part, _ in sampled)
        weights = np.array([part.weight / chance for _, part, chance in sampled for _ in part.records])
        # A record that stands for more records than a sampled one should would have to be drawn twice.
        short = weights[weights > weights.sum() / count].sum() > 0.02 * weights.sum()
        is_all = len(sampled) == len(files) and all(part.weight == 1 for _, part, _ in sampled)
        if share == 1 or is_all or (len(weights) and not short):
            break
        share = min(1, max(2 * share, 1.5 * count / weights.sum() if len(weights) else 8 * share))
    records = [(file, record) for file, part, _ in sampled for record in part.records]
    chosen = _systematic(np.minimum(weights * count / max(weights.sum(), 1), 1))
    return Sample(
        records=[_named(*records[at]) for at in chosen],
        all_records=float(weights.sum()),
        all_bytes=float(weights @ np.array([size_of(record) for _, record in records])),
        files=len(files),
        files_read=len(sampled),
        stored_bytes=total,
        stored_bytes_read=spent,
        starts_only=sum(part.start_only for _, part, _ in sampled),
    )


def size_of(record: Record) -> int:
    """A record's bytes, plus a little for the cost that every record has."""
    return len(record.pdf or (record.text or record.page or "").encode()) + 64


def _sample_files(
    files: Sequence[NamedFile], share: float, settings: IngestSettings
) -> Iterator[tuple[NamedFile, FileSample, float]]:
    """Each sampled file, its records, and the chance that it had of being chosen.

    Where the share of every file would be too small to read, fewer files are chosen and more is read of each.
    """
    sizes, whole = np.array([file.size for file in files]), np.array([_must_be_read_whole(file) for file in files])
    wanted = np.where(whole, sizes, np.minimum(np.maximum(sizes * share, _LEAST_FILE_SAMPLE), sizes))
    chances = np.where(wanted > 0, sizes * share / np.maximum(wanted, 1), share)
    if np.count_nonzero(~whole) <= _FEW:
        chances[~whole] = 1
    firsts = {file.source: at for at, file in reversed(list(enumerate(files))) if not file.by_name}
    if len(firsts) <= _FEW:
        chances[list(firsts.values())] = 1
    for at in _systematic(chances):
        yield files[at], sample_file(files[at], int(wanted[at]), settings), float(chances[at])


def _systematic(chances: np.ndarray) -> np.ndarray:
    """Systematic sampling: the chosen indexes are evenly spaced, so every file and source has its share."""
    return np.flatnonzero(np.diff(np.floor(np.append(0, chances.cumsum()) + 0.5)))


def _named(file: NamedFile, record: Record) -> Record:
    """The record with the id and source that `ingest` would give it."""
    own_id = record.id or f"{printable(file.name)}:{record.position}"
    return record._replace(id=own_id, source=record.source or printable(file.source))


def _must_be_read_whole(file: NamedFile) -> bool:
    return reader_of(file.location) not in (*_STREAMS, _PARQUET, _ZIP)


def sample_file(named: NamedFile, wanted: int, settings: IngestSettings) -> FileSample:
    """Reads about `wanted` of the file's stored bytes, or more if a record needs it."""
    with _opened(named.location) as raw:
        counting = _CountingReader(raw)
        file = io.BufferedReader(counting, _STEP)
        return _FileSampler(named, file, settings).sample(wanted)._replace(bytes_read=min(counting.count, named.size))


class _FileSampler:
    def __init__(self, named: NamedFile, file: "io.BufferedReader[Any]", settings: IngestSettings) -> None:
        self.name, self.size, self.file, self.settings = Path(named.location).name, named.size, file, settings
        self.id_prefix = named.name

    def sample(self, wanted: int) -> FileSample:
        reader, head = reader_of(self.name), self.file.peek(MAGIC_BYTES)
        if wanted < self.size:
            if reader == "jsonl.read" and _OBJECT_LINES.match(head) and self.name.lower().endswith(("jsonl", "ndjson")):
                return self._spaced_lines(wanted)
            if reader == _PARQUET and len(parts_of(self.file)) == 1:  # joined ones are read whole
                with suppress(pa.ArrowException, OSError):  # the usual reader says what is wrong with it
                    return self._row_groups(wanted)
            if reader == _ZIP and not is_compressed(head):
                return self._first_members(wanted)
        while reader in _STREAMS and wanted < self.size:
            if (part := self._start(wanted, is_compressed(head))).records:
                return part
            wanted *= 4
        self.file.seek(0)
        return FileSample(list(self._records(self.file)), 1)

    def _records(self, stored: IO[bytes] | Iterator[bytes]) -> Iterator[Record]:
        allowance = Allowance(self.settings.max_expansion * self.size + _FREE_BYTES)
        with suppress(Overexpanded):
            yield from read_content(Content(self.name, stored, allowance), self.settings)

    def _spaced_lines(self, wanted: int) -> FileSample:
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
        return FileSample(records, self.size / (count * length))

    def _id(self, offset: int, record: Record) -> str:
        return f"{printable(self.id_prefix)}@{offset}:{record.position}"

    def _row_groups(self, wanted: int) -> FileSample:
        """The first rows of evenly spaced groups."""
        table = pq.ParquetFile(self.file, buffer_size=1 << 16, pre_buffer=False)
        sizes = np.array([table.metadata.row_group(index).num_rows for index in range(table.num_row_groups)], int)
        rows, firsts = int(sizes.sum()), sizes.cumsum() - sizes
        if not rows:
            return FileSample([], 1)
        probes = min(max(wanted // (8 * _STRETCH), 1), _MOST_STRETCHES)
        groups = sizes.cumsum().searchsorted((np.arange(probes) + 0.5) * rows / probes, "right")
        records: list[Record] = []
        for group, times in zip(*np.unique(groups, return_counts=True), strict=True):
            batches = table.iter_batches(_BATCH_ROWS, row_groups=[int(group)], use_threads=False)
            first_rows = itertools.count(int(firsts[group]) + 1, _BATCH_ROWS)
            found = itertools.chain.from_iterable(map(read_batch, batches, first_rows, itertools.repeat(self.settings)))
            records += itertools.islice(found, int(np.ceil(rows * wanted / self.size * times / probes)))
        return FileSample(records, rows / len(records), table.num_row_groups == 1)

    def _first_members(self, wanted: int) -> FileSample:
        """The first members of a zip file. Readers read ahead, so bytes count as used only once they move on."""
        records, used = list[Record](), 0
        for record in self._records(self.file):
            if wanted <= used < self.file.tell():
                return FileSample(records, self.size / used, True)
            records.append(record)
            used = self.file.tell()
        return FileSample(records, 1)

    def _start(self, wanted: int, is_packed: bool) -> FileSample:
        """The start of a stream, which can be entered nowhere else. It is cut just after some decoded output."""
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
            return FileSample(records, 1)
        records = [record for record in records[:-1] if record.reason != DAMAGED_FILE]
        share = (len(records) + 0.5) / max(len(records), 1)  # on average, half of the cut one was read
        return FileSample(records, share * max(self.size / self.file.tell(), self._stated_size() / unpacked), True)

    def _stated_size(self) -> int:
        """The uncompressed size in zstd's header, or 0. An estimate from the start of a file is too low."""
        self.file.seek(0)
        with suppress(zstd.ZstdError):
            stated = zstd.get_frame_info(self.file.read(32)).decompressed_size or 0
            return min(stated, int(self.settings.max_expansion * self.size))
        return 0


class _CountingReader(io.RawIOBase):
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
