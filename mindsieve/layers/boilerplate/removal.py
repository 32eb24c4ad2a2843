"""Splits whole pages into their main text and the rest."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.boilerplate import BoilerplateSettings
from mindsieve.layers.boilerplate.line_features import (
    COLON_ENDING,
    ENDING,
    FROM_BOTTOM,
    FROM_HEADLINE,
    FROM_TOP,
    IN_TITLE,
    LINE_CUE,
    OF_TITLE,
    WORDS,
    Outline,
)
from mindsieve.layers.boilerplate.model import Model
from mindsieve.text.lines import TextLines

_SURE = 0.9  # where no line of a page is this likely, the cut falls in proportion, so that its best lines stay
_LONGEST_GAP, _GAP_SHARE = 6, 0.4  # lines, and the share of the cut that they need
_LEAST_HEADLINE = 0.03  # a less likely line that resembles the title is the site's name, or a link
_LONGEST_LABEL = 4  # words
_LEAST_TITLE, _LONGEST_TITLE = 2.5, 300  # words, and characters


class Split(NamedTuple):
    main: pa.LargeStringArray
    rest: pa.LargeStringArray
    title: pa.LargeStringArray  # the first line


def split_pages(text: pa.LargeStringArray, model: Model, settings: BoilerplateSettings) -> Split:
    """All three parts are null for a text that is no whole page."""
    is_page = model.page_probabilities(TextLines(text)) >= settings.min_page_score
    if not is_page.any():
        return Split(*[pa.nulls(len(text), pa.large_string())] * 3)
    places = pa.array(is_page.cumsum() - 1, mask=~is_page)
    return Split(*(part.take(places) for part in _split(text.filter(is_page), model, settings.min_line_score)))


def _split(pages: pa.LargeStringArray, model: Model, cut: float) -> Split:
    """Each page must have a word. Its main text is the title and the lines that are likelier than `cut`."""
    lines = TextLines(pages)
    outline = Outline(lines.text, lines.offsets)
    probabilities, features = model.line_probabilities(outline)
    tops, sizes = outline.pages[:-1], np.diff(outline.pages)
    cuts = cut * np.minimum(np.maximum.reduceat(probabilities, tops) / _SURE, 1)
    chosen = probabilities >= cuts.repeat(sizes)
    chosen |= _in_gaps(chosen, outline.pages) & (probabilities >= _GAP_SHARE * cuts.repeat(sizes))
    chosen[_dangling_labels(chosen, features)] = False
    titles, copies = _titles(tops, probabilities, features)
    chosen[titles], chosen[copies] = True, False
    chosen[_repeated_titles(lines.text, outline, chosen)] = False
    kept = _with_wordless(lines, outline.worded, chosen)
    title = pc.utf8_slice_codeunits(lines.text.take(outline.worded[tops]), 0, _LONGEST_TITLE)
    texts = lines.joined(kept), lines.joined(~kept), title
    return Split(*(pc.utf8_rtrim(text, "\n") for text in texts))


def _in_gaps(chosen: np.ndarray, pages: np.ndarray) -> np.ndarray:
    """The lines of short runs between chosen ones. A hole in a poem or a list does more harm than a stray link."""
    places, sizes = np.arange(len(chosen)), np.diff(pages)
    above = np.maximum.accumulate(np.where(chosen, places, -1))
    below = np.minimum.accumulate(np.where(chosen, places, len(chosen))[::-1])[::-1]
    return (above >= pages[:-1].repeat(sizes)) & (below < pages[1:].repeat(sizes)) & (below - above <= _LONGEST_GAP + 1)


def _dangling_labels(chosen: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Short lines with a colon that end a run of chosen ones, and so introduce something that has gone."""
    labels = np.flatnonzero(chosen & (features[ENDING] == COLON_ENDING) & (features[WORDS] <= _LONGEST_LABEL))
    labels = labels[(features[FROM_TOP, labels] > 0) & (features[FROM_BOTTOM, labels] > 1)]
    return labels[chosen[labels - 1] & ~chosen[labels + 1]]


def _titles(tops: np.ndarray, probabilities: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The headline, which lacks the site's name, or else the first line unless that is a menu's.

    Then the first lines that are mostly a copy of their headline.
    """
    distances = -features[FROM_HEADLINE, tops].astype(np.int64)
    headlines = tops + distances.clip(0)
    has_headline = (distances > 0) & (probabilities[headlines] >= _LEAST_HEADLINE)
    has_title = (features[WORDS, tops] >= _LEAST_TITLE) & (features[LINE_CUE, tops] > -0.1)
    is_copy = has_headline & (features[IN_TITLE, headlines] > 0.85) & (features[OF_TITLE, headlines] > 0.5)
    return np.where(has_headline, headlines, tops)[has_headline | has_title], tops[is_copy]


def _repeated_titles(lines: pa.LargeStringArray, outline: Outline, chosen: np.ndarray) -> np.ndarray:
    """A page's second chosen line, where it is the first once more."""
    places = np.flatnonzero(chosen)
    firsts, ends = places.searchsorted(outline.pages[:-1]), places.searchsorted(outline.pages[1:])
    firsts = firsts[firsts + 1 < ends]
    first, second = (lines.take(outline.worded[places[each]]) for each in (firsts, firsts + 1))
    return places[firsts + 1][pc.equal(first, second).to_numpy(zero_copy_only=False)]


def _with_wordless(lines: TextLines, worded: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which of all lines stay. One without a word, such as a blank line or a brace, goes with the line above it."""
    kept, leaders = np.zeros(len(lines.page), bool), np.zeros(len(lines.page), np.int64)
    kept[worded] = chosen
    leaders[lines.offsets[:-1]], leaders[worded] = lines.offsets[:-1], worded
    return kept[np.maximum.accumulate(leaders)]
