"""Groups units into lines and describes each. A line without units, such as a blank one or a brace, is left out."""

from typing import NamedTuple

import numpy as np

from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_MARK, AFTER_NEWLINE, AFTER_STOP, Units

OPENING = 6  # units at a line's start in which numbers are counted: room for a date and a time
_DIGIT, _HAN = int(Kind.DIGIT), int(Kind.COMMON_HAN)


class Lines(NamedTuple):
    """Document i has the lines offsets[i]:offsets[i + 1]."""

    hashes: np.ndarray  # uint32, of the line's units
    starts: np.ndarray  # int32: the index of its first unit
    stops: np.ndarray  # int32: how many of its units, the first aside, follow a full stop or the like
    marks: np.ndarray  # int32: the same for any punctuation or symbol
    numbers: np.ndarray  # int8: how many of its opening units start with a digit, before any common hanzi
    offsets: np.ndarray  # int64


def split_lines(units: Units) -> Lines:
    room = int(units.characters[:, Kind.NEWLINE].sum()) + len(units.characters)
    hashes, numbers = np.empty(room, np.uint32), np.empty(room, np.int8)
    starts, stops, marks = np.empty((3, room), np.int32)
    offsets = np.zeros_like(units.offsets)
    _split(units.hashes, units.kinds, units.gaps, units.offsets, hashes, starts, stops, marks, numbers, offsets)
    total = offsets[-1]
    return Lines(hashes[:total], starts[:total], stops[:total], marks[:total], numbers[:total], offsets)


@kernel
def _split(
    units: np.ndarray,
    kinds: np.ndarray,
    gaps: np.ndarray,
    unit_offsets: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    marks: np.ndarray,
    numbers: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fills the last six arrays, as `Lines` describes them."""
    line = 0
    for document in range(len(unit_offsets) - 1):
        at, end = unit_offsets[document], unit_offsets[document + 1]
        while at < end:
            start, state, stop_count, mark_count, number_count = at, 0, 0, 0, 0
            gap, opening_end = 0, at + OPENING
            while not gap & AFTER_NEWLINE:
                state = (state + units[np.uint64(at)]) * 0x2545F4914F6CDD1D
                stop_count += gap & AFTER_STOP != 0
                mark_count += gap & AFTER_MARK != 0
                if at < opening_end:
                    number_count += kinds[np.uint64(at)] == _DIGIT
                    if kinds[np.uint64(at)] == _HAN:  # 1949年10月1日 opens a chronicle's line, not a log's
                        opening_end = at
                at += 1
                gap = gaps[np.uint64(at)] if at < end else AFTER_NEWLINE
            hashes[line], starts[line] = state >> 32, start
            stops[line], marks[line], numbers[line] = stop_count, mark_count, number_count
            line += 1
        offsets[document + 1] = line
