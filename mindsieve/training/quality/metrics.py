"""Measures how well a model's scores separate held-out good text from bad, and prints that as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mindsieve.training.quality.examples import Pair
from mindsieve.training.quality.negatives import CORRUPTIONS

GOOD_LOST = 0.1  # recall is at the cut that loses this share of the good text
_LEAST_GROUP = 20  # pairs; fewer say nothing about a bias


def held_out_metrics(pairs: Sequence[Pair], scores: np.ndarray) -> dict[str, Any]:
    """`scores` has two for each pair. The overall and per-group figures use only the synthetic negatives."""
    better, worse = scores[::2], scores[1::2]
    kinds = np.array([pair.kind for pair in pairs])
    synthetic, origins = np.isin(kinds, list(CORRUPTIONS)), [pair.origins[0] for pair in pairs]
    cut = float(np.quantile(better[synthetic], GOOD_LOST))

    def by_group(names: list[str]) -> dict[str, dict[str, float]]:
        groups = {name: synthetic & (np.array(names) == name) for name in sorted(set(names))}
        return {
            name: _rounded(pairs=own.sum(), auc=auc(better[own], worse[own]), good_lost=(better[own] < cut).mean())
            for name, own in groups.items()
            if own.sum() >= _LEAST_GROUP
        }

    by_kind = {str(kind): kinds == kind for kind in np.unique(kinds)}
    return {
        **_rounded(auc=auc(better[synthetic], worse[synthetic]), cut=cut),
        "by_language": by_group([origin.lang for origin in origins]),
        "by_domain": by_group([f"{origin.lang} {origin.domain or 'unknown'}" for origin in origins]),
        "by_kind": {
            kind: _rounded(pairs=own.sum(), auc=auc(better[own], worse[own]), recall=(worse[own] < cut).mean())
            for kind, own in by_kind.items()
        },
    }


def describe(metrics: Mapping[str, Mapping[str, Any]]) -> str:
    """A table with two columns for each scorer."""
    first, *_ = metrics.values()
    rows = [["held out", "pairs", *(name for scorer in metrics for name in (scorer, ""))]]
    rows += [["synthetic negatives", "", *(text for each in metrics.values() for text in (f"{each['auc']:.3f}", ""))]]
    for part, figure in (("by_language", "good_lost"), ("by_domain", "good_lost"), ("by_kind", "recall")):
        rows += [[part.replace("_", " "), "", *["AUC", figure.replace("_", " ")] * len(metrics)]]
        for name, found in first[part].items():
            figures = (f"{each[part][name][key]:.3f}" for each in metrics.values() for key in ("auc", figure))
            rows += [[f"  {name}", f"{found['pairs']:,}", *figures]]
    lines = [f"{name:<24}{''.join(f'{cell:>12}' for cell in cells)}".rstrip() for name, *cells in rows]
    return "\n".join(lines)


def auc(good: np.ndarray, bad: np.ndarray) -> float:
    """The chance that a good text scores above a bad one. Ties count half."""
    ordered = np.sort(bad)
    return float((ordered.searchsorted(good, "left") + ordered.searchsorted(good, "right")).mean() / 2 / len(bad))


def _rounded(**figures: Any) -> dict[str, float]:
    return {name: round(np.asarray(figure).item(), 4) for name, figure in figures.items()}
