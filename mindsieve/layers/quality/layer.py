"""`quality` stores each document's `quality_score`, and cuts at a threshold or keeps a top share."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.ineffective import no_effect_message
from mindsieve.config.quality import QualitySettings
from mindsieve.config.recipe import Recipe
from mindsieve.documents import Documents
from mindsieve.engine.filtering import SecondPass
from mindsieve.engine.groups import is_set, thresholds
from mindsieve.engine.quantiles import Cut
from mindsieve.engine.stream import ScoringStep, Stream, Thresholds
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.models.weights import model_digest

SCORE = "quality_score"


class Quality(ScoringStep[QualitySettings]):
    name = "quality"

    def __init__(self, settings: QualitySettings) -> None:
        super().__init__(settings)
        self.classifier = classifier = Classifier(settings)
        self.version, self.on_npu = classifier.version, classifier.on_npu
        self.models, self.model_files = classifier.models, classifier.model_files
        classifier.check_settings()

    @classmethod
    def thresholds(cls, recipe: Recipe) -> Thresholds:
        return Thresholds(partial(_hits, recipe.quality), _cuts(recipe.quality))

    def run(self, stream: Stream) -> None:
        stream.through_model(self.classifier)
        for share, cut in _cuts(self.settings).items():
            limits = stream.quantiles(cut)
            decide = partial(_hits, self.settings, quantiles={share: limits})
            stream.through([SecondPass(self.classifier, decide, limits.name, "cut")])


class Classifier(Filter[QualitySettings]):
    name = "quality"
    schema = pa.schema({SCORE: pa.float32()})

    def __init__(self, settings: QualitySettings) -> None:
        from mindsieve.layers.quality.scorers import open_scorer  # most recipes have no model, and load none of this

        super().__init__(settings)
        self.scorer = open_scorer(settings)
        self.reads = ("lang",) if self.scorer.languages else ()  # or a score would outlive its language's label
        self.models, self.model_files = {"classifier": model_digest(self.scorer.files)}, self.scorer.files
        self.on_npu = settings.target == "ascend" and any(path.suffix == ".mindir" for path in self.scorer.files)

    def check_settings(self) -> None:
        """Some settings are for one kind of model, and only its files say which kind it is."""
        from mindsieve.layers.quality.trained import Trained

        is_trained = isinstance(self.scorer, Trained)
        kind = "from `mindsieve train quality`" if is_trained else "a fastText classifier of your own"
        for name in ("good_label", "space_hanzi") if is_trained else ("student",):
            if getattr(self.settings, name):
                cause, advice = f"quality.model is {kind}", "Name a model of the other kind"
                raise WrongCall(no_effect_message(f"quality.{name}", cause, advice))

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

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if not _cuts(self.settings):  # a top share is of all scored documents, so with one, a second pass decides
            yield from _hits(self.settings, documents, {})


def _cuts(settings: QualitySettings) -> dict[str, Cut]:
    cut = Cut(Quality.name, SCORE, settings, "top_share", keeps_highest=True)
    return {cut.share: cut} if is_set(settings, cut.share) else {}


def _hits(settings: QualitySettings, documents: Documents, quantiles: Mapping[str, Path]) -> Iterator[Hit]:
    scores = documents.values(SCORE)
    if is_set(settings, "min_score"):
        least = thresholds(settings, "min_score", documents)
        yield Hit("min_score", scores < least.astype(np.float32), scores, least)  # 0.7 as stored is under 0.7
    for share, cut in _cuts(settings).items():
        limits = cut.limits(quantiles[share], documents)
        yield Hit(share, scores < limits, scores, limits)
