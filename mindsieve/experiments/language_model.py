"""The small language model that both experiments train. Import it after `device.start`.

Weights and the optimiser are in float32, and matrix products are in the device's type. Every graph has one shape, and
is compiled once for all seeds and variants. Whatever needs a branch, such as clipping and the loss scale, is decided on
the host.

The model has Llama's architecture with tied embeddings, attends across documents, and trains on a single device.
"""

import math
from dataclasses import dataclass
from typing import Any

import mindspore
import numpy as np
from mindspore import Tensor, mutable, nn, ops

from mindsieve.config.errors import RunFailed
from mindsieve.config.options import Size
from mindsieve.experiments.model_shapes import Windows, architecture
from mindsieve.models.decoder import Decoder, random_weights

_CLIP_NORM = 1.0
_FIRST_SCALE, _GROWTH_STEPS = 2.0**16, 1000  # the loss scale doubles after so many steps without an overflow
_TEMPERATURE = 0.8


class Diverged(RunFailed):
    """The gradient is not finite at any loss scale."""


@dataclass(frozen=True)
class Gradient:
    losses: np.ndarray  # of each window: the sum over its scored tokens
    norm: float  # before clipping
    scaled: tuple[Tensor, ...]
    scale: float


class Model:
    def __init__(self, size: Size, vocabulary: int, dtype: Any) -> None:
        """`dtype` is the type of matrix products. Call `reset` before each training."""
        self.size, self.config = size, architecture(size, vocabulary)
        blank = {name: np.zeros(shape, np.float32) for name, shape in self.config.shapes().items()}
        self._graphs = _Graphs(Decoder(self.config, blank, size.context, dtype))

    def reset(self, seed: int) -> None:
        """Starts again from the random weights of that seed."""
        optimiser, first = self._graphs.optimiser, random_weights(self.config, seed)
        for weights, values in zip(optimiser.parameters, first.values(), strict=True):
            ops.assign(weights, Tensor(values))
        for moment in (*optimiser.moments1, *optimiser.moments2):
            ops.assign(moment, ops.zeros_like(moment))
        self._scale, self._good_steps = _FIRST_SCALE, 0

    def gradient(self, windows: Windows, tokens: int | None = None) -> Gradient:
        """The gradient of the loss per token, or of the summed loss over `tokens`. Overflow lowers the loss scale."""
        tokens = tokens or max(int(windows.scored.sum()), 1)
        while self._scale >= 1:
            losses, total = [], None
            for ids, targets, scored in windows.passes(self.size.pass_windows):
                weights = scored * np.float32(self._scale / tokens)
                found, more = self._graphs.backward(*map(Tensor.from_numpy, (ids, targets, weights)))
                total = more if total is None else self._graphs.add(mutable(total), mutable(more))
                losses.append((found.asnumpy() * scored).sum(axis=1))
            norm = math.sqrt(self._graphs.square(mutable(total)).asnumpy()) / self._scale
            if total is not None and math.isfinite(norm):
                return Gradient(np.concatenate(losses)[: len(windows.ids)], norm, total, self._scale)
            self._scale, self._good_steps = self._scale / 4, 0
        raise Diverged("the gradient is no longer finite; train with a lower --learning-rate")

    def update(self, gradient: Gradient, rate: float) -> None:
        factor = _CLIP_NORM / max(gradient.norm, _CLIP_NORM) / gradient.scale
        ops.assign(self._graphs.optimiser.learning_rate, Tensor(float(rate), mindspore.float32))
        self._graphs.update(mutable(gradient.scaled), Tensor(factor, mindspore.float32))
        self._good_steps += 1
        if self._good_steps == _GROWTH_STEPS:
            self._scale, self._good_steps = 2 * self._scale, 0

    def losses(self, windows: Windows) -> np.ndarray:
        """The sum of -ln P over each window's scored tokens."""
        sums = [
            (self._graphs.forward(Tensor.from_numpy(ids), Tensor.from_numpy(targets)).asnumpy() * scored).sum(axis=1)
            for ids, targets, scored in windows.passes(self.size.pass_windows)
        ]
        return np.concatenate(sums, dtype=float)[: len(windows.ids)]

    def continued(self, prompt: np.ndarray, count: int, seed: int) -> np.ndarray:
        """The next `count` tokens, drawn at random. They and the prompt must fit in a window."""
        random, ids = np.random.default_rng(seed), np.zeros((1, self.size.context), np.int32)
        ids[0, : len(prompt)] = prompt
        for at in range(len(prompt), len(prompt) + count):
            logits = self._graphs.logits(Tensor(ids), Tensor([at - 1], mindspore.int32)).asnumpy()[0]
            ids[0, at] = (logits / _TEMPERATURE + random.gumbel(size=len(logits))).argmax()
        return ids[0, len(prompt) :][:count]


class _Graphs(nn.Cell):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__(auto_prefix=False)
        self.decoder = decoder
        self.optimiser = nn.AdamWeightDecay(decoder.weights, 1.0, beta2=0.95, eps=1e-8)
        self.differentiate = mindspore.value_and_grad(self._loss, None, self.optimiser.parameters, has_aux=True)

    def _loss(self, ids: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        losses = self.decoder(ids, targets)
        return ops.ReduceSum()(losses * weights), losses

    @mindspore.jit
    def backward(self, ids: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        (_, losses), gradients = self.differentiate(ids, targets, weights)
        return losses, gradients

    @mindspore.jit
    def add(self, some: tuple[Tensor, ...], more: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple([some[at] + more[at] for at in range(len(some))])

    @mindspore.jit
    def square(self, gradients: tuple[Tensor, ...]) -> Tensor:
        return ops.addn([ops.ReduceSum()(each * each) for each in gradients])

    @mindspore.jit
    def update(self, gradients: tuple[Tensor, ...], factor: Tensor) -> Tensor:
        return ops.depend(factor, self.optimiser(tuple([each * factor for each in gradients])))

    @mindspore.jit
    def forward(self, ids: Tensor, targets: Tensor) -> Tensor:
        return self.decoder(ids, targets)

    @mindspore.jit
    def logits(self, ids: Tensor, places: Tensor) -> Tensor:
        return self.decoder.logits(ids, places)
