"""Finds, checks and runs a fastText classifier. It reads about 6 MB a second, so long texts are sampled."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.hub import fetch_folder, fetch_published, list_files
from mindsieve.language.model_file import check_whole
from mindsieve.workspace.keys import sha256_of

_SUFFIXES = (".bin", ".ftz")
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+))?")
_EXCERPTS, _EXCERPT_CHARS = 4, 500
_PREFIX = "__label__"
_LID_176 = (
    "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz",
    "8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83",
)


class Guesses(NamedTuple):
    labels: list[str]
    scores: np.ndarray  # the label's probability
    margins: np.ndarray  # less that of the second label


class Model:
    """Holds only a path and a hash, so that it can be pickled. Each process loads the file once."""

    def __init__(self, name: str, setting: str, advice: str) -> None:
        try:
            self.path = _locate(setting, name).resolve()
        except WrongCall as error:
            raise WrongCall(f"{str(error).rstrip('.')}; {advice}") from error
        try:
            check_whole(self.path)
            self.digest = sha256_of(self.path)
            model = _load(self.path, self.digest)
            model.predict(["text"])  # word vectors load too, but cannot classify
        except (OSError, ValueError, RuntimeError, MemoryError) as error:
            raise WrongCall(
                f"{setting}: {self.path} is not a usable fastText classifier ({error}); {advice}"
            ) from error
        self.labels: list[str] = [label.removeprefix(_PREFIX) for label in model.get_labels()]

    def classify(self, text: pa.LargeStringArray, unknown: str) -> Guesses:
        labels, scores = _load(self.path, self.digest).predict([_sample(one) for one in text.to_pylist()], k=2)
        top = np.array([[*best, 0, 0][:2] for best in scores], float).reshape(-1, 2).clip(0, 1)
        names = [best[0].removeprefix(_PREFIX) if best else unknown for best in labels]
        return Guesses(names, top[:, 0], top[:, 0] - top[:, 1])


def _sample(text: str) -> str:
    """One line of evenly spread excerpts: a page's start alone is often a menu or a licence."""
    if len(text) > _EXCERPTS * _EXCERPT_CHARS:
        step = len(text) // _EXCERPTS
        text = " ".join(text[i * step : i * step + _EXCERPT_CHARS] for i in range(_EXCERPTS))
    return text.replace("\n", " ")


@lru_cache(maxsize=2)
def _load(path: Path, digest: str) -> Any:
    """`digest` keeps a long-lived worker from using a model whose file has since been replaced."""
    import fasttext

    return fasttext.load_model(str(path))


def _locate(setting: str, name: str) -> Path:
    path = Path(name).expanduser()
    if name and path.is_dir():
        return path / _only_model(setting, name, [file.name for file in path.iterdir()])
    if path.is_file():
        return path
    if name == "lid.176":
        return fetch_published(setting, name, *_LID_176)
    on_hub = _HUB_NAME.fullmatch(name)
    if not on_hub or on_hub[1].endswith(_SUFFIXES) or Path(path.parts[0]).exists():
        raise WrongCall(f"{setting}: there is no file or folder called {name!r}")
    repository = on_hub[1]
    file = on_hub[2] or _only_model(setting, repository, list_files(setting, repository, _SUFFIXES))
    return fetch_folder(setting, repository, [file]) / file


def _only_model(setting: str, place: str, files: Sequence[str]) -> str:
    models = sorted(file for file in files if file.endswith(_SUFFIXES))
    if "model.bin" in models:  # the hub's convention for the current one of several
        return "model.bin"
    if not models:
        raise WrongCall(f"{setting}: {place} has no .bin or .ftz file")
    if len(models) > 1:
        raise WrongCall(f"{setting}: {place} has several models; name one, as in {place}/{models[0]}")
    return models[0]
