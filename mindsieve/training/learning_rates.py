"""The learning rate schedule of the quality classifier and the experiments."""

import numpy as np


def learning_rates(peak: float, steps: int) -> np.ndarray:
    """Each step's rate: a linear warm-up over about the first 5% of the steps, then a linear decay to 0."""
    progress = (np.arange(steps) + 0.5) / steps
    return (peak * np.minimum(progress * 20, 1 - progress)).astype(np.float32)
