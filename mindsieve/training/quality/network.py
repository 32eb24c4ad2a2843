"""The Transformer classifier, from operators that the CPU and Ascend both have. Import it after `device.start`.

Matrix products are in the device's type. Sums, norms and the softmax stay in float32.
"""

from functools import partial
from typing import Any

import mindspore
import numpy as np
from mindspore import Parameter, Tensor, nn, ops

from mindsieve.config.quality import QualityTraining
from mindsieve.layers.quality.evidence import IDS, SIGNS, TRAITS
from mindsieve.layers.quality.windows import WIDTH

_EMBEDDING = 32  # of an id
_GLANCE = 64
_MASKED = -1e4


def _weights(values: np.ndarray, trained: bool = True) -> Parameter:
    return Parameter(Tensor(values.astype(np.float32)), requires_grad=trained)


class Linear(nn.Cell):
    def __init__(self, inputs: int, outputs: int, dtype: Any, random: np.random.Generator, gain: float = 1) -> None:
        super().__init__()
        self.weight = _weights(random.normal(0, gain / inputs**0.5, (inputs, outputs)))
        self.bias = _weights(np.zeros(outputs))
        self.product, self.precision = ops.MatMul(), dtype

    def construct(self, rows: Tensor) -> Tensor:
        product = self.product(ops.cast(rows, self.precision), ops.cast(self.weight, self.precision))
        return ops.bias_add(ops.cast(product, mindspore.float32), self.bias)


class Block(nn.Cell):
    """Attention and a feed-forward layer, each after a norm. It takes and gives [windows * width, features]."""

    def __init__(self, shape: QualityTraining, dtype: Any, random: np.random.Generator) -> None:
        super().__init__()
        width, gain = shape.width, 0.5 / shape.layers**0.5
        self.heads, self.head_width, self.precision = shape.heads, width // shape.heads, dtype
        self.scale = self.head_width**-0.5
        self.first_norm, self.second_norm = (nn.LayerNorm((width,), epsilon=1e-5) for _ in range(2))
        self.query, self.key, self.value = (Linear(width, width, dtype, random) for _ in range(3))
        self.mix = Linear(width, width, dtype, random, gain)
        self.widen, self.narrow = Linear(width, 4 * width, dtype, random), Linear(4 * width, width, dtype, random, gain)
        self.compare, self.weigh = ops.BatchMatMul(transpose_b=True), ops.BatchMatMul()

    def by_head(self, rows: Tensor, windows: int) -> Tensor:
        rows = ops.reshape(ops.cast(rows, self.precision), (windows, -1, self.heads, self.head_width))
        return ops.transpose(rows, (0, 2, 1, 3))

    def construct(self, state: Tensor, penalty: Tensor) -> Tensor:
        windows, normed = penalty.shape[0], self.first_norm(state)
        queries = self.by_head(self.query(normed) * self.scale, windows)
        likeness = self.compare(queries, self.by_head(self.key(normed), windows))
        attention = ops.cast(ops.softmax(ops.cast(likeness, mindspore.float32) + penalty), self.precision)
        gathered = ops.transpose(self.weigh(attention, self.by_head(self.value(normed), windows)), (0, 2, 1, 3))
        state = state + self.mix(ops.reshape(gathered, state.shape))
        return state + self.narrow(ops.relu(self.widen(self.second_norm(state))))


class Glance(nn.Cell):
    """Judges a window by its traits alone. Its steps cost next to nothing, so it is trained first, on more text."""

    def __init__(self, dtype: Any, typical_traits: np.ndarray, seed: int) -> None:
        super().__init__()
        random = np.random.default_rng(seed)
        self.mean = _weights(typical_traits.mean(0), trained=False)
        self.scale = _weights(1 / (typical_traits.std(0) + 0.01), trained=False)
        self.hidden, self.odds = Linear(TRAITS, _GLANCE, dtype, random), Linear(_GLANCE, 1, dtype, random)

    def impression(self, traits: Tensor) -> Tensor:
        return ops.relu(self.hidden((traits - self.mean) * self.scale))

    def construct(self, traits: Tensor) -> Tensor:
        return self.odds(self.impression(traits))


class Classifier(nn.Cell):
    """Takes the arrays of an Evidence, and gives each window's log-odds of being good: the glance's, corrected."""

    def __init__(self, shape: QualityTraining, dtype: Any, typical_traits: np.ndarray) -> None:
        super().__init__()
        width, random = shape.width, np.random.default_rng([shape.seed, 1])
        self.rebuild = partial(Classifier, shape, typical_traits=typical_traits)
        self.glance = Glance(dtype, typical_traits, shape.seed)
        self.embedding = _weights(random.normal(0, 0.02, (IDS, _EMBEDDING)))
        self.places = _weights(random.normal(0, 0.05, (WIDTH, width)))
        self.from_ids = Linear(_EMBEDDING, width, dtype, random)
        self.from_signs = Linear(SIGNS, width, dtype, random, 2)
        self.from_whole = Linear(_GLANCE, width, dtype, random, 0.1)
        self.blocks = nn.CellList([Block(shape, dtype, random) for _ in range(shape.layers)])
        self.norm = nn.LayerNorm((width,), epsilon=1e-5)
        self.verdict = Linear(width, 1, dtype, random, 0.02)

    def in_precision(self, dtype: Any) -> "Classifier":
        """A copy with the same weights."""
        copy = self.rebuild(dtype)
        for own, copied in zip(self.get_parameters(), copy.get_parameters(), strict=True):
            copied.set_data(Tensor(own.asnumpy()))
        return copy

    def construct(self, ids: Tensor, signs: Tensor, traits: Tensor, mask: Tensor) -> Tensor:
        windows, width = mask.shape
        whole = self.glance.impression(traits)
        embedded = ops.reshape(ops.gather(self.embedding, ops.reshape(ids, (-1,)), 0), (windows * width, -1))
        units = self.from_ids(embedded) + self.from_signs(ops.reshape(signs, (windows * width, -1)))
        units = ops.reshape(units, (windows, width, -1)) + ops.slice(self.places, (0, 0), (width, self.places.shape[1]))
        state = ops.reshape(units + ops.reshape(self.from_whole(whole), (windows, 1, -1)), (windows * width, -1))
        penalty = ops.reshape((1 - mask) * _MASKED, (windows, 1, 1, width))
        for block in self.blocks:
            state = block(state, penalty)
        state = ops.reshape(self.norm(state), (windows, width, -1)) * ops.reshape(mask, (windows, width, 1))
        mean = ops.ReduceSum()(state, 1) / ops.maximum(ops.ReduceSum(keep_dims=True)(mask, 1), 1.0)
        return ops.reshape(self.glance.odds(whole) + self.verdict(mean), (windows,))
