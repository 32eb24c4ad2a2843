"""The bytes of MindRecord rows' int32 columns, as MindSpore's own writer makes them.

A row is its length, then each column in order of name. A column is its length, its count, two bits for each value that
say how wide it is, and the values in one, two or four bytes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mindsieve.text.kernel import kernel

LENGTH_BYTES, _COUNT_BYTES = 8, 4


@dataclass(frozen=True)
class Column:
    """Row i has values[offsets[i] : offsets[i + 1]]."""

    values: np.ndarray
    offsets: np.ndarray


def encode_rows(columns: Mapping[str, Column]) -> tuple[np.ndarray, np.ndarray]:
    """The rows' bytes end to end, and the offsets between them."""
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
