"""A fastText classifier that learns the Transformer's scores. A window's words are its traits, each in a bin."""

from pathlib import Path

import numpy as np

from mindsieve.layers.quality.fasttext_scorer import PREFIX
from mindsieve.layers.quality.window_features import HAN, LENGTH, TRAITS

GOOD = "good"
BINS = 12
_DRAWS = 8  # labels for each window, in the proportion of the teacher's probability
_LEAST_UPDATES = 500_000
_FIRST = ord("0")


def bin_edges(traits: np.ndarray) -> np.ndarray:
    """float32 [script, TRAITS, bins - 1]: quantiles, which lie closer together towards the ends."""
    shares, is_han = (1 - np.cos(np.pi * np.arange(1, BINS) / BINS)) / 2, traits[:, HAN] > 0.5
    groups = (traits[is_han == han] if (is_han == han).any() else traits for han in (False, True))
    # safetensors silently scrambles an array in any order but C's.
    return np.stack([np.quantile(group, shares, axis=0).T for group in groups]).astype(np.float32, order="C")


def distil(traits: np.ndarray, edges: np.ndarray, scores: np.ndarray, kinds: np.ndarray, path: Path, seed: int) -> None:
    """Bad windows are labelled by their kind: a linear model can then look for each fault on its own."""
    import fasttext

    random, lines = np.random.default_rng(seed), lines_of(traits, edges)
    is_good = np.arange(_DRAWS) + random.random((len(lines), 1)) < _DRAWS * scores[:, None]
    labels = np.where(is_good, GOOD, kinds[:, None]).ravel()
    with (lessons := path.with_suffix(".txt")).open("w") as file:
        file.writelines(f"{PREFIX}{labels[at]} {lines[at // _DRAWS]}\n" for at in random.permutation(len(labels)))
    epochs = max(_LEAST_UPDATES // len(labels), 3)
    # One thread, since several race and give another model each time.
    model = fasttext.train_supervised(str(lessons), dim=8, epoch=epochs, lr=0.1, thread=1, seed=seed, verbose=0)
    model.save_model(str(path))
    lessons.unlink()


def lines_of(traits: np.ndarray, edges: np.ndarray) -> list[str]:
    """A word is two characters: the trait, and its bin together with the window's script and whether it is short."""
    is_han, is_short = traits[:, HAN] > 0.5, traits[:, LENGTH] < 0.5
    words = np.full((len(traits), TRAITS, 3), ord(" "), np.uint8)
    words[:, :, 0] = _FIRST + np.arange(TRAITS)
    for han in (0, 1):
        rows = np.flatnonzero(is_han == han)
        own = np.ascontiguousarray(traits[rows])
        bins = sum(((own > edge).view(np.uint8) for edge in edges[han].T), np.zeros(own.shape, np.uint8))
        words[rows, :, 1] = _FIRST + bins + BINS * (2 * han + is_short[rows, None])
    words[:, -1, -1] = ord("\n")
    return words.tobytes().decode().splitlines()
