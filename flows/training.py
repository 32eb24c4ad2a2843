"""Trains a tokenizer or n-gram models from a workspace, or from raw files that are cleaned first."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys, settings_of
from mindsieve.config.loading import load_recipe, parse_overrides, written_keys
from mindsieve.config.recipe import Recipe
from mindsieve.flows.curate import curate
from mindsieve.flows.in_process import step
from mindsieve.flows.parameters import RecipeName, Settings, Workers, named_after_workspace
from mindsieve.layers.ppl.reference import REFERENCE_FILES
from mindsieve.models.trained_folder import SCRATCH, finish, model_folder
from mindsieve.query.stats import finished_dataset
from mindsieve.recipes.choosing import choose_recipe, remembered_recipe
from mindsieve.tasks.session import check_deployment
from mindsieve.training import bpe_tokenizer as tokenizer
from mindsieve.training import ngram
from mindsieve.training.accepted_settings import SKIPPED_LAYERS, refuse_unused, with_options, workspaces_among
from mindsieve.workspace.folder import Workspace

Text = Annotated[list[str], Field(description="One workspace, whose kept text is used, or raw files to clean first.")]
ModelFolder = Annotated[str, Field(description="A new folder for the model, as a whole path that workers see.")]
SampleMb = Annotated[float | None, Field(description="How many megabytes of text to train on; 64 by default.", ge=1)]
VocabSize = Annotated[
    int | None, Field(description="The most entries; 32,000 by default, and up to 128,000 are usual.")
]
_DEFAULTS = {"export.vocab_size": 32_000, "export.sample_mb": 64.0, "ppl.sample_mb": 64.0}
_ONLY_CLEANING = [f"{section}.enabled=false" for section in SKIPPED_LAYERS]
_ONLY_CLEANING += ["export.copy_to=null"]  # or the scratch workspace's version would take the place of the real one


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
    export = _recipe("export", inputs, recipe, settings, sizes).export

    def train(workspace: Workspace, folder: Path) -> dict[str, Any]:
        return tokenizer.train_tokenizer(workspace, finished_dataset(workspace).shards, export, folder)

    return _train(train, "tokenizer.json", inputs, out, recipe, settings, workers)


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
    ppl = _recipe("ppl", inputs, recipe, settings, {"ppl.sample_mb": sample_mb}).ppl

    def train(workspace: Workspace, folder: Path) -> dict[str, Any]:
        return ngram.train_ngram(workspace, finished_dataset(workspace).shards, ppl.sample_mb, folder)

    return _train(train, REFERENCE_FILES, inputs, out, recipe, settings, workers)


def _recipe(layer: str, inputs: list[str], recipe: str | None, settings: list[str], sizes: dict[str, Any]) -> Recipe:
    """A workspace that is trained on gives its own, but for the sizes, which only the call can set."""
    refuse_unused(layer, inputs, recipe or None, settings)
    stated = with_options(parse_overrides(settings), sizes)
    # A printed recipe spells out a run's own small defaults, which nobody has chosen for training.
    written, usual = settings_of(load_recipe(recipe or "default", stated)), settings_of(Recipe())
    chosen = dotted_keys(stated) | {key for key in sizes if written[key] != usual[key]} & written_keys(recipe or None)
    defaults = {key: _DEFAULTS[key] for key in sizes.keys() - chosen}
    remembered = remembered_recipe(inputs[0]) if inputs else {}
    return choose_recipe(remembered, recipe or None, stated | defaults | {"export.tokenizer": None}).recipe


def _train(
    train: Callable[[Workspace, Path], dict[str, Any]],
    model_files: str,
    inputs: list[str],
    out: str,
    recipe: str | None,
    settings: list[str],
    workers: int | None,
) -> dict[str, Any]:
    check_deployment(out, *inputs)
    workspaces = workspaces_among(inputs)
    if not inputs or (workspaces and len(inputs) > 1):
        raise WrongCall("name either one workspace or raw files to train on")
    folder = model_folder(out, model_files)
    scratch = folder / SCRATCH
    if not workspaces:
        shutil.rmtree(scratch)  # a failed attempt may have read other files
        cleaning = [each for each in settings if each.partition(".")[0] not in ("ppl", "export")]  # the rest train
        curate(inputs, str(scratch), recipe, [*cleaning, *_ONLY_CLEANING], workers)
    workspace = Workspace.open(workspaces[0] if workspaces else scratch)
    report = step(train, workspace, folder)
    finish(folder, report)
    return report
