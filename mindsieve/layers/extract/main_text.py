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
from mindsieve.layers.extract import WEIGHTS
from mindsieve.layers.extract.blocks import parse
from mindsieve.layers.extract.features import Outline
from mindsieve.layers.extract.rendering import Layout, choose, write
from mindsieve.text.kernel import kernel

MIN_PROBABILITY = 0.01  # the second model skips a block to which the first gives less than this


class FastText(NamedTuple):
    text: str
    confidence: float  # the F1 score that the model expects for its choice of blocks


def main_text(page: pa.LargeStringScalar, markup: str, settings: ExtractSettings) -> str:
    """`markup` comes from `prescan`. The result depends neither on the page's URL nor on earlier pages."""
    fast = fast_text(markup, settings) if settings.engine == "fast" else None
    if fast and fast.confidence >= settings.min_confidence:
        return fast.text
    from mindsieve.layers.extract.trafilatura import trafilatura_text  # slow to import, and many shards never need it

    text = trafilatura_text(page.as_py(), settings)  # with its scripts, since one may hold the article as JSON
    if fast:
        return text or fast.text
    return fast_text(markup, settings).text if text is None else text


def fast_text(html: str, settings: ExtractSettings) -> FastText:
    page = parse(html)
    if not len(page.blocks):
        return FastText("", 0.0)
    outline, layout = Outline(page), Layout(page)
    probabilities = load().probabilities(outline)
    kept = choose(outline, layout, probabilities, settings)
    likely, expected = probabilities > 0.5 * probabilities.max(), probabilities * outline.length
    confidence = 2 * expected[likely].sum() / (outline.length[likely].sum() + expected.sum() + 1e-9)
    return FastText(write(page, layout, kept), confidence)


class Trees(NamedTuple):
    """Full binary trees, one in each row. Node 1 is the root, n has children 2n and 2n + 1, and leaves are last."""

    features: np.ndarray  # uint16
    cuts: np.ndarray  # float32: a greater value goes right
    leaves: np.ndarray  # float32

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        odds = np.zeros(features.shape[1])
        _add_leaves(*self, np.ascontiguousarray(features), np.empty(len(odds), np.uint32), odds)
        return np.round(1 / (1 + np.exp(-odds)), 6)  # exp's last bit differs between processors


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


@kernel
def _add_leaves(
    tested: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, features: np.ndarray, nodes: np.ndarray, odds: np.ndarray
) -> None:
    """Adds each tree's leaf to each block's log-odds. Blocks descend together, so that their steps can overlap."""
    width = leaves.shape[1]
    for tree in range(len(leaves)):
        for block in range(len(odds)):
            nodes[block] = 1
        reached = 1
        while reached < width:
            for block in range(len(odds)):
                node = nodes[block]
                nodes[block] = node + node + (features[tested[tree, node], np.uint64(block)] > cuts[tree, node])
            reached *= 2
        for block in range(len(odds)):
            odds[block] += leaves[tree, np.uint64(nodes[block] - width)]
