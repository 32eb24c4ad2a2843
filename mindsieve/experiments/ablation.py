"""Trains one arm of an ablation with one seed, and keeps the outcome so that it is never trained twice.

Compares the arms seed by seed, since the two models of a seed start from the same weights.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from mindsieve.config.errors import WrongCall
from mindsieve.config.options import Size
from mindsieve.experiments.ablation_data import Prepared, Supply
from mindsieve.experiments.model_shapes import Windows, count_parameters
from mindsieve.experiments.results import write_json
from mindsieve.io.hashing import key_of
from mindsieve.training.learning_rates import learning_rates

if TYPE_CHECKING:
    from mindsieve.experiments.language_model import Model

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
        from mindsieve.experiments.language_model import Model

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


ALL = "all held-out text"


def compare(prepared: Prepared, size: Size, outcomes: Sequence[Outcome], pooled: bool) -> dict[str, Any]:
    """`outcomes` are in the order of seeds, then arms. `pooled` adds the perplexity of all sets together."""
    exam, arms = prepared.exam, [supply.arm for supply in prepared.supplies]
    tokens = {name: int(windows.scored.sum()) for name, windows in exam.held_out.items()}
    losses = {name: np.reshape([each.losses[name] for each in outcomes], (-1, 2)) for name in tokens}
    if pooled and len(tokens) > 1:
        losses[ALL] = np.average(list(losses.values()), axis=0, weights=list(tokens.values()))
        tokens[ALL] = sum(tokens.values())
    perplexity, tasks = {}, {}
    for name, values in losses.items():
        changes = np.expm1(values[:, 1] - values[:, 0])
        perplexity[name] = {"tokens": tokens[name], **_contrast(arms, np.exp(values), changes, lower_is_better=True)}
    for name, items in exam.tasks.items():
        values = np.reshape([each.accuracies[name] for each in outcomes], (-1, 2))
        chance = float(np.mean([1 / len(item.choices) for item in items]))
        contrast = _contrast(arms, values, values[:, 1] - values[:, 0], lower_is_better=False)
        tasks[name] = {"items": len(items), "chance": chance, **contrast}
    return {
        "tokens": prepared.steps * size.step_tokens,
        "seeds": len(outcomes) // 2,
        "parameters": count_parameters(size, exam.speller.vocabulary.size),
        "vocabulary": exam.speller.vocabulary.size,
        "arms": {
            each.arm: {"documents": each.documents, "tokens": each.tokens, "left_out": each.left_out}
            for each in prepared.supplies
        },
        "perplexity": perplexity,
        "tasks": tasks,
        "trainings": list(map(asdict, outcomes)),
        "notes": prepared.notes,
    }


def _contrast(arms: list[str], values: np.ndarray, changes: np.ndarray, lower_is_better: bool) -> dict[str, Any]:
    """An arm is `better` if the 95% interval of the mean change, by Student's t, leaves out 0."""
    seeds, change = len(changes), _spread(changes)
    is_clear = seeds > 1 and abs(change["mean"]) > stdtrit(seeds - 1, 0.975) * change["deviation"] / seeds**0.5
    return {
        "arms": {arm: _spread(values[:, at]) for at, arm in enumerate(arms)},
        "change": change,
        "better": arms[(change["mean"] < 0) == lower_is_better] if is_clear else None,
    }


def _spread(values: np.ndarray) -> dict[str, Any]:
    deviation = float(values.std(ddof=1)) if len(values) > 1 else None
    return {"mean": float(values.mean()), "deviation": deviation, "seeds": values.tolist()}
