"""Evaluates gradient-boosted trees. They only compare and add, so every processor gives the same result."""

from typing import NamedTuple

import numpy as np

from mindsieve.text.kernel import kernel

_BLOCK = 256  # items whose features stay in the processor's cache while all the trees look at them


class Trees(NamedTuple):
    """Full binary trees, one in each row. Node 1 is the root, n has children 2n and 2n + 1, and leaves are last."""

    features: np.ndarray  # uint16
    cuts: np.ndarray  # float32: a greater value goes right
    leaves: np.ndarray  # float32

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """`features` is a float32 matrix with a row for each feature and a column for each item."""
        odds = np.zeros(features.shape[1])
        block, nodes = np.empty(len(features) * _BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
        _add_leaves(*self, np.ascontiguousarray(features), block, nodes, odds)
        return odds

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return probabilities(self.log_odds(features))


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    return np.round(1 / (1 + np.exp(-log_odds)), 6)  # exp's last bit differs between processors


@kernel
def _add_leaves(
    tested: np.ndarray,
    cuts: np.ndarray,
    leaves: np.ndarray,
    features: np.ndarray,
    block: np.ndarray,
    nodes: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Adds each tree's leaf to each item's log-odds. Items descend together, so that their steps can overlap."""
    width, stride = leaves.shape[1], np.uint32(_BLOCK)
    for first in range(0, len(odds), _BLOCK):
        count, sums = min(_BLOCK, len(odds) - first), odds[first:]
        for feature in range(len(features)):
            values, copied = features[feature, first:], block[feature * _BLOCK :]
            for item in range(count):
                copied[item] = values[item]
        for tree in range(len(leaves)):
            own_tested, own_cuts, own_leaves = tested[tree], cuts[tree], leaves[tree]
            root, left, right = (
                block[own_tested[1] * _BLOCK :],
                block[own_tested[2] * _BLOCK :],
                block[own_tested[3] * _BLOCK :],
            )
            top, low, high = own_cuts[1], own_cuts[2], own_cuts[3]
            for item in range(count):  # the first two levels need no look-ups, so they become vector instructions
                is_right, below_left, below_right = root[item] > top, left[item] > low, right[item] > high
                nodes[item] = 6 + below_right if is_right else 4 + below_left
            reached = 4
            while reached < width:
                for item in range(np.uint32(count)):
                    node = nodes[item]
                    nodes[item] = node + node + (block[own_tested[node] * stride + item] > own_cuts[node])
                reached *= 2
            for item in range(count):
                sums[item] += own_leaves[np.uint64(nodes[item] - width)]
