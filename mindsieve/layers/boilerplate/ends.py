"""Describes the short lines near the two ends of a text, which tell a whole page from a book, a poem or a manual.

After any change here, the model must be fitted again with benchmarks/fit_boilerplate.py.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mindsieve.layers.boilerplate.line_features import Outline
from mindsieve.text.lines import TextLines
from mindsieve.text.utf8 import buffers

_LEAST_LINES = 5  # short ones
_SHORT_LINE, _END_LINES = 100, 30  # bytes, and how many such lines count at each end of a text
_KNOWN = 24  # the score from which a line is known from menus
_MARKUP = np.isin(np.arange(256), list(b"#`=*>|-+"))  # what opens the lines of Markdown and its like


class Menus(NamedTuple):
    """Scores of int8 that say how much more often pages have something near their ends than other texts do."""

    lines: np.ndarray  # sorted cues, so that no line is taken for a menu's because of a collision in a table
    line_scores: np.ndarray
    word_scores: np.ndarray  # a table of all cues


class Ends:
    """The short lines near the two ends of each text that has enough of them."""

    def __init__(self, lines: TextLines) -> None:
        short = np.flatnonzero((lines.sizes > 1) & (lines.sizes <= _SHORT_LINE))
        firsts, page = short.searchsorted(lines.offsets), lines.page[short]
        is_candidate = (np.diff(firsts) >= _LEAST_LINES) & ~_is_markdown(lines)
        places = np.arange(len(short))
        from_end = np.minimum(places - firsts[page], firsts[page + 1] - 1 - places)
        self.rows, self.chosen = np.flatnonzero(is_candidate), short[(from_end < _END_LINES) & is_candidate[page]]
        self.outline = Outline(lines.text.take(self.chosen), np.array([0, len(self.chosen)]))

        worded, is_prose = self.chosen[self.outline.worded], _is_prose(lines)
        owners, prose_before = lines.page[worded], np.append(0, is_prose.cumsum())
        top, bottom = lines.offsets[owners], lines.offsets[owners + 1]
        self._owners, self._is_low = self.rows.searchsorted(owners), 2 * worded >= top + bottom
        self._is_above = prose_before[worded + 1] == prose_before[top]
        self._is_below = prose_before[worded] == prose_before[bottom]
        self._shape = _shape(lines, short, is_prose)[:, self.rows]

    def features(self, menus: Menus) -> np.ndarray:
        """A column for each of `rows`. The first feature is the number of different lines known from menus."""
        outline, owners, count = self.outline, self._owners, len(self.rows)
        is_first = np.zeros(len(owners), bool)  # a refrain is evidence once
        is_first[np.unique(owners << 32 | outline.line_cues, return_index=True)[1]] = True
        lines = np.maximum(np.bincount(owners, minlength=count), 1)
        places = menus.lines.searchsorted(outline.line_cues).clip(max=len(menus.lines) - 1)
        of_lines = menus.line_scores[places] * (is_first & (menus.lines[places] == outline.line_cues))
        sums = np.append(0, menus.word_scores[outline.word_cues].cumsum(dtype=np.int64))
        of_words = np.diff(sums[outline.offsets]) / np.diff(outline.offsets)
        is_known, is_likely = of_lines >= _KNOWN, (of_words >= _KNOWN) & is_first
        values = (
            is_known,
            is_known & self._is_low,
            is_known & ~self._is_low,
            of_lines,
            is_likely,
            is_likely & self._is_low,
            is_likely & self._is_above,
            is_likely & self._is_below,
            is_known & self._is_above,
            is_known & self._is_below,
        )
        totals = [np.bincount(owners, each, count) for each in values]
        means = [
            np.bincount(owners, each, count) / lines
            for each in (is_known, is_likely, of_words, np.diff(outline.offsets))
        ]
        return np.vstack([*totals, *means, self._shape]).astype(np.float32)


def _shape(lines: TextLines, short: np.ndarray, is_prose: np.ndarray) -> np.ndarray:
    """Each text's short lines: their number, their shares of its lines and bytes, and those of markup and prose."""
    (data, bounds), count = buffers(lines.text), len(lines.offsets) - 1
    values = None, lines.sizes[short], _MARKUP[data[bounds[short]]], is_prose[short]
    shorts, *sums = (np.bincount(lines.page[short], each, count) for each in values)
    totals = np.bincount(lines.page, lines.sizes > 1, count), np.diff(bounds[lines.offsets]), shorts, shorts
    return np.array([shorts, *(np.array([shorts, *sums]) / np.maximum(totals, 1))])


def _is_prose(lines: TextLines) -> np.ndarray:
    """The lines that are long or end a sentence. A page's menus stand around them, and a manual's between them."""
    data, bounds = buffers(lines.text)
    is_prose, middling = lines.sizes > _SHORT_LINE, np.flatnonzero((lines.sizes > 20) & (lines.sizes <= _SHORT_LINE))
    last = bounds[middling + 1] - 1 - (data[bounds[middling + 1] - 1] == ord("\n"))
    is_prose[middling] = np.isin(data[last], list(b".:")) | ((data[last] == 0x82) & (data[last - 2] == 0xE3))  # or 。
    is_prose[lines.offsets[:-1]] = False  # a title
    return is_prose


def _is_markdown(lines: TextLines) -> np.ndarray:
    """A page can have a comment that starts with `#`, but hardly a fence, a lower heading or an underlined title."""
    data, bounds = buffers(lines.text)
    filled = np.flatnonzero(lines.sizes > 1)
    marked = filled[np.isin(data[bounds[filled]], list(b"#`="))]
    text, page = lines.text.take(marked), lines.page[marked]
    is_sure, is_title = (pc.match_substring_regex(text, each).to_numpy(False) for each in (r"^(#{2,6} \S|```)", "^# "))
    place = marked - lines.offsets[page]
    is_underline = pc.match_substring_regex(text, r"^={3,}\s*$").to_numpy(False)
    is_sure |= (is_title & (place == 0)) | (is_underline & (place <= 2))
    return np.bincount(page, is_sure, len(lines.offsets) - 1) > 0
