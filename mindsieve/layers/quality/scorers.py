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
_STUDENT_LABELS = {"good", "stitched", "spun"}  # a classifier with all of these is a student


class Scorer(Protocol):
    """A scorer holds only paths, so it can be sent to workers. Each process loads the model once."""

    @property
    def files(self) -> list[Path]:
        """Every file that the scores depend on."""

    @property
    def languages(self) -> list[str] | None:
        """The languages that it was trained on, if they are known."""

    def score(self, documents: Documents, most: int) -> np.ndarray:
        """Each document's probability of being good: the mean over at most `most` windows, or 0 if it is empty."""


def open_scorer(settings: QualitySettings) -> Scorer:
    if not settings.model:
        raise WrongCall(
            f"{_SETTING} is not set; name a folder from `mindsieve train quality`, or a fastText classifier"
        )
    named = Path(settings.model).expanduser().absolute()
    names_student = named.name == STUDENT
    beside = [REPORT, REFERENCE] if names_student else [REPORT, *MODEL_FILES]
    file = named / STUDENT if _is_training_folder(named) else fetch_fasttext(_SETTING, settings.model, beside)
    if file.name == STUDENT and _is_training_folder(file.parent):  # the student needs the tables beside it
        return Trained.open(file.parent, settings.target, settings.student or names_student)
    model = FastText.open(file, settings.good_label)
    if model.labels >= _STUDENT_LABELS:
        raise WrongCall(
            f"{_SETTING}: {file} is a student, which cannot read text by itself; name it {STUDENT}, and put its "
            f"{REPORT} and {REFERENCE} beside it"
        )
    return OwnClassifier(model, settings.space_hanzi)


def _is_training_folder(folder: Path) -> bool:
    return any((folder / name).exists() for name in (REPORT, REFERENCE, SCRATCH))
