"""Rewrites a JSON array, or a series of indented objects, as JSON Lines.

It holds one chunk at a time. orjson and Arrow would need the whole array in memory, and give nothing of one that is cut
short.
"""

from collections.abc import Iterator

import numpy as np

from mindsieve.io.read_errors import Damaged
from mindsieve.text.kernel import kernel

_QUOTE, _BACKSLASH, _COMMA, _NEWLINE, _SPACE, _N = b'"\\,\n n'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"


def as_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    state = np.zeros(5, np.int64)
    for chunk in chunks:
        yield _rewrite(np.frombuffer(chunk, np.uint8), state).tobytes()
    if state[:3].any():
        raise Damaged("the JSON is cut short, or lacks a quote or bracket")


@kernel
def _rewrite(data: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Drops the outermost array's brackets and all white space between values, and ends a line after each value."""
    depth, in_array, in_string, escaped, begun = state
    lines = np.empty(2 * len(data), np.uint8)
    size = 0
    for byte in data:
        ends = False
        if in_string:
            in_string = 1 if escaped or byte != _QUOTE else 0
            escaped = 1 if byte == _BACKSLASH and not escaped else 0
            if byte == _NEWLINE:
                lines[size], lines[size + 1] = _BACKSLASH, _N
                size += 2
                continue
        elif byte <= _SPACE:
            if begun:
                lines[size] = _SPACE
                size += 1
            continue
        elif depth == 0 and (byte in (_COMMA, _CLOSE_ARRAY) or (byte == _OPEN_ARRAY and not in_array)):
            in_array = in_array if byte == _COMMA else 1 - in_array
            if begun:
                lines[size] = _NEWLINE
                size += 1
            begun = 0
            continue
        elif byte == _QUOTE:
            in_string = 1
        elif byte in (_OPEN_ARRAY, _OPEN_OBJECT):
            depth += 1
        elif byte in (_CLOSE_ARRAY, _CLOSE_OBJECT) and depth:
            depth -= 1
            ends = depth == 0
        lines[size], lines[size + 1] = byte, _NEWLINE
        size += 2 if ends else 1
        begun = 0 if ends else 1
    state[0], state[1], state[2], state[3], state[4] = depth, in_array, in_string, escaped, begun
    return lines[:size]
