"""Applies text patches. A rewriting layer can store only its changes to a text, which take far less room.

This uses NumPy and Arrow alone, so that commands which read text load no compiled kernel.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A text's patch is a list of steps: copy some bytes of the old text, skip some, then put new ones.
STEP = pa.struct({"copy": pa.int64(), "skip": pa.int64(), "put": pa.large_binary()})
PATCH = pa.large_list(STEP)


def patched(before: pa.LargeStringArray, patches: pa.LargeListArray) -> pa.LargeStringArray:
    """The new texts. A null patch changes nothing. Raises ValueError if the patches were made for other texts."""
    borders = _offsets(before)
    copy, skip, put = patches.flatten().flatten()
    counts = pc.list_value_length(patches).fill_null(0).to_numpy()
    # Each text gets one last step, which copies all of it if it has no patch, and nothing otherwise.
    ends = np.cumsum(counts)
    copied = np.insert(copy.to_numpy(), ends, np.diff(borders) * (counts == 0))
    cuts = np.append(0, np.column_stack([copied, np.insert(skip.to_numpy(), ends, 0)])).cumsum() + borders[0]
    firsts = np.append(0, ends + np.arange(1, len(ends) + 1))  # each text's first step
    if not np.array_equal(cuts[2 * firsts], borders):
        raise ValueError("the patches do not fit the texts")
    old = pa.Array.from_buffers(put.type, len(cuts) - 1, [None, pa.py_buffer(cuts), before.buffers()[2]])
    # The last steps put the empty string that they skip.
    steps = np.arange(len(copied))
    puts = np.insert(len(old) + np.arange(len(put)), ends, 2 * firsts[1:] - 1)
    pieces = pa.concat_arrays([old, put]).take(np.column_stack([2 * steps, puts]).ravel())
    return pa.LargeStringArray.from_buffers(
        len(before), pa.py_buffer(_offsets(pieces)[2 * firsts]), pieces.buffers()[2]
    )


def _offsets(strings: pa.Array) -> np.ndarray:
    return np.frombuffer(strings.buffers()[1], np.int64)[strings.offset : strings.offset + len(strings) + 1]
