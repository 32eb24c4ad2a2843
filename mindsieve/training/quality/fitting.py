"""Trains the classifier by binary cross-entropy. Import it after `device.start`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mindspore
import numpy as np
from mindspore import Parameter, Tensor, nn, ops
from safetensors.numpy import load_file, save_file

from mindsieve.config.errors import RunFailed
from mindsieve.config.quality import QualityTraining
from mindsieve.io.atomic import draft_of
from mindsieve.layers.quality.evidence import Reference, gather, traits_of
from mindsieve.layers.quality.windows import WIDTHS
from mindsieve.models.schedule import learning_rates
from mindsieve.training.quality.examples import Examples
from mindsieve.training.quality.network import Classifier, Glance

CHECKPOINT_SECONDS = 60.0
_GLANCE_PAIRS, _GLANCE_EPOCHS, _MOST_GLANCE_STEPS = 256, 16, 5000
_LOSS_SCALE = 256.0  # keeps small gradients from vanishing in half precision


class Step(nn.Cell):
    """One update from a batch whose rows are pairs, the better text first."""

    def __init__(self, network: nn.Cell, trained: list[Parameter], peak: float, steps: int) -> None:
        super().__init__(auto_prefix=False)
        self.network = network
        self.optimiser = nn.Adam(trained, Tensor(learning_rates(peak, steps)), beta2=0.99)
        self.differentiate = mindspore.value_and_grad(self.loss, None, self.optimiser.parameters)
        self.cross_entropy = ops.SigmoidCrossEntropyWithLogits()

    def loss(self, weights: Tensor, *inputs: Tensor) -> Tensor:
        """Each pair makes three claims: its first is good, its second is not, and its first is the better."""
        better, worse = ops.split(ops.reshape(self.network(*inputs), (-1, 2)), 1, 1)
        claims = ops.concat((better, -worse, better - worse), 1)
        return ops.ReduceSum()(self.cross_entropy(claims, ops.ones_like(claims)) * weights) * _LOSS_SCALE

    @mindspore.jit
    def construct(self, weights: Tensor, *inputs: Tensor) -> Tensor:
        loss, gradients = self.differentiate(weights, *inputs)
        return ops.depend(loss / _LOSS_SCALE, self.optimiser(gradients))

    def take(self, relative: np.ndarray, *inputs: np.ndarray) -> float:
        """`relative` has an entry for each real pair. The inputs' other rows are padding."""
        weights = np.zeros((len(inputs[0]) // 2, 3), np.float32)
        weights[: len(relative)] = np.where(relative[:, None], [0, 0, 1], [1, 1, 1]) / weights.size
        loss = float(self(*map(Tensor.from_numpy, (weights, *inputs))).asnumpy())
        if not np.isfinite(loss):
            raise RunFailed(f"the loss has become {loss}; train with a lower --learning-rate")
        return loss


def fit(
    settings: QualityTraining,
    dtype: Any,
    reference: Reference,
    examples: Examples,
    checkpoint: Path,
    say: Callable[[str], None],
) -> Classifier:
    """Goes on from the checkpoint if there is one, and ends with the weights that an unbroken run has.

    The glance learns from all the examples, and the Transformer from the first `settings.pairs`.
    """
    windows, traits = examples.windows, traits_of(reference, examples.windows)
    plan, relative = _plan(settings, examples), np.array([pair.is_relative for pair in examples.pairs])
    network, peak = Classifier(settings, dtype, traits), settings.learning_rate or min(0.1 / settings.width, 0.01)
    trained = [weights for weights in network.trainable_params() if not weights.name.startswith("glance.")]
    step = Step(network, trained, peak, len(plan))
    state = {weights.name: weights for weights in step.get_parameters() if "learning_rate" not in weights.name}
    if checkpoint.exists():
        for name, values in load_file(checkpoint).items():
            state[name].set_data(Tensor(values))
    if done := int(step.optimiser.global_step.asnumpy()[0]):
        say(f"Going on from step {done:,} of {len(plan):,}.")
    else:
        _fit_glance(network.glance, traits.reshape(len(relative), 2, -1), relative, settings.seed)

    losses, saved = [], time.monotonic()
    for number, (width, chosen) in enumerate(plan[done:], done + 1):
        both = windows.where((2 * chosen[:, None] + [0, 1]).ravel())
        losses.append(step.take(relative[chosen], *gather(reference, both, 2 * _pairs_a_step(settings, width), width)))
        if number == len(plan) or time.monotonic() - saved >= CHECKPOINT_SECONDS:
            with draft_of(checkpoint) as draft:
                save_file({name: each.asnumpy() for name, each in state.items()}, draft)
            say(f"Step {number:,} of {len(plan):,}: loss {np.mean(losses):.3f}.")
            losses, saved = [], time.monotonic()
    return network


def _fit_glance(glance: Glance, traits: np.ndarray, relative: np.ndarray, seed: int) -> None:
    steps = min(-(-_GLANCE_EPOCHS * len(traits) // _GLANCE_PAIRS), _MOST_GLANCE_STEPS)
    step = Step(glance, glance.trainable_params(), 0.01, steps)
    for chosen in np.random.default_rng(seed).integers(len(traits), size=(steps, _GLANCE_PAIRS)):
        step.take(relative[chosen], traits[chosen].reshape(2 * _GLANCE_PAIRS, -1))


def _pairs_a_step(settings: QualityTraining, width: int) -> int:
    return settings.batch_units // (2 * width)


def _plan(settings: QualityTraining, examples: Examples) -> list[tuple[int, np.ndarray]]:
    """Each step's bucket and pairs."""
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
