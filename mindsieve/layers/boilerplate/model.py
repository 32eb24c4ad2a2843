"""Decides which texts are whole pages, and which of their lines are main text.

A text is a whole page only if short lines near its ends are known from the menus and footers of several sites, and
trees that look at those lines agree. Nothing else of it is read, so other text costs little and is never changed.

Other boosted trees then score each line of a page.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindsieve.layers.boilerplate.ends import Ends, Menus
from mindsieve.layers.boilerplate.line_features import Outline
from mindsieve.models.trees import Trees
from mindsieve.text.lines import TextLines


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
