"""Takes one stage's decision again with other thresholds, by the layer's own code and from its stored columns."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow as pa

from mindsieve.config.recipe import Recipe
from mindsieve.documents import Documents
from mindsieve.engine.quantiles import Cut
from mindsieve.engine.stream import ScoringStep, Thresholds
from mindsieve.layer import Filter, Hit
from mindsieve.pipeline import Stage
from mindsieve.tuning.outcomes import Batch, Outcomes, batches_by_crawl_drop

Quantiles = Mapping[str, Path]  # the folder of each cut's limits
_EXTREMES = (-1e30, 1e30)


def thresholds_of(stage: Stage, recipe: Recipe) -> Thresholds:
    """At most this stage's layer is built, so no other's model has to load."""
    if issubclass(stage.kind, ScoringStep):
        return stage.kind.thresholds(recipe)
    layer = stage.build(recipe)
    assert isinstance(layer, Filter)
    return Thresholds(lambda documents, _: layer.decide(documents))


def crash_reasons(layer: str) -> list[str]:
    """The reasons of documents that have no stored values to decide by."""
    return [f"{layer}.crashed", f"{layer}.hung"]


class Redecision:
    """`codes` has the reasons of the certain drops. `is_open` marks the documents that depend on an unknown quantile.

    A quantile is taken of the `certain` documents, and any of the `uncertain` ones may join them with any score.
    """

    def __init__(self, outcomes: Outcomes, layer: str, certain: np.ndarray, uncertain: np.ndarray) -> None:
        self.outcomes, self.layer, self.certain, self.uncertain = outcomes, layer, certain, uncertain
        self.codes, self.is_open = np.zeros_like(outcomes.codes), np.zeros(len(certain), bool)
        self.values, self.limits = np.full((2, len(certain)), np.nan, np.float32)

    def decide(self, thresholds: Thresholds, measured: np.ndarray, scratch: Path) -> None:
        for lazy in batches_by_crawl_drop(self.outcomes, self.layer):
            batches = list(lazy) if thresholds.cuts else []
            cases = self._possible_limits(thresholds.cuts, batches, scratch)
            for span, documents in batches or lazy:
                if len(chosen := documents.where(measured[span])):
                    self._enter(chosen.rows + span.start, [list(thresholds.decide(chosen, case)) for case in cases])

    def _possible_limits(self, cuts: Mapping[str, Cut], batches: list[Batch], scratch: Path) -> list[Quantiles]:
        """Those of the certain documents alone, and with all the uncertain ones at either extreme."""
        certain, uncertain = (
            [documents.where(group[span]) for span, documents in batches if group[span].any()]
            for group in (self.certain, self.uncertain)
        )
        if not cuts:
            return [{}]
        (column,), cases = {cut.column for cut in cuts.values()}, list[Quantiles]()
        joining = [[_scoring(each, column, extreme) for each in uncertain] for extreme in _EXTREMES if uncertain]
        for others in [list[Documents]()] * bool(certain) + joining:
            cases.append({share: Path(mkdtemp(dir=scratch)) for share in cuts})
            for share, cut in cuts.items():
                cut.write_limits(certain + others, cases[-1][share])
        return cases

    def _enter(self, places: np.ndarray, cases: list[list[Hit]]) -> None:
        if not cases:  # nothing of this crawl drop gets this far any more
            return
        drops = [np.any([np.zeros(len(places), bool), *(hit.dropped for hit in hits)], axis=0) for hits in cases]
        always = np.asarray(np.all(drops, axis=0))
        self.is_open[places] = np.any(drops, axis=0) & ~always
        for hit in cases[0]:
            if (first := hit.dropped & always).any():
                self.codes[places[first]] = self.outcomes.code(f"{self.layer}.{hit.rule}")
                for store, found in ((self.values, hit.value), (self.limits, hit.limit)):
                    store[places[first]] = np.nan if found is None else np.broadcast_to(found, first.shape)[first]
                always &= ~first


def _scoring(documents: Documents, column: str, score: float) -> Documents:
    def read(name: str) -> pa.Array | None:
        if name == column:
            return pa.array(np.full(len(documents), score))
        return documents.column(name) if documents.has(name) else None

    return Documents(read, np.arange(len(documents)))
