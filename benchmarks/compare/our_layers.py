"""mindsieve's layers, each alone and without Prefect, as cases for benchmarks.peers.trial."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.peers.trial import Trial, main
from benchmarks.readers import count_sound
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.layer import Filter
from mindsieve.layers.boilerplate import REMOVED, TITLE
from mindsieve.layers.ppl import bigrams
from mindsieve.layers.ppl.layer import NgramScorer
from mindsieve.layers.ppl.ngram_scorer import ANY_LANGUAGE, LanguageModel
from mindsieve.pipeline import Pipeline
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Curated
from mindsieve.workspace.state import Dataset
from tests.support.direct import DirectRunner, run_directly


class _TimingRunner(DirectRunner):
    """Times the jobs of one layer, with their reading and writing of the workspace."""

    def __init__(self, trial: Trial, layer: str, out: Path) -> None:
        super().__init__(out)
        self.trial, self.layer = trial, layer

    def do(self, job: Job[Any]) -> JobResult:
        with self.trial.timed() if job.layer == self.layer else nullcontext():
            return super().do(job)


def _in_workspace(trial: Trial, layer: str, settings: dict[str, Any]) -> tuple[_TimingRunner, Dataset]:
    runner = run_directly([trial.files], trial.folder, settings, partial(_TimingRunner, trial, layer))
    return runner, Dataset.load(runner.workspace)


def _left(trial: Trial, layer: str) -> int:
    _, dataset = _in_workspace(trial, layer, {f"{layer}.enabled": True})
    return sum(shard.live_count for shard in dataset.shards)


def _layer(name: str, recipe: str = "default", settings: dict[str, Any] | None = None) -> Filter[Any]:
    pipeline = Pipeline.build(load_recipe(recipe, {"export.enabled": False} | (settings or {})))
    return next(layer for layer in pipeline.layers if layer.name == name)


def _in_memory(trial: Trial, layer: Filter[Any], **columns: Any) -> int:
    """Measures in the batches that a run has, and decides."""
    documents = Documents.of(trial.texts, **columns)
    given = {name: documents.column(name) for name in columns}
    with trial.timed():
        table = pa.concat_tables(pa.table(dict(layer.measure(batch)), layer.schema) for batch in documents.batches())
        measured = {name: table[name].combine_chunks() for name in table.column_names}
        stored = Documents((given | measured).get, documents.rows)
        dropped = [hit.dropped for hit in layer.decide(stored)]
    return len(documents) - np.count_nonzero(np.any(dropped, axis=0))


def read(trial: Trial) -> int:
    settings = load_recipe("default", {}).ingest
    with trial.timed():
        return sum(count_sound(path, settings) for path in trial.files.iterdir())


def ingest(trial: Trial) -> int:
    return _left(trial, "ingest")


def extract(trial: Trial) -> int:
    return _in_memory(trial, _layer("extract"))


def clean(trial: Trial) -> int:
    return _in_memory(trial, _layer("clean"))


def boilerplate(trial: Trial) -> int:
    return _in_memory(trial, _layer("boilerplate"))


def junk(trial: Trial) -> int:
    """On what `boilerplate` leaves, and with what it removed."""
    layer, batches = _layer("boilerplate"), Documents.of(trial.texts).batches()
    split = pa.concat_tables(pa.table(dict(layer.measure(batch)), layer.schema) for batch in batches)
    trial.texts = [main or text for main, text in zip(split["text"].to_pylist(), trial.texts, strict=True)]
    around = {name: split[name].combine_chunks() for name in (REMOVED, TITLE)}
    return _in_memory(trial, _layer("junk"), lang=trial.languages, **around)


def language(trial: Trial) -> int:
    return _in_memory(trial, _layer("language"))


def language_model(trial: Trial) -> int:
    return _in_memory(trial, _layer("language", settings={"language.model": trial.lid}))


def rules(trial: Trial) -> int:
    return _in_memory(trial, _layer("rules"), lang=trial.languages)


def fineweb(trial: Trial) -> int:
    return _in_memory(trial, _layer("rules", "fineweb"), lang=trial.languages)


def exact(trial: Trial) -> int:
    return _left(trial, "exact")


def sign(trial: Trial) -> int:
    return _in_memory(trial, _layer("near"))


def near(trial: Trial) -> int:
    return _left(trial, "near")


def ppl(trial: Trial) -> int:
    path = trial.folder / f"bigrams-{len(trial.texts)}"  # a loaded model is kept under its path
    bigrams.fit(Documents.of(trial.texts).text, path)
    bigrams.load(path)
    return _in_memory(trial, NgramScorer(load_recipe("default", {}).ppl, {ANY_LANGUAGE: LanguageModel(str(path), "")}))


def export(trial: Trial, settings: dict[str, Any] | None = None) -> int:
    runner, dataset = _in_workspace(trial, "export", {})
    pipeline = Pipeline.build(load_recipe("default", {"export.tokenizer": trial.tokenizer} | (settings or {})))
    tokenized = pipeline.export.tokenize(runner, [Curated("drop-1", "", dataset.shards)])
    exported = pipeline.export.write(runner, tokenized, pipeline.mix.sample(runner, tokenized, False), False)
    return sum(shard.live_count for shard in exported.crawl_drops[0].shards)


def megatron(trial: Trial) -> int:
    return export(trial, {"export.formats": ["megatron"]})


if __name__ == "__main__":
    main(globals())
