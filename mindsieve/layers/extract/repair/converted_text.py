"""Repairs text that another tool took from a PDF. Whatever is not rejoined or removed keeps its layout."""

import re
from itertools import pairwise
from statistics import median

import numpy as np

from mindsieve.layers.extract.repair.hyphenation import Joiner
from mindsieve.layers.extract.repair.paragraphs import Paragraph, find_paragraphs
from mindsieve.layers.extract.repair.printed_line import HAN, Line, Page, columns, plain_letters
from mindsieve.layers.extract.repair.running_headers import PAGE_NUMBER, without_running_headers

_EM, _STEP = 2, 3
_SLACK = 0.12  # letters differ in width, so full lines differ in length
_WIDEST = 150  # columns; a longer line is a whole paragraph
_SHORTEST_PAGE = 5  # lines
_BROKEN = re.compile(rf"[^\W\d][a-z]|[,\xad-][a-z]|[{HAN}]{{2}}")  # the characters around a break in mid-sentence
_CELLS = re.compile(r"\t| {5}| \| ")


def repair_converted(text: str, asked_for: bool) -> str:
    """Unless it was asked for, a text is changed only if it has page numbers or lines that break in mid-sentence."""
    printed = _pages(text)
    lines = [line for page in printed for line in page]
    if not lines or sum(line.is_code for line in lines) > len(lines) / 2:
        return text
    pages = without_running_headers(printed, placed=False)
    paragraphs = find_paragraphs(pages, _SLACK)
    is_printed = asked_for or sum(map(_lost_a_number, printed, pages)) >= max(2, len(pages) / 2)
    is_wrapped = _is_wrapped(paragraphs, is_printed)
    if not (is_wrapped or is_printed):
        return text
    if not is_wrapped:
        paragraphs = sorted(([each] for whole in paragraphs for each in whole), key=lambda p: (p[0].page, p[0].line.y))
    return _written(paragraphs, Joiner(plain_letters(text))) or text


def _is_wrapped(paragraphs: list[Paragraph], is_printed: bool) -> bool:
    """Whether many lines break in mid-sentence and few are much longer. The bar is lower if `is_printed`."""
    widths = [each.line.width for paragraph in paragraphs for each in paragraph]
    joins = [pair for paragraph in paragraphs if not paragraph[0].line.is_code for pair in pairwise(paragraph)]
    broken = [last.line.width for last, each in joins if _BROKEN.match(last.line.text[-1] + each.line.text[0])]
    least, share, odds = (1, 0.05, 2) if is_printed else (3, 0.25, 8)
    if len(broken) < max(least, share * len(widths)):
        return False
    longest = 1.3 * median(broken)
    return len(broken) > odds * sum(width > longest for width in widths)


def _lost_a_number(before: Page, after: Page) -> bool:
    return any(re.search(r"\d", line.text) for line in set(before) - set(after))


def _pages(text: str) -> list[Page]:
    rows = [page.split("\n") for page in text.split("\f")] if "\f" in text else _at_page_numbers(text.split("\n"))
    is_code = iter(_code([row.strip() for page in rows for row in page]))
    pages = []
    for page in rows:
        lines = []
        for number, (row, code) in enumerate(zip(page, is_code, strict=False)):
            if words := row.strip():
                left = columns(row[: len(row) - len(row.lstrip())].expandtabs())
                width = columns(words)
                line = Line(words, left, left + width, _STEP * number, _EM, code)
                lines.append(line._replace(is_row=width > _WIDEST or bool(_CELLS.search(words))))
        pages.append(lines)
    return pages


def _at_page_numbers(rows: list[str]) -> list[list[str]]:
    """Without form feeds, a page ends at each of the longest series of numbers that stand alone and rise by one."""
    ends: dict[int, tuple[int, int]] = {}  # a number → the length and last row of the best series that ends in it
    previous: dict[int, int] = {}
    for at, row in enumerate(rows):
        if (found := PAGE_NUMBER.fullmatch(row.strip())) and found["number"].isdecimal():
            number = int(found["number"])
            length, last = ends.get(number - 1, (0, -_SHORTEST_PAGE))
            if at - last >= _SHORTEST_PAGE and length >= ends.get(number, (0, 0))[0]:
                ends[number], previous[at] = (length + 1, at), last
    length, at = max(ends.values(), default=(0, 0))
    cuts = [len(rows)]
    while length > 1 and at >= 0:
        cuts.append(at + 1)
        at = previous[at]
    return [rows[start:stop] for start, stop in pairwise([0, *reversed(cuts)])]


def _code(rows: list[str]) -> list[bool]:
    """The rows come without their indentation, which on a printed page does not mean code."""
    from mindsieve.text.code import mark_code  # commands that only read a workspace never load numba
    from mindsieve.text.draft import Draft

    draft = mark_code(Draft(b"\0" + "\n".join(rows).replace("\0", " ").encode() + b"\0"))
    starts, stops = np.append(1, draft.find(b"\n") + 1), np.append(draft.find(b"\n"), len(draft.text) - 1)
    return (~draft.in_prose(starts) & ~draft.in_prose(stops - 1)).tolist()


def _written(paragraphs: list[Paragraph], joiner: Joiner) -> str:
    blocks = [
        part for whole in paragraphs for part in ([[each] for each in whole] if whole[0].line.is_code else [whole])
    ]
    written = []
    for before, block in pairwise([blocks[0], *blocks] if blocks else []):
        first, last = block[0], before[-1]
        rows = round((first.line.y - last.line.y) / _STEP) if first.page == last.page else 1 + (not first.line.is_code)
        indent = " " * int(first.line.left) * (len(block) == 1)
        written += ["\n" * max(rows, 1), indent + joiner.join([each.line.text for each in block])]
    return "".join(written[1:])
