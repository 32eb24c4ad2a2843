"""Memory-maps stored tables and arrays, and checks the parts that are read against their checksums."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mindsieve.workspace.checksums import BLOCK, CheckedFile, DamagedResult, checked

_METADATA_BYTES = 4 * BLOCK  # at either end of an Arrow file, which has a few columns in one batch


def load_array(path: Path) -> np.ndarray:
    """Checks and reads a whole array."""
    return np.load(checked(path))


def map_array(path: Path) -> np.ndarray:
    """Checks a whole array and maps it. Changes to it stay in this process."""
    return np.asarray(np.load(checked(path), mmap_mode="c"))


class SparseArray:
    """A stored vector of which a reader needs little, so that only that is fetched and checked."""

    def __init__(self, path: Path) -> None:
        self.file = CheckedFile(path)
        header = io.BytesIO(self.file.read(0, BLOCK))
        np.lib.format.read_magic(header)
        shape, _, kind = np.lib.format.read_array_header_1_0(header)
        self._start = header.tell()
        self.unchecked = np.frombuffer(self.file.unchecked, kind, math.prod(shape), self._start)

    def __len__(self) -> int:
        return len(self.unchecked)

    def __getitem__(self, places: np.ndarray | slice) -> np.ndarray:
        width = self.unchecked.itemsize
        if isinstance(places, slice):
            first, end, _ = places.indices(len(self))
            self.file.read(self._start + first * width, self._start + end * width)
        else:
            starts = self._start + places.astype(np.int64) * width
            check_spans(self.file, starts, starts + width)
        return self.unchecked[places]

    def confirm(self, found: Any) -> None:
        """Checks the values on either side of what a binary search of `unchecked` found, which verifies it."""
        if len(self):
            self[np.clip(np.append(found, np.subtract(found, 1)), 0, len(self) - 1)]


def check_spans(file: CheckedFile, starts: np.ndarray, stops: np.ndarray) -> None:
    """Checks every block that the byte ranges touch, once."""
    count = file.size // BLOCK + 2
    opened, closed = (np.bincount(each, minlength=count) for each in (starts // BLOCK, -(-stops // BLOCK)))
    edges = np.flatnonzero(np.diff((opened - closed).cumsum() > 0, prepend=False))
    file.check_blocks(edges.reshape(-1, 2).tolist())


class ArrowFile:
    """A mapped Arrow IPC file whose columns are checked when they are asked for."""

    def __init__(self, path: Path) -> None:
        self._file = file = CheckedFile(path)
        file.read(0, _METADATA_BYTES)
        file.read(file.size - _METADATA_BYTES, file.size)
        self._whole = pa.py_buffer(file.unchecked)
        try:
            self._table = pa.ipc.open_file(self._whole).read_all()
        except (pa.ArrowInvalid, OSError) as error:  # in a file without checksums
            raise DamagedResult(path) from error
        self.names: list[str] = self._table.column_names

    def column(self, name: str, places: np.ndarray | None = None) -> pa.ChunkedArray:
        """With `places`, only the values at those indexes are checked, and no others may be used."""
        column = self._table[name]
        for chunk in column.chunks:
            *others, values = buffers = chunk.buffers()
            is_few = places is not None and column.num_chunks == 1 and len(places) < len(chunk) and values
            is_binary, is_fixed = pa.types.is_large_binary(chunk.type), pa.types.is_fixed_size_binary(chunk.type)
            for buffer in filter(None, others if is_few and (is_binary or is_fixed) else buffers):
                self._file.read(start := buffer.address - self._whole.address, start + buffer.size)
            if places is not None and is_few and (is_binary or is_fixed):
                ends = np.stack([places, places + 1])
                ends = np.frombuffer(others[1], np.int64)[ends] if is_binary else ends * chunk.type.byte_width
                check_spans(self._file, *(ends + values.address - self._whole.address))
        return column


def open_parquet(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(pa.PythonFile(_CheckingReader(CheckedFile(path)), "r"), pre_buffer=False)


class _CheckingReader:
    """A file object for Arrow's Parquet reader that checks what it returns."""

    closed = False

    def __init__(self, file: CheckedFile) -> None:
        self._file, self._place = file, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> None:
        self._place = offset + (0, self._place, self._file.size)[whence]

    def tell(self) -> int:
        return self._place

    def read(self, size: int) -> memoryview:
        data = self._file.read(self._place, self._place + size)
        self._place += len(data)
        return data

    def close(self) -> None:
        pass
