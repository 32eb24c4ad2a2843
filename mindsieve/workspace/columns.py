"""Writes a measurement's segments, and reads any column of a shard back in row order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mindsieve.documents import Documents
from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.mapped import ArrowFile, load_array, open_parquet
from mindsieve.workspace.patches import PATCH, patched
from mindsieve.workspace.shard import Shard

_BLOCK_BYTES = 1 << 19  # what is unpacked to reach one row
_RECENT_BYTES = 128 << 20

Rewrites = tuple[tuple[Path, ...], ...]  # the segments of each layer that changed the text
_recent_texts: dict[Path, tuple[Rewrites, pa.Array]] = {}  # by the shard's records, the oldest first


class Found(NamedTuple):
    """The wanted rows that one segment holds."""

    values: pa.Array  # the segment's whole column, of which only these may be used; or of a text only these
    at: np.ndarray  # their places in it
    is_here: np.ndarray  # for each wanted row


def write_table(table: pa.Table, path: Path, in_blocks: bool = True) -> None:
    """Text in small blocks can be reached by row, and is read twice as fast as in pages of many megabytes."""
    if path.suffix == ".arrow":
        with pa.OSFile(bytes(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table.combine_chunks())
    else:
        in_blocks = in_blocks and "text" in table.column_names
        rows = 1 + len(table) * _BLOCK_BYTES // (table.nbytes + 1) if in_blocks else None
        plain = {"use_dictionary": False, "write_statistics": False}
        with path.open("wb") as file:
            pq.write_table(table, file, row_group_size=rows, compression="zstd", compression_level=1, **plain)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    if path.suffix == ".arrow":
        stored = ArrowFile(path)
        return pa.table({name: stored.column(name) for name in columns or stored.names})
    with _parquet(path) as blocks:
        return blocks.read(columns, use_threads=False)


def _read_places(path: Path, column: str, places: np.ndarray) -> pa.Array:
    """A Parquet column's values at rising places, from only the blocks that hold them."""
    with _parquet(path) as blocks:
        sizes = np.array([blocks.metadata.row_group(at).num_rows for at in range(blocks.num_row_groups)], np.int64)
        own = sizes.cumsum().searchsorted(places, "right")
        is_needed = np.bincount(own, minlength=len(sizes)) > 0
        values = _whole(blocks.read_row_groups(np.flatnonzero(is_needed).tolist(), [column], use_threads=False)[column])
    return values if len(values) == len(places) else values.take(places - (sizes * ~is_needed).cumsum()[own])


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        yield open_parquet(path)
    except (pa.ArrowInvalid, OSError) as error:
        if isinstance(error, FileNotFoundError) or getattr(
            error, "errno", None
        ):  # the system's error, and not one about the content
            raise
        raise DamagedResult(path) from error


def live_rows(workspace: Workspace, shard: Shard) -> np.ndarray:
    return np.sort(np.concatenate([load_array(workspace.store / name) for name in shard.live]))


def open_documents(workspace: Workspace, shard: Shard, rows: np.ndarray | None = None) -> Documents:
    """The live documents, or else the given rows in rising order."""

    @cache
    def read(name: str) -> pa.Array | None:
        if name == "text":
            return _text(workspace.store / shard.records, _rewrites(workspace, shard))
        if shard.measurement_of(name) and name != "domain":
            return pick(workspace, shard, name, np.arange(shard.rows))
        records = read_table(workspace.store / shard.records, [name])
        if shard.measurement_of(name):  # a record keeps its own domain even if `language` never saw it
            return pc.coalesce(_whole(records[name]), pick(workspace, shard, name, np.arange(shard.rows)))
        return _whole(records[name]) if records.num_columns else None

    return Documents(read, live_rows(workspace, shard) if rows is None else rows, shard.number)


def pick(workspace: Workspace, shard: Shard, column: str, rows: np.ndarray) -> pa.Array:
    """A measured column's values for `rows`, in that order, and null for a row that was not measured."""
    return _pick(_segments(workspace, shard, column), column, rows)


def pick_text(workspace: Workspace, shard: Shard, rows: np.ndarray) -> pa.Array:
    """The text of a few rising rows, without reading that of the whole shard."""
    text = _read_places(workspace.store / shard.records, "text", rows)
    for segments in _rewrites(workspace, shard):
        text = _rewritten(text, segments, rows)
    return text


def pick_records(workspace: Workspace, shard: Shard, columns: Sequence[str], rows: np.ndarray) -> pa.Table:
    """Likewise for what `ingest` stored."""
    return pa.table({name: _read_places(workspace.store / shard.records, name, rows) for name in columns})


def find_rows(workspace: Workspace, shard: Shard, column: str, rows: np.ndarray) -> Iterator[Found]:
    """Like `pick`, but copies nothing."""
    return _find_rows(_segments(workspace, shard, column), column, rows)


def _segments(workspace: Workspace, shard: Shard, column: str) -> list[Path]:
    measurement = shard.measurement_of(column)
    assert measurement is not None, f"shard {shard.name} has no column {column}"
    return [workspace.store / name for name in measurement.segments]


def _find_rows(segments: Sequence[Path], column: str, rows: np.ndarray) -> Iterator[Found]:
    for path in segments:
        if path.suffix == ".arrow":
            mapped = ArrowFile(path)
            at, is_here = _places(mapped.column("row"), rows)
            yield Found(_whole(mapped.column(column, at)), at, is_here)
        elif column == "text":
            at, is_here = _places(read_table(path, ["row"])["row"], rows)
            wanted, at = np.unique(at, return_inverse=True)
            yield Found(_read_places(path, column, wanted), at, is_here)
        else:
            segment = read_table(path, ["row", column])
            yield Found(_whole(segment[column]), *_places(segment["row"], rows))


def _places(covered: pa.ChunkedArray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where in a segment those of the rows lie that it covers, and which they are."""
    numbers = covered.to_numpy()
    at = np.searchsorted(numbers, rows)
    is_here = np.append(numbers, -1)[at] == rows
    return at[is_here], is_here


def _pick(segments: Sequence[Path], column: str, rows: np.ndarray) -> pa.Array:
    pieces, places, taken = [], np.full(len(rows), -1), 0
    for values, at, is_here in _find_rows(segments, column, rows):
        pieces.append(values if np.array_equal(at, np.arange(len(values))) else values.take(at))
        places[is_here] = taken + np.arange(len(at))
        taken += len(at)
    if len(pieces) == 1 and taken == len(rows):
        return pieces[0]
    return pa.concat_arrays(pieces).take(pa.array(places, mask=places < 0))


def _rewrites(workspace: Workspace, shard: Shard) -> Rewrites:
    rewriting = [found for found in shard.measurements.values() if "text" in found.columns and found.segments]
    return tuple(tuple(workspace.store / name for name in found.segments) for found in rewriting)


def _text(records: Path, rewrites: Rewrites) -> pa.Array:
    """A worker meets a shard in one step after another, so the last few texts are kept, each as it was last read."""
    applied, text = _recent_texts.pop(records, ((), None))
    if text is None or applied != rewrites[: len(applied)]:
        applied, text = (), _whole(read_table(records, ["text"])["text"])
    for segments in rewrites[len(applied) :]:
        text = _rewritten(text, segments, np.arange(len(text)))
    room = _RECENT_BYTES - text.nbytes
    for other, (_, held) in reversed(list(_recent_texts.items())):
        if (room := room - held.nbytes) < 0:
            _recent_texts.pop(other, None)
    _recent_texts[records] = rewrites, text
    return text


def _rewritten(before: pa.Array, segments: Sequence[Path], rows: np.ndarray) -> pa.Array:
    changed = _pick(segments, "text", rows)
    if changed.null_count == len(before):
        return before
    try:
        return patched(before, changed) if changed.type == PATCH else pc.coalesce(changed, before)
    except ValueError as error:
        raise DamagedResult(segments[0]) from error  # it was made for another text


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
