"""Trains one arm of an ablation with one seed, and keeps the outcome so that it is never trained twice."""

import fcntl
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mindsieve.config.checks import Size
from mindsieve.config.errors import WrongCall
from mindsieve.experiments.preparing import Prepared, Supply
from mindsieve.experiments.results import write_json
from mindsieve.experiments.windows import Windows
from mindsieve.io.hashing import key_of
from mindsieve.models.schedule import learning_rates

if TYPE_CHECKING:
    from mindsieve.experiments.model import Model

_VERSION = 1  # raise it when a training's outcome changes
_POINTS = 10  # on a curve


@dataclass(frozen=True)
class Outcome:
    arm: str
    seed: int
    curve: list[dict[str, float]]  # `tokens`, the mean `training` loss since the last point, and the `held_out` loss
    losses: dict[str, float]  # by held-out set
    accuracies: dict[str, float]  # by task
    samples: list[str]


@contextmanager
def token_folder(out: Path) -> Iterator[Path]:
    """For its owner only, and gone afterwards: raw text is not masked."""
    descriptor, folder = os.open(out, os.O_RDONLY), out / ".tokens"
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WrongCall(f"another ablation is writing to {out}; wait for it, or choose another --out") from None
        shutil.rmtree(folder, ignore_errors=True)  # of a run that was killed
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)
    finally:
        os.close(descriptor)


def batches(supply: Supply, size: Size, steps: int, seed: int) -> Iterator[Windows]:
    """The seed draws windows from the arm's tokens, none of them twice."""
    ids = np.memmap(supply.path, np.int32, "r")
    order = np.random.default_rng(seed).permutation((len(ids) - 1) // size.context)
    for chosen in order[: steps * size.step_windows].reshape(steps, size.step_windows):
        rows = np.asarray(ids[chosen[:, None] * size.context + np.arange(size.context + 1)])
        yield Windows(rows[:, :-1], rows[:, 1:], np.ones_like(rows[:, 1:], bool))


@dataclass
class Ablation:
    prepared: Prepared
    size: Size
    dtype: Any  # of matrix products
    out: Path
    say: Callable[[str], None]

    @cached_property
    def model(self) -> "Model":
        from mindsieve.experiments.model import Model

        return Model(self.size, self.prepared.exam.speller.vocabulary.size, self.dtype)

    def outcome(self, supply: Supply, seed: int) -> Outcome:
        # An arm that ran out of memory can go on with fewer `pass_windows`, which change only the rounding.
        key = key_of(_VERSION, self.prepared.key, asdict(self.size) | {"pass_windows": None}, str(self.dtype))
        path = self.out / "trainings" / f"{key}-{supply.arm}-{seed}.json"
        if path.exists():
            self.say(f"{supply.arm}, seed {seed}: trained already.")
        else:
            write_json(path, asdict(self._train(supply, seed)))
        return Outcome(**json.loads(path.read_bytes()))

    def _train(self, supply: Supply, seed: int) -> Outcome:
        model, size, steps, exam = self.model, self.size, self.prepared.steps, self.prepared.exam
        model.reset(seed)
        rates, losses, curve = learning_rates(size.learning_rate, steps), [], []
        for done, windows in enumerate(batches(supply, size, steps, seed), 1):
            gradient = model.gradient(windows)
            model.update(gradient, rates[done - 1])
            losses.append(gradient.losses.sum(dtype=float) / size.step_tokens)
            if done * _POINTS // steps > (done - 1) * _POINTS // steps:
                loss, losses = float(np.mean(losses)), []
                curve.append({"tokens": done * size.step_tokens, "training": loss, "held_out": exam.glance(model)})
                self.say(f"{supply.arm}, seed {seed}: step {done:,} of {steps:,}, loss {loss:.3f}.")
        return Outcome(supply.arm, seed, curve, exam.losses(model), exam.accuracies(model), exam.samples(model, seed))
