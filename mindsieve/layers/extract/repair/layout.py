"""What a line's neighbours say about it: how far below them it stands, where its margins are, whether it is verse."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from mindsieve.layers.extract.repair.lines import Line, Page, columns, plain_letters
from mindsieve.text.sentences import ENDS_PRINTED_LINE, PAUSES

BULLET = re.compile(r"[•◦▪■□●○◆◇▶►➢✓‣·]|[*–-] ")
_NUMBERED = re.compile(
    r"(\d{1,3}(\.\d{1,3})*[.)]|\(?[a-z]\)|\(\d{1,3}\)|\[\d{1,3}\]) |\d{1,3}(\.\d{1,3})+ [A-Z]|\d{1,3}[.、）]\D|"
    r"[（(][\d一二三四五六七八九十]{1,3}[）)]|[一二三四五六七八九十]{1,3}、|第.{1,6}[章节節条條](\s|$)|[①-⑳¹²³⁰-⁹]"
)
_STOP = re.compile(ENDS_PRINTED_LINE)
LEADERS = re.compile(r"(?: ?[.·…]){6,} ?")
_FIGURE = re.compile(r"(?<!\S)[-+(]?\d[\d.,]*+(?<![.,])[%)]?(?!\S)")
_FIGURES = re.compile(r"(?: [-+(]?[\d.,]+[%)]?){3}$")
_NEIGHBOURS = 5


@dataclass
class Printed:
    """A line, and what its neighbours say about it."""

    line: Line
    page: int
    is_row: bool  # of a table, or of the contents
    below: bool = False  # it stands under the line before it
    close: bool = False  # and with no more than the usual space between them
    margin: float = 0
    edge: float = 0  # the left margin
    is_verse: bool = False

    @property
    def stops(self) -> bool:
        return bool(_STOP.search(self.line.text[-8:]))

    @property
    def is_item(self) -> bool:
        return bool(BULLET.match(self.line.text) or _NUMBERED.match(self.line.text))


def survey(pages: list[Page]) -> list[Printed]:
    lines = [(number, line) for number, page in enumerate(pages) for line in page]
    has_code = not _is_typewritten([line for _, line in lines])
    printed = [
        Printed(line._replace(text=plain_letters(line.text), is_code=line.is_code and has_code), number, _is_row(line))
        for number, line in lines
    ]
    _find_spacing(printed)
    _find_margins(printed)
    _find_verse(printed)
    return printed


def _is_typewritten(lines: list[Line]) -> bool:
    """Whether a font of fixed width is that of the prose too."""
    wordy = sum(line.text[-1].isalpha() and columns(line.text) > 50 for line in lines)
    return sum(line.is_code for line in lines) > 0.9 * len(lines) and wordy > 0.3 * len(lines)


def _find_spacing(printed: list[Printed]) -> None:
    steps: dict[int, Counter[int]] = defaultdict(Counter)  # by size, from one line of a sentence to the next
    for before, each in pairwise(printed):
        upper, line = before.line, each.line
        overlap = line.left < upper.right and upper.left < line.right + 4 * line.size
        each.below = before.page == each.page and line.y > upper.y + line.size / 2 and overlap
        if each.below and alike(upper, line) and not before.stops:
            steps[round(line.size)][round(line.y - upper.y)] += 1
    usual = {size: min(found.most_common(1)[0][0], 2.5 * size) for size, found in steps.items()}
    for before, each in pairwise(printed):
        step = max(usual.get(round(each.line.size), 0), 1.2 * each.line.size)
        each.close = each.below and each.line.y - before.line.y <= 1.25 * step


def _find_margins(printed: list[Printed]) -> None:
    widths = sorted(each.line.width for each in printed if not each.is_row)
    usual_width = widths[len(widths) * 3 // 4] if widths else 0
    for at, each in enumerate(printed):
        line, window = each.line, printed[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
        near = [other.line for other in window if other.page == each.page and alike(other.line, line)]
        near = [other for other in near if abs(other.left - line.left) <= 4 * line.size] or [line]
        each.edge = min(other.left for other in near)
        # Lines that end together mark the margin, even if a formula or an address sticks out past it.
        if sum(abs(other.right - line.right) < 0.3 * line.size for other in near) >= 3:
            each.margin = line.right
        else:  # the longest of a few short lines is not full
            each.margin = max(each.edge + 0.6 * usual_width, *(other.right for other in near))


def _find_verse(printed: list[Printed]) -> None:
    """Blocks in which nearly every line starts with a capital, or ends with a pause."""
    starts = [at for at, each in enumerate(printed) if not each.close]
    for start, stop in pairwise([*starts, len(printed)]):
        lines = [each.line for each in printed[start:stop]]
        most = max(sum(line.text[-1] in PAUSES for line in lines), sum(line.text[0].isupper() for line in lines))
        is_couplet = most == len(lines) == 2 and lines[0].width < 25 * lines[0].size
        for each in printed[start:stop]:
            each.is_verse = is_couplet or most >= max(3, 0.8 * len(lines))


def _is_row(line: Line) -> bool:
    if line.is_row or (
        len(figures := _FIGURE.findall(line.text)) >= 5 and len(" ".join(figures)) > 0.3 * len(line.text)
    ):
        return True
    cells = [piece for piece in line.pieces if len(piece.text) > 3 or piece is not line.pieces[0]]  # less a bullet
    gaps = [after.left - before.right for before, after in pairwise(cells)]
    return max(gaps, default=0) > 2 * line.size or bool(LEADERS.search(line.text) or _FIGURES.search(line.text[-60:]))


def alike(one: Line, other: Line) -> bool:
    return abs(one.size - other.size) <= 0.105 * max(one.size, other.size)
