"""The fitted part of the fast engine: scores for cues, and two sets of boosted trees. Its file holds numbers only."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindsieve.layers.extract import WEIGHTS
from mindsieve.layers.extract.features import Outline
from mindsieve.text.kernel import kernel

HOPELESS = 0.01  # the second trees skip a block with less of a chance than this


class Trees(NamedTuple):
    """Full binary trees, a row each. Node n has the children 2n and 2n + 1; the root is 1, and leaves follow on."""

    features: np.ndarray  # uint16
    cuts: np.ndarray  # float32: a greater value goes right
    leaves: np.ndarray  # float32

    def chances(self, features: np.ndarray) -> np.ndarray:
        odds = np.zeros(features.shape[1])
        _add_leaves(*self, np.ascontiguousarray(features), np.empty(len(odds), np.uint32), odds)
        return np.round(1 / (1 + np.exp(-odds)), 6)  # exp's last bit differs between processors


class Model(NamedTuple):
    scores: np.ndarray  # float32, one a cue
    first: Trees
    second: Trees

    def chances(self, outline: Outline) -> np.ndarray:
        """How likely each block is to be main text."""
        features = outline.features(self.scores)
        chances = self.first.chances(features)
        hopeful = np.flatnonzero(chances >= HOPELESS)
        chances[hopeful] = self.second.chances(np.vstack([features, outline.context(chances)]).take(hopeful, axis=1))
        return chances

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
    """Adds each tree's leaf to each block's odds. All blocks take a step together, so no step waits for another."""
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
