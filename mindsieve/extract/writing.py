"""Chooses a page's blocks by their chances, and writes them: a line a paragraph, list item or table row."""

import numpy as np

from mindsieve.config.extract import ExtractSettings
from mindsieve.extract.blocks import COLUMN, FIRST, HOLDER, IN_CODE, PARENT, STOP, STYLE, TAG, Page
from mindsieve.extract.features import Outline
from mindsieve.extract.tags import CELL, DASH, NAMES, NEWLINE, SPACE, TRAITS, VERBATIM
from mindsieve.text.kernel import kernel

_CUTS = {"precision": 0.7, "balanced": 0.45, "recall": 0.2}
_FAINT = 0.1
_FURNITURE = ("menu", "footer", "side", "social", "<form>", "<control>")
_LONGEST_ROW = 400  # bytes; a longer row with several blocks in a cell is page layout, not data
_MOST_ITEM_BLOCKS = 3  # likewise for a list item
_ITEM, _TABLE = NAMES.index("li"), NAMES.index("table")
_BAR, _TICK = b"|`"


class Layout:
    """For each block: the table row that it shares a line with (or 0), its column, and whether it opens a list item."""

    def __init__(self, page: Page) -> None:
        self.row, self.column, self.bullet = found = np.zeros((3, len(page.blocks)), np.int64)
        _find_rows(page.elements, page.offsets, np.zeros(len(page.elements), np.bool_), found)


def choose(outline: Outline, layout: Layout, chances: np.ndarray, settings: ExtractSettings) -> np.ndarray:
    # The page's own word that something is a menu holds, unless an unclosed tag has swallowed the text.
    chances = np.where(outline.share[outline.inside("<nav>")] < 0.5, 0, chances)
    in_row = layout.row > 0
    if in_row.any():  # a row is kept or left whole
        weights = np.bincount(layout.row, outline.length)[layout.row]
        chances = np.where(in_row, np.bincount(layout.row, chances * outline.length)[layout.row] / weights, chances)
    # Losing a paragraph costs more than keeping one too many. Losing a link of a word or two costs nothing.
    paragraph, label = (outline.length >= 30) & (outline.linked < 0.2), (outline.length < 3) & (outline.linked > 0.9)
    cut = _CUTS[settings.focus] * min(1, max(chances.max(), 0.3) / 0.9)
    kept = chances > cut * np.where(paragraph, 2 / 3, np.where(label & ~in_row, 4 / 3, 1))
    page = outline.page
    style = page.elements[page.blocks[:, HOLDER], STYLE]
    if settings.focus != "precision":
        # Code, rows and items read little like prose. A run of them needs less of a chance if it follows kept text.
        attached = (in_row | (layout.bullet > 0) | (style & VERBATIM > 0)) & (outline.linked < 0.5) & (chances > _FAINT)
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
            furniture = np.max([outline.inside(hint) for hint in _FURNITURE], axis=0) > around
            kept |= commented & ~furniture & (outline.linked < 0.5)
    return kept if settings.tables else kept & ~in_row


def write(page: Page, layout: Layout, kept: np.ndarray) -> str:
    chosen, sizes = np.flatnonzero(kept), page.sizes[kept]
    style = page.elements[page.blocks[chosen, HOLDER], STYLE]
    # Fences shield code from later layers. A <pre> that is most of the page is more likely a mail or a plain document.
    fenced = (style & VERBATIM > 0) & ((style & IN_CODE > 0) | (sizes < 0.8 * sizes.sum()))
    row, column = layout.row[chosen], layout.column[chosen]
    bars = np.where((row > 0) & (np.diff(row, prepend=0) == 0), np.diff(column, prepend=0), -1)
    out = np.empty(3 * sizes.sum() + 12 * len(chosen) + 2 * np.maximum(bars, 0).sum(), np.uint8)
    end = _join(page.data, page.offsets, chosen, bars, layout.bullet[chosen], fenced, out)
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
        if tag == _ITEM and 0 < stop - first <= _MOST_ITEM_BLOCKS:
            found[2, first] = 1
    for node in range(1, len(elements)):
        parent = elements[node, PARENT]
        alone = elements[node, FIRST] == elements[parent, FIRST] and elements[node, STOP] == elements[parent, STOP]
        if TRAITS[elements[node, TAG]] & CELL and not is_layout[parent] and not alone:
            for block in range(elements[node, FIRST], elements[node, STOP]):
                found[0, block], found[1, block], found[2, block] = parent, elements[node, COLUMN], 0


@kernel
def _join(
    data: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    bars: np.ndarray,
    bullets: np.ndarray,
    fenced: np.ndarray,
    out: np.ndarray,
) -> int:
    """Writes each chosen block after a line break, or after bars[i] bars if that is not negative. Gives the end."""
    end = 0
    for i in range(len(chosen)):
        start, stop = offsets[chosen[i]], offsets[chosen[i] + 1]
        out[end] = NEWLINE if bars[i] < 0 else SPACE
        end += 1
        for _ in range(bars[i] if bars[i] >= 0 else bullets[i] * (not fenced[i])):
            out[end], out[end + 1] = DASH if bars[i] < 0 else _BAR, SPACE
            end += 2
        fence = run = 0
        for at in range(start, stop * fenced[i]):
            run = run + 1 if data[at] == _TICK else 0
            fence = max(fence, run + 1, 3)  # longer than any that the code shows
        for at in range(start - fence - (fence > 0), stop + fence + (fence > 0)):
            out[end] = data[at] if start <= at < stop else NEWLINE if at in (start - 1, stop) else _TICK
            end += 1
    return end
