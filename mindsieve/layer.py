"""What a layer is. There are three kinds: a `Filter`, a `Rewriter`, and `engine.stream.GlobalStep`.

A layer holds only its own logic. Batching, storage, caching, retries, counting and artifacts are done for it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import RunFailed
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Section, measuring, setting
from mindsieve.documents import Documents

__all__ = ["Columns", "Documents", "Filter", "Hit", "Layer", "Rewriter", "Section", "measuring", "setting"]

Settings = TypeVar("Settings", bound=Section)
Columns = Mapping[str, Any]  # a NumPy array, Arrow array or list for each name in the layer's schema


@dataclass(frozen=True)
class Hit:
    """The documents that one rule drops. Each array has an entry for every document that `decide` was given."""

    rule: str
    dropped: np.ndarray
    value: np.ndarray | None = None
    limit: float | np.ndarray | None = None
    duplicate_of: np.ndarray | None = None
    detail: np.ndarray | None = None  # strings that say what was found, such as a list's entry
    setting: str | None = None  # the threshold behind it, where that is not the rule's name


class Layer(Generic[Settings]):
    """One stage of the pipeline. It is pickled to workers, so it holds settings and paths, and loads models lazily.

    `__init__` runs before any work, and raises WrongCall for a model or a value that cannot be used.
    """

    name: str  # of its section in the recipe, and the first word of its drop reasons
    part: ClassVar[str | None] = None  # tells apart several stages or measurements that share a section
    version: int = 1  # raise it when the layer would give other results
    models: Mapping[str, str] = {}  # the content hash of each model that it uses, for cache keys and the manifest
    model_files: Sequence[Path] = ()  # the files outside the workspace that every worker must be able to read
    decision_inputs: object = None  # what its decisions depend on, besides its settings and stored columns
    note: str = ""  # for the run's summary
    on_npu: bool = False  # whether its model needs a worker that has an Ascend device to itself

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        return cls(getattr(recipe, cls.name))

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.part}" if self.part else self.name


class Filter(Layer[Settings]):
    """Looks at each document by itself: `measure` stores values, and `decide` drops documents by them.

    A new threshold therefore reads no text, and `tune` can predict its effect.
    """

    schema: pa.Schema  # of the columns that `measure` returns
    reads: tuple[str, ...] = ()  # the columns of other layers that `measure` uses
    step: str = ""  # names its tasks, if the layer passes over a shard more than once
    ignores: str | None = None  # a rewriting layer whose changes `measure` does not see
    mapped: ClassVar[bool] = False  # its columns are stored uncompressed, because a global step picks single rows

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.measurement_inputs = settings.measuring_settings()  # when these change, documents are measured again

    def measure(self, documents: Documents) -> Columns:
        """Values for a batch. A document's values depend neither on thresholds nor on its neighbours."""
        raise NotImplementedError

    def decide(self, documents: Documents) -> Iterable[Hit]:
        """Applies the thresholds to stored columns, without reading text. A document's first hit is its reason."""
        return ()

    def wanted(self, documents: Documents) -> np.ndarray:
        """Which of the documents need measuring. The others get null values."""
        return np.ones(len(documents), bool)

    def derive(self, documents: Documents) -> pa.Table | None:
        """Columns that follow from stored ones and the thresholds. Later layers and users read them like any other."""
        return None

    def passes(self) -> Sequence["Filter[Any]"]:
        """The measurements that make up the layer, each cached by itself: one for each language's model, say."""
        return [self]


class Rewriter(Filter[Settings]):
    """A filter whose measurement is the new text. Only changed texts are stored, and an emptied one is dropped.

    One that stores other columns too overrides `measure` instead, and returns a null `text` where nothing changed.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not hasattr(self, "schema"):
            self.schema = pa.schema({"text": pa.large_string(), self._change_column: pa.string()})
            self.measurement_inputs = settings.deciding_settings()  # it has no thresholds: any setting can change text

    def rewrite(self, documents: Documents) -> pa.Array | Sequence[str]:
        """The new text of each document of a batch."""
        raise NotImplementedError

    def measure(self, documents: Documents) -> Columns:
        text = pa.array(self.rewrite(documents), pa.large_string()).fill_null("")
        if len(text) != len(documents):
            raise RunFailed(f"{self.name} must return a text for each document that it is given, if only an empty one")
        is_empty = pc.equal(pc.utf8_trim_whitespace(text), "")
        change = pc.if_else(pc.equal(text, documents.text), "none", pc.if_else(is_empty, "emptied", "rewritten"))
        # An emptied document keeps its text, for `mindsieve docs` to show.
        return {"text": pc.if_else(pc.equal(change, "rewritten"), text, None), self._change_column: change}

    def decide(self, documents: Documents) -> Iterable[Hit]:
        yield Hit("empty", documents.values(self._change_column) == "emptied")

    @property
    def _change_column(self) -> str:
        return f"{self.name}_change"
