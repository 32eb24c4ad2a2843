"""Takes a crawl drop through `quality`. Heirs come second, and meet the limits of those that came first."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mindsieve.engine.runner import Runner
from mindsieve.workspace.shard import Shard

if TYPE_CHECKING:
    from mindsieve.layers.quality.layer import Quality


@dataclass
class Grading:
    runner: Runner
    layer: "Quality | None"
    score: Callable[["Quality", list[Shard]], list[Shard]]  # sieves, on the recipe's pool if it has one
    _cutting: "Quality | None" = None

    def filter(self, shards: list[Shard]) -> list[Shard]:
        if self.layer is None or not shards:
            return shards
        scored = self.score(self.layer, shards)
        if self.layer.cut is None:
            return scored
        if self._cutting is None:
            (limits,) = self.runner.run([self.layer.cut.job(scored)])
            self._cutting = copy(self.layer)
            self._cutting.cuts = self.runner.workspace.store / limits.folder
            self._cutting.decision_inputs = self._cutting.cuts.name
        return self.runner.apply([self._cutting], scored, "cut")
