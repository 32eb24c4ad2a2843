"""Joins printed lines into paragraphs.

A paragraph continues after a line that is full, which means that the next word would not have fitted on it. To know
that, each line is first compared with its neighbours, for its spacing, its margins and whether it is verse.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from mindsieve.layers.extract.repair.hyphenation import Joiner
from mindsieve.layers.extract.repair.printed_line import HAN, UNSPACED, Line, Page, body_size, columns, plain_letters
from mindsieve.text.sentences import ENDS_PRINTED_LINE, PAUSES

_FIRST_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_GOES_ON = re.compile(f"[{HAN}]")
_LABEL = re.compile(rf"[{HAN}]{{2,6}}：|[A-Z][\w -]{{1,20}}: ")
_NARROWEST = 11  # ems; shorter lines are cells, labels or verse
_MOST_ASIDES = 120  # lines of footnotes, captions and tables that can stand in the middle of a paragraph


_BULLET = re.compile(r"[•◦▪■□●○◆◇▶►➢✓‣·]|[*–-] ")
_NUMBERED = re.compile(
    r"(\d{1,3}(\.\d{1,3})*[.)]|\(?[a-z]\)|\(\d{1,3}\)|\[\d{1,3}\]) |\d{1,3}(\.\d{1,3})+ [A-Z]|\d{1,3}[.、）]\D|"
    r"[（(][\d一二三四五六七八九十]{1,3}[）)]|[一二三四五六七八九十]{1,3}、|第.{1,6}[章节節条條](\s|$)|[①-⑳¹²³⁰-⁹]"
)
_STOP = re.compile(ENDS_PRINTED_LINE)
_LEADERS = re.compile(r"(?: ?[.·…]){6,} ?")
_FIGURE = re.compile(r"(?<!\S)[-+(]?\d[\d.,]*+(?<![.,])[%)]?(?!\S)")
_FIGURES = re.compile(r"(?: [-+(]?[\d.,]+[%)]?){3}$")
_NEIGHBOURS = 5


@dataclass
class Printed:
    """A line, with what was found by comparing it with its neighbours."""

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
        return bool(_BULLET.match(self.line.text) or _NUMBERED.match(self.line.text))


Paragraph = list[Printed]


def reflow(pages: list[Page]) -> str:
    """Writes each paragraph, list item and table row as one line, and code between fences."""
    paragraphs = find_paragraphs(pages, slack=0.02)
    joiner = Joiner("\n".join(each.line.text for paragraph in paragraphs for each in paragraph))
    written: list[str] = []
    for before, paragraph in pairwise([[], *paragraphs]):
        first = paragraph[0]
        listed = before and first.close and (len(before) == len(paragraph) == 1 or first.is_item)
        written.append("\n" if listed and not first.line.is_code and not before[0].line.is_code else "\n\n")
        if first.line.is_code:
            written.append(_fenced([each.line for each in paragraph]))
        else:
            written.append(_LEADERS.sub(" ", joiner.join([each.line.text for each in paragraph])))
    return "".join(written[1:])


def find_paragraphs(pages: list[Page], slack: float) -> list[Paragraph]:
    """`slack` is the share by which a line's measured width can be wrong."""
    printed = _describe_lines(pages)
    body = body_size(each.line for each in printed)
    paragraphs: list[Paragraph] = []
    unfinished: Paragraph = []
    asides = 0
    for each in printed:
        if paragraphs and _continues(paragraphs[-1], each, slack):
            current = paragraphs[-1]
        elif unfinished and 0 < asides <= _MOST_ASIDES and _resumes(unfinished[-1], each, slack):
            current = unfinished
        else:
            paragraphs.append(current := [])
        if current is not paragraphs[-1]:  # the asides move in front, to keep the paragraph last
            paragraphs.append(paragraphs.pop(_place_of(current, paragraphs)))
        current.append(each)
        if each.line.size > 0.95 * body and not each.is_row:
            unfinished, asides = current, 0
        else:
            asides += 1
    return paragraphs


def _place_of(paragraph: Paragraph, paragraphs: list[Paragraph]) -> int:
    return next(at for at in reversed(range(len(paragraphs))) if paragraphs[at] is paragraph)


def _is_full(last: Printed, following: Line, slack: float) -> bool:
    line, word = last.line, _FIRST_WORD.match(following.text)
    needed = (columns(word[0] if word else "") + 1) * following.width / columns(following.text)
    return line.width >= _NARROWEST * line.size and line.right + needed >= last.margin - slack * line.width


def _mid_sentence(last: Printed, line: Line) -> bool:
    return not last.stops and (line.text[0].islower() or bool(_GOES_ON.match(line.text)))


def _continues(paragraph: Paragraph, each: Printed, slack: float) -> bool:
    last, line = paragraph[-1], each.line
    if paragraph[0].line.is_code:
        return line.is_code and (each.close or not each.below or line.y - last.line.y < 3 * line.size)
    if last.is_row or (each.is_row and not line.text[0].islower()) or _BULLET.match(line.text):
        return False
    if (each.below and not each.close) or not (_same_size(last.line, line) or line.is_code):
        return False
    if line.is_code and (last.stops or not each.close):
        return False
    if last.line.text[-1] in "-\u2010\xad" and last.line.text[-2:-1].isalpha() and line.text[0].islower():
        return True
    if last.is_verse and (last.line.text[-1] in PAUSES or not line.text[0].islower()):
        return False
    if each.is_item and (last.stops or paragraph[0].is_item or last.line.text[-1] == ";"):
        return False
    if _LABEL.match(line.text) and _LABEL.match(last.line.text):
        return False
    if not each.below:  # the next column or page
        return _resumes(last, each, slack) or _runs_over(last, each)
    # Chinese has no capitals to tell a heading by, so there the line must be a long one.
    goes_on = _mid_sentence(last, line) and (line.text[0].islower() or last.line.width > 30 * line.size)
    if not _is_full(last, line, max(slack, 0.25) if goes_on else slack):
        return False
    shift = (line.left - last.line.left) / line.size
    if len(paragraph) == 1:  # a first line can be indented, or hang out
        return shift < 0.7 or not last.stops or last.is_item
    return abs(shift) < 0.7 or goes_on


def _resumes(last: Printed, each: Printed, slack: float) -> bool:
    """Whether a sentence that broke off at the end of a full line goes on elsewhere, or after an aside."""
    line = each.line
    elsewhere = each.page > last.page or line.left > last.line.right or 0 < line.y - last.line.y < 1.5 * line.size
    prose = not (line.is_code or last.line.is_code or each.is_row or each.is_item or last.is_verse)
    fits = prose and elsewhere and _same_size(last.line, line) and _is_full(last, line, max(slack, 0.1))
    return fits and _mid_sentence(last, line)


def _runs_over(last: Printed, each: Printed) -> bool:
    """Whether a column ends on a line filled to the margin, and the next starts on a long one without an indent."""
    line = each.line
    filled = last.line.right > last.margin - line.size / 2 and _is_full(last, line, 0)
    plain = line.left < each.edge + line.size / 2 and line.width > _NARROWEST * line.size and not each.is_item
    return filled and plain and (each.page > last.page or line.y < last.line.y)


def _fenced(lines: list[Line]) -> str:
    edge, rows = min(line.left for line in lines), []
    for before, line in pairwise([lines[0], *lines]):
        indent = min(round((line.left - edge) / (0.6 * line.size)), 80)
        rows.append("\n" * (line.y - before.y > 1.9 * line.size) + " " * indent + line.text)
    return "\n".join(["```", *rows, "```"])


def _describe_lines(pages: list[Page]) -> list[Printed]:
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
        if each.below and _same_size(upper, line) and not before.stops:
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
        near = [other.line for other in window if other.page == each.page and _same_size(other.line, line)]
        near = [other for other in near if abs(other.left - line.left) <= 4 * line.size] or [line]
        each.edge = min(other.left for other in near)
        # Lines that end together mark the margin, even if a formula or an address sticks out past it.
        if sum(abs(other.right - line.right) < 0.3 * line.size for other in near) >= 3:
            each.margin = line.right
        else:  # the longest of a few short lines is not full
            each.margin = max(each.edge + 0.6 * usual_width, *(other.right for other in near))


def _find_verse(printed: list[Printed]) -> None:
    """Marks as verse the blocks in which nearly every line starts with a capital, or ends with punctuation."""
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
    return max(gaps, default=0) > 2 * line.size or bool(_LEADERS.search(line.text) or _FIGURES.search(line.text[-60:]))


def _same_size(one: Line, other: Line) -> bool:
    return abs(one.size - other.size) <= 0.105 * max(one.size, other.size)
