"""The learning rates of every model that is trained here."""

import numpy as np


def learning_rates(peak: float, steps: int) -> np.ndarray:
    """They rise briefly, then fall to 0."""
    progress = (np.arange(steps) + 0.5) / steps
    return (peak * np.minimum(progress * 20, 1 - progress)).astype(np.float32)
