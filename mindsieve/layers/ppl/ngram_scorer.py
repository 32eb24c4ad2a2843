"""Stores each document's bigram perplexity, and how much word order helps to predict it.

There is a model for each kept language. It is fitted on the corpus and pinned, unless the recipe names a folder that
`mindsieve train ngram` wrote.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among
from mindsieve.engine.pins import Trainee, pin_models, read_pins
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import remembered_digest
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.ppl import bigrams
from mindsieve.layers.ppl.limits import Limits, quantile_cuts
from mindsieve.models.trained_folder import REPORT
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

ANY_LANGUAGE = "any"  # the one model's name when the `language` layer is off
NGRAM_COLUMN = "ppl_ngram"  # beside a neural model, which then writes `ppl`
LEAST_BYTES = 500_000
REFERENCE_FILES = "ngram-*.bin"


@dataclass(frozen=True)
class LanguageModel:
    path: str
    digest: str


def in_languages(documents: Documents, languages: Collection[str]) -> np.ndarray:
    if ANY_LANGUAGE in languages or not languages:
        return np.full(len(documents), bool(languages))
    return among(documents, "lang", list(languages))


class NgramScorer(Filter[PplSettings]):
    name = "ppl"
    reads = ("lang",)

    def __init__(self, settings: PplSettings, by_language: Mapping[str, LanguageModel]) -> None:
        super().__init__(settings)
        self.by_language = dict(by_language)
        # With a quantile or a neural model, a second pass decides, once every document has its scores.
        self.decides_later = bool(settings.model or quantile_cuts(settings))
        self.column = NGRAM_COLUMN if settings.model else "ppl"
        scores = dict.fromkeys([self.column, "ppl_gain", "ppl_order"], pa.float32())
        self.schema = pa.schema(scores | {"ppl_units": pa.int64()})
        self.measurement_inputs = {"column": self.column} if settings.model else {}  # the section's are the network's
        self.models = {language: model.digest for language, model in self.by_language.items()}

    def passes(self) -> list["NgramScorer"]:
        """A pass a language, so that a new model for one leaves the others' scores alone."""
        return [NgramScorer(self.settings, {language: model}) for language, model in self.by_language.items()] or [self]

    def wanted(self, documents: Documents) -> np.ndarray:
        return in_languages(documents, self.by_language)

    def measure(self, documents: Documents) -> Columns:
        (model,) = self.by_language.values()
        scores = bigrams.score(bigrams.load(Path(model.path)), documents.units)
        columns = {self.column: scores.perplexity, "ppl_gain": scores.gain, "ppl_order": scores.order}
        known = {name: pa.array(values.astype(np.float32), mask=np.isnan(values)) for name, values in columns.items()}
        return {**known, "ppl_units": documents.units.counts}

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if not self.decides_later:
            yield from Limits(self.settings, {}).hits(documents)


def fit_models(
    runner: Runner, settings: PplSettings, languages: Sequence[str], shards: Sequence[Shard]
) -> dict[str, LanguageModel]:
    given = reference_models(settings.ngram)
    if given and (lacking := [language for language in languages if language not in given]):
        runner.note(f"ppl.ngram has no model for {', '.join(lacking)}, so this corpus's own is used there.")
    pin_models(runner, [_trainee(settings, language) for language in languages if language not in given], shards)
    return pinned_models(runner.workspace, settings, languages)


def pinned_models(workspace: Workspace, settings: PplSettings, languages: Sequence[str]) -> dict[str, LanguageModel]:
    """For the languages that have one, which those with too little text do not."""
    if not settings.enabled:
        return {}
    pins = read_pins(workspace, [_trainee(settings, language) for language in languages])
    found, given = zip(languages, pins, strict=True), reference_models(settings.ngram)
    own = {name: LanguageModel(str(workspace.store / pin.file), pin.digest) for name, pin in found if pin}
    return own | {language: given[language] for language in languages if language in given}


def bytes_to_refit(workspace: Workspace, settings: PplSettings, languages: Sequence[str]) -> dict[str, int]:
    """For the languages whose model is missing or provisional, the text from which a run fits one."""
    given = reference_models(settings.ngram)
    trainees = {language: _trainee(settings, language) for language in languages if language not in given}
    found = zip(trainees, trainees.values(), read_pins(workspace, list(trainees.values())), strict=True)
    return {language: each.needs(pin) for language, each, pin in found if pin is None or pin.provisional}


def _trainee(settings: PplSettings, language: str) -> Trainee:
    return Trainee(
        layer="ppl",
        name=f"n-gram model ({language})",
        settings=bigrams.VERSION,
        language=None if language == ANY_LANGUAGE else language,
        least_bytes=LEAST_BYTES,
        sample_bytes=int(settings.sample_mb * 1e6),
        train=bigrams.fit,
        load=bigrams.load,
    )


def reference_file(folder: Path, language: str) -> Path:
    return folder / REFERENCE_FILES.replace("*", language)


def reference_models(name: str | None) -> dict[str, LanguageModel]:
    if name is None:
        return {}
    try:
        digests = json.loads(Path(name, REPORT).read_bytes())["hash"]
        files = {language: reference_file(Path(name), language) for language in digests.keys()}  # noqa: SIM118
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise WrongCall(f"ppl.ngram: {name} is not a folder that `mindsieve train ngram` wrote") from None
    for language, path in files.items():
        if not path.is_file() or remembered_digest(path) != digests[language]:
            raise WrongCall(f"ppl.ngram: {path} is missing or damaged; copy it again")
    return {language: LanguageModel(str(path), digests[language]) for language, path in files.items()}
