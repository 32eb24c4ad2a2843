"""Takes one stage's decision again, for every document that it has measured."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.engine.quantiles import Cut
from mindsieve.layer import Hit
from mindsieve.tuning.judges import Judge, Quantiles
from mindsieve.tuning.outcomes import Batch, Outcomes, batches_by_crawl_drop

_EXTREMES = (-1e30, 1e30)


class Ruling:
    """`codes` has the certain drops, and `is_open` those that hang on where a quantile ends up.

    Quantiles are of the `sure` documents, whom any of the `doubted` may join with any score.
    """

    def __init__(
        self, outcomes: Outcomes, judge: Judge, judged: np.ndarray, sure: np.ndarray, doubted: np.ndarray, scratch: Path
    ) -> None:
        self.outcomes, self.layer, self.sure, self.doubted = outcomes, judge.layer, sure, doubted
        self.codes, self.is_open = np.zeros_like(outcomes.codes), np.zeros(len(judged), bool)
        self.values, self.limits = np.full((2, len(judged)), np.nan, np.float32)
        for lazy in batches_by_crawl_drop(outcomes, judge.layer):
            batches = list(lazy) if judge.cuts else []
            cases = self._possible_limits(judge.cuts, batches, scratch)
            for span, documents in batches or lazy:
                if len(chosen := documents.where(judged[span])):
                    self._enter(chosen.rows + span.start, [list(judge.decide(chosen, case)) for case in cases])

    def _possible_limits(self, cuts: Mapping[str, Cut], batches: list[Batch], scratch: Path) -> list[Quantiles]:
        """Those of the sure documents alone, and with all the doubted ones at either extreme."""
        sure, doubted = (
            [documents.where(group[span]) for span, documents in batches if group[span].any()]
            for group in (self.sure, self.doubted)
        )
        if not cuts:
            return [{}]
        (column,), cases = {cut.column for cut in cuts.values()}, list[Quantiles]()
        joining = [[_scoring(each, column, extreme) for each in doubted] for extreme in _EXTREMES if doubted]
        for others in [list[Documents]()] * bool(sure) + joining:
            cases.append({share: Path(mkdtemp(dir=scratch)) for share in cuts})
            for share, cut in cuts.items():
                cut.write_limits(sure + others, cases[-1][share])
        return cases

    def _enter(self, places: np.ndarray, cases: list[list[Hit]]) -> None:
        if not cases:  # nothing of this crawl drop gets this far any more
            return
        drops = [np.any([np.zeros(len(places), bool), *(hit.dropped for hit in hits)], axis=0) for hits in cases]
        certain = np.asarray(np.all(drops, axis=0))
        self.is_open[places] = np.any(drops, axis=0) & ~certain
        for hit in cases[0]:
            if (first := hit.dropped & certain).any():
                self.codes[places[first]] = self.outcomes.code(f"{self.layer}.{hit.rule}")
                for store, found in ((self.values, hit.value), (self.limits, hit.limit)):
                    store[places[first]] = np.nan if found is None else np.broadcast_to(found, first.shape)[first]
                certain &= ~first


def _scoring(documents: Documents, column: str, score: float) -> Documents:
    def read(name: str) -> pa.Array | None:
        if name == column:
            return pa.array(np.full(len(documents), score))
        return documents.column(name) if documents.has(name) else None

    return Documents(read, np.arange(len(documents)))
