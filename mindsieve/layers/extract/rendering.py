"""Chooses a page's blocks by their probabilities, and writes each paragraph, list item or table row as a line.

A cell that spans several columns or rows is written once, and a table that only lays out the page gives paragraphs.
Code gets a fence or backticks, which keep `clean` from changing it.
"""

import numpy as np

from mindsieve.config.extract import ExtractSettings
from mindsieve.layers.extract.blocks import (
    BREAKS,
    CODED,
    COLUMN,
    FIRST,
    HOLDER,
    IN_CODE,
    ITEM,
    ORDERED,
    PARENT,
    RAISED,
    STOP,
    STYLE,
    TAG,
    Page,
)
from mindsieve.layers.extract.features import Outline
from mindsieve.layers.extract.tags import CELL, DASH, NAMES, NEWLINE, SPACE, TRAITS, VERBATIM, wide
from mindsieve.text.kernel import kernel

_CUTS = {"precision": 0.7, "balanced": 0.45, "recall": 0.2}
_ATTACHED_CUT = 0.1
_BOILERPLATE = ("menu", "footer", "side", "social", "<form>", "<control>")
_LONGEST_ROW = 400  # bytes; a longer row with several blocks in a cell is page layout, not data
_MOST_ITEM_BLOCKS = 3  # likewise for a list item
_TABLE = NAMES.index("table")
_BAR, _TICK, _CARET, _DOT, _ZERO, _BRACKET, _UNDERSCORE = b"|`^.0[_"
_DASHED, _NUMBERED = 1, 2  # bullets; item n of an <ol> has _NUMBERED + n
_ORDINALS = tuple(map(int.from_bytes, [b"st", b"nd", b"rd", b"th"]))


class Layout:
    """For each block: the table row that it shares a line with (or 0), its column, and any bullet before it."""

    def __init__(self, page: Page) -> None:
        self.row, self.column, self.bullet = found = np.zeros((3, len(page.blocks)), np.int64)
        _find_rows(page.elements, page.offsets, np.zeros(len(page.elements), np.bool_), found)


def choose(outline: Outline, layout: Layout, probabilities: np.ndarray, settings: ExtractSettings) -> np.ndarray:
    # A <nav> is never kept, unless it holds most of the page, as it does when its end tag is missing.
    probabilities = np.where(outline.share[outline.inside("<nav>")] < 0.5, 0, probabilities)
    in_row = layout.row > 0
    if in_row.any():  # a row is kept or left whole
        weights = np.bincount(layout.row, outline.length)[layout.row]
        probabilities = np.where(
            in_row, np.bincount(layout.row, probabilities * outline.length)[layout.row] / weights, probabilities
        )
    # Losing a paragraph costs more than keeping one too many. Losing a link of a word or two costs nothing.
    paragraph, label = (outline.length >= 30) & (outline.linked < 0.2), (outline.length < 3) & (outline.linked > 0.9)
    cut = _CUTS[settings.focus] * min(1, max(probabilities.max(), 0.3) / 0.9)
    kept = probabilities > cut * np.where(paragraph, 2 / 3, np.where(label & ~in_row, 4 / 3, 1))
    page = outline.page
    style = page.elements[page.blocks[:, HOLDER], STYLE]
    if settings.focus != "precision":
        # Code, rows and items read little like prose. A run of them needs a lower probability if it follows kept text.
        attached = (
            (in_row | (layout.bullet > 0) | (style & VERBATIM > 0))
            & (outline.linked < 0.5)
            & (probabilities > _ATTACHED_CUT)
        )
        leader = np.maximum.accumulate(np.where(attached & ~kept, 0, np.arange(len(kept))))
        kept = kept[leader]
        kept |= in_row & (np.bincount(layout.row, kept)[layout.row] > 0)
    if settings.comments != "auto":
        # An element around the start of the main text is the article or the opening post, whatever it is called.
        around = np.maximum(outline.inside("comment"), outline.inside("reply"))
        commented = page.elements[around, FIRST] > np.argmax(kept & (outline.length >= min(10, outline.length.max())))
        if settings.comments == "drop":
            kept &= ~commented
        else:
            boilerplate = np.max([outline.inside(hint) for hint in _BOILERPLATE], axis=0) > around
            kept |= commented & ~boilerplate & (outline.linked < 0.5)
    return kept if settings.tables else kept & ~in_row


def write(page: Page, layout: Layout, kept: np.ndarray) -> str:
    chosen, sizes = np.flatnonzero(kept), page.sizes[kept]
    style = page.elements[page.blocks[chosen, HOLDER], STYLE]
    # Fences shield code from later layers. A <pre> that is most of the page is more likely a mail or a plain document.
    fenced = (style & VERBATIM > 0) & ((style & IN_CODE > 0) | (sizes < 0.8 * sizes.sum()))
    row, column, bullets = layout.row[chosen], layout.column[chosen], layout.bullet[chosen]
    # Lines of <code> with <br> between them are a listing too, and share a fence.
    coded = (style & (IN_CODE | VERBATIM) == IN_CODE) & (row == 0)
    continues = np.zeros(len(chosen) + 1, np.bool_)
    continues[1:-1] = coded[:-1] & coded[1:] & (page.blocks[chosen[1:], BREAKS] > 0) & (bullets[1:] == 0)
    fenced |= continues[:-1] | continues[1:]
    same_line = (row > 0) & (np.diff(row, prepend=0) == 0)
    bars = np.where(same_line, np.diff(column, prepend=0), column).clip(0)
    out = np.empty(10 * sizes.sum() + 24 * len(chosen) + 2 * bars.sum(), np.uint8)
    end = _join(page.data, page.marks, page.offsets, chosen, same_line, bars, bullets, fenced, continues, out)
    return out[1:end].tobytes().decode()


@kernel
def _find_rows(elements: np.ndarray, offsets: np.ndarray, is_layout: np.ndarray, found: np.ndarray) -> None:
    """Fills in the arrays of `Layout`. A row with a table or a listing inside is layout too."""
    for node in range(len(elements) - 1, 0, -1):
        tag, parent = elements[node, TAG], elements[node, PARENT]
        first, stop = elements[node, FIRST], elements[node, STOP]
        long = offsets[elements[parent, STOP]] - offsets[elements[parent, FIRST]] > _LONGEST_ROW
        crowded = TRAITS[tag] & CELL and stop - first > 1 and long
        if stop and (is_layout[node] or tag == _TABLE or TRAITS[tag] & VERBATIM or crowded):
            is_layout[parent] = True
        if tag == ITEM and 0 < stop - first <= _MOST_ITEM_BLOCKS:
            found[2, first] = _NUMBERED + elements[node, COLUMN] if elements[parent, TAG] == ORDERED else _DASHED
    for node in range(1, len(elements)):
        parent = elements[node, PARENT]
        alone = elements[node, FIRST] == elements[parent, FIRST] and elements[node, STOP] == elements[parent, STOP]
        if TRAITS[elements[node, TAG]] & CELL and not is_layout[parent] and not alone:
            for block in range(elements[node, FIRST], elements[node, STOP]):
                found[0, block], found[1, block], found[2, block] = parent, elements[node, COLUMN], 0


@kernel
def _repeat(byte: int, count: int, out: np.ndarray, end: int) -> int:
    for at in range(end, end + count):
        out[at] = byte
    return end + count


@kernel
def _most_ticks(data: np.ndarray, start: int, stop: int) -> int:
    """The longest run of backticks."""
    most = run = 0
    for at in range(start, stop):
        run = run + 1 if data[at] == _TICK else 0
        most = max(most, run)
    return most


@kernel
def _needs_caret(data: np.ndarray, marks: np.ndarray, at: int, stop: int) -> bool:
    """Whether a superscript at `at` would run into a number. `1st` and the note in `1990[2]` read well as they are."""
    if marks[at - 1] & RAISED or not _ZERO <= data[at - 1] <= _ZERO + 9 or data[at] <= SPACE or data[at] == _BRACKET:
        return False
    return at + 1 == stop or (wide(data[at]) << 8 | data[at + 1] | 0x2020) not in _ORDINALS


@kernel
def _write_block(
    data: np.ndarray, marks: np.ndarray, start: int, stop: int, fenced: bool, out: np.ndarray, end: int
) -> int:
    """Writes data[start:stop], with backticks round inline code and ^ before exponents. Gives the new `end`."""
    code_stop = ticks = padding = wide(0)
    for at in range(start, stop):
        byte, mark = data[np.uint64(at)], marks[np.uint64(at)]
        if mark & RAISED and at > start and _needs_caret(data, marks, at, stop):
            out[end] = _CARET
            end += 1
        if mark & CODED and at >= code_stop and byte > SPACE and not fenced:
            for place in range(at, stop):
                if not marks[place] & CODED:
                    break
                code_stop = place + 1 if data[place] > SPACE else code_stop
            ticks, padding = _most_ticks(data, at, code_stop) + 1, wide(byte == _TICK or data[code_stop - 1] == _TICK)
            # `clean` takes a backtick straight after a letter or digit for an apostrophe.
            last = out[end - 1]
            end = _repeat(wide(SPACE), wide(97 <= last | 32 <= 122 or 48 <= last <= 57 or last == _TICK), out, end)
            end = _repeat(wide(SPACE), padding, out, _repeat(wide(_TICK), ticks, out, end))
        out[np.uint64(end)] = byte
        end += 1
        if at + 1 == code_stop:
            end = _repeat(wide(_TICK), ticks, out, _repeat(wide(SPACE), padding, out, end))
            if code_stop < stop and (data[code_stop] == _TICK or data[code_stop] == _UNDERSCORE):  # `a`_ is a link
                end = _repeat(wide(SPACE), wide(1), out, end)
    return end


@kernel
def _write_bullet(bullet: int, out: np.ndarray, end: int) -> int:
    number, power = bullet - _NUMBERED, 1
    while 10 * power <= number:
        power *= 10
    while power and bullet != _DASHED:
        out[end] = _ZERO + number // power % 10
        end, power = end + 1, power // 10
    out[end], out[end + 1] = DASH if bullet == _DASHED else _DOT, SPACE
    return end + 2


@kernel
def _join(
    data: np.ndarray,
    marks: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    same_line: np.ndarray,
    bars: np.ndarray,
    bullets: np.ndarray,
    fenced: np.ndarray,
    continues: np.ndarray,
    out: np.ndarray,
) -> int:
    """Writes each chosen block after a line break or a space, and after its bars or its bullet. Gives the end."""
    end = fence = wide(0)
    for i in range(len(chosen)):
        out[end] = SPACE if same_line[i] else NEWLINE
        end += 1
        for _ in range(bars[i]):
            out[end], out[end + 1] = _BAR, SPACE
            end += 2
        if bullets[i] and not fenced[i]:
            end = _write_bullet(bullets[i], out, end)
        if fenced[i] and not continues[i]:
            last = i
            while continues[last + 1]:
                last += 1
            fence = 3
            for block in chosen[i : last + 1]:  # longer than any that the code shows
                fence = max(fence, _most_ticks(data, offsets[block], offsets[block + 1]) + 1)
            end = _repeat(wide(_TICK), fence, out, end) + 1
            out[end - 1] = NEWLINE
        end = _write_block(data, marks, offsets[chosen[i]], offsets[chosen[i] + 1], fenced[i], out, end)
        if fenced[i] and not continues[i + 1]:
            out[end] = NEWLINE
            end = _repeat(wide(_TICK), fence, out, end + 1)
    return end
