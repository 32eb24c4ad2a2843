"""The folder that `mindsieve train quality` writes, as a scorer."""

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
from mindsieve.layers.quality import mindir as graphs
from mindsieve.layers.quality import student, tells, topics
from mindsieve.layers.quality.fasttext_scorer import FastText
from mindsieve.layers.quality.unit_windows import FOLDS, WIDTHS, Windows, mean_by_owner, windows_of
from mindsieve.layers.quality.window_features import TRAITS, Reference, traits_of
from mindsieve.models.trained_folder import REPORT

FORMAT = 1  # raise it when the evidence changes, since a model knows only the kind that it was trained on
REFERENCE, STUDENT = "reference.safetensors", "student.bin"
MODEL_FILES = [REFERENCE, STUDENT, "*.mindir"]


@dataclass(frozen=True)
class Trained:
    folder: Path
    digests: dict[str, str]  # by file name
    languages: list[str]
    device: Device
    student: FastText | None = None  # runs in place of the Transformer

    @classmethod
    def open(cls, folder: Path, device: Device, as_student: bool) -> "Trained":
        if not (folder / REPORT).exists():
            raise WrongCall(
                f"quality.model: {folder} has no {REPORT}; if its training did not finish, repeat that command"
            )
        graph_names = [graphs.graph_file(folder, each, width).name for each in graphs.BATCH_UNITS for width in WIDTHS]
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
        model = FastText.open(folder / STUDENT, student.GOOD) if as_student else None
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
            return self.student.probabilities(student.lines_of(traits_of(reference, windows), edges))
        return graphs.probabilities(self._graph, self.device, reference, windows)

    def _graph(self, width: int) -> object:
        path = graphs.graph_file(self.folder, self.device, width)
        return graphs.load_graph(path, self.digests[path.name], self.device)


@lru_cache(maxsize=1)
def _load_reference(path: Path, digest: str) -> tuple[Reference, np.ndarray]:
    """Kernels trust the tables' shapes, so they are checked here."""
    layouts = {
        "counts": (np.uint32, ()),
        "topics": (np.int8, (topics.DIMENSIONS,)),
        "tells": (np.int8, (FOLDS, len(tells.FAULTS))),
        "edges": (np.float32, (TRAITS, student.BINS - 1)),
    }
    try:
        tables = load_file(path)
        if {name: (each.dtype.type, each.shape[1:]) for name, each in tables.items() if len(each) > 1} != layouts:
            raise TypeError("it has other tables")
    except (SafetensorError, TypeError) as error:
        raise RunFailed(f"{path} was not written by `mindsieve train quality` ({error})") from None
    # Unlike the file's own buffers, NumPy's copies get huge pages, which makes random look-ups faster.
    return Reference(*(tables.pop(name).copy() for name in Reference._fields)), tables["edges"]
