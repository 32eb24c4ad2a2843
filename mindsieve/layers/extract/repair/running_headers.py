"""Removes running headers, footers and page numbers: the outermost lines that repeat or that count the pages."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from mindsieve.layers.extract.repair.printed_line import Line, Page, body_size

_ROMAN = [
    tens + ones
    for tens in ("", "x", "xx", "xxx")
    for ones in ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
]
PAGE_NUMBER = re.compile(
    r"(?P<word>page|p\.|第)?[ \[(–—·-]{0,3}(?P<number>\d{1,4}|[ivx]{1,7})[ \])–—·-]{0,3}(?P<unit>[页頁])?"
    r"[ ,，]{0,2}((/|of|/? ?共) ?\d{1,4} ?[页頁]?)?",
    re.I,
)
_NUMBER = re.compile(r"(?<![\d.,])\d{1,4}(?![\d.,])")
_NO_LETTERS = re.compile(r"\b[ivx]+$|[\W\d_]")
_NUMBERED_HEADING = re.compile(
    r"(chapter|section|part|article|question|exercise|lesson|step|sonnet|table|figure|fig\.|[图圖表]) ?\d|"
    r"第 ?\d+ ?[章节節条條课課]",
    re.I,
)
_DEPTH = 3  # rows at either end of a page
_LONGEST = 160  # characters
_SHARE = 0.3  # of the pages; odd and even ones can differ


class _Edge(NamedTuple):
    """The top or bottom row of a page."""

    page: int
    lines: list[Line]  # a row
    text: str
    place: tuple[bool, int]  # top or bottom, and the height where that is known
    apart: bool  # from the next row inwards

    @property
    def letters(self) -> str:
        return _NO_LETTERS.sub("", self.text)

    @property
    def forms(self) -> set[str]:
        """Its text, with each number in turn replaced by its difference from the page number."""
        text = " ".join(self.text.split())
        return {f"{text[: at.start()]}{int(at[0]) - self.page:+}{text[at.end() :]}" for at in _NUMBER.finditer(text)}

    @property
    def offsets(self) -> set[int]:
        """The difference between each of its numbers and the page number."""
        last = self.text.lower().rpartition(" ")[2]
        numbers = [_ROMAN.index(last)] if last in _ROMAN else _NUMBER.findall(self.text)
        return {int(number) - self.page for number in numbers}


def without_running_headers(pages: list[Page], placed: bool = True) -> list[Page]:
    """`placed` says that the heights are real, so that a header is at the same height on every page."""
    largest = 1.25 * body_size(line for page in pages for line in page)
    for depth in range(_DEPTH):
        edges = [edge for number, page in enumerate(pages) for edge in _edges(number, page, placed)]
        edges = [edge for edge in edges if len(edge.text) <= _LONGEST and edge.lines[0].size <= largest]
        running = _running(_levelled(edges), sum(map(bool, pages)), placed, outermost=not depth)
        if not running:
            break
        gone = {(edge.page, id(line)) for edge in running for line in edge.lines}
        pages = [[line for line in page if (number, id(line)) not in gone] for number, page in enumerate(pages)]
    return pages


def _edges(number: int, page: Page, placed: bool) -> list[_Edge]:
    edges, page = [], [line for line in page if not line.turn] or page  # a turned table has an upright header
    for top in (True, False) if page else ():
        ordered = sorted(page, key=lambda line: line.y, reverse=not top)
        outer = ordered[0]
        row = sorted((line for line in ordered if abs(line.y - outer.y) < outer.size / 2), key=lambda line: line.left)
        apart = len(row) == len(page) or abs(ordered[len(row)].y - outer.y) > 1.7 * outer.size
        place = top, round(outer.y) if placed else 0
        edges.append(_Edge(number, row, " ".join(line.text.strip() for line in row), place, apart))
    return edges


def _levelled(edges: list[_Edge]) -> list[_Edge]:
    """Gives one place to the rows that stand within a few points of the most usual heights."""
    levels: dict[tuple[bool, int], tuple[bool, int]] = {}
    for (top, height), _ in Counter(edge.place for edge in edges).most_common():
        for near in range(height - 3, height + 4):
            levels.setdefault((top, near), (top, height))
    return [edge._replace(place=levels[edge.place]) for edge in edges]


def _running(edges: list[_Edge], pages: int, placed: bool, outermost: bool) -> list[_Edge]:
    many = max(min(3, max(2, pages - 1)), _SHARE * pages)  # a first page often has no header
    texts = Counter((edge.place, edge.text) for edge in edges)
    counting = Counter((edge.place[0], form) for edge in edges for form in edge.forms)
    paging = Counter((edge.place[0], offset) for edge in edges for offset in edge.offsets)
    bare = [edge for edge in edges if PAGE_NUMBER.fullmatch(edge.text)]
    numbers = Counter((edge.place[0], offset) for edge in bare for offset in edge.offsets)
    openings = Counter((edge.place, edge.letters[:16]) for edge in edges)

    def is_running(edge: _Edge) -> bool:
        if number := PAGE_NUMBER.fullmatch(edge.text):
            says_so = number["unit"] or (number["word"] or "").lower() == "page"
            alone = outermost and pages == 1 and placed and edge.apart and edge.offsets == {1}
            series = max((numbers[edge.place[0], at] for at in edge.offsets), default=0)
            like_headers = any(paging[True, at] >= max(3, many) for at in edge.offsets)  # a chapter's first page
            counts = series >= many or ((series >= 3 or like_headers) and (outermost or edge.apart))
            return bool(says_so or alone or counts)
        if not edge.letters or (edge.lines[0].is_code and not edge.apart):
            return False
        if texts[edge.place, edge.text] >= many:
            return True
        if _NUMBERED_HEADING.match(edge.text) and not (edge.text.isupper() and len(edge.letters) > 16):
            return False
        if any(counting[edge.place[0], form] >= many for form in edge.forms):
            return True
        if not outermost or (placed and not edge.apart):
            return False
        # A header that names the chapter changes, but it has the page's number or the same opening.
        at_an_end = edge.text.split()[0].isdecimal() or edge.text.split()[-1].isdecimal()
        if (
            at_an_end
            and (edge.apart or edge.text[-1] not in ".。")
            and any(paging[edge.place[0], offset] >= max(3, many) for offset in edge.offsets)
        ):
            return True
        return openings[edge.place, edge.letters[:16]] >= 2 and edge.place[0] and edge.text.isupper() and pages > 4

    by_place: dict[tuple[bool, int], list[tuple[_Edge, bool]]] = defaultdict(list)
    for edge in edges:
        by_place[edge.place].append((edge, is_running(edge)))
    running = []
    for found in by_place.values():
        sure = sum(known for _, known in found)
        is_margin = placed and outermost and sure >= max(3, 0.6 * len(found))  # then the rest at this height goes too
        running += [edge for edge, known in found if known or (is_margin and (edge.apart or edge.text.isupper()))]
    # Front matter has other numbers, and a first page its own layout. But there, a header's words are the title.
    known = {
        (edge.place[0], edge.letters)
        for edge in running
        if len(edge.letters) > 8 and not _NUMBERED_HEADING.match(edge.text)
    }
    return running + [
        edge for edge in edges if (edge.place[0], edge.letters) in known and (edge.page or not edge.place[0])
    ]
