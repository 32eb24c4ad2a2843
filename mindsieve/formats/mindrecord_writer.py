"""Writes a MindRecord file (format 3.0) and its SQLite index. MindSpore's own writer is several times slower.

The file is a JSON header followed by pages of one size. First come the "blob" pages, with the rows' token columns, and
then the "raw" pages, with their other fields in MessagePack. The rows of a blob page are a group, and share a raw page.

In a blob page, a row is its length and then each int32 column in order of name. A column is its length, its number of
values, two bits for each value that give its width, and the values themselves in one, two or four bytes.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel

_HEADER_BYTES = 1 << 21
_SQL_TYPES = {"float32": "REAL", "string": "TEXT"}
_PLACES = (
    *("ROW_ID", "PAGE_ID_RAW", "PAGE_OFFSET_RAW", "PAGE_OFFSET_RAW_END"),
    *("ROW_GROUP_ID", "PAGE_ID_BLOB", "PAGE_OFFSET_BLOB", "PAGE_OFFSET_BLOB_END"),
)

Schema = Mapping[str, Mapping[str, Any]]
LENGTH_BYTES, _COUNT_BYTES = 8, 4


@dataclass(frozen=True)
class Column:
    """A token column for a batch of rows. Row i has values[offsets[i] : offsets[i + 1]]."""

    values: np.ndarray
    offsets: np.ndarray


def write_mindrecord(
    path: Path, schema: Schema, page_bytes: int, batches: Iterable[Mapping[str, Column]], fields: pa.Table
) -> None:
    """`batches` has the token columns, and `fields` the scalar ones.

    The header and the index hold the file's name, so the file can be moved to another folder but not renamed.
    """
    fields, pack = fields.select(sorted(fields.column_names)), msgpack.Packer().pack
    records = [_with_length(pack(row)) for batch in fields.to_batches(1 << 14) for row in batch.to_pylist()]
    with path.open("wb") as file:
        pages = _Pages(file, page_bytes, np.cumsum([0, *map(len, records)]))
        for columns in batches:
            pages.add_blobs(columns)
        pages.add_raw(b"".join(records))
        file.seek(0)
        file.write(_header(path.name, schema, fields.column_names, pages))
    _write_index(path, schema, fields, pages.groups)


@dataclass
class _Group:
    """The rows of one blob page."""

    number: int  # its blob page's too
    first_row: int
    blob_offsets: list[int] = field(default_factory=lambda: [0])
    raw_page: int = 0
    raw_offsets: list[int] = field(default_factory=list)

    @property
    def end_row(self) -> int:
        return self.first_row + len(self.blob_offsets) - 1


@dataclass
class _Pages:
    """Fills the pages of an open file, and notes where each row lies."""

    file: BinaryIO
    size: int
    raw_offsets: np.ndarray  # of all rows' fields, end to end
    groups: list[_Group] = field(default_factory=lambda: [_Group(0, 0)])
    saved_bytes: int = 0  # by storing values narrower than int32

    def add_blobs(self, columns: Mapping[str, Column]) -> None:
        encoded, offsets = encode_rows(columns)
        lengths = LENGTH_BYTES * (len(columns) + 1) * (len(offsets) - 1)
        self.saved_bytes += sum(column.values.nbytes for column in columns.values()) + lengths - len(encoded)
        while len(offsets) > 1:
            group = self.groups[-1]
            filled = group.blob_offsets[-1]
            raw_room = self.size - self.raw_offsets[group.end_row] + self.raw_offsets[group.first_row]
            rows = min(_fitting(offsets, self.size - filled), _fitting(self.raw_offsets[group.end_row :], raw_room))
            if not rows:
                assert filled, "a page has room for any row"
                self.groups.append(_Group(group.number + 1, group.end_row))
                continue
            self._write(group.number, filled, encoded[offsets[0] : offsets[rows]].data)
            group.blob_offsets += (offsets[1 : rows + 1] - offsets[0] + filled).tolist()
            offsets = offsets[rows:]

    def add_raw(self, records: bytes) -> None:
        page, filled = len(self.groups), 0
        for group in self.groups:
            offsets = self.raw_offsets[group.first_row : group.end_row + 1]
            if filled + offsets[-1] - offsets[0] > self.size:
                page, filled = page + 1, 0
            self._write(page, filled, records[offsets[0] : offsets[-1]])
            group.raw_page, group.raw_offsets = page, (offsets - offsets[0] + filled).tolist()
            filled = group.raw_offsets[-1]

    def listing(self) -> list[dict[str, Any]]:
        blobs, raw = [], dict[int, dict[str, Any]]()
        for group in self.groups:
            rows = {"start_row_id": group.first_row, "end_row_id": group.end_row, "page_size": group.blob_offsets[-1]}
            blobs.append(_page("BLOB_DATA", group.number, group.number, [{"id": 0, "offset": 0}]) | rows)
            page = raw.setdefault(group.raw_page, _page("RAW_DATA", group.raw_page, len(raw), []))
            page["row_group_ids"].append({"id": group.number, "offset": group.raw_offsets[0]})
            page["page_size"] = group.raw_offsets[-1]
        return [*blobs, *raw.values()]

    def _write(self, page: int, offset: int, content: bytes | memoryview) -> None:
        self.file.seek(_HEADER_BYTES + page * self.size + offset)
        self.file.write(content)


def _header(name: str, schema: Schema, fields: list[str], pages: _Pages) -> bytes:
    header = {
        "header_size": _HEADER_BYTES,
        "index_fields": [{"index_field": each, "schema_id": 0} for each in fields],
        "page": pages.listing(),
        "page_size": pages.size,
        "compression_size": max(pages.saved_bytes, 0),  # MindSpore reads it as unsigned, and very short rows grow
        "schema": [{"blob_fields": sorted({*schema} - {*fields}), "desc": "", "schema": schema}],
        "shard_addresses": [name],
        "shard_id": 0,
        "statistics": None,
        "version": "3.0",
    }
    content = _with_length(json.dumps(header, separators=(",", ":"), sort_keys=True).encode())
    if len(content) > _HEADER_BYTES:
        raise OSError(f"{name} has more pages than a MindRecord header can list; raise export.seq_length")
    return content


def _write_index(path: Path, schema: Schema, fields: pa.Table, groups: list[_Group]) -> None:
    names = fields.column_names
    columns = [f"{name} INT NOT NULL" for name in _PLACES]
    for number, name in enumerate(names):
        columns += [f"INC_{number} INT", f"{name}_0 {_SQL_TYPES[schema[name]['type']]}"]
    key = ", ".join(["ROW_ID", *(f"INC_{number}" for number in range(len(names)))])
    insert = f"INSERT INTO INDEXES VALUES ({', '.join(['?'] * len(_PLACES) + ['0, ?'] * len(names))})"
    with closing(sqlite3.connect(f"{path}.db")) as index, index:
        index.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")  # the workspace syncs it
        index.execute(f"CREATE TABLE INDEXES({', '.join(columns)}, PRIMARY KEY({key}))")
        index.execute("CREATE TABLE SHARD_NAME(NAME TEXT NOT NULL)")
        index.execute("INSERT INTO SHARD_NAME VALUES (?)", [path.name])
        for group in groups:
            rows, raw, blob = range(group.first_row, group.end_row), group.raw_offsets, group.blob_offsets
            raw_pages, numbers = [group.raw_page] * len(rows), [group.number] * len(rows)
            places = rows, raw_pages, raw[:-1], raw[1:], numbers, numbers, blob[:-1], blob[1:]
            values = fields.slice(rows.start, len(rows)).to_pydict().values()
            index.executemany(insert, zip(*places, *values, strict=True))


def _page(kind: str, number: int, number_of_kind: int, groups: list[dict[str, int]]) -> dict[str, Any]:
    place = {"page_id": number, "page_type": kind, "page_type_id": number_of_kind, "row_group_ids": groups}
    return place | {"shard_id": 0, "start_row_id": 0, "end_row_id": 0}


def _fitting(offsets: np.ndarray, room: int) -> int:
    """How many of the rows between these offsets fit."""
    return int(offsets.searchsorted(offsets[0] + room, "right")) - 1


def _with_length(content: bytes) -> bytes:
    return len(content).to_bytes(LENGTH_BYTES, "little") + content


def encode_rows(columns: Mapping[str, Column]) -> tuple[np.ndarray, np.ndarray]:
    """The rows as a blob page holds them, end to end, and the offsets between them."""
    ordered = [columns[name] for name in sorted(columns)]
    sizes = [_column_sizes(column.values, column.offsets) for column in ordered]
    lengths = np.sum(sizes, axis=0) + LENGTH_BYTES * len(ordered)
    offsets = np.append(0, (lengths + LENGTH_BYTES).cumsum())
    encoded, places = np.empty(offsets[-1] + 4, np.uint8), offsets[:-1] + LENGTH_BYTES
    for column, size in zip(ordered, sizes, strict=True):
        _put_column(column.values, column.offsets, size, encoded, places)
        places += size + LENGTH_BYTES
    encoded[offsets[:-1, None] + np.arange(LENGTH_BYTES)] = lengths.astype("<u8")[:, None].view(np.uint8)
    return encoded[: offsets[-1]], offsets


@kernel
def _width_code(value: np.int32) -> np.uint32:
    """0, 1 or 2 for a value that needs one, two or four bytes."""
    return np.uint32(np.uint32(value + 0x80) > 0xFF) + np.uint32(np.uint32(value + 0x8000) > 0xFFFF)


@kernel
def _column_sizes(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The bytes that each row's column takes, after its length."""
    sizes = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(sizes)):
        own, size = values[offsets[row] : offsets[row + 1]], 0
        for at in range(len(own)):
            size += 1 << _width_code(own[at])
        sizes[row] = _COUNT_BYTES + (len(own) + 3) // 4 + size
    return sizes


@kernel
def _put_column(
    values: np.ndarray, offsets: np.ndarray, sizes: np.ndarray, encoded: np.ndarray, places: np.ndarray
) -> None:
    """Writes each row's column at its place. It can spill three bytes over the end."""
    codes = np.empty(np.diff(offsets).max() + 3, np.uint8)
    for row in range(len(sizes)):
        own, head = values[offsets[row] : offsets[row + 1]], encoded[places[row] :]
        for byte in range(LENGTH_BYTES):
            head[LENGTH_BYTES - 1 - byte] = sizes[row] >> 8 * byte
        for byte in range(_COUNT_BYTES):
            head[LENGTH_BYTES + _COUNT_BYTES - 1 - byte] = len(own) >> 8 * byte
        for at in range(len(own)):
            codes[at] = _width_code(own[at])
        for at in range(len(own), len(own) + 3):
            codes[at] = 0
        widths, quads = head[LENGTH_BYTES + _COUNT_BYTES :], (len(own) + 3) // 4
        for at in range(quads):
            widths[at] = codes[4 * at] << 6 | codes[4 * at + 1] << 4 | codes[4 * at + 2] << 2 | codes[4 * at + 3]
        body = widths[quads:]
        if sizes[row] == _COUNT_BYTES + quads + len(own):  # a mask, which the processor copies many values at a time
            for at in range(len(own)):
                body[at] = own[at]
            continue
        end = np.uint64(0)
        for at in range(len(own)):
            value = own[at]
            for byte in range(4):
                body[end + np.uint64(byte)] = value >> 8 * byte
            end += np.uint64(1 << codes[at])
