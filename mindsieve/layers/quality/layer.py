"""Stores each document's `quality_score`, and cuts at a threshold or a top share."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import RunFailed
from mindsieve.config.quality import QualitySettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import is_set, thresholds
from mindsieve.engine.quantiles import Cut
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.quality.scorers import open_scorer
from mindsieve.models.weights import model_digest

SCORE = "quality_score"


class Quality(Filter[QualitySettings]):
    name = "quality"
    schema = pa.schema({SCORE: pa.float32()})

    def __init__(self, settings: QualitySettings, cuts: Path | None = None) -> None:
        super().__init__(settings)
        self.scorer = open_scorer(settings)
        self.digest = model_digest(self.scorer.files)
        self.reads = ("lang",) if self.scorer.languages else ()  # or a score would outlive its language's label
        self.cuts = cuts  # the folder of the top shares' limits, once they have been taken
        self.models, self.model_files = {"classifier": self.digest}, self.scorer.files
        self.on_npu = settings.target == "ascend" and any(path.suffix == ".mindir" for path in self.scorer.files)

    def wanted(self, documents: Documents) -> np.ndarray:
        """A language that the model never saw would look like gibberish. It gets no score, and so passes every cut."""
        if self.scorer.languages is None or not documents.has("lang"):
            return super().wanted(documents)
        return np.isin(documents.values("lang"), self.scorer.languages)

    def measure(self, documents: Documents) -> Columns:
        scores = self.scorer.score(documents, self.settings.max_windows)
        if not np.isfinite(scores).all():
            raise RunFailed(f"{self.settings.model} gave a quality score that is not finite")
        return {SCORE: scores.clip(0, 1).astype(np.float32)}

    @property
    def cut(self) -> Cut | None:
        has_share = is_set(self.settings, "top_share")
        return Cut(self.name, SCORE, self.settings, "top_share", keeps_highest=True) if has_share else None

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if self.cut and self.cuts is None:
            return  # the shares are of all documents that were scored
        scores = documents.values(SCORE)
        if is_set(self.settings, "min_score"):
            least = thresholds(self.settings, "min_score", documents)
            yield Hit("min_score", scores < least.astype(np.float32), scores, least)  # 0.7 as stored is under 0.7
        if self.cut and self.cuts:
            limits = self.cut.limits(self.cuts, documents)
            yield Hit("top_share", scores < limits, scores, limits)
