"""Trains a model for each variant and seed, and compares the two variants.

Each outcome is stored, so a second run trains only what is missing. The comparison is paired by seed, since the two
models of a seed start from the same weights.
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
from mindsieve.experiments.ablation_data import AblationData, TokenFile
from mindsieve.experiments.model_shapes import Windows, count_parameters
from mindsieve.experiments.results import write_json
from mindsieve.io.hashing import key_of
from mindsieve.training.learning_rates import learning_rates

if TYPE_CHECKING:
    from mindsieve.experiments.language_model import Model

_VERSION = 1  # raise it when a training's outcome changes
_POINTS = 10  # on a curve

ALL = "all held-out text"


@dataclass(frozen=True)
class Outcome:
    """What one training measured."""

    arm: str  # the variant's name; this field is a key of the stored JSON
    seed: int
    curve: list[dict[str, float]]  # `tokens`, the mean `training` loss since the last point, and the `held_out` loss
    losses: dict[str, float]  # by held-out set
    accuracies: dict[str, float]  # by task
    samples: list[str]


@dataclass
class Ablation:
    """The trainings of one ablation, which share a compiled model."""

    data: AblationData
    size: Size
    dtype: Any  # of matrix products
    out: Path
    say: Callable[[str], None]

    @cached_property
    def model(self) -> "Model":
        from mindsieve.experiments.language_model import Model

        return Model(self.size, self.data.evaluation.tokenizer.vocabulary.size, self.dtype)

    def outcome(self, token_file: TokenFile, seed: int) -> Outcome:
        # After running out of memory, a run can continue with fewer `pass_windows`, which change only the rounding.
        key = key_of(_VERSION, self.data.key, asdict(self.size) | {"pass_windows": None}, str(self.dtype))
        path = self.out / "trainings" / f"{key}-{token_file.variant}-{seed}.json"
        if path.exists():
            self.say(f"{token_file.variant}, seed {seed}: trained already.")
        else:
            write_json(path, asdict(self._train(token_file, seed)))
        return Outcome(**json.loads(path.read_bytes()))

    def _train(self, token_file: TokenFile, seed: int) -> Outcome:
        model, size, steps, evaluation = self.model, self.size, self.data.steps, self.data.evaluation
        model.reset(seed)
        rates, losses, curve = learning_rates(size.learning_rate, steps), [], []
        for done, windows in enumerate(batches(token_file, size, steps, seed), 1):
            gradient = model.gradient(windows)
            model.update(gradient, rates[done - 1])
            losses.append(gradient.losses.sum(dtype=float) / size.step_tokens)
            if done * _POINTS // steps > (done - 1) * _POINTS // steps:
                loss, losses = float(np.mean(losses)), []
                curve.append(
                    {"tokens": done * size.step_tokens, "training": loss, "held_out": evaluation.curve_loss(model)}
                )
                self.say(f"{token_file.variant}, seed {seed}: step {done:,} of {steps:,}, loss {loss:.3f}.")
        return Outcome(
            token_file.variant,
            seed,
            curve,
            evaluation.losses(model),
            evaluation.accuracies(model),
            evaluation.samples(model, seed),
        )


def batches(token_file: TokenFile, size: Size, steps: int, seed: int) -> Iterator[Windows]:
    """Each step's windows, drawn at random from the variant's tokens without replacement."""
    ids = np.memmap(token_file.path, np.int32, "r")
    order = np.random.default_rng(seed).permutation((len(ids) - 1) // size.context)
    for chosen in order[: steps * size.step_windows].reshape(steps, size.step_windows):
        rows = np.asarray(ids[chosen[:, None] * size.context + np.arange(size.context + 1)])
        yield Windows(rows[:, :-1], rows[:, 1:], np.ones_like(rows[:, 1:], bool))


@contextmanager
def token_folder(out: Path) -> Iterator[Path]:
    """Locks `out`, and gives a temporary folder in it. Only its owner can read it, since raw text is not masked."""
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


def compare(data: AblationData, size: Size, outcomes: Sequence[Outcome], pooled: bool) -> dict[str, Any]:
    """The report. `outcomes` are ordered by seed, then variant. `pooled` adds the perplexity of all sets together."""
    evaluation, variants = data.evaluation, [token_file.variant for token_file in data.token_files]
    tokens = {name: int(windows.scored.sum()) for name, windows in evaluation.held_out.items()}
    losses = {name: np.reshape([each.losses[name] for each in outcomes], (-1, 2)) for name in tokens}
    if pooled and len(tokens) > 1:
        losses[ALL] = np.average(list(losses.values()), axis=0, weights=list(tokens.values()))
        tokens[ALL] = sum(tokens.values())
    perplexity, tasks = {}, {}
    for name, values in losses.items():
        changes = np.expm1(values[:, 1] - values[:, 0])
        perplexity[name] = {
            "tokens": tokens[name],
            **_contrast(variants, np.exp(values), changes, lower_is_better=True),
        }
    for name, items in evaluation.tasks.items():
        values = np.reshape([each.accuracies[name] for each in outcomes], (-1, 2))
        chance = float(np.mean([1 / len(item.choices) for item in items]))
        contrast = _contrast(variants, values, values[:, 1] - values[:, 0], lower_is_better=False)
        tasks[name] = {"items": len(items), "chance": chance, **contrast}
    return {
        "tokens": data.steps * size.step_tokens,
        "seeds": len(outcomes) // 2,
        "parameters": count_parameters(size, evaluation.tokenizer.vocabulary.size),
        "vocabulary": evaluation.tokenizer.vocabulary.size,
        "arms": {
            each.variant: {"documents": each.documents, "tokens": each.tokens, "left_out": each.left_out}
            for each in data.token_files
        },
        "perplexity": perplexity,
        "tasks": tasks,
        "trainings": list(map(asdict, outcomes)),
        "notes": data.notes,
    }


def _contrast(variants: list[str], values: np.ndarray, changes: np.ndarray, lower_is_better: bool) -> dict[str, Any]:
    """A variant is `better` if the 95% interval of the mean change, by Student's t, excludes 0."""
    seeds, change = len(changes), _spread(changes)
    is_clear = seeds > 1 and abs(change["mean"]) > stdtrit(seeds - 1, 0.975) * change["deviation"] / seeds**0.5
    return {
        "arms": {variant: _spread(values[:, at]) for at, variant in enumerate(variants)},
        "change": change,
        "better": variants[(change["mean"] < 0) == lower_is_better] if is_clear else None,
    }


def _spread(values: np.ndarray) -> dict[str, Any]:
    deviation = float(values.std(ddof=1)) if len(values) > 1 else None
    return {"mean": float(values.mean()), "deviation": deviation, "seeds": values.tolist()}
