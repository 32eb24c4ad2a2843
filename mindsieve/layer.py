"""The shape of a layer: it measures documents, then decides from the stored values.

Batching, storage, caching, retries, counting and artifacts are done for it, in `sieve.py` and `tasks/`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from mindsieve.config.section import Section
from mindsieve.documents import Documents

Settings = TypeVar("Settings", bound=Section)
Columns = Mapping[str, Any]  # a NumPy array, Arrow array or list for each name in the layer's schema


@dataclass(frozen=True)
class Hit:
    """The documents that one rule drops. Each array has an entry for every document that was judged."""

    rule: str
    dropped: np.ndarray
    value: np.ndarray | None = None
    limit: float | np.ndarray | None = None
    duplicate_of: np.ndarray | None = None
    detail: np.ndarray | None = None  # strings that say what was found, such as a list's entry


class Layer(Generic[Settings]):
    """Subclasses are pickled to workers, so they hold settings and paths, and load models lazily.

    `__init__` runs before any work: it raises WrongCall for a model or value that cannot be used.
    """

    name: ClassVar[str]
    part: ClassVar[str | None] = None  # names a second measurement of the same layer
    version: ClassVar[int] = 1  # raise it when `measure` or `decide` would give other results
    schema: pa.Schema  # a `text` column rewrites the text, and is null where nothing changed
    reads: tuple[str, ...] = ()  # columns of other layers that `measure` uses
    ignores: ClassVar[str | None] = None  # a rewriting layer whose changes `measure` does not see
    mapped: ClassVar[bool] = False  # stored uncompressed, because a global step picks single rows

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def slot(self) -> str:
        """The measurement's name in a shard."""
        return f"{self.name}.{self.part}" if self.part else self.name

    @property
    def step(self) -> str:
        """Names a pass over a shard that is not the layer's last."""
        return ""

    @property
    def on_card(self) -> bool:
        """Whether `measure` needs a worker that has an Ascend card to itself."""
        return False

    def measuring_settings(self) -> dict[str, Any]:
        return self.settings.measuring_settings()

    def models(self) -> dict[str, str]:
        """The content hash of each model that `measure` uses, for keys and the manifest."""
        return {}

    def model_files(self) -> list[Path]:
        """The files outside the workspace that every worker must be able to read."""
        return []

    def wanted(self, documents: Documents) -> np.ndarray:
        """Which of the live documents need measuring."""
        return np.ones(len(documents), bool)

    def passes(self) -> Sequence["Layer[Any]"]:
        """The measurements that make up the layer, each stored under a key of its own: one a model, say."""
        return [self]

    def measure(self, documents: Documents) -> Columns:
        """Values for a batch. A document's values depend neither on thresholds nor on its neighbours."""
        raise NotImplementedError

    def ruling(self) -> object:
        """Whatever `decide` and `sort_keys` depend on besides settings and columns: a global step's result."""
        return None

    def decide(self, documents: Documents) -> Iterable[Hit]:
        """Applies the thresholds to stored columns, without reading text. The first hit is the reason."""
        return ()

    def derive(self, documents: Documents) -> pa.Table | None:
        """Columns that follow from stored ones and the thresholds. Later layers and users read them like any other."""
        return None

    def keyed(self, documents: Documents) -> Documents:
        """Those of the survivors that take part in the global step."""
        return documents

    def sort_keys(self, documents: Documents) -> np.ndarray | None:
        """For a layer with a global step: the survivors' 64-bit keys, as a matrix with a row a document."""
        return None
