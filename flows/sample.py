"""Tries a recipe on a sample of the inputs, and projects the size and cost of the full run from it.

This is no flow of its own: it launches `curate` on the sample, in a separate workspace.
"""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.config.ingest import IngestSettings
from mindsieve.config.loading import build_recipe
from mindsieve.flows.launch import launch
from mindsieve.io.locations import is_url
from mindsieve.io.readers import sampled
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.pipeline import Pipeline
from mindsieve.query.stats import finished_dataset
from mindsieve.recipes.choosing import choose_recipe, remembered_recipe
from mindsieve.tuning.input_sample import draw_sample
from mindsieve.tuning.projection import project, split
from mindsieve.workspace.folder import MARKER, SAMPLE, SAMPLE_FOLDER, Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.takedowns import TAKEDOWNS

_NO_COPY_OR_HOLD: dict[str, Any] = {"export.copy_to": None, "alarms.hold": []}


def launch_sample(
    size: int,
    inputs: Sequence[str],
    out: str,
    recipe: str | None,
    settings: Mapping[str, Any],
    source: str | None,
    ray: str | None,
    progress: Any = None,
) -> dict[str, Any]:
    """The sample's stats, with a `projection`. Its workspace is OUT/sample, which the next sample replaces."""
    if type(size) is not int or size < 1:
        raise WrongCall(f"sample must be a whole number from 1, not {size!r}")
    if ray:
        raise WrongCall("a sample runs on one worker of this machine, so that its times can be scaled; drop --ray")
    if not out or is_url(out):
        raise WrongCall("--out must be a folder")
    choice = choose_recipe(remembered_recipe(out), recipe, settings, source)
    choice.refuse_ineffective()
    loaded = Pipeline.build(choice.recipe).recipe
    if not inputs or not loaded.ingest.enabled:
        raise WrongCall("a sample is drawn from input files; name some, and leave ingest on")
    root = Path(out).expanduser().resolve()
    files = find_inputs(inputs, root, loaded.export.copy_to).files
    files = [replace(file, source=source) for file in files] if source else files
    sample = draw_sample(files, size, IngestSettings.of_reader(loaded.ingest.measuring_settings() | choice.reader))
    if not sample.records:
        raise WrongCall("the inputs hold no records to draw a sample from")

    workspace = _empty_workspace(root / SAMPLE_FOLDER)
    Ledger(recipe=build_recipe(loaded.model_dump(mode="json"), _NO_COPY_OR_HOLD, "").model_dump(mode="json")).save(
        workspace
    )
    if (takedowns := root / "store" / TAKEDOWNS).is_dir():
        shutil.copytree(takedowns, workspace.store / TAKEDOWNS)
    with tempfile.TemporaryDirectory(prefix="mindsieve-") as scratch:
        for number, part in enumerate(split(sample.records)):
            sampled.write(part, Path(scratch, f"part-{number}{sampled.SUFFIX}"))
        call = {"out": str(workspace.root), "inputs": [scratch], "workers": 1, "is_sample": True}
        result = launch("curate", progress, lambda _: None, **call)
    projection = project(workspace, finished_dataset(workspace), sample)
    return result | {"workspace": str(workspace.root), "projection": projection}


def _empty_workspace(root: Path) -> Workspace:
    if (root / MARKER).exists() and not (root / "store" / SAMPLE).exists():
        raise WrongCall(f"{root} is a workspace of its own, which a sample would replace; choose another --out")
    workspace = Workspace.create(root)
    (workspace.store / SAMPLE).touch()
    workspace.empty_sample()
    return workspace
