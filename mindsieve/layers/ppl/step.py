"""Takes a crawl drop through `ppl`. Heirs come second, and meet the models and quantiles of those that came first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mindsieve.config.ppl import PplSettings
from mindsieve.engine.quantiles import Cut
from mindsieve.engine.runner import Runner
from mindsieve.layers.ppl.fitting import fit_models
from mindsieve.layers.ppl.layer import Band, LanguageModel, Ppl
from mindsieve.layers.ppl.limits import BAND, PASSAGE, Limits, has_limit, quantile_cuts
from mindsieve.layers.ppl.neural import NeuralPpl
from mindsieve.layers.ppl.shattering import refuse_shattering
from mindsieve.layers.ppl.trimming import trim
from mindsieve.workspace.shard import Shard


@dataclass
class Perplexity:
    runner: Runner
    settings: PplSettings
    languages: Sequence[str]
    neural: Mapping[str, LanguageModel]
    score: Callable[[Ppl | NeuralPpl, list[Shard]], list[Shard]]  # sieves, on the recipe's pool if it has one
    _bigrams: dict[str, LanguageModel] | None = None
    _quantiles: dict[str, Path] = field(default_factory=dict)

    def measure(self, shards: list[Shard]) -> list[Shard]:
        is_first = self._bigrams is None
        if is_first:
            self._bigrams = fit_models(self.runner, self.settings, self.languages, shards)
        bigrams = Ppl(self.settings, self._bigrams)
        if not self.neural:
            return self.score(bigrams, shards)
        shards, layer = self.runner.apply([bigrams], shards), NeuralPpl(self.settings, self.neural)
        if layer.doubt:
            layer = NeuralPpl(self.settings, self.neural, self._take(layer.doubt, shards))
        if is_first:
            refuse_shattering(self.runner, layer, shards)
        return self.score(layer, shards)

    def filter(self, shards: list[Shard]) -> list[Shard]:
        if not self.settings.enabled or not shards:
            return shards
        shards = self.measure(shards)
        layer = Ppl(self.settings, self._bigrams, self._limits(shards).quantiles)
        return self.runner.apply([layer], shards, "cut") if layer.waits else shards

    def decide_band(self, shards: list[Shard]) -> list[Shard]:
        """Once `quality` has scored them."""
        if self._bigrams is None or not has_limit(self.settings, BAND):
            return shards
        return self.runner.apply([Band(self.settings, self._bigrams, self._limits(shards).quantiles)], shards, "band")

    def trim(self, shards: list[Shard]) -> list[Shard]:
        """Removes bad passages, once the heirs have joined the others."""
        if self._bigrams is None or not has_limit(self.settings, PASSAGE):
            return shards
        return trim(self.runner, self._limits(shards), shards)

    def _limits(self, shards: list[Shard]) -> Limits:
        cuts = quantile_cuts(self.settings)
        return Limits(self.settings, {share: self._take(cut, shards) for share, cut in cuts.items()})

    def _take(self, cut: Cut, shards: list[Shard]) -> Path:
        if cut.share not in self._quantiles:
            (result,) = self.runner.run([cut.job(shards)])
            self._quantiles[cut.share] = self.runner.workspace.store / result.folder
        return self._quantiles[cut.share]
