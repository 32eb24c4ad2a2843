"""Compares the arms seed by seed, since the two models of a seed start from the same weights."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import stdtrit

from mindsieve.config.checks import Size
from mindsieve.experiments.ablation import Outcome
from mindsieve.experiments.architecture import count_parameters
from mindsieve.experiments.preparing import Prepared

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
