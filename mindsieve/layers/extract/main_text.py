"""Finds the main text of one page, with the built-in "fast" engine or with trafilatura.

The fast engine cuts the page into blocks (`blocks`), describes each of them (`features`), scores them with two
gradient-boosted tree models, and writes out the likely ones (`rendering`). The second model also sees the first one's
scores for the blocks nearby. Where the engine has little confidence, trafilatura takes over.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.config.extract import ExtractSettings
from mindsieve.layers.extract import WEIGHTS, MainText
from mindsieve.layers.extract.blocks import Page, parse
from mindsieve.layers.extract.features import Outline
from mindsieve.layers.extract.rendering import Layout, choose, write
from mindsieve.models.trees import Trees

MIN_PROBABILITY = 0.01  # the second model skips a block to which the first gives less than this
_LONGEST_TITLE, _LONGEST_REST = 300, 6000  # characters, and bytes


def main_text(page: pa.LargeStringScalar, markup: str, settings: ExtractSettings) -> MainText:
    """`markup` comes from `prescan`. The result depends neither on the page's URL nor on earlier pages."""
    fast = fast_text(markup, settings) if settings.engine == "fast" else None
    if fast and fast.confidence >= settings.min_confidence:
        return fast
    from mindsieve.layers.extract.trafilatura import trafilatura_text  # slow to import, and many shards never need it

    text = trafilatura_text(page.as_py(), settings)  # with its scripts, since one may hold the article as JSON
    if fast:
        return fast._replace(text=text or fast.text)
    return fast_text(markup, settings) if text is None else MainText(text)


def fast_text(html: str, settings: ExtractSettings) -> MainText:
    page = parse(html)
    if not len(page.blocks):
        return MainText("")
    outline, layout = Outline(page), Layout(page)
    probabilities = load().probabilities(outline)
    kept = choose(outline, layout, probabilities, settings)
    likely, expected = probabilities > 0.5 * probabilities.max(), probabilities * outline.length
    confidence = 2 * expected[likely].sum() / (outline.length[likely].sum() + expected.sum() + 1e-9)
    link_share = outline.linked @ (page.sizes * kept) / max(page.sizes @ kept, 1)
    return MainText(write(page, layout, kept), confidence, page.title[:_LONGEST_TITLE], _rest(page, kept), link_share)


def _rest(page: Page, kept: np.ndarray) -> bytes:
    left = ~kept & (page.sizes < _LONGEST_REST)
    left &= np.cumsum(page.sizes * left) <= _LONGEST_REST
    data = page.data[left.repeat(page.sizes)]
    return np.insert(data, page.sizes[left].cumsum()[:-1], ord("\n")).tobytes()


class Model(NamedTuple):
    """The trained part of the fast engine. Its file holds only arrays of numbers."""

    scores: np.ndarray  # float32, one for each cue (see `features`)
    first: Trees
    second: Trees

    def probabilities(self, outline: Outline) -> np.ndarray:
        """How likely each block is to be main text."""
        features = outline.features(self.scores)
        probabilities = self.first.probabilities(features)
        candidates = np.flatnonzero(probabilities >= MIN_PROBABILITY)
        with_context = np.vstack([features, outline.context(probabilities)]).take(candidates, axis=1)
        probabilities[candidates] = self.second.probabilities(with_context)
        return probabilities

    def save(self, path: Path) -> None:
        np.savez_compressed(path, self.scores.astype(np.float16), *self.first, *self.second)


@cache
def load(path: Path = WEIGHTS) -> Model:
    with np.load(path, allow_pickle=False) as file:
        scores, *arrays = file.values()
    return Model(scores.astype(np.float32), Trees(*arrays[:3]), Trees(*arrays[3:]))
