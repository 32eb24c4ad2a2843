"""Refuses a setting that the user has just set, if the rest of the recipe leaves it without effect.

`prerequisites.py` lists what each setting needs. Settings left over from an earlier run are not refused, so that users
can turn a layer off without unsetting its details.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.config.on_request import OnRequest
from mindsieve.config.overrides import Grouped
from mindsieve.config.prerequisites import LANGUAGE_LAYER, NEEDS, WITHOUT_THEIR_LAYER, Need
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Section

_WHOLE = 0.9  # a file that states this share of all settings is a printed recipe, perhaps of an earlier release


def refuse_ineffective(
    recipe: Recipe, given: Collection[str], typed: Collection[str] = (), before: Recipe | None = None
) -> None:
    """Raises WrongCall, with a line for each setting that would have no effect.

    `given` are the dotted keys that the command states, `typed` those from `--set`, and `before` is the workspace's
    recipe.
    """
    stated, problems = Stated.of(recipe, given, typed, before), dict[str, str]()
    for layer, own in recipe.user_layers().items():
        for key in (f"{layer}.{name}" for name in own.own_settings()):
            if key in typed and not own.enabled and f"{layer}.enabled" not in typed:
                problems[key] = f"{key} would do nothing: {layer} is off. Set {layer}.enabled=true."
    for layer, section in recipe.sections().items():
        switch = f"{layer}.enabled"
        if isinstance(section, OnRequest) and section.is_enabled_without_request and switch in stated.given:
            problems[switch] = no_effect_message(switch, f"{layer} has nothing to work with", _request(layer, section))
        if not section.enabled and switch in typed:
            continue  # the user said so
        is_off_by_file = not section.enabled and switch in given
        for key, need in _needs(layer, section):
            is_left_over = is_off_by_file and not stated.is_edited_without_effect(key, _layer_is_on(layer))
            if is_left_over and {key, *need.causes.split()}.isdisjoint(typed):
                continue
            if stated.answers_for(key, need) and not need.is_met(recipe):
                problems.setdefault(key, no_effect_message(key, need.lack, need.remedy))
    if problems:
        raise WrongCall("\n".join(problems.values()))


def section_names(*written: Mapping[str, Any]) -> set[str]:
    """The built-in sections, and those to which these recipe files or `--set` values give a `layer`."""
    items = [(str(key), value) for each in written for key, value in each.items()]
    own = {key for key, value in items if isinstance(value, Mapping) and "layer" in value}
    own |= {key.removesuffix(".layer") for key, _ in items if key.endswith(".layer")}
    return {*Recipe().sections(), *(name for name in own if name not in Recipe.model_fields)}


def dotted_keys(written: Mapping[str, Any]) -> set[str]:
    """The settings that a recipe file or `--set` states, as `rules.min_chars: 1` or as `rules: {min_chars: 1}`."""
    keys, sections = set[str](), section_names(written)
    for key, value in written.items():
        keys |= {f"{key}.{name}" for name in value or ()} if key in sections else {str(key)}
    return keys


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """Every section's values, by dotted key."""
    sections = recipe.sections().items()
    return {f"{layer}.{name}": value for layer, section in sections for name, value in section.model_dump().items()}


def no_effect_message(key: str, lack: str, remedy: str) -> str:
    default = json.dumps(settings_of(Recipe())[key], separators=(",", ":"))
    return f"{key} would do nothing: {lack}. {remedy}, or go back to {key}={default}."


@dataclass(frozen=True)
class Stated:
    """Which settings one command states, as dotted keys."""

    given: Collection[str]  # by `--set`, or in the user's own recipe file
    typed: Collection[str]  # those by `--set`
    changed: set[str]  # those that differ from their defaults, whoever stated them
    chosen: set[str]  # changed ones that were typed, or that its file sets to something new for the workspace
    is_printed: bool  # the file spells out every setting, whether it is in use or not
    before: Recipe | None  # the workspace's

    @classmethod
    def of(cls, recipe: Recipe, given: Collection[str], typed: Collection[str], before: Recipe | None) -> "Stated":
        values, defaults, had = settings_of(recipe), settings_of(Recipe()), settings_of(before or Recipe())
        changed = {key for key, default in defaults.items() if values[key] != default}
        chosen = {key for key in changed if key in typed or (key in given and values[key] != had[key])}
        return cls({*given, *typed}, typed, changed, chosen, len(given) >= _WHOLE * len(defaults), before)

    def switched_on(self, recipe: Recipe) -> set[str]:
        """The settings that differ from their defaults, in layers that were off until this command."""
        were_off = {name for name, section in (self.before or recipe).sections().items() if not section.enabled}
        layers = {name for name, section in recipe.sections().items() if section.enabled and name in were_off}
        return {key for key in self.changed if key.partition(".")[0] in layers}

    def answers_for(self, key: str, need: Need) -> bool:
        """Whether this command is at fault if the need is not met. It is not if it only turned the cause off."""
        causes = need.causes.split()
        if key in self.typed:
            return key in self.changed
        if need.is_binding:
            return key in self.chosen or (key in self.changed and any(cause in self.given for cause in causes))
        is_own = self.is_edited_without_effect(key, need) if self.is_printed else key in self.chosen
        return is_own and not any(cause in self.typed for cause in causes)

    def is_edited_without_effect(self, key: str, need: Need) -> bool:
        """Whether a printed recipe changes a setting whose need was not met in the workspace's recipe either."""
        return self.is_printed and key in self.chosen and self.before is not None and not need.is_met(self.before)


def _needs(layer: str, section: Section) -> Iterator[tuple[str, Need]]:
    """Yields each of the section's settings with each of its needs, the most basic first."""
    if not section.enabled:
        yield from _needs_its_layer(layer, section)
    for need in NEEDS:
        for key in need.settings.split():
            owner, _, name = key.partition(".")
            if owner == layer:
                yield key, need
                if isinstance(section, Grouped) and any(entry.get(name) is not None for entry in section.overrides):
                    yield f"{layer}.overrides", need._replace(lack=f"it sets {name}, and {need.lack}")
    for entry in section.entries():
        if "lang" in entry.selectors:
            yield f"{layer}.{entry.setting}", LANGUAGE_LAYER


def _layer_is_on(layer: str) -> Need:
    switch = f"{layer}.enabled"
    return Need("", switch, lambda recipe: recipe.sections()[layer].enabled, f"{layer} is off", f"Set {switch}=true")


def _needs_its_layer(layer: str, section: Section) -> Iterator[tuple[str, Need]]:
    need = _layer_is_on(layer)
    causes, remedy = [need.causes], need.remedy
    names = [name for name in type(section).model_fields if name != "enabled"]
    if isinstance(section, OnRequest):
        causes += [f"{layer}.{name}" for name in section.requests]
        if not section.is_requested(dict(section)):  # such as a validation share of 0, which is how one says "none"
            names, remedy = [name for name in names if name not in section.requests], _request(layer, section)
    need = need._replace(causes=" ".join(causes), remedy=remedy)
    return ((key, need) for name in names if (key := f"{layer}.{name}") not in WITHOUT_THEIR_LAYER)


def _request(layer: str, section: OnRequest) -> str:
    return "Set " + " or ".join(f"{layer}.{name}" for name in section.requests)
