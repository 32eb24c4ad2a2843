"""Estimates in one linear pass what a page will cost to parse, and strips its scripts and styles.

The HTML5 parsing algorithm is quadratic for some pages and cannot be interrupted, so such pages must be found before it
starts. The figures are estimates, because this follows only the parser rules that ordinary sloppy pages rely on.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.layers.extract.tags import (
    BANG,
    BLOCK,
    CELL,
    DASH,
    END_OPTIONAL,
    EQUALS,
    FORMATTING,
    GREATER,
    LESS,
    NAMES,
    QUOTE,
    RAW,
    SLASH,
    SPACE,
    TRAITS,
    VOID,
    find,
    find_end_tag,
    read_name,
    wide,
)
from mindsieve.text.kernel import kernel

MOST_PARSER_WORK = 200_000_000  # about 200 MB, or half a second
_NODE_BYTES = 200
_MOST_UNCLOSED = 1_000  # any more count as never closed
_APOSTROPHE, _A, _Z = b"'az"
_P, _BR, _SCRIPT, _STYLE = map(NAMES.index, ["p", "br", "script", "style"])
_ANCHOR, _BODY, _HTML, _OPTION, _SELECT, _SVG, _MATH = map(
    NAMES.index, ["a", "body", "html", "option", "select", "svg", "math"]
)


class Prescan(NamedTuple):
    tags: int  # opening tags
    depth: int  # the most elements open at once, without those whose end tag is optional
    work: int  # for the parser: bytes of formatting elements to reopen, and elements, attributes and options to compare
    markup: str  # the page with its scripts and styles emptied, which spares the parser half of its bytes


def prescan(page: pa.LargeStringScalar) -> Prescan:
    data = np.frombuffer(page.as_buffer(), np.uint8)
    data.flags.writeable = False  # numba would compile again for a writable array
    room = math.isqrt(2 * MOST_PARSER_WORK) + 4  # a deeper stack takes more work than that to build
    stack, unclosed = np.empty((room, 5), np.int64), np.empty((_MOST_UNCLOSED, 4), np.int64)
    markup = np.empty(len(data), np.uint8)
    tags, depth, work, size = _prescan(data, stack, unclosed, np.zeros(len(NAMES), np.int64), markup)
    return Prescan(tags, depth, work, str(markup[:size].data, "utf-8"))


@kernel
def _append(source: np.ndarray, out: np.ndarray) -> int:
    for at in range(len(source)):
        out[at] = source[at]
    return len(source)


@kernel
def _read_attributes(data: np.ndarray, at: int) -> tuple[int, int]:
    """The place of the tag's closing bracket, and the number of attributes before it."""
    count, before = 0, SPACE
    while at < len(data) and data[np.uint64(at)] != GREATER:
        byte = wide(data[np.uint64(at)])
        if before == EQUALS and byte in (QUOTE, _APOSTROPHE):
            at = find(data, at + 1, byte)
            byte = SPACE
        elif byte == SLASH:
            byte = SPACE
        count += before <= SPACE < byte
        if before != EQUALS or byte > SPACE or byte != data[min(at, len(data) - 1)]:
            before = byte
        at += 1
    return min(at, len(data) - 1), count


@kernel
def _prescan(
    data: np.ndarray, stack: np.ndarray, unclosed: np.ndarray, opened: np.ndarray, markup: np.ndarray
) -> tuple[int, int, int, int]:
    """The numbers of `Prescan`, and the size of the markup written. Counting stops once there is too much work.

    A row of `stack` is an open element: number, depth, the nearest block's row, its place in the page, its name.
    A row of `unclosed` is a formatting element: number, the hash of its tag, its bytes, and its place in the page.
    """
    tags = deepest = work = top = count = to_reopen = options = root_attributes = copied = size = 0
    for column in range(5):
        stack[0, column] = 0
    at = find(data, wide(0), wide(LESS))
    while at + 3 < len(data) and work <= MOST_PARSER_WORK:
        start, closes = at, data[at + 1] == SLASH
        if data[at + 1] == BANG and data[at + 2] == DASH and data[at + 3] == DASH:
            at = find(data, at + 4, wide(GREATER))
            while at < len(data) and (data[at - 1 - (data[at - 1] == BANG)] != DASH or data[at - 2] != DASH):
                at = find(data, at + 1, wide(GREATER))
        elif _A <= data[at + 1 + closes] | 32 <= _Z:
            name, tag, at = read_name(data, at + 1 + closes)
            at, attributes = _read_attributes(data, at)
            traits, leaving = TRAITS[tag], -1
            if tag in (_BODY, _HTML):  # a second one adds its attributes to the first
                root_attributes += attributes
                work += attributes * root_attributes
            work += top + count + attributes * attributes + (to_reopen if traits & BLOCK else 0)
            if traits & FORMATTING:
                state, twins = name, 0
                for place in range(start, at):
                    state = state * 31 + data[np.uint64(place)]
                for row in range(count - 1, -1, -1):
                    twins += unclosed[row, 1] == state
                    if unclosed[row, 0] == tag and (closes or tag == _ANCHOR or twins == 3):  # three alike at most
                        leaving = row
                        break
                if leaving >= 0:
                    count, to_reopen = count - 1, to_reopen - unclosed[leaving, 2]
                    for row in range(leaving, count):
                        for column in range(4):
                            unclosed[row, column] = unclosed[row + 1, column]
                if not closes:
                    cost = at - start + _NODE_BYTES * (1 + attributes)
                    to_reopen += cost
                    if count < _MOST_UNCLOSED:
                        unclosed[count, 0], unclosed[count, 1] = tag, state
                        unclosed[count, 2], unclosed[count, 3] = cost, start
                        count += 1
            tags += not closes or tag == _BR or (tag == _P and not opened[_P])  # these end tags make an element
            # An element ends at its end tag, or at the next of its kind. Only a block's end closes other blocks.
            repeats = tag == _ANCHOR or (traits & END_OPTIONAL and stack[stack[top, 2], 0] == tag)
            if (closes or repeats) and opened[tag] and tag != _BODY and tag != _HTML:
                row = top
                while row and stack[row, 4] != name and (traits & BLOCK or stack[row, 2] != row):
                    row -= 1
                while top >= row > 0 and stack[row, 4] == name:
                    opened[stack[top, 0]] -= 1
                    while TRAITS[stack[top, 0]] & CELL and count and unclosed[count - 1, 3] > stack[top, 3]:
                        count, to_reopen = count - 1, to_reopen - unclosed[count - 1, 2]
                    top -= 1
            if not closes:
                options = 0 if tag == _SELECT else options + (tag == _OPTION)
                work += options if tag == _OPTION and opened[_SELECT] else 0
                empty = data[at - 1] == SLASH and (opened[_SVG] or opened[_MATH] or tag in (_SVG, _MATH))
                if traits & RAW and not empty:
                    stop = find_end_tag(data, at, name)
                    if tag in (_SCRIPT, _STYLE) and stop < len(data):
                        size += _append(data[copied : at + 1], markup[size:])
                        copied = stop
                    at = stop - 1
                elif not (traits & VOID or empty):
                    top += 1
                    opened[tag] += 1
                    stack[top, 0], stack[top, 1] = tag, stack[top - 1, 1] + (not traits & END_OPTIONAL)
                    stack[top, 2] = top if traits & BLOCK else stack[top - 1, 2]
                    stack[top, 3], stack[top, 4] = start, name
                    deepest = max(deepest, stack[top, 1])
        at = find(data, at + 1, wide(LESS))
    return tags, deepest, work, size + _append(data[copied:], markup[size:])
