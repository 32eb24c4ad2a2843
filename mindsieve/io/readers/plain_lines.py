"""Reads the ordinary lines of JSON Lines without making a Python object of their text.

A line is ordinary if it is an object whose text is a string and no page, and whose labels are strings, whole numbers
or null. Whatever else a line is or may be, `jsonl` judges it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.byte_search import copy_bytes, locate
from mindsieve.text.kernel import kernel

_QUOTE, _BACKSLASH, _COMMA, _COLON, _MINUS, _LESS, _ZERO, _NINE, _N, _U, _L = b'"\\,:-<09nul'
_SPACE, _TAB, _RETURN, _NEWLINE = b" \t\r\n"
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_MOST_DIGITS = 18
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX = np.array([int(chr(n), 16) if n in b"0123456789abcdefABCDEF" else -1 << 20 for n in range(256)])


class Parsed(NamedTuple):
    """Each array has an entry for every line, which means nothing for a line that is not ordinary."""

    borders: np.ndarray  # line i is block[borders[i]:borders[i + 1]]
    ordinary: np.ndarray
    values: list[pa.LargeStringArray]  # for each name; null where a line has none, or an empty one
    others: pa.LargeStringArray  # the other members as an object, whose values are not checked; or null


def parse(block: bytes, names: tuple[str, ...], limit: int) -> Parsed:
    """`block` is valid UTF-8 and ends with a line. The first name is the text's. Longer lines are not ordinary."""
    data = np.frombuffer(block, np.uint8)
    stops = locate(data, "00-1f, 22, 5c")  # all that can end a plain stretch of a string
    borders = np.append(0, stops[data[stops] == _NEWLINE] + 1)
    ordinary = np.diff(borders) <= limit + 1
    out, ends = np.empty((len(names) + 1, len(data)), np.uint8), np.zeros((len(borders), len(names) + 1), np.int64)
    _parse(data, stops, borders, *_spelled(names), ordinary, out, ends)
    *values, others = map(_strings, out, ends.T.copy())
    return Parsed(borders, ordinary, values, others)


def _strings(data: np.ndarray, offsets: np.ndarray) -> pa.LargeStringArray:
    filled = np.packbits(offsets[1:] > offsets[:-1], bitorder="little")
    buffers = map(pa.py_buffer, (offsets, data[: offsets[-1]].copy(), filled))
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


@cache
def _spelled(names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    encoded = [name.encode(errors="surrogatepass") for name in names]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])


@kernel
def _parse(
    data: np.ndarray,
    stops: np.ndarray,
    borders: np.ndarray,
    names: np.ndarray,
    name_borders: np.ndarray,
    ordinary: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Appends each named value to its row of `out`, and the other members to the last. Clears `ordinary` on doubt."""
    rest, stop = len(out) - 1, np.int64(0)  # not a literal, for which numba would compile a callee again
    for line in range(len(ordinary)):
        for column in range(len(out)):
            ends[line + 1, column] = ends[line, column]
        at, seen = _after_space(data, borders[line]), 0
        sound = ordinary[line] and data[at] == _OPEN_OBJECT
        while sound and data[at] != _CLOSE_OBJECT:
            key = _after_space(data, at + 1)
            while stops[stop] <= key and data[key] == _QUOTE:
                stop += 1
            sound = data[key] == _QUOTE and data[stops[stop]] == _QUOTE
            at = _after_space(data, stops[stop] + 1) if sound else key
            if not sound or data[at] != _COLON:
                sound = False
                break
            column = 0
            while column < rest and not _is(
                data, key + 1, stops[stop], names, name_borders[column], name_borders[column + 1]
            ):
                column += 1
            at, size = _after_space(data, at + 1), ends[line + 1, column]
            if column == rest:
                out[rest, size] = _COMMA if size > ends[line, rest] else _OPEN_OBJECT
                at = _value_end(data, at)
                size = copy_bytes(data, key, at, out[rest], size + 1)
            elif seen >> column & 1:
                sound = False
            elif data[at] == _QUOTE:
                at, size, stop = _unescape(data, at + 1, stops, stop, out[column], size)
            elif column and data[at] == _N and data[at + 1] == _U and data[at + 2] == _L == data[at + 3]:
                at += len("null")
            else:
                start, at = at, at + (data[at] == _MINUS)
                first = at
                while _ZERO <= data[at] <= _NINE:
                    at += 1
                sound = column > 0 and 0 < at - first <= _MOST_DIGITS and (data[first] != _ZERO or at == start + 1)
                size = copy_bytes(data, start, at, out[column], size)
            ends[line + 1, column], seen = size, seen | 1 << column
            at = _after_space(data, at)
            sound &= data[at] == _COMMA or data[at] == _CLOSE_OBJECT
        sound = sound and data[_after_space(data, at + 1)] == _NEWLINE
        first, end = ends[line, 0], ends[line + 1, 0]
        while first < end and (out[0, first] <= _SPACE or 0x80 <= out[0, first] <= 0xE3 or out[0, first] == 0xEF):
            first += 1  # past all that may be white space
        ordinary[line] = sound and end > ends[line, 0] and (first == end or out[0, first] != _LESS)
        if not ordinary[line]:
            for column in range(len(out)):
                ends[line + 1, column] = ends[line, column]
        elif seen >> rest & 1:
            out[rest, ends[line + 1, rest]] = _CLOSE_OBJECT
            ends[line + 1, rest] += 1


@kernel
def _after_space(data: np.ndarray, at: int) -> int:
    while data[at] == _SPACE or data[at] == _TAB or data[at] == _RETURN:
        at += 1
    return at


@kernel
def _is(data: np.ndarray, start: int, stop: int, words: np.ndarray, first: int, end: int) -> bool:
    """Whether data[start:stop] is words[first:end]."""
    same = 0
    while same < stop - start == end - first and data[start + same] == words[first + same]:
        same += 1
    return same == stop - start == end - first


@kernel
def _value_end(data: np.ndarray, at: int) -> int:
    """The place of the comma or bracket after the value that starts at `at`, or else the line's end."""
    depth, in_string = 0, False
    while data[at] != _NEWLINE:
        byte = data[at]
        if in_string:
            in_string = byte != _QUOTE
            at += byte == _BACKSLASH and data[at + 1] != _NEWLINE
        elif depth == 0 and byte in (_COMMA, _CLOSE_ARRAY, _CLOSE_OBJECT):
            break
        else:
            in_string = byte == _QUOTE
            depth += int(byte in (_OPEN_ARRAY, _OPEN_OBJECT)) - int(byte in (_CLOSE_ARRAY, _CLOSE_OBJECT))
        at += 1
    return at


@kernel
def _unescape(
    data: np.ndarray, at: int, stops: np.ndarray, stop: int, out: np.ndarray, size: int
) -> tuple[int, int, int]:
    """Appends the string from `at` on to out[:size]. Gives the place after its quote, and the new `size` and `stop`.

    If the string is faulty, the place is that of its opening quote, which can follow no value.
    """
    opening = at - 1
    while True:
        while stops[np.uint64(stop)] < at:
            stop += 1
        size, at = copy_bytes(data, at, stops[stop], out, size), stops[stop]
        if data[at] != _BACKSLASH:
            return at + 1 if data[at] == _QUOTE else opening, size, stop
        if _ESCAPES[data[at + 1]]:
            out[size], size, at = _ESCAPES[data[at + 1]], size + 1, at + 2
            continue
        code, at = _code_unit(data, at), at + 6
        if 0xD800 <= code < 0xDC00 and 0xDC00 <= _code_unit(data, at) < 0xE000:
            code, at = 0x10000 + (code - 0xD800 << 10) + _code_unit(data, at) - 0xDC00, at + 6
        if code < 0 or 0xD800 <= code < 0xE000:
            return opening, size, stop
        more = int(code >= 0x80) + int(code >= 0x800) + int(code >= 0x10000)
        out[size] = (0xFF80 >> more & 0xFF if more else 0) | code >> 6 * more
        for byte in range(1, more + 1):
            out[size + byte] = 0x80 | code >> 6 * (more - byte) & 0x3F
        size += more + 1


@kernel
def _code_unit(data: np.ndarray, at: int) -> int:
    """The number of the escape \\uXXXX at `at`. Negative for anything else."""
    if at + 6 >= len(data) or data[at] != _BACKSLASH or data[at + 1] != _U:
        return -1
    return _HEX[data[at + 2]] << 12 | _HEX[data[at + 3]] << 8 | _HEX[data[at + 4]] << 4 | _HEX[data[at + 5]]
