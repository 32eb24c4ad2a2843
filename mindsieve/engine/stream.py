"""One crawl drop on its way through the layers, and the kind of layer that needs all of its shards at once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mindsieve.config.recipe import Recipe
from mindsieve.documents import Documents
from mindsieve.engine.history import History
from mindsieve.engine.quantiles import Cut
from mindsieve.engine.runner import Runner
from mindsieve.layer import Filter, Hit, Layer, Settings
from mindsieve.workspace.shard import Shard

Value = TypeVar("Value")
RunModel = Callable[[Filter[Any], list[Shard]], list[Shard]]


class GlobalStep(Layer[Settings]):
    """Compares documents across shards, or with earlier crawl drops. It plans its own jobs."""

    def run(self, stream: "Stream") -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Thresholds:
    """A layer's decision, as a function of stored columns and of the folder with each cut's quantiles."""

    decide: Callable[[Documents, Mapping[str, Path]], Iterable[Hit]]
    cuts: Mapping[str, Cut] = field(default_factory=dict)  # by the setting that holds the share


class ScoringStep(GlobalStep[Settings]):
    """Scores each document with a model, and can cut at a quantile of the crawl drop's scores."""

    @classmethod
    def thresholds(cls, recipe: Recipe) -> Thresholds:
        """For `tune`, which decides again from the stored scores."""
        raise NotImplementedError


class Stream:
    """Filters are only queued, so that each shard passes a row of them without waiting for the other shards.

    They run when `shards` is next read.
    """

    def __init__(
        self, runner: Runner, shards: list[Shard], history: History, run_model: RunModel | None = None
    ) -> None:
        self.runner, self.history = runner, history
        self._shards, self._queued, self._run_model = shards, list[Filter[Any]](), run_model
        self.kept: dict[str, Any] = {}  # see `once`

    def through(self, layers: Iterable[Layer[Any]]) -> None:
        for layer in layers:
            if layer.note:
                self.runner.note(layer.note)
            if isinstance(layer, Filter):
                self._queued.append(layer)
            elif not isinstance(layer, GlobalStep):
                raise TypeError(f"{type(layer).__name__} must be a Filter, a Rewriter or a GlobalStep")
            elif self._shards:
                layer.run(self)

    @property
    def shards(self) -> list[Shard]:
        if self._queued:
            queued, self._queued = self._queued, []
            self._shards = self.runner.apply(queued, self._shards)
        return self._shards

    @shards.setter
    def shards(self, shards: list[Shard]) -> None:
        assert not self._queued, "the queued filters were meant for the shards that are being replaced"
        self._shards = shards

    def through_model(self, scorer: Filter[Any]) -> None:
        """Like `through`, for a filter whose model the recipe can send to a work pool."""
        self.shards = (
            self._run_model(scorer, self.shards) if self._run_model else self.runner.apply([scorer], self.shards)
        )

    def preview(self, layers: list[Layer[Any] | None], shards: list[Shard]) -> list[Shard]:
        """What the layers that are on would make of these shards. The stream stays as it is."""
        (other := Stream(self.runner, shards, self.history)).through([layer for layer in layers if layer])
        return other.shards

    def once(self, name: str, make: Callable[[], Value]) -> Value:
        """Replacement copies pass the scoring layers after the others, and must meet the same models and quantiles."""
        if name not in self.kept:
            self.kept[name] = make()
        return self.kept[name]

    def quantiles(self, cut: Cut) -> Path:
        """The folder of the cut's limits, which are taken once for the crawl drop."""
        folder = self.once(f"{cut.layer}.{cut.share}", lambda: self.runner.run([cut.job(self.shards)])[0].folder)
        return self.runner.workspace.store / folder
