"""Draws about N records from input files, reading a fraction of each or a fraction of the files.

Every record that is read has a weight: the number of records that it stands for. The sample is drawn from them by
weight, so it is the input in small, and one factor scales its figures.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.readers.record import Record
from mindsieve.io.readers.schema import printable
from mindsieve.layers.ingest.inputs import NamedFile
from mindsieve.tuning.portions import Portion, is_one_piece, read_portion

LEAST_PORTION = 1 << 17  # stored bytes
_FIRST_SHARE, _FIRST_BYTES = 0.05, 32e6
_FEW = 256  # of this many files or sources, each is looked at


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


def size_of(record: Record) -> int:
    """In bytes, with a little for being a record at all."""
    return len(record.pdf or (record.text or record.page or "").encode()) + 64


def draw_sample(files: Sequence[NamedFile], count: int, settings: IngestSettings) -> Sample:
    total, spent = sum(file.size for file in files), 0
    share = min(_FIRST_SHARE, _FIRST_BYTES / max(total, 1))
    while True:
        portions = list(_portions(files, share, settings))
        spent += sum(portion.bytes_read for _, portion, _ in portions)
        weights = np.array([portion.weight / chance for _, portion, chance in portions for _ in portion.records])
        # A record that stands for more than a place in the sample does would be needed twice.
        short = weights[weights > weights.sum() / count].sum() > 0.02 * weights.sum()
        is_all = len(portions) == len(files) and all(portion.weight == 1 for _, portion, _ in portions)
        if share == 1 or is_all or (len(weights) and not short):
            break
        share = min(1, max(2 * share, 1.5 * count / weights.sum() if len(weights) else 8 * share))
    records = [(file, record) for file, portion, _ in portions for record in portion.records]
    chosen = _systematic(np.minimum(weights * count / max(weights.sum(), 1), 1))
    return Sample(
        records=[_named(*records[at]) for at in chosen],
        all_records=float(weights.sum()),
        all_bytes=float(weights @ np.array([size_of(record) for _, record in records])),
        files=len(files),
        files_read=len(portions),
        stored_bytes=total,
        stored_bytes_read=spent,
        starts_only=sum(portion.start_only for _, portion, _ in portions),
    )


def _portions(
    files: Sequence[NamedFile], share: float, settings: IngestSettings
) -> Iterator[tuple[NamedFile, Portion, float]]:
    """With the chance that each file had. Where a share of every file would be scraps, fewer files give more each."""
    sizes, whole = np.array([file.size for file in files]), np.array([is_one_piece(file) for file in files])
    wanted = np.where(whole, sizes, np.minimum(np.maximum(sizes * share, LEAST_PORTION), sizes))
    chances = np.where(wanted > 0, sizes * share / np.maximum(wanted, 1), share)
    if np.count_nonzero(~whole) <= _FEW:
        chances[~whole] = 1
    firsts = {file.source: at for at, file in reversed(list(enumerate(files))) if not file.by_name}
    if len(firsts) <= _FEW:
        chances[list(firsts.values())] = 1
    for at in _systematic(chances):
        yield files[at], read_portion(files[at], int(wanted[at]), settings), float(chances[at])


def _systematic(chances: np.ndarray) -> np.ndarray:
    """Evenly spaced, so that every file and source has its share."""
    return np.flatnonzero(np.diff(np.floor(np.append(0, chances.cumsum()) + 0.5)))


def _named(file: NamedFile, record: Record) -> Record:
    """As `ingest` would name it."""
    own_id = record.id or f"{printable(file.name)}:{record.position}"
    return record._replace(id=own_id, source=record.source or printable(file.source))
