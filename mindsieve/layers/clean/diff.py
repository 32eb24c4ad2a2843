"""Computes the patches from texts to their cleaned forms, so that only the changes are stored."""

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, strings
from mindsieve.workspace.patches import STEP

_LOOK_AHEAD = 256  # bytes of the new text that are searched for the next match with the old one
_SLOT_BITS = 12
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def patches_between(before: pa.LargeStringArray, after: pa.LargeStringArray) -> pa.LargeListArray:
    """A patch for each text, or null where nothing changed."""
    (old, old_borders), (new, new_borders) = buffers(before), buffers(after)
    steps = np.empty((len(old) // 8 + 2 * len(before), 3), np.int64)  # all but a text's first and last copy 8 bytes
    borders, put = np.zeros(len(before) + 1, np.int64), np.empty(len(new), np.uint8)
    seen = np.zeros(1 << _SLOT_BITS, np.int64)
    _compare(old, _words(old), old_borders, new, _words(new), new_borders, seen, steps, borders, put)
    copy, skip, sizes = steps[: borders[-1]].T.copy()
    puts = strings(put[: sizes.sum()].copy(), np.append(0, sizes.cumsum())).view(pa.large_binary())
    all_steps = pa.StructArray.from_arrays([copy, skip, puts], fields=list(STEP))
    return pa.LargeListArray.from_arrays(borders, all_steps, mask=pa.array(np.diff(borders) == 0))


def _words(data: np.ndarray) -> np.ndarray:
    """The eight bytes from each place on. There are at least two, or numba would compile again for another layout."""
    padded = data if len(data) > 8 else data.tobytes() + bytes(9)
    return np.ndarray(len(padded) - 7, np.uint64, padded, strides=(1,))


@kernel
def _compare(
    old: np.ndarray,
    old_words: np.ndarray,
    old_borders: np.ndarray,
    new: np.ndarray,
    new_words: np.ndarray,
    new_borders: np.ndarray,
    seen: np.ndarray,
    steps: np.ndarray,
    borders: np.ndarray,
    put: np.ndarray,
) -> None:
    """Writes each changed text's steps (bytes to copy, skip and put), their borders, and the bytes to put.

    After a difference it reads on in the old text, until it meets eight bytes that the new one has shortly ahead.
    `seen` holds the places of those, by their hash. No byte of the old text is gone back to, so the time is linear.
    """
    count, size, shift = 0, 0, np.uint64(64 - _SLOT_BITS)
    for text in range(len(borders) - 1):
        a, a_end, b, b_end = old_borders[text], old_borders[text + 1], new_borders[text], new_borders[text + 1]
        while a < a_end or b < b_end:
            same, most = 0, min(a_end - a, b_end - b)
            while same + 8 <= most and old_words[np.uint64(a + same)] == new_words[np.uint64(b + same)]:
                same += 8
            while same < most and old[np.uint64(a + same)] == new[np.uint64(b + same)]:
                same += 1
            a, b = a + same, b + same
            if a == a_end and b == b_end and count == borders[text]:
                break
            a_next, b_next, ahead, last = a_end, b_end, b, min(b + _LOOK_AHEAD, b_end - 8)
            for at in range(a, a_end - 7):
                while ahead <= min(last, b + 2 * (at - a) + 1):  # twice as fast, to get past what was put in
                    seen[new_words[np.uint64(ahead)] * _MULTIPLIER >> shift] = ahead
                    ahead += 1
                word = old_words[np.uint64(at)]
                met = seen[word * _MULTIPLIER >> shift]
                if b <= met < ahead and new_words[np.uint64(met)] == word:
                    a_next, b_next = at, met
                    break
            steps[count, 0], steps[count, 1], steps[count, 2] = same, a_next - a, b_next - b
            for at in range(b, b_next):
                put[np.uint64(size)], size = new[np.uint64(at)], size + 1
            a, b, count = a_next, b_next, count + 1
        borders[text + 1] = count
