"""Finds and checks the model that `quality.model` names."""

from pathlib import Path
from typing import Protocol

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.config.quality import QualitySettings
from mindsieve.documents import Documents
from mindsieve.layers.quality.fasttext_scorer import FastText, OwnClassifier
from mindsieve.layers.quality.trained import MODEL_FILES, REFERENCE, STUDENT, Trained
from mindsieve.models.hub import fetch_fasttext
from mindsieve.models.trained_folder import REPORT, SCRATCH

_SETTING = "quality.model"
_STUDENTS_LABELS = {"good", "stitched", "spun"}  # among others


class Scorer(Protocol):
    """It holds paths only, and each process loads the model once."""

    @property
    def files(self) -> list[Path]:
        """All that the scores depend on."""

    @property
    def languages(self) -> list[str] | None:
        """Those that it was trained on, if that is known."""

    def score(self, documents: Documents, most: int) -> np.ndarray:
        """Each document's mean probability of being good, over at most so many stretches. 0 without any text."""


def open_scorer(settings: QualitySettings) -> Scorer:
    if not settings.model:
        raise WrongCall(
            f"{_SETTING} is not set; name a folder from `mindsieve train quality`, or a fastText classifier"
        )
    named = Path(settings.model).expanduser().absolute()
    names_student = named.name == STUDENT
    beside = [REPORT, REFERENCE] if names_student else [REPORT, *MODEL_FILES]
    file = named / STUDENT if _is_of_a_training(named) else fetch_fasttext(_SETTING, settings.model, beside)
    if file.name == STUDENT and _is_of_a_training(file.parent):  # the student is nothing without its tables
        return Trained.open(file.parent, settings.target, settings.student or names_student)
    model = FastText.open(file, settings.good_label)
    if model.labels >= _STUDENTS_LABELS:
        raise WrongCall(
            f"{_SETTING}: {file} is a student, which cannot read text by itself; name it {STUDENT}, and put its "
            f"{REPORT} and {REFERENCE} beside it"
        )
    return OwnClassifier(model, settings.space_hanzi)


def _is_of_a_training(folder: Path) -> bool:
    return any((folder / name).exists() for name in (REPORT, REFERENCE, SCRATCH))
