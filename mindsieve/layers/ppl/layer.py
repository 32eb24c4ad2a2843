"""Stores each document's bigram perplexity, and how much word order helps to predict it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.ppl import bigrams
from mindsieve.layers.ppl.limits import Limits, quantile_cuts
from mindsieve.layers.ppl.scores import score

ANY_LANGUAGE = "any"  # the one model's name when the `language` layer is off
NGRAM_COLUMN = "ppl_ngram"  # beside a neural model, which then writes `ppl`


@dataclass(frozen=True)
class LanguageModel:
    path: str
    digest: str


def in_languages(documents: Documents, languages: Collection[str]) -> np.ndarray:
    if ANY_LANGUAGE in languages or not languages:
        return np.full(len(documents), bool(languages))
    return among(documents, "lang", list(languages))


class Ppl(Filter[PplSettings]):
    name = "ppl"
    reads = ("lang",)

    def __init__(
        self,
        settings: PplSettings,
        by_language: Mapping[str, LanguageModel] | None = None,
        quantiles: Mapping[str, Path] | None = None,
    ) -> None:
        super().__init__(settings)
        self.by_language, self.quantiles = dict(by_language or {}), quantiles
        self.column = NGRAM_COLUMN if settings.model else "ppl"
        scores = dict.fromkeys([self.column, "ppl_gain", "ppl_order"], pa.float32())
        self.schema = pa.schema(scores | {"ppl_units": pa.int64()})
        self.measurement_inputs = {"column": self.column} if settings.model else {}  # the section's are the network's
        self.models = {language: model.digest for language, model in self.by_language.items()}
        self.decision_inputs = quantiles and {share: folder.name for share, folder in quantiles.items()}

    def passes(self) -> list["Ppl"]:
        """A pass a language, so that a new model for one leaves the others' scores alone."""
        return [Ppl(self.settings, {language: model}) for language, model in self.by_language.items()] or [self]

    def wanted(self, documents: Documents) -> np.ndarray:
        return in_languages(documents, self.by_language)

    def measure(self, documents: Documents) -> Columns:
        (model,) = self.by_language.values()
        scores = score(bigrams.load(Path(model.path)), documents.units)
        columns = {self.column: scores.perplexity, "ppl_gain": scores.gain, "ppl_order": scores.order}
        known = {name: pa.array(values.astype(np.float32), mask=np.isnan(values)) for name, values in columns.items()}
        return {**known, "ppl_units": documents.units.counts}

    @property
    def waits(self) -> bool:
        """Whether it decides in a second pass, once every document of the crawl drop has its scores."""
        return bool(self.settings.model or quantile_cuts(self.settings))

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if self.quantiles is not None or not self.waits:
            yield from Limits(self.settings, self.quantiles or {}).hits(documents)


class Band(Ppl):
    """The pass that follows `quality`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.decision_inputs = ["band", self.decision_inputs]

    def decide(self, documents: Documents) -> Iterator[Hit]:
        yield Limits(self.settings, self.quantiles or {}).band(documents)
