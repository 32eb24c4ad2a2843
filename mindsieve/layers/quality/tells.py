"""Which units and pairs of units give bad text away: their log-odds in the worse texts against the better ones.

Counting learns from all the pairs in a second what gradients learn slowly. Each fold has the odds of the others.
"""

import numpy as np

from mindsieve.layers.quality.ngram_table import keys_of
from mindsieve.layers.quality.unit_windows import FOLDS, Windows

FAULTS = (("advertised",), ("translated",), ("spun",), ("rejected", "faulted"))  # each has odds of its own
SHIFT = 32  # of a key, for its row
SCALE = 16  # steps a nat
_PRIOR = 4  # sightings on each side


def learn_tells(windows: Windows, kinds: np.ndarray) -> np.ndarray:
    """int8 [rows, FOLDS, FAULTS], from windows that come in pairs, the better first, and from each pair's kind."""
    rows = 1 << min(max(int(windows.lengths.sum() // 16).bit_length(), 12), 19)
    tells, slots = np.zeros((rows, FOLDS, len(FAULTS)), np.int8), keys_of(windows.units)[:2] >> SHIFT & rows - 1
    for fault, names in enumerate(FAULTS):
        others = []
        for side in (0, 1):
            some = windows.where(2 * np.flatnonzero(np.isin(kinds, names)) + side)
            cells = slots[:, some.places()] * FOLDS + some.folds.repeat(some.lengths)
            seen = np.bincount(cells.ravel(), minlength=rows * FOLDS).reshape(rows, FOLDS).astype(np.float32)
            others.append(seen.sum(1, keepdims=True) - seen + _PRIOR)
        tells[:, :, fault] = np.clip(np.log(others[1] / others[0]) * SCALE, -127, 127).round()
    return tells
