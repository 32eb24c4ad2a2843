"""Scores pages with boosted trees over their features, and names each one's likeliest kind of junk."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindsieve.layers.junk import WEIGHTS, Features
from mindsieve.layers.junk.features import Description
from mindsieve.layers.junk.terms import OWN
from mindsieve.models.trees import Trees


class Scored(NamedTuple):
    features: np.ndarray  # a row for each, and a column for each page
    names: list[str]  # of the rows
    shipped: np.ndarray  # log-odds of junk
    own: np.ndarray  # what the user's weights add to them


class Model(NamedTuple):
    """Its file holds only arrays of numbers."""

    table: np.ndarray  # see `terms.py`
    usual: np.ndarray  # each feature's median among good web pages
    is_junk: Trees
    is_kind: list[Trees]  # for each of KINDS, given that a page is junk
    own_intercept: float = 0

    def score(self, description: Description) -> Scored:
        features, own = description.features(self.table)
        matrix = as_matrix(features)
        return Scored(matrix, list(features), self.is_junk.log_odds(matrix), own + self.own_intercept)

    def kinds(self, features: np.ndarray) -> np.ndarray:
        """Places in KINDS."""
        return np.argmax([trees.log_odds(features) for trees in self.is_kind], axis=0)

    def save(self, path: Path) -> None:
        trees = [array for each in (self.is_junk, *self.is_kind) for array in each]
        np.savez_compressed(path, self.table, self.usual, *trees)


def as_matrix(features: Features) -> np.ndarray:
    return np.array(list(features.values()), np.float32)


def read(path: Path) -> Model:
    with np.load(path, allow_pickle=False) as file:
        table, usual, *arrays = file.values()
    is_junk, *is_kind = (Trees(*arrays[at : at + 3]) for at in range(0, len(arrays), 3))
    return Model(table, usual, is_junk, is_kind)


@cache
def load(own_weights: Path | None = None, digest: str = "") -> Model:
    """The shipped model, with the user's weights if there are any. Their `digest` keeps a worker's copy fresh."""
    model = read(WEIGHTS)
    if own_weights is None:
        return model
    with np.load(own_weights, allow_pickle=False) as file:
        model.table[:, OWN] = file["terms"]
        return model._replace(own_intercept=float(file["intercept"]))
