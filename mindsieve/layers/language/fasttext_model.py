"""Finds, checks and runs a fastText classifier. It reads about 6 MB a second, so long texts are sampled."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.io.hashing import sha256_of
from mindsieve.models.fasttext import UNUSABLE, load_classifier
from mindsieve.models.hub import fetch_fasttext, fetch_published

_EXCERPTS, _EXCERPT_CHARS = 4, 500
_PREFIX = "__label__"
_LID_176 = (
    "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz",
    "8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83",
)


class Guesses(NamedTuple):
    labels: list[str]
    scores: np.ndarray  # the label's probability
    margins: np.ndarray  # that probability less the second label's


class Model:
    """Holds only a path and a hash, so that it can be pickled. Each process loads the file once."""

    def __init__(self, name: str, setting: str, advice: str) -> None:
        try:
            self.path = _locate(setting, name).resolve()
        except WrongCall as error:
            raise WrongCall(f"{str(error).rstrip('.')}; {advice}") from error
        try:
            self.digest = sha256_of(self.path)
            model = load_classifier(self.path, self.digest)
        except UNUSABLE as error:
            raise WrongCall(
                f"{setting}: {self.path} is not a usable fastText classifier ({error}); {advice}"
            ) from error
        self.labels: list[str] = [label.removeprefix(_PREFIX) for label in model.get_labels()]

    def classify(self, text: pa.LargeStringArray, unknown: str) -> Guesses:
        model = load_classifier(self.path, self.digest)
        labels, scores = model.predict([_sample(one) for one in text.to_pylist()], k=2)
        top = np.array([[*best, 0, 0][:2] for best in scores], float).reshape(-1, 2).clip(0, 1)
        names = [best[0].removeprefix(_PREFIX) if best else unknown for best in labels]
        return Guesses(names, top[:, 0], top[:, 0] - top[:, 1])


def _sample(text: str) -> str:
    """One line of evenly spread excerpts: a page's start alone is often a menu or a licence."""
    if len(text) > _EXCERPTS * _EXCERPT_CHARS:
        step = len(text) // _EXCERPTS
        text = " ".join(text[i * step : i * step + _EXCERPT_CHARS] for i in range(_EXCERPTS))
    return text.replace("\n", " ")


def _locate(setting: str, name: str) -> Path:
    if name == "lid.176" and not Path(name).exists():
        return fetch_published(setting, name, *_LID_176)
    return fetch_fasttext(setting, name)
