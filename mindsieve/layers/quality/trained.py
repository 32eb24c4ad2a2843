"""Scores text with the folder that `mindsieve train quality` wrote.

The folder holds reference tables, a Transformer as MindIR graphs, and a fastText student that imitates the Transformer.
Both models read the features of `window_features.py`, and not the text itself.

Training uses no very short texts (see LEAST_UNITS in `training/quality/corpus_sample.py`), so their scores are less
reliable. The folder holds none of the training text.
"""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.section import Device
from mindsieve.documents import Documents
from mindsieve.io.hashing import remembered_digest
from mindsieve.layers.quality import mindir
from mindsieve.layers.quality.fasttext_scorer import FastText
from mindsieve.layers.quality.unit_windows import FOLDS, WIDTHS, Windows, mean_by_owner, windows_of
from mindsieve.layers.quality.window_features import (
    FAULTS,
    HAN,
    LENGTH,
    TOPIC_DIMENSIONS,
    WINDOW_FEATURES,
    Reference,
    window_features,
)
from mindsieve.models.trained_folder import REPORT

FORMAT = 1  # raise it when the features change, since a model only works with those that it was trained on
REFERENCE, STUDENT = "reference.safetensors", "student.bin"
MODEL_FILES = [REFERENCE, STUDENT, "*.mindir"]
TABLE_NAMES = ("counts", "topics", "tells")  # the fields of a Reference, as its file names them
GOOD_LABEL = "good"  # among the student's labels
BINS = 12  # the student reads each window feature as one of this many bins
_FIRST = ord("0")


@dataclass(frozen=True)
class Trained:
    folder: Path
    digests: dict[str, str]  # by file name
    languages: list[str]
    device: Device
    student: FastText | None = None  # runs in place of the Transformer

    @classmethod
    def open(cls, folder: Path, device: Device, as_student: bool) -> "Trained":
        """Checks the files that are needed against the digests in the folder's report."""
        if not (folder / REPORT).exists():
            raise WrongCall(
                f"quality.model: {folder} has no {REPORT}; if its training did not finish, repeat that command"
            )
        graph_names = [mindir.graph_file(folder, each, width).name for each in mindir.BATCH_UNITS for width in WIDTHS]
        try:
            report = json.loads((folder / REPORT).read_bytes())
            if report["format"] != FORMAT:
                raise WrongCall(f"quality.model: {folder} was written by another version of mindsieve; train it again")
            digests = {name: report["files"][name] for name in [REFERENCE, *([STUDENT] if as_student else graph_names)]}
            languages = list(report["languages"])
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise WrongCall(f"quality.model: {folder} was not written by `mindsieve train quality`") from None
        for name, digest in digests.items():
            if not (folder / name).is_file() or remembered_digest(folder / name) != digest:
                raise WrongCall(f"quality.model: {folder / name} is missing or damaged; copy it again")
        model = FastText.open(folder / STUDENT, GOOD_LABEL) if as_student else None
        return cls(folder, digests, languages, device, model)

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in self.digests]

    def score(self, documents: Documents, most: int) -> np.ndarray:
        windows = windows_of(documents.units, most)
        return mean_by_owner(windows.owners, self.probabilities(windows), len(documents))

    def probabilities(self, windows: Windows) -> np.ndarray:
        reference, edges = _load_reference(self.folder / REFERENCE, self.digests[REFERENCE])
        if self.student:
            return self.student.probabilities(student_lines(window_features(reference, windows), edges))
        return mindir.probabilities(self._graph, self.device, reference, windows)

    def _graph(self, width: int) -> object:
        path = mindir.graph_file(self.folder, self.device, width)
        return mindir.load_graph(path, self.digests[path.name], self.device)


def student_lines(per_window: np.ndarray, edges: np.ndarray) -> list[str]:
    """Spells each window's features as a line of words, which is the only input that fastText takes.

    A word has two characters. One names the feature, and the other combines its bin with the window's script and
    whether the window is short.
    """
    is_han, is_short = per_window[:, HAN] > 0.5, per_window[:, LENGTH] < 0.5
    words = np.full((len(per_window), WINDOW_FEATURES, 3), ord(" "), np.uint8)
    words[:, :, 0] = _FIRST + np.arange(WINDOW_FEATURES)
    for han in (0, 1):
        rows = np.flatnonzero(is_han == han)
        own = np.ascontiguousarray(per_window[rows])
        bins = sum(((own > edge).view(np.uint8) for edge in edges[han].T), np.zeros(own.shape, np.uint8))
        words[rows, :, 1] = _FIRST + bins + BINS * (2 * han + is_short[rows, None])
    words[:, -1, -1] = ord("\n")
    return words.tobytes().decode().splitlines()


@lru_cache(maxsize=1)
def _load_reference(path: Path, digest: str) -> tuple[Reference, np.ndarray]:
    """The tables and the student's bin edges. Kernels do not check shapes, so that is done here."""
    layouts = {
        "counts": (np.uint32, ()),
        "topics": (np.int8, (TOPIC_DIMENSIONS,)),
        "tells": (np.int8, (FOLDS, len(FAULTS))),
        "edges": (np.float32, (WINDOW_FEATURES, BINS - 1)),
    }
    try:
        tables = load_file(path)
        if {name: (each.dtype.type, each.shape[1:]) for name, each in tables.items() if len(each) > 1} != layouts:
            raise TypeError("it has other tables")
    except (SafetensorError, TypeError) as error:
        raise RunFailed(f"{path} was not written by `mindsieve train quality` ({error})") from None
    # Unlike the file's own buffers, NumPy's copies get huge pages, which makes random look-ups faster.
    return Reference(*(tables.pop(name).copy() for name in TABLE_NAMES)), tables["edges"]
