"""Lists where a text has punctuation, so that the many searches for it share one pass."""

import numpy as np

from mindsieve.text.kernel import kernel


def locate(data: np.ndarray, table: np.ndarray) -> np.ndarray:
    places = np.empty(len(data) + 1, np.int64)  # pages that are never written cost nothing
    return places[: _locate(data, table, places)]


@kernel
def _locate(data: np.ndarray, table: np.ndarray, places: np.ndarray) -> int:
    """Writes the place of each byte that is true in the table, without a branch, and returns how many there are."""
    count = np.uint64(0)
    for at in range(len(data)):
        places[count] = at
        count += np.uint64(table[data[np.uint64(at)]])
    return int(count)
