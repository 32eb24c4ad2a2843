"""Chooses the recipe that a call runs with: the workspace's own, changed by `--set` or replaced by `--recipe`."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys, refuse_ineffective
from mindsieve.config.ingest import SOURCE, IngestSettings
from mindsieve.config.loading import build_recipe, load_recipe, written_keys
from mindsieve.config.on_request import OnRequest
from mindsieve.config.recipe import Recipe
from mindsieve.query.version_files import find_version
from mindsieve.recipes.changes import changes
from mindsieve.workspace.folder import MARKER, Workspace
from mindsieve.workspace.migration import ledgers
from mindsieve.workspace.old_formats import recipe_sections
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import MANIFEST, read_manifest, version_folder

_MOST_CHARACTERS = 80


@dataclass(frozen=True)
class Choice:
    """The recipe for one call, and which of its settings the user gave."""

    recipe: Recipe  # which the workspace remembers from here on
    reader: dict[str, Any]  # the reader settings that the call gives to the files that it names
    typed: set[str]  # the settings of `--set`
    given: set[str]  # the settings of `--set`, and those in the user's own recipe file
    before: Recipe | None  # the workspace's recipe before this call

    def refuse_ineffective(self) -> None:
        refuse_ineffective(self.for_named_files(), self.given, self.typed, self.before)

    def for_named_files(self) -> Recipe:
        """The recipe with the reader settings that apply to the files which this call names."""
        return _with_reader(self.recipe, {name: value for name, value in self.reader.items() if name != SOURCE})


def choose_recipe(
    remembered: Mapping[str, Any], recipe: str | None, settings: Mapping[str, Any], source: str | None = None
) -> Choice:
    """Applies a call's `--recipe` and `--set` to the recipe that the workspace remembers.

    Reader settings such as `ingest.text_field` are the exception: once the workspace has a recipe, `--set` applies them
    only to the files of this call, and they are not remembered.
    """
    if source is not None and not source.strip():
        raise WrongCall("--source needs a name, such as crawl")
    if recipe is None and remembered:
        chosen = build_recipe(deepcopy(dict(remembered)), settings, "the workspace's recipe")
    else:
        chosen = load_recipe(recipe or "default", settings)
    typed = dotted_keys(settings)
    before, now = IngestSettings(**remembered.get("ingest", {})), chosen.ingest.measuring_settings()
    reader = {name: value for name, value in now.items() if f"ingest.{name}" in typed or value != vars(before)[name]}
    if recipe is None and remembered:
        chosen = _with_reader(chosen, before.measuring_settings())
    reader |= {SOURCE: source} if source else {}
    old = None
    with suppress(WrongCall):  # `--recipe` can replace one that no longer loads, as when a layer of it is gone
        old = build_recipe(deepcopy(dict(remembered)), {}, "the workspace's recipe") if remembered else None
    return Choice(chosen, reader, typed, typed | written_keys(recipe), old)


def _with_reader(recipe: Recipe, reader: Mapping[str, Any]) -> Recipe:
    return recipe.model_copy(update={"ingest": recipe.ingest.model_copy(update=reader)})


def remembered_recipe(folder: str | Path) -> dict[str, Any]:
    """The workspace's recipe. Empty if there is no workspace, or no run has published yet."""
    return ledgers(Workspace.open(folder))[0].recipe if Workspace.is_at(folder) else {}


def stored_recipe(folder: str, version: int | None = None) -> Recipe:
    """The recipe of a workspace or of one version. A version can also lie outside its workspace."""
    path = Path(folder).expanduser()
    if version is None and (path / MARKER).exists():
        if not (remembered := remembered_recipe(path)):
            raise WrongCall(f"{folder} has no recipe yet: it remembers that of the first run that publishes")
        return build_recipe(remembered, {}, "the workspace's recipe")
    path = find_version(path) if version is None else version_folder(Workspace.open(path), version)
    if not (path / MANIFEST).is_file():
        raise WrongCall(f"{folder} has no version {version}")
    manifest, root = read_manifest(path), path.parent.parent
    # The manifest masks personal data in the settings, and leaves out pools and export.copy_to.
    dataset = Dataset.of_version(Workspace.open(root), manifest["version"]) if (root / MARKER).exists() else None
    return build_recipe(dataset.recipe if dataset else recipe_sections(manifest["recipe"]), {}, f"the recipe of {path}")


def editable(recipe: Recipe) -> dict[str, Any]:
    """Every setting, for the user to edit.

    An optional layer that has nothing to do gets no `enabled: false`, which would keep it off after an edit gave it
    work.
    """
    values = recipe.model_dump(mode="json")
    for name, section in recipe.sections().items():
        if isinstance(section, OnRequest) and not section.enabled and not section.is_requested(values[name]):
            del values[name]["enabled"]
    return values


def beyond_version(workspace: Workspace, dataset: Dataset) -> dict[str, Any]:
    """The workspace's settings that differ from the dataset's, as after an `export` with settings of its own."""
    remembered = {} if dataset.held else ledgers(workspace)[0].recipe
    return {name: now for name, _, now in changes(dataset.recipe, remembered) if _is_in(remembered, name)}


def _is_in(recipe: Mapping[str, Any], setting: str) -> bool:
    section, _, name = setting.partition(".")
    return name in recipe.get(section, {}) if name else section in recipe


def describe_changes(before: Mapping[str, Any], after: Recipe, only: Collection[str] | None = None) -> Iterator[str]:
    """A sentence for each setting that changes.

    A setting that `before` lacks counts as having had its default.
    """
    old = Recipe().model_dump(mode="json")
    old |= {name: old.get(name, {}) | value if isinstance(value, dict) else value for name, value in before.items()}
    for setting, was, now in changes(old, after.model_dump(mode="json")):
        if only is None or setting in only:
            yield f"Changes {setting} from {_shown(was)} to {_shown(now)}."


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
