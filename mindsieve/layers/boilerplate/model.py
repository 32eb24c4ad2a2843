"""Decides which texts are whole pages, and which of their lines are main text.

A text is a whole page only if short lines near its ends are known from the menus and footers of several sites, and
trees that look at those lines agree. Nothing else of it is read, so other text costs little and is never changed.

Other boosted trees then score each line of a page.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mindsieve.layers.boilerplate.line_features import Outline
from mindsieve.models.trees import Trees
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
        count = len(lines.offsets) - 1
        is_filled, is_short = lines.sizes > 1, (lines.sizes > 1) & (lines.sizes <= _SHORT_LINE)
        before = np.append(0, is_short.cumsum())
        firsts, shorts = before[lines.offsets[:-1]], np.diff(before[lines.offsets])
        is_candidate = (shorts >= _LEAST_LINES) & ~_is_markdown(lines)
        self.rows = np.flatnonzero(is_candidate)
        short = np.flatnonzero(is_short)
        page = lines.page[short]
        above = before[short] - firsts[page]
        is_near = (np.minimum(above, shorts[page] - 1 - above) < _END_LINES) & is_candidate[page]
        self.chosen = chosen = short[is_near]
        self.outline = Outline(lines.text.take(chosen), np.array([0, len(chosen)]))
        self._owners = self.rows.searchsorted(page[is_near][self.outline.worded])
        place = (chosen - lines.offsets[page[is_near]]) / np.diff(lines.offsets)[page[is_near]]
        self._is_low = place[self.outline.worded] >= 0.5
        data, bounds = buffers(lines.text)
        is_prose = _is_prose(lines)
        prose_before = np.append(0, is_prose.cumsum())
        own, own_page = chosen[self.outline.worded], page[is_near][self.outline.worded]
        self._is_above = prose_before[own + 1] == prose_before[lines.offsets[own_page]]
        self._is_below = prose_before[own] == prose_before[lines.offsets[own_page + 1]]
        sentences = np.bincount(page, is_prose[short], count)
        filled, size = np.bincount(lines.page, is_filled, count), np.diff(bounds[lines.offsets])
        marked = np.bincount(page, _MARKUP[data[bounds[short]]], count)
        short_bytes = np.bincount(page, lines.sizes[short], count)
        shape = [
            shorts,
            shorts / np.maximum(filled, 1),
            short_bytes / np.maximum(size, 1),
            marked / np.maximum(shorts, 1),
            sentences / np.maximum(shorts, 1),
        ]
        self._shape = np.array(shape)[:, self.rows]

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


def _is_prose(lines: TextLines) -> np.ndarray:
    """The lines that are long or end a sentence. A page's menus stand around them, and a manual's between them."""
    data, bounds = buffers(lines.text)
    is_prose, middling = lines.sizes > _SHORT_LINE, np.flatnonzero((lines.sizes > 20) & (lines.sizes <= _SHORT_LINE))
    last = bounds[middling + 1] - 1 - (data[bounds[middling + 1] - 1] == ord("\n"))
    is_prose[middling] = np.isin(data[last], list(b".:")) | ((data[last] == 0x82) & (data[last - 2] == 0xE3))  # or 。
    is_prose[lines.offsets[:-1][np.diff(lines.offsets) > 0]] = False  # a title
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


class Model(NamedTuple):
    """Its file holds only arrays of numbers."""

    menus: Menus
    scores: np.ndarray  # int8 tables for words and for lines: how much more often than usual a cue marks main text
    is_page: Trees
    is_main: Trees

    def page_probabilities(self, lines: TextLines) -> np.ndarray:
        """How likely each text is to be a whole page."""
        ends, found = Ends(lines), np.zeros(len(lines.offsets) - 1)
        features = ends.features(self.menus)
        has_menu = features[0] > 0
        found[ends.rows[has_menu]] = self.is_page.probabilities(features[:, has_menu])
        return found

    def line_probabilities(self, outline: Outline) -> tuple[np.ndarray, np.ndarray]:
        """How likely each line is to be main text, and its features."""
        features = outline.features(self.scores)
        return self.is_main.probabilities(features), features

    def save(self, path: Path) -> None:
        np.savez_compressed(path, self.scores, *self.menus, *self.is_page, *self.is_main)


@cache
def load(path: Path) -> Model:
    with np.load(path, allow_pickle=False) as file:
        scores, *arrays = file.values()
    return Model(Menus(*arrays[:3]), scores, Trees(*arrays[3:6]), Trees(*arrays[6:]))
