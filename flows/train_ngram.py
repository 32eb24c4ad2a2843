"""Fits n-gram models on a workspace, or on raw files that are cleaned first."""

from pathlib import Path
from typing import Any

from prefect import flow

from mindsieve.flows.in_process import ModelFolder
from mindsieve.flows.parameters import RecipeName, Settings, Workers, named_after_workspace
from mindsieve.flows.training_text import SampleMb, Text, train_on_kept_text, training_recipe
from mindsieve.layers.ppl.ngram_scorer import REFERENCE_FILES
from mindsieve.query.stats import finished_dataset
from mindsieve.training import ngram
from mindsieve.workspace.folder import Workspace


@flow(name="train-ngram", flow_run_name=named_after_workspace("train-ngram"), persist_result=False)
def train_ngram(
    inputs: Text,
    out: ModelFolder,
    sample_mb: SampleMb = None,
    recipe: RecipeName = None,
    settings: Settings = [],  # noqa: B006
    workers: Workers = None,
) -> dict[str, Any]:
    """Fits a bigram model for each language of a reference corpus, for `ppl.ngram`."""
    ppl = training_recipe("ppl", inputs, recipe, settings, {"ppl.sample_mb": sample_mb}).ppl

    def train(workspace: Workspace, folder: Path) -> dict[str, Any]:
        return ngram.train_ngram(workspace, finished_dataset(workspace).shards, ppl.sample_mb, folder)

    return train_on_kept_text(train, REFERENCE_FILES, inputs, out, recipe, settings, workers)
