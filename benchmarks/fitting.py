"""What the scripts that fit the shipped models share. It needs LightGBM, from the `fit` dependency group."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import lightgbm
import numpy as np

from mindsieve.models.trees import Trees

_REPEATABLE = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}
_LEAST_SITES = 3


def voted_scores(pages: Iterable[tuple[str, np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted cues and their scores, from each page's site, its cues and a value for each.

    A site has one vote on a cue, and a cue needs three sites.
    """
    by_site = defaultdict(list)
    for site, cues, values in pages:
        by_site[site].append((cues, values))
    votes = [mean_by_cue(*map(np.concatenate, zip(*by_site[site], strict=True))) for site in sorted(by_site)]
    all_cues, values = map(np.concatenate, zip(*votes, strict=True))
    cues, places, sites = np.unique(all_cues, return_inverse=True, return_counts=True)
    scores = np.round(np.bincount(places, values) / (sites + 5) * 128) / 128
    return cues[sites >= _LEAST_SITES], scores[sites >= _LEAST_SITES]


def mean_by_cue(cues: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique(cues, return_inverse=True)
    return distinct, np.bincount(places, values) / np.bincount(places)


def as_table(cues: np.ndarray, scores: np.ndarray, size: int) -> np.ndarray:
    table = np.zeros(size, np.float32)
    table[cues % size] = scores
    return table


def boosted_trees(rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]], settings: dict[str, Any]) -> Trees:
    """From groups of features, labels between 0 and 1, and weights. `settings` are LightGBM's."""
    features = np.hstack([matrix[:, weights > 0] for matrix, _, weights in rows]).T
    labels = np.concatenate([labels[weights > 0] for _, labels, weights in rows])
    weights = np.concatenate([weights[weights > 0] for _, _, weights in rows])
    settings = {"objective": "cross_entropy"} | _REPEATABLE | settings
    booster = lightgbm.train(settings, lightgbm.Dataset(features, labels, weight=weights))
    dumped, width = booster.dump_model()["tree_info"], 1 << settings["max_depth"]
    trees = Trees(*(np.zeros((len(dumped), width), kind) for kind in (np.uint16, np.float32, np.float32)))

    def place(tree: int, at: int, node: dict[str, Any]) -> None:
        if at >= width:
            trees.leaves[tree, at - width] = node["leaf_value"]
            return
        trees.features[tree, at], trees.cuts[tree, at] = node.get("split_feature", 0), node.get("threshold", 0)
        place(tree, 2 * at, node.get("left_child", node))  # an early leaf fills all the leaves below it
        place(tree, 2 * at + 1, node.get("right_child", node))

    for tree, entry in enumerate(dumped):
        place(tree, 1, entry["tree_structure"])
    return trees
