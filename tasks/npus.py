"""Checks that NPUs work, by running a tiny language model whose scores should be the same on every device.

Each NPU is tried in a process of its own, since a process holds on to the NPU that it has opened.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from loky import BrokenProcessPool

from mindsieve.config.errors import WrongCall
from mindsieve.config.section import Device
from mindsieve.models.decoder_files import DecoderConfig
from mindsieve.models.device import start, visible_npus
from mindsieve.tasks.pool import Worker

_MOST_SECONDS = 600  # a first graph takes minutes to compile on some CANN versions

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
_WEIGHT_SCALE = 5  # with weights as small as training starts from, the scores would hardly depend on the layers


def check_npus() -> None:
    """Raises WrongCall unless the model runs on each NPU that this process may use."""
    npus = visible_npus()
    for npu, result in zip(npus, on_each(partial(trial_scores, "ascend"), npus), strict=True):
        if isinstance(result, Exception):
            raise WrongCall(f"Ascend NPU {npu} cannot be used: {result or type(result).__name__}")


def on_each(work: Callable[[], Any], npus: Sequence[str | None]) -> list[Any]:
    """Runs `work` on each NPU, and returns its results or errors. None stands for a process without an NPU."""
    with ExitStack() as stack:
        workers = [Worker(Path(os.devnull), npu) for npu in npus]
        for worker in workers:
            stack.callback(worker.end)
        futures = [worker.submit(work) for worker in workers]
        results = []
        for future in futures:
            try:
                results.append(future.result(_MOST_SECONDS))
            except BrokenProcessPool:
                results.append(WrongCall("its process crashed"))
            except Exception as error:
                results.append(error)
        return results


def trial_scores(device: Device) -> np.ndarray:
    """Each token's loss under fixed random weights, computed by the code that scores perplexity."""
    dtype = start(device)
    from mindsieve.models.decoder import random_weights
    from mindsieve.models.decoder_scoring import Scorer

    weights = [
        (name, values * _WEIGHT_SCALE if values.ndim > 1 else values)
        for name, values in random_weights(_CONFIG).items()
    ]
    windows = list(np.random.default_rng(0).integers(0, _CONFIG.vocabulary, (4, 33), np.int32))
    return Scorer(_CONFIG, weights, dtype).losses(windows, [32] * len(windows), [32], 128)
