"""A tiny language model with fixed random weights, whose scores should be the same on every device."""

import numpy as np

from mindsieve.config.section import Device
from mindsieve.models.decoder_config import DecoderConfig
from mindsieve.models.device import start

_CONFIG = DecoderConfig(
    family="qwen2",
    vocabulary=256,
    layers=2,
    width=64,
    inner=128,
    heads=4,
    key_heads=2,
    head_width=16,
    positions=64,
    epsilon=1e-6,
    rope_theta=10_000.0,
    tied=True,
    biased=("query", "key", "value"),
)
_LOUDER = 5  # than a start for training, whose scores hardly depend on the layers


def trial_scores(device: Device) -> np.ndarray:
    """Each token's loss, through the code that scores perplexity."""
    dtype = start(device)
    from mindsieve.models.decoder import random_weights
    from mindsieve.models.decoder_scoring import Scorer

    weights = [
        (name, values * _LOUDER if values.ndim > 1 else values) for name, values in random_weights(_CONFIG).items()
    ]
    windows = list(np.random.default_rng(0).integers(0, _CONFIG.vocabulary, (4, 33), np.int32))
    return Scorer(_CONFIG, weights, dtype).losses(windows, [32] * len(windows), [32], 128)
