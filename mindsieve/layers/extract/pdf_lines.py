"""The lines of one PDF page with their places, by PDFium. It is asked about a few characters of each line only."""

import ctypes
import math
import re
from bisect import bisect_left
from statistics import median

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mindsieve.layers.extract.repair.lines import Line

# PDFium writes U+FFFE in place of a line's last hyphen and its line break.
_LINE = re.compile(r"[^\s\ufffe][^\r\n\ufffe]*\ufffe?")
_FIXED_PITCH = 1
_TYPEWRITER = re.compile(rb"mono(?!type)|monl|courier|consol|menlo|typewriter|cmtt|sftt", re.I)
_WRAP_MARKS = ("←-", "↩", "↵")  # that listings put, in another font, where they break a line
_LONGEST = 1000  # characters; a longer line is neither divided nor added to
_GAP = 1.0  # ems; a wider one parts cells or columns


class PageReader:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page.get_textpage()
        self._raw = self._page.raw
        self._text = self._page.get_text_range(errors="replace")

    def lines(self) -> list[Line]:
        """In the order of the file. A line with wide gaps has its `pieces` too."""
        found: list[Line] = []
        at = units = 0
        for match in _LINE.finditer(self._text):
            units += _utf16_length(self._text[at : match.start()])
            at = match.start()
            text = match[0].rstrip().replace("\ufffe", "-")
            line = self._line(text, units)
            line = line._replace(pieces=self._pieces(line, units))
            found.append(_glued(found.pop(), line) if found and _touches(found[-1], line) else line)
        return found

    def _index(self, text: str, start: int, place: int) -> int:
        """PDFium's number for text[place]. It counts in UTF-16, and counts characters that it gives no text for."""
        return raw.FPDFText_GetCharIndexFromTextIndex(self._raw, start + _utf16_length(text[:place]))

    def _line(self, text: str, start: int) -> Line:
        middle = len(text) - len(text[len(text) // 2 :].lstrip())
        samples = [self._index(text, start, place) for place in (0, middle, len(text) - 1)]
        matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetMatrix(self._raw, samples[1], matrix)
        angle = math.atan2(matrix.b, matrix.a)  # places are measured along the text, so a turned page reads alike
        cos, sin = math.cos(angle), math.sin(angle)
        sizes, heights = [], []
        for index in samples:
            raw.FPDFText_GetMatrix(self._raw, index, matrix)
            raw.FPDFText_GetCharOrigin(self._raw, index, x, y)
            sizes.append(abs(raw.FPDFText_GetFontSize(self._raw, index)) * math.hypot(matrix.c, matrix.d))
            heights.append(x.value * sin - y.value * cos)
        boxes = self._box(samples[0]), self._box(samples[2])
        along = [x * cos + y * sin for box in boxes for x, y in ((box.left, box.bottom), (box.right, box.top))]
        # Chinese fonts have a fixed pitch too.
        is_code = text[0] < "\u2e80" and text[middle] < "\u2e80" and all(map(self._is_typewriter, samples[:2]))
        is_code = is_code and (text.endswith(_WRAP_MARKS) or self._is_typewriter(samples[2]))
        turn = round(angle / (math.pi / 2)) % 4
        return Line(text, min(along), max(along), median(heights), max(median(sizes), 1), is_code, turn=turn)

    def _box(self, index: int) -> raw.FS_RECTF:
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._raw, index, box)
        return box

    def _is_typewriter(self, index: int) -> bool:
        name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
        raw.FPDFText_GetFontInfo(self._raw, index, name, len(name), flags)
        return bool(flags.value & _FIXED_PITCH or _TYPEWRITER.search(name.value))

    def _pieces(self, line: Line, start: int) -> tuple[Line, ...]:
        text = line.text
        if len(text) > _LONGEST:
            return ()
        first, last = self._index(text, start, 0), self._index(text, start, len(text) - 1)
        left, top, right, bottom = (ctypes.c_double() for _ in range(4))
        cuts, reached = [0], math.inf
        for rectangle in range(raw.FPDFText_CountRects(self._raw, first, last - first + 1)):
            raw.FPDFText_GetRect(self._raw, rectangle, left, top, right, bottom)
            if left.value - reached > _GAP * line.size:
                gap = left.value - _GAP * line.size / 2
                cut = bisect_left(
                    range(len(text)), gap, cuts[-1], key=lambda at: self._box(self._index(text, start, at)).left
                )
                cut = len(text) - len(text[cut:].lstrip())
                if cuts[-1] < cut < len(text) and text[cut - 1] == " ":
                    cuts.append(cut)
            reached = right.value
        if len(cuts) == 1:
            return ()
        spans = zip(cuts, [*cuts[1:], len(text)], strict=True)
        return tuple(self._line(text[at:stop].rstrip(), start + _utf16_length(text[:at])) for at, stop in spans)


def _touches(line: Line, following: Line) -> bool:
    """PDFium starts a new line at some raised and lowered characters."""
    size = max(line.size, following.size)
    beside = abs(following.y - line.y) < 0.6 * size and -0.3 * size < following.left - line.right < 0.6 * size
    return beside and len(line.text) < _LONGEST


def _glued(line: Line, following: Line) -> Line:
    main = max(line, following, key=lambda part: len(part.text))
    space = " " * (following.left - line.right > 0.2 * main.size)
    return main._replace(text=line.text + space + following.text, left=line.left, right=following.right, pieces=())


def _utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
