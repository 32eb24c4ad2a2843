"""Reads the pages of a PDF file with PDFium, as lines of text with their positions, in reading order.

Each file is read in a forked process with limits on CPU time and memory, because PDFium cannot be interrupted and a
small file can expand without end in it.
"""

import ctypes
import faulthandler
import gc
import math
import os
import pickle
import re
import resource
import signal
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mindsieve.engine.faults import MachineFault, describe_error, raise_unless_a_document_may_be_at_fault
from mindsieve.engine.isolation import Fault
from mindsieve.layers.extract.repair.printed_line import Line, Page

MOST_MEMORY = 2 << 30  # bytes, on top of the worker's


MOST_CHARACTERS = 20_000_000
_STAMP = 60  # characters; as much as a scanner or a library prints on a page


# PDFium writes U+FFFE in place of a line's last hyphen and its line break.
_LINE = re.compile(r"[^\s\ufffe][^\r\n\ufffe]*\ufffe?")
_FIXED_PITCH = 1
_TYPEWRITER = re.compile(rb"mono(?!type)|monl|courier|consol|menlo|typewriter|cmtt|sftt", re.I)
_WRAP_MARKS = ("←-", "↩", "↵")  # that listings put, in another font, where they break a line
_LONGEST = 1000  # characters; a longer line is neither divided nor added to
_GAP = 1.0  # ems; a wider gap separates cells or columns


_NARROWEST = 10  # ems; narrower columns are those of a table
_WIDEST_GUTTER = 8  # ems, with the ragged edge of the column before it
_LEAST_LINES = 4
_MOST_COLUMNS = 4


class Reading(NamedTuple):
    pages: list[Page]
    status: str | Fault  # "ok", or the reason for dropping the file, which then has no pages
    without_text: int = 0  # how many pages show a picture or a drawing, and have next to no text


def read_in_subprocess(data: bytes, max_pages: int, seconds: float) -> Reading:
    """Runs `read_pages`, and reports a timeout or crash as the status. Raises errors that are not the file's fault."""
    reading, writing = os.pipe()
    with open(reading, "rb") as results, open(writing, "wb") as answer:  # noqa: PTH123
        if not (child := os.fork()):
            try:
                results.close()
                pickle.dump(_outcome(data, max_pages, seconds), answer)
                answer.close()
                os._exit(0)
            finally:
                os._exit(1)
        answer.close()
        result = results.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):  # not the file's fault: the task is retried
        raise OSError("the process that read a PDF was killed")
    if -status == signal.SIGVTALRM:
        return Reading([], Fault("timeout", f"it took over extract.timeout_seconds ({seconds:g})"))
    if status:
        ending = signal.strsignal(-status) if status < 0 else f"status {status}"
        return Reading([], Fault("failed", f"the process that read it crashed ({ending})"))
    if isinstance(outcome := pickle.loads(result), Exception):
        raise outcome
    return outcome


def _outcome(data: bytes, max_pages: int, seconds: float) -> Reading | Exception:
    try:
        has_its_memory = _confine(seconds)
    except Exception as error:
        return MachineFault(f"the process that reads a PDF cannot start: {type(error).__name__}: {error}")
    try:
        return read_pages(data, max_pages)
    except Exception as error:
        if isinstance(error, MemoryError) and has_its_memory:
            return Reading([], Fault("failed", f"it needs over {MOST_MEMORY >> 30} GiB of memory"))
        try:
            raise_unless_a_document_may_be_at_fault(error)
        except Exception as fault:
            return fault
        return Reading([], Fault("failed", describe_error(error, data)))


def _confine(seconds: float) -> bool:
    """Sets the limits. Returns False if the machine's own memory limit is lower than ours."""
    gc.disable()  # a collection would copy all of the worker's memory
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MOST_MEMORY
    given = [most for most in resource.getrlimit(resource.RLIMIT_AS) if most != resource.RLIM_INFINITY]
    resource.setrlimit(resource.RLIMIT_AS, (min([limit, *given]),) * 2)
    for number in (signal.SIGVTALRM, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    return limit <= min(given, default=limit)


def read_pages(data: bytes, max_pages: int) -> Reading:
    try:
        with pdfium.PdfDocument(data) as document:
            if len(document) > max_pages:
                return Reading([], "too_many_pages")
            pages, characters, pictures, drawings = [], 0, 0, 0
            for page in document:
                pages.append(in_reading_order(PageReader(page).lines()))
                found = sum(len(line.text) for line in pages[-1])
                characters += found
                if characters > MOST_CHARACTERS:
                    return Reading([], "too_much_text")
                if found <= _STAMP and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    pictures += 1
                elif not found and raw.FPDFPage_CountObjects(page) > 0:
                    drawings += 1
                page.close()
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        return Reading([], "encrypted" if is_locked else "damaged")
    if not characters and b"%%EOF" not in data[-2048:]:  # PDFium opens some cut files, and finds nothing in them
        return Reading([], "damaged")
    if pictures == len(pages) or (pictures + drawings and not characters):
        return Reading([], "no_text_layer")
    return Reading(pages, "ok", pictures + drawings)


class PageReader:
    """Finds the lines of one page. For speed, it asks PDFium about only a few characters of each line."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page.get_textpage()
        self._raw = self._page.raw
        self._text = self._page.get_text_range(errors="replace")

    def lines(self) -> list[Line]:
        """The lines in the order of the file. A line with wide gaps also has its `pieces`."""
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
    """Whether two lines are really one. PDFium starts a new line at some superscripts and subscripts."""
    size = max(line.size, following.size)
    beside = abs(following.y - line.y) < 0.6 * size and -0.3 * size < following.left - line.right < 0.6 * size
    return beside and len(line.text) < _LONGEST


def _glued(line: Line, following: Line) -> Line:
    main = max(line, following, key=lambda part: len(part.text))
    space = " " * (following.left - line.right > 0.2 * main.size)
    return main._replace(text=line.text + space + following.text, left=line.left, right=following.right, pieces=())


def _utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Sorts the lines column by column. Most files are in that order already, and are left alone."""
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
