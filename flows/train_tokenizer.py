"""Trains a tokenizer on a workspace, or on raw files that are cleaned first."""

from pathlib import Path
from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.flows.in_process import ModelFolder
from mindsieve.flows.parameters import RecipeName, Settings, Workers, named_after_workspace
from mindsieve.flows.training_text import SampleMb, Text, train_on_kept_text, training_recipe
from mindsieve.query.stats import finished_dataset
from mindsieve.training import bpe_tokenizer
from mindsieve.workspace.folder import Workspace

VocabSize = Annotated[
    int | None, Field(description="The most entries; 32,000 by default, and up to 128,000 are usual.")
]


@flow(name="train-tokenizer", flow_run_name=named_after_workspace("train-tokenizer"), persist_result=False)
def train_tokenizer(
    inputs: Text,
    out: ModelFolder,
    vocab_size: VocabSize = None,
    sample_mb: SampleMb = None,
    recipe: RecipeName = None,
    settings: Settings = [],  # noqa: B006
    workers: Workers = None,
) -> dict[str, Any]:
    """Trains a byte-level BPE on cleaned text, for `export.tokenizer`, and reports bytes per token by language."""
    sizes = {"export.vocab_size": vocab_size, "export.sample_mb": sample_mb}
    export = training_recipe("export", inputs, recipe, settings, sizes).export

    def train(workspace: Workspace, folder: Path) -> dict[str, Any]:
        return bpe_tokenizer.train_tokenizer(workspace, finished_dataset(workspace).shards, export, folder)

    return train_on_kept_text(train, "tokenizer.json", inputs, out, recipe, settings, workers)
