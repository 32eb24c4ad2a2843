"""What counts as a spike. Usual values are medians of nearby steps, so neither learning nor other spikes move them."""

from collections.abc import Sequence

import numpy as np

MEMORY = 20  # steps
_DEVIATIONS = 5
_LEAST_NORM_RATIO, _LEAST_LOSS_EXCESS = 2.0, 1.0  # so that a very even run has no spikes of no consequence
_NORMAL = 1.4826  # a standard deviation, in median absolute deviations


def gradient_limit(earlier: Sequence[float]) -> tuple[float, float]:
    """The usual norm, and the one above which a step is a spike."""
    if len(earlier) < MEMORY // 4:
        return np.nan, np.inf
    usual = float(np.median(earlier))
    deviation = _NORMAL * float(np.median(np.abs(np.subtract(earlier, usual))))
    return usual, max(_LEAST_NORM_RATIO * usual, usual + _DEVIATIONS * deviation)


def loss_excess(steps: np.ndarray, losses: np.ndarray, fills: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each window's usual loss, and how far above that it is, where 1 is the limit. `steps` rise from 1.

    A window that is only partly filled varies more, and needs more.
    """
    last, usual = steps[-1], np.empty(len(steps))
    for step in range(1, last + 1):
        reach = min(MEMORY // 2, max(step - 1, 1))  # as many before as after, while the loss falls fast
        first, own, after, end = steps.searchsorted([step - reach, step, step + 1, step + reach + 1])
        usual[own:after] = np.median(losses[first:end])
    above = (losses - usual) * np.sqrt(fills)
    return usual, above / max(_DEVIATIONS * _NORMAL * float(np.median(np.abs(above))), _LEAST_LOSS_EXCESS)
