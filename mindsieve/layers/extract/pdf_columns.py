"""Puts columns in reading order. Most files hold their text in that order already, and are left alone."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import pairwise

from mindsieve.layers.extract.repair.lines import Line

_NARROWEST = 10  # ems; narrower columns are those of a table
_WIDEST_GUTTER = 8  # ems, with the ragged edge of the column before it
_LEAST_LINES = 4
_MOST_COLUMNS = 4


def in_reading_order(lines: list[Line]) -> list[Line]:
    wide = [piece for line in lines for piece in line.pieces or [line] if piece.width >= _NARROWEST * piece.size]
    starts = Counter(round(piece.left) for piece in wide).most_common(_MOST_COLUMNS)
    gutters = sorted(start - 2 for start, count in starts if count >= _LEAST_LINES and _is_gutter(start - 2, wide))
    if not gutters or not _out_of_order([piece for piece in wide if not _crosses(piece, gutters)], gutters):
        return lines
    parts = [
        piece
        for line in lines
        for piece in (line.pieces if line.pieces and not any(_crosses(p, gutters) for p in line.pieces) else [line])
    ]
    dividers = sorted(part.y for part in parts if _crosses(part, gutters))

    def place(part: Line) -> tuple[int, int, float]:
        column = len(gutters) + 1 if _crosses(part, gutters) else bisect_right(gutters, part.left)
        return bisect_left(dividers, part.y), column, round(part.y)

    return sorted(parts, key=place)


def _crosses(line: Line, gutters: list[int]) -> bool:
    return any(line.left < gutter < line.right for gutter in gutters)


def _is_gutter(x: int, wide: list[Line]) -> bool:
    """Whether the lines to the left of x come up to it, as running text does and the cells of a table do not."""
    before = [piece for piece in wide if piece.right <= x]
    near = sum(x - piece.right <= _WIDEST_GUTTER * piece.size for piece in before)
    return near >= max(_LEAST_LINES, 0.4 * len(before))


def _out_of_order(wide: list[Line], gutters: list[int]) -> bool:
    """Whether the file goes across the columns line by line, or starts with one that has another to its left."""
    columns = [bisect_right(gutters, piece.left) for piece in wide]
    steps_back = sum(after < before for before, after in pairwise(columns))
    if steps_back >= max(_LEAST_LINES - 1, min(Counter(columns).values(), default=0) / 2):
        return True
    if steps_back != 1 or 0 not in columns or (first := columns.index(0)) < _LEAST_LINES:
        return False
    return abs(wide[first].y - wide[0].y) < 3 * wide[0].size
