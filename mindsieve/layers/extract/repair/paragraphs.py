"""Rejoins lines into paragraphs. A line goes on in the next when it is full: the next word would not have fitted."""

import re
from itertools import pairwise

from mindsieve.layers.extract.repair.layout import BULLET, LEADERS, Printed, alike, survey
from mindsieve.layers.extract.repair.lines import HAN, UNSPACED, Line, Page, body_size, columns
from mindsieve.layers.extract.repair.words import Joiner
from mindsieve.text.sentences import PAUSES

_FIRST_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_GOES_ON = re.compile(f"[{HAN}]")
_LABEL = re.compile(rf"[{HAN}]{{2,6}}：|[A-Z][\w -]{{1,20}}: ")
_NARROWEST = 11  # ems; shorter lines are cells, labels or verse
_MOST_ASIDES = 120  # lines of footnotes, captions and tables that can stand in the middle of a paragraph


Paragraph = list[Printed]


def reflow(pages: list[Page]) -> str:
    """A line for each paragraph, list item and table row, and code between fences."""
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
            written.append(LEADERS.sub(" ", joiner.join([each.line.text for each in paragraph])))
    return "".join(written[1:])


def find_paragraphs(pages: list[Page], slack: float) -> list[Paragraph]:
    """`slack` is the share of a line's width by which the measure of it can be off."""
    printed = survey(pages)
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
    if last.is_row or (each.is_row and not line.text[0].islower()) or BULLET.match(line.text):
        return False
    if (each.below and not each.close) or not (alike(last.line, line) or line.is_code):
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
    fits = prose and elsewhere and alike(last.line, line) and _is_full(last, line, max(slack, 0.1))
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
