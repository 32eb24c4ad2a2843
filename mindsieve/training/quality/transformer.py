"""Defines the quality Transformer, trains it by binary cross-entropy, and exports it. Import it after `device.start`.

A small MLP scores a window from its window features, and the Transformer adds a correction from the unit features. Only
operators that both the CPU and Ascend have are used. Matrix products are in the device's type, while sums, norms and
the softmax stay in float32.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mindspore
import numpy as np
from mindspore import Parameter, Tensor, nn, ops
from safetensors.numpy import load_file, save_file

from mindsieve.config.errors import RunFailed
from mindsieve.config.options import QualityTraining
from mindsieve.config.section import Device
from mindsieve.io.locations import draft_of
from mindsieve.layers.quality.mindir import BATCH_UNITS, graph_file
from mindsieve.layers.quality.unit_windows import WIDTH, WIDTHS
from mindsieve.layers.quality.window_features import (
    IDS,
    UNIT_FEATURES,
    WINDOW_FEATURES,
    Features,
    Reference,
    compute_features,
    window_features,
)
from mindsieve.training.learning_rates import learning_rates
from mindsieve.training.quality.examples import Examples

_EMBEDDING = 32  # the width of an id's embedding
_MLP_WIDTH = 64
_MASKED = -1e4

CHECKPOINT_SECONDS = 60.0
_MLP_PAIRS, _MLP_EPOCHS, _MOST_MLP_STEPS = 256, 16, 5000
_LOSS_SCALE = 256.0  # keeps small gradients from vanishing in half precision


def fit(
    settings: QualityTraining,
    dtype: Any,
    reference: Reference,
    examples: Examples,
    checkpoint: Path,
    say: Callable[[str], None],
) -> "Classifier":
    """Continues from the checkpoint if there is one, and ends with the same weights as an uninterrupted run.

    The MLP learns from all the examples, and the Transformer from the first `settings.pairs`.
    """
    windows, per_window = examples.windows, window_features(reference, examples.windows)
    plan, relative = _plan(settings, examples), np.array([pair.is_relative for pair in examples.pairs])
    network, peak = Classifier(settings, dtype, per_window), settings.learning_rate or min(0.1 / settings.width, 0.01)
    trained = [weights for weights in network.trainable_params() if not weights.name.startswith("glance.")]
    step = Step(network, trained, peak, len(plan))
    state = {weights.name: weights for weights in step.get_parameters() if "learning_rate" not in weights.name}
    if checkpoint.exists():
        for name, values in load_file(checkpoint).items():
            state[name].set_data(Tensor(values))
    if done := int(step.optimiser.global_step.asnumpy()[0]):
        say(f"Going on from step {done:,} of {len(plan):,}.")
    else:
        _fit_mlp(network.glance, per_window.reshape(len(relative), 2, -1), relative, settings.seed)

    losses, saved = [], time.monotonic()
    for number, (width, chosen) in enumerate(plan[done:], done + 1):
        both = windows.where((2 * chosen[:, None] + [0, 1]).ravel())
        losses.append(
            step.take(relative[chosen], *compute_features(reference, both, 2 * _pairs_a_step(settings, width), width))
        )
        if number == len(plan) or time.monotonic() - saved >= CHECKPOINT_SECONDS:
            with draft_of(checkpoint) as draft:
                save_file({name: each.asnumpy() for name, each in state.items()}, draft)
            say(f"Step {number:,} of {len(plan):,}: loss {np.mean(losses):.3f}.")
            losses, saved = [], time.monotonic()
    return network


def _fit_mlp(mlp: "WindowMlp", per_window: np.ndarray, relative: np.ndarray, seed: int) -> None:
    steps = min(-(-_MLP_EPOCHS * len(per_window) // _MLP_PAIRS), _MOST_MLP_STEPS)
    step = Step(mlp, mlp.trainable_params(), 0.01, steps)
    for chosen in np.random.default_rng(seed).integers(len(per_window), size=(steps, _MLP_PAIRS)):
        step.take(relative[chosen], per_window[chosen].reshape(2 * _MLP_PAIRS, -1))


def _plan(settings: QualityTraining, examples: Examples) -> list[tuple[int, np.ndarray]]:
    """The window width and the pairs of each training step."""
    random = np.random.default_rng(settings.seed)
    buckets = np.searchsorted(WIDTHS, examples.part(0, settings.pairs).windows.lengths[::2])
    plan = []
    for _ in range(settings.epochs):
        steps = []
        for bucket, width in enumerate(WIDTHS):
            members, room = random.permutation(np.flatnonzero(buckets == bucket)), _pairs_a_step(settings, width)
            steps += [(width, members[first : first + room]) for first in range(0, len(members), room)]
        plan += [steps[at] for at in random.permutation(len(steps))]
    return plan


def _pairs_a_step(settings: QualityTraining, width: int) -> int:
    return settings.batch_units // (2 * width)


def export_graphs(network: Any, folder: Path, device: Device) -> None:
    """Writes a MindIR graph of static shape for each window width."""
    import mindspore

    for width in WIDTHS:
        path, blank = graph_file(folder, device, width), Features.blank(BATCH_UNITS[device] // width, width)
        mindspore.export(network, *map(mindspore.Tensor, blank), file_name=str(path), file_format="MINDIR")
        path.chmod(folder.stat().st_mode & 0o666)  # MindSpore makes it readable by its owner only


class Step(nn.Cell):
    """One update from a batch whose rows are pairs, the better text first."""

    def __init__(self, network: nn.Cell, trained: list[Parameter], peak: float, steps: int) -> None:
        super().__init__(auto_prefix=False)
        self.network = network
        self.optimiser = nn.Adam(trained, Tensor(learning_rates(peak, steps)), beta2=0.99)
        self.differentiate = mindspore.value_and_grad(self.loss, None, self.optimiser.parameters)
        self.cross_entropy = ops.SigmoidCrossEntropyWithLogits()

    def loss(self, weights: Tensor, *inputs: Tensor) -> Tensor:
        """Each pair has three terms: its first text is good, its second is bad, and the first beats the second."""
        better, worse = ops.split(ops.reshape(self.network(*inputs), (-1, 2)), 1, 1)
        logits = ops.concat((better, -worse, better - worse), 1)
        return ops.ReduceSum()(self.cross_entropy(logits, ops.ones_like(logits)) * weights) * _LOSS_SCALE

    @mindspore.jit
    def construct(self, weights: Tensor, *inputs: Tensor) -> Tensor:
        loss, gradients = self.differentiate(weights, *inputs)
        return ops.depend(loss / _LOSS_SCALE, self.optimiser(gradients))

    def take(self, relative: np.ndarray, *inputs: np.ndarray) -> float:
        """Returns the loss. `relative` marks the pairs that only have the third term. Rows beyond it are padding."""
        weights = np.zeros((len(inputs[0]) // 2, 3), np.float32)
        weights[: len(relative)] = np.where(relative[:, None], [0, 0, 1], [1, 1, 1]) / weights.size
        loss = float(self(*map(Tensor.from_numpy, (weights, *inputs))).asnumpy())
        if not np.isfinite(loss):
            raise RunFailed(f"the loss has become {loss}; train with a lower --learning-rate")
        return loss


class Classifier(nn.Cell):
    """Takes the arrays of `Features`, and returns each window's log-odds of being good."""

    def __init__(self, shape: QualityTraining, dtype: Any, typical: np.ndarray) -> None:
        super().__init__()
        width, random = shape.width, np.random.default_rng([shape.seed, 1])
        self.rebuild = partial(Classifier, shape, typical=typical)
        # These attributes name the weights in checkpoints and MindIR files. `glance` is the MLP, `verdict` the head.
        self.glance = WindowMlp(dtype, typical, shape.seed)
        self.embedding = _weights(random.normal(0, 0.02, (IDS, _EMBEDDING)))
        self.places = _weights(random.normal(0, 0.05, (WIDTH, width)))
        self.from_ids = Linear(_EMBEDDING, width, dtype, random)
        self.from_signs = Linear(UNIT_FEATURES, width, dtype, random, 2)
        self.from_whole = Linear(_MLP_WIDTH, width, dtype, random, 0.1)
        self.blocks = nn.CellList([Block(shape, dtype, random) for _ in range(shape.layers)])
        self.norm = nn.LayerNorm((width,), epsilon=1e-5)
        self.verdict = Linear(width, 1, dtype, random, 0.02)

    def in_precision(self, dtype: Any) -> "Classifier":
        """A copy with the same weights."""
        copy = self.rebuild(dtype)
        for own, copied in zip(self.get_parameters(), copy.get_parameters(), strict=True):
            copied.set_data(Tensor(own.asnumpy()))
        return copy

    def construct(self, ids: Tensor, per_unit: Tensor, per_window: Tensor, mask: Tensor) -> Tensor:
        windows, width = mask.shape
        whole = self.glance.hidden_state(per_window)
        embedded = ops.reshape(ops.gather(self.embedding, ops.reshape(ids, (-1,)), 0), (windows * width, -1))
        units = self.from_ids(embedded) + self.from_signs(ops.reshape(per_unit, (windows * width, -1)))
        units = ops.reshape(units, (windows, width, -1)) + ops.slice(self.places, (0, 0), (width, self.places.shape[1]))
        state = ops.reshape(units + ops.reshape(self.from_whole(whole), (windows, 1, -1)), (windows * width, -1))
        penalty = ops.reshape((1 - mask) * _MASKED, (windows, 1, 1, width))
        for block in self.blocks:
            state = block(state, penalty)
        state = ops.reshape(self.norm(state), (windows, width, -1)) * ops.reshape(mask, (windows, width, 1))
        mean = ops.ReduceSum()(state, 1) / ops.maximum(ops.ReduceSum(keep_dims=True)(mask, 1), 1.0)
        return ops.reshape(self.glance.odds(whole) + self.verdict(mean), (windows,))


class WindowMlp(nn.Cell):
    """Scores a window from its window features alone. It is cheap to train, so it is trained first, on more text."""

    def __init__(self, dtype: Any, typical: np.ndarray, seed: int) -> None:
        super().__init__()
        random = np.random.default_rng(seed)
        self.mean = _weights(typical.mean(0), trained=False)
        self.scale = _weights(1 / (typical.std(0) + 0.01), trained=False)
        self.hidden, self.odds = (
            Linear(WINDOW_FEATURES, _MLP_WIDTH, dtype, random),
            Linear(_MLP_WIDTH, 1, dtype, random),
        )

    def hidden_state(self, per_window: Tensor) -> Tensor:
        return ops.relu(self.hidden((per_window - self.mean) * self.scale))

    def construct(self, per_window: Tensor) -> Tensor:
        return self.odds(self.hidden_state(per_window))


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
        scores = self.compare(queries, self.by_head(self.key(normed), windows))
        attention = ops.cast(ops.softmax(ops.cast(scores, mindspore.float32) + penalty), self.precision)
        gathered = ops.transpose(self.weigh(attention, self.by_head(self.value(normed), windows)), (0, 2, 1, 3))
        state = state + self.mix(ops.reshape(gathered, state.shape))
        return state + self.narrow(ops.relu(self.widen(self.second_norm(state))))


class Linear(nn.Cell):
    def __init__(self, inputs: int, outputs: int, dtype: Any, random: np.random.Generator, gain: float = 1) -> None:
        super().__init__()
        self.weight = _weights(random.normal(0, gain / inputs**0.5, (inputs, outputs)))
        self.bias = _weights(np.zeros(outputs))
        self.product, self.precision = ops.MatMul(), dtype

    def construct(self, rows: Tensor) -> Tensor:
        product = self.product(ops.cast(rows, self.precision), ops.cast(self.weight, self.precision))
        return ops.bias_add(ops.cast(product, mindspore.float32), self.bias)


def _weights(values: np.ndarray, trained: bool = True) -> Parameter:
    return Parameter(Tensor(values.astype(np.float32)), requires_grad=trained)
