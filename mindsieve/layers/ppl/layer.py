"""`ppl` drops text that a language model finds unlikely. It has three stages in the pipeline.

`Ppl` scores and applies the limits. `PplBand` follows `quality`, since it needs that score too. `PplTrim` removes bad
passages last, so that all scores are of the whole text and stay valid whatever is cut.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.config.ppl import PplSettings
from mindsieve.config.recipe import Recipe
from mindsieve.engine.filtering import SecondPass
from mindsieve.engine.groups import group_keys, kept_languages
from mindsieve.engine.stream import GlobalStep, ScoringStep, Stream, Thresholds
from mindsieve.io.hashing import key_of
from mindsieve.layers.ppl.limits import BAND, PASSAGE, Limits, check_band, has_limit, quantile_cuts, without
from mindsieve.layers.ppl.neural_scorer import NeuralScorer, check_fertility, neural_models
from mindsieve.layers.ppl.ngram_scorer import ANY_LANGUAGE, NgramScorer, fit_models, pinned_models, reference_models
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Measurement, Shard, crawl_drop_of

_NGRAM_SCORER = "ppl n-gram scorer"  # the stream keeps it for `PplBand`, and for replacement copies
_TEXT = "text.parquet"


class Ppl(ScoringStep[PplSettings]):
    name = "ppl"
    decision_inputs = NgramScorer.version, NeuralScorer.version

    def __init__(self, settings: PplSettings, languages: Sequence[str]) -> None:
        super().__init__(settings)
        self.languages, reference = languages, reference_models(settings.ngram)
        if reference and reference.keys().isdisjoint(languages):
            raise WrongCall(
                f"ppl.ngram would do nothing: it has models for {', '.join(reference)}, and the run needs them for "
                f"{', '.join(languages)}. Train it with this recipe's language settings, or --set ppl.ngram=null."
            )
        self.neural = neural_models(settings, languages)
        if self.neural:
            scorer = NeuralScorer(settings, self.neural)
            self.models, self.model_files, self.on_npu = scorer.models, scorer.model_files, scorer.on_npu

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        check_band(recipe.ppl, recipe.quality.enabled)
        return cls(recipe.ppl, kept_languages(recipe) or [ANY_LANGUAGE])

    @classmethod
    def thresholds(cls, recipe: Recipe) -> Thresholds:
        return Thresholds(lambda documents, cuts: Limits(recipe.ppl, cuts).hits(documents), quantile_cuts(recipe.ppl))

    def run(self, stream: Stream) -> None:
        ngram = self.score(stream)
        if ngram.decides_later:
            limits = _limits(self.settings, stream)
            stream.through([SecondPass(ngram, limits.hits, limits.inputs, "cut")])

    def score(self, stream: Stream) -> NgramScorer:
        """Every document gets an n-gram score, and those that the recipe selects a neural one too."""
        runner, settings = stream.runner, self.settings
        ngram = stream.once(
            _NGRAM_SCORER, lambda: NgramScorer(settings, fit_models(runner, settings, self.languages, stream.shards))
        )
        if not self.neural:
            stream.through_model(ngram)
            return ngram
        stream.through([ngram])
        neural = NeuralScorer(settings, self.neural)
        if neural.selection:
            neural = NeuralScorer(settings, self.neural, stream.quantiles(neural.selection))
        stream.once("ppl fertility", lambda: check_fertility(runner, neural, stream.shards))
        stream.through_model(neural)
        return ngram

    def ngram_models(self, workspace: Workspace) -> dict[str, str]:
        """By language, the digest of the model that the workspace has pinned, or that the recipe names."""
        return {code: model.digest for code, model in pinned_models(workspace, self.settings, self.languages).items()}


class PplBand(ScoringStep[PplSettings]):
    """Drops the documents whose perplexity is on the high side only if their quality score is low too."""

    name, part = "ppl", "band"

    @classmethod
    def thresholds(cls, recipe: Recipe) -> Thresholds:
        if not has_limit(recipe.ppl, BAND):
            return Thresholds(lambda documents, cuts: [])
        return Thresholds(lambda documents, cuts: Limits(recipe.ppl, cuts).band(documents), quantile_cuts(recipe.ppl))

    def run(self, stream: Stream) -> None:
        if has_limit(self.settings, BAND):
            limits = _limits(self.settings, stream)
            stream.through([SecondPass(stream.kept[_NGRAM_SCORER], limits.band, ["band", limits.inputs], "band")])


@dataclass(frozen=True, kw_only=True)
class Trimmed(JobResult):
    removed: str | None = None  # identifies the passages that went, if any did


class PplTrim(GlobalStep[PplSettings]):
    """Removes the bad passages of the documents that are kept. It drops no document."""

    name, part = "ppl", "text"

    def run(self, stream: Stream) -> None:
        if not has_limit(self.settings, PASSAGE):
            return
        limits, shards, jobs = _limits(self.settings, stream), stream.shards, []
        inputs = [self.version, self.settings.deciding_settings(), list(limits.inputs.values())]
        inputs += self.settings.pattern_mark()
        for shard in shards:
            scores = [found.key for found in shard.measurements.values() if "ppl_windows" in found.columns]
            key = key_of("trim", inputs, scores, group_keys(shard.measurements), shard.text_key, shard.live_key)
            jobs.append(Job(self.name, "passages", shard.name, key, partial(self._trim, limits, shard)))
        results = stream.runner.run(jobs)
        if count := sum(result.hits["passages"] for result in results):
            stream.runner.note(f"ppl removed bad passages from {count:,} of the documents of {crawl_drop_of(shards)}.")
        stream.shards = [self._after(shard, result) for shard, result in zip(shards, results, strict=True)]

    def _trim(self, limits: Limits, shard: Shard, workspace: Workspace, folder: Path) -> Trimmed:
        documents = open_documents(workspace, shard)
        found = limits.passages(documents)
        owners, starts, ends = found.owners[found.bad], found.starts[found.bad], found.ends[found.bad]
        changed, firsts = np.unique(owners, return_index=True)
        removed = None
        if len(changed):
            documents = documents.where(changed)
            texts = map(without, documents.text.to_pylist(), np.split(starts, firsts[1:]), np.split(ends, firsts[1:]))
            rows = documents.rows.astype(np.int32)
            write_table(pa.table({"row": rows, "text": pa.array(texts, pa.large_string())}), folder / _TEXT)
            removed = key_of(self.version, rows.tolist(), firsts.tolist(), starts.tolist(), ends.tolist())
        return Trimmed(shard.live_count, shard.live_count, {"passages": len(changed)}, removed=removed)

    def _after(self, shard: Shard, result: Trimmed) -> Shard:
        """The text's key follows what was removed, so later layers measure again only where the text differs."""
        if not result.removed:
            return shard
        key = key_of(shard.text_key, result.removed)
        rewrite = Measurement(key, ["text"], [f"{result.folder}/{_TEXT}"])
        return replace(shard, text_key=key, measurements=shard.measurements | {self.full_name: rewrite})


def _limits(settings: PplSettings, stream: Stream) -> Limits:
    quantiles: Mapping[str, Path] = {share: stream.quantiles(cut) for share, cut in quantile_cuts(settings).items()}
    return Limits(settings, quantiles)
