"""A printed line, with its position on the page.

Lines of plain text are given positions too: a Latin letter is one unit wide, and an em is two.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # with kana, which also has no spaces
UNSPACED = f"{HAN}\u3000-\u303f\uff01-\uff65"
# Ligatures, and the radicals that fonts give for the characters that look like them.
_PRESENTATION = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")
_SYMBOL_BULLET = re.compile("^[\uf000-\uf0ff](?= )")


class Line(NamedTuple):
    text: str
    left: float
    right: float
    y: float  # of the baseline, growing down the page
    size: float  # an em
    is_code: bool = False
    is_row: bool = False  # known to be no part of a paragraph
    turn: int = 0  # quarter turns; places are measured along the text
    pieces: tuple["Line", ...] = ()  # its parts, if wide gaps divide it

    @property
    def width(self) -> float:
        return self.right - self.left


Page = list[Line]


def plain_letters(text: str) -> str:
    return _SYMBOL_BULLET.sub("•", _PRESENTATION.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))


def columns(text: str) -> int:
    """The approximate width in a terminal, where a character of three bytes counts twice."""
    return (len(text) + len(text.encode()) + 1) // 2


def body_size(lines: Iterable[Line]) -> float:
    """The font size that most of the text has."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=1)
