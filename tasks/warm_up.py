"""Loads, or on a first run compiles, what workers will need, while they would only be waiting for Prefect."""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.documents import Documents
from mindsieve.engine.user_layer import UserLayer
from mindsieve.formats.mindrecord_writer import Column, encode_rows
from mindsieve.layer import Filter
from mindsieve.layers.dedup.duplicates import Dedup
from mindsieve.layers.dedup.survivors import Evidence, Likeness, choose_survivors
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.ppl import bigrams
from mindsieve.pipeline import Phase, Pipeline
from mindsieve.report.sentence_fingerprints import fingerprints
from mindsieve.text.ngrams import shingles
from mindsieve.workspace.ledger import Bundle

_SAMPLE = "A line\u200b of  text &amp; a <b>link</b>: https://example.org/a, 13912345678。一句中文。"


def warm_ups(pipeline: Pipeline, unread: list[Bundle]) -> list[Callable[[], object]]:
    """In the order in which a run needs them."""
    has_pages = any(bundle.page_files() for bundle in unread)
    layers = [layer.signer if isinstance(layer, Dedup) else layer for layer in pipeline.layers]
    layers = [layer for layer in layers if isinstance(layer, Filter) and (has_pages or not isinstance(layer, Extract))]
    layers = [layer for layer in layers if not isinstance(layer, UserLayer)]  # it is given only real documents
    steps: list[Callable[[], object]] = [partial(_measure, layer) for layer in layers]
    if pipeline[Phase.DEDUP]:
        steps.append(_choose_survivors)
    if pipeline.recipe.ppl.enabled:
        steps.append(_score)
    if pipeline.recipe.export.enabled:
        steps.append(_encode_rows)
    if pipeline.recipe.report.enabled or pipeline.recipe.alarms.enabled:
        steps.append(_collect_statistics)
    return steps


def _measure(layer: Any) -> None:
    layer.measure(Documents.of([_SAMPLE]))


def _choose_survivors() -> None:
    evidence = Evidence(np.zeros((1, 1), np.uint16), np.zeros(1, np.uint32), np.arange(2))
    choose_survivors(np.arange(1), np.arange(1), np.arange(1), 0, evidence, Likeness(1))


def _score() -> None:
    documents = Documents.of([_SAMPLE])
    with tempfile.TemporaryDirectory() as folder:
        bigrams.fit(documents.text, Path(folder, "model"))
        bigrams.score(bigrams.load(Path(folder, "model")), documents.units)


def _collect_statistics() -> None:
    import_module("mindsieve.report.collecting")
    documents = Documents.of([_SAMPLE])
    fingerprints(documents.text, documents.rows)
    shingles(documents.units, 2)


def _encode_rows() -> None:
    encode_rows({"ids": Column(np.zeros(1, np.int32), np.arange(2))})
