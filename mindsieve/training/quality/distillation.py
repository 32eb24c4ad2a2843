"""Trains the fastText student to give the Transformer's scores, from the window features alone."""

from pathlib import Path

import numpy as np

from mindsieve.layers.quality.fasttext_scorer import PREFIX
from mindsieve.layers.quality.trained import BINS, GOOD_LABEL, student_lines
from mindsieve.layers.quality.window_features import HAN

_DRAWS = 8  # labels for each window, in the proportion of the teacher's probability

_LEAST_UPDATES = 500_000


def distil(
    per_window: np.ndarray, edges: np.ndarray, scores: np.ndarray, kinds: np.ndarray, path: Path, seed: int
) -> None:
    """Saves the student at `path`. Each kind of bad window is a label of its own, which suits a linear model."""
    import fasttext

    random, lines = np.random.default_rng(seed), student_lines(per_window, edges)
    is_good = np.arange(_DRAWS) + random.random((len(lines), 1)) < _DRAWS * scores[:, None]
    labels = np.where(is_good, GOOD_LABEL, kinds[:, None]).ravel()
    with (training_file := path.with_suffix(".txt")).open("w") as file:
        file.writelines(f"{PREFIX}{labels[at]} {lines[at // _DRAWS]}\n" for at in random.permutation(len(labels)))
    epochs = max(_LEAST_UPDATES // len(labels), 3)
    # One thread, since several race and give another model each time.
    model = fasttext.train_supervised(str(training_file), dim=8, epoch=epochs, lr=0.1, thread=1, seed=seed, verbose=0)
    model.save_model(str(path))
    training_file.unlink()


def bin_edges(per_window: np.ndarray) -> np.ndarray:
    """The edges of each feature's bins for each script: quantiles, which lie closer together towards the ends."""
    shares, is_han = (1 - np.cos(np.pi * np.arange(1, BINS) / BINS)) / 2, per_window[:, HAN] > 0.5
    groups = (per_window[is_han == han] if (is_han == han).any() else per_window for han in (False, True))
    # safetensors silently scrambles an array in any order but C's.
    return np.stack([np.quantile(group, shares, axis=0).T for group in groups]).astype(np.float32, order="C")
