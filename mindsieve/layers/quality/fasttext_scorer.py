"""Scores text with a fastText classifier, which is the user's own or the student of a trained folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.documents import Documents
from mindsieve.io.hashing import remembered_digest
from mindsieve.layers.quality.unit_windows import mean_by_owner, spread
from mindsieve.models.fasttext import UNUSABLE, load_classifier

PREFIX = "__label__"
_USUAL_GOOD_LABELS = {"good", "hq", "high", "pos", "positive", "1"}
_STRETCH = 2000  # characters
_HANZI = re.compile("([\u3000-\u303f\u3400-\u9fff\uff00-\uffef])")
_MOST_LABELS_SHOWN = 20


@dataclass(frozen=True)
class FastText:
    path: Path
    digest: str
    label: str  # whose probability is the score

    @classmethod
    def open(cls, path: Path, good_label: str | None) -> "FastText":
        try:
            model = load_classifier(path, digest := remembered_digest(path))
        except UNUSABLE as error:
            raise WrongCall(f"quality.model: {path} is not a usable fastText classifier ({error})") from None
        names = {label: label.removeprefix(PREFIX) for label in model.get_labels()}
        if good_label is None:
            good = [label for label, name in names.items() if name.lower() in _USUAL_GOOD_LABELS]
        else:
            good = [label for label, name in names.items() if good_label in (label, name)]
        if len(good) != 1:
            shown = ", ".join(sorted(names.values())[:_MOST_LABELS_SHOWN])
            raise WrongCall(f"quality.good_label: name the label of good text in {path}, which is one of: {shown}")
        return cls(path, digest, good[0])

    @property
    def labels(self) -> set[str]:
        return {label.removeprefix(PREFIX) for label in load_classifier(self.path, self.digest).get_labels()}

    def probabilities(self, lines: Sequence[str]) -> np.ndarray:
        try:
            labels, chances = load_classifier(self.path, self.digest).predict(list(lines), k=-1)
        except RuntimeError as error:  # no document is at fault
            raise RunFailed(f"{self.path} gives scores that are not finite ({error})") from None
        pairs = zip(labels, chances, strict=True)
        return np.array([found[names.index(self.label)] if self.label in names else 0 for names, found in pairs], float)


@dataclass(frozen=True)
class OwnClassifier:
    """The user's classifier. It reads stretches of the text unchanged, except that each is put on one line."""

    model: FastText
    space_hanzi: bool
    languages: None = None

    @property
    def files(self) -> list[Path]:
        return [self.model.path]

    def score(self, documents: Documents, most: int) -> np.ndarray:
        owners, starts = spread(pc.utf8_length(documents.text).to_numpy(), _STRETCH, most)
        texts = documents.text.to_pylist()
        lines = [
            self._line(texts[owner][start : start + _STRETCH]) for owner, start in zip(owners, starts, strict=True)
        ]
        return mean_by_owner(owners, self.model.probabilities(lines), len(texts))

    def _line(self, text: str) -> str:
        text = text.replace("\n", " ").replace("</s>", " ")  # fastText stops reading at either
        return " ".join(_HANZI.split(text)) if self.space_hanzi else text
