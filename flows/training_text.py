"""What `train_tokenizer` and `train_ngram` share: choosing their recipe, and getting cleaned text to train on."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys, settings_of
from mindsieve.config.loading import load_recipe, parse_overrides, written_keys
from mindsieve.config.recipe import Recipe
from mindsieve.flows.curate import curate
from mindsieve.flows.in_process import step
from mindsieve.models.trained_folder import SCRATCH, finish, model_folder
from mindsieve.recipes.choosing import choose_recipe, remembered_recipe
from mindsieve.tasks.session import check_deployment
from mindsieve.training.accepted_settings import SKIPPED_LAYERS, refuse_unused, with_options, workspaces_among
from mindsieve.workspace.folder import Workspace

Text = Annotated[list[str], Field(description="One workspace, whose kept text is used, or raw files to clean first.")]
SampleMb = Annotated[float | None, Field(description="How many megabytes of text to train on; 64 by default.", ge=1)]
_DEFAULTS = {"export.vocab_size": 32_000, "export.sample_mb": 64.0, "ppl.sample_mb": 64.0}
_ONLY_CLEANING = [f"{section}.enabled=false" for section in SKIPPED_LAYERS]
_ONLY_CLEANING += ["export.copy_to=null"]  # or the scratch workspace's version would take the place of the real one


def training_recipe(
    layer: str, inputs: list[str], recipe: str | None, settings: list[str], sizes: dict[str, Any]
) -> Recipe:
    """A workspace's own recipe is used, except for `sizes`, which come from the call or from training's defaults."""
    refuse_unused(layer, inputs, recipe or None, settings)
    stated = with_options(parse_overrides(settings), sizes)
    # A printed recipe spells out a run's own small defaults, which nobody has chosen for training.
    written, usual = settings_of(load_recipe(recipe or "default", stated)), settings_of(Recipe())
    chosen = dotted_keys(stated) | {key for key in sizes if written[key] != usual[key]} & written_keys(recipe or None)
    defaults = {key: _DEFAULTS[key] for key in sizes.keys() - chosen}
    remembered = remembered_recipe(inputs[0]) if inputs else {}
    return choose_recipe(remembered, recipe or None, stated | defaults | {"export.tokenizer": None}).recipe


def train_on_kept_text(
    train: Callable[[Workspace, Path], dict[str, Any]],
    model_files: str,
    inputs: list[str],
    out: str,
    recipe: str | None,
    settings: list[str],
    workers: int | None,
) -> dict[str, Any]:
    """Calls `train` on the workspace. Raw files are first curated into a scratch workspace in the model's folder."""
    check_deployment(out, *inputs)
    workspaces = workspaces_among(inputs)
    if not inputs or (workspaces and len(inputs) > 1):
        raise WrongCall("name either one workspace or raw files to train on")
    folder = model_folder(out, model_files)
    scratch = folder / SCRATCH
    if not workspaces:
        shutil.rmtree(scratch)  # a failed attempt may have read other files
        cleaning = [
            each for each in settings if each.partition(".")[0] not in ("ppl", "export")
        ]  # the others are for training
        curate(inputs, str(scratch), recipe, [*cleaning, *_ONLY_CLEANING], workers)
    workspace = Workspace.open(workspaces[0] if workspaces else scratch)
    report = step(train, workspace, folder)
    finish(folder, report)
    return report
