"""What the recipe's cuts say about stored scores. A document without a `ppl` is above no limit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import is_set, thresholds
from mindsieve.engine.quantiles import Cut
from mindsieve.layer import Hit
from mindsieve.layers.ppl.passages import Passages

# Each limit is a quantile, an absolute value, or the lower of the two.
BAND, PASSAGE = ("band_quantile", "band_ppl"), ("passage_quantile", "passage_ppl")


def quantile_cuts(settings: PplSettings) -> dict[str, Cut]:
    """A language's `ppl` is all from one model, so no quantile mixes two."""
    shares = ("quantile", BAND[0], PASSAGE[0])
    return {share: Cut("ppl", "ppl", settings, share) for share in shares if is_set(settings, share)}


def has_limit(settings: PplSettings, limit: tuple[str, str]) -> bool:
    return any(is_set(settings, name) for name in limit)


def check_band(settings: PplSettings, has_quality: bool) -> None:
    if settings.enabled and has_limit(settings, BAND) and not has_quality:
        raise WrongCall("ppl.band_quantile and ppl.band_ppl need a `quality_score`; set quality.model, or unset them")


@dataclass(frozen=True)
class Limits:
    settings: PplSettings
    quantiles: Mapping[str, Path]  # the result of each of `quantile_cuts`

    def hits(self, documents: Documents) -> Iterator[Hit]:
        if is_set(self.settings, "min_gain"):
            least_gain, least_order, least_units = (
                self._of(name, documents) for name in ("min_gain", "min_order", "min_units")
            )
            gain, long_enough = documents.values("ppl_gain"), documents.values("ppl_units") >= least_units
            orderless = documents.values("ppl_order") < least_order
            yield Hit("min_gain", long_enough & orderless & (gain < least_gain), gain, least_gain)
        if has_limit(self.settings, PASSAGE):
            removed, most = self.passages(documents).bad_share(), self._of("max_removed", documents)
            yield Hit("max_removed", removed > most, removed, most)
        for name in ("max_ppl", "quantile"):
            if is_set(self.settings, name):
                ppl, limits = self._perplexity(documents), self._of(name, documents)
                yield Hit(name, ppl > limits, ppl, limits)

    def band(self, documents: Documents) -> Hit:
        in_band = self._perplexity(documents) > self._lower(BAND, documents)
        quality, least = documents.values("quality_score"), self._of("band_quality", documents)
        return Hit("band", in_band & (quality < least), quality, least)

    def passages(self, documents: Documents) -> Passages:
        return Passages(documents.column("ppl_windows"), self._lower(PASSAGE, documents))

    def _perplexity(self, documents: Documents) -> np.ndarray:
        """Of what stays."""
        whole = documents.values("ppl")
        return self.passages(documents).rest(whole) if has_limit(self.settings, PASSAGE) else whole

    def _lower(self, limit: tuple[str, str], documents: Documents) -> np.ndarray:
        return np.fmin(*(self._of(name, documents) for name in limit))

    def _of(self, name: str, documents: Documents) -> np.ndarray:
        if name in self.quantiles:
            return quantile_cuts(self.settings)[name].limits(self.quantiles[name], documents)
        return thresholds(self.settings, name, documents)
