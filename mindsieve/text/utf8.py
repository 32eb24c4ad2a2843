"""Arrow strings as the bytes and offsets that kernels take, and back."""

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel


def buffers(text: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """(data, offsets), without copying the text: string i is data[offsets[i]:offsets[i + 1]]."""
    _, offset_buffer, data_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[text.offset : text.offset + len(text) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    data.flags.writeable = False  # numba would compile again for a writable array
    return data, offsets - offsets[0]


def strings(data: np.ndarray, offsets: np.ndarray) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


@kernel
def decode(data: np.ndarray, at: int) -> tuple[np.int64, int]:
    """The code point that starts at data[at], and where the next one starts. The bytes must be valid UTF-8."""
    i, one = np.uint64(at), np.uint64(1)  # unsigned, or numba checks each index for being negative
    first = int(data[i])
    if first < 0x80:
        return np.int64(first), at + 1
    second = data[i + one] & 0x3F
    if first < 0xE0:
        return np.int64((first & 0x1F) << 6 | second), at + 2
    third = data[i + one + one] & 0x3F
    if first < 0xF0:
        return np.int64((first & 0x0F) << 12 | second << 6 | third), at + 3
    return np.int64((first & 0x07) << 18 | second << 12 | third << 6 | data[i + one + one + one] & 0x3F), at + 4
