"""Each document's language, domain and source, and the thresholds that a recipe gives it by them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.overrides import GROUPS, Grouped
from mindsieve.config.recipe import Recipe
from mindsieve.documents import Documents
from mindsieve.language.codes import checked_code, short_code


def labels(documents: Documents, group: str) -> pa.LargeStringArray:
    """Empty where there is none, as when the `language` layer is off."""
    values = documents.column(group) if documents.has(group) else pa.nulls(len(documents))
    return values.cast(pa.large_string()).fill_null("")


def among(documents: Documents, group: str, names: Collection[str]) -> np.ndarray:
    """Which documents have one of these labels."""
    return pc.is_in(labels(documents, group), pa.array(names, pa.large_string())).to_numpy(zero_copy_only=False)


def thresholds(settings: Grouped, name: str, documents: Documents) -> np.ndarray:
    """The setting's value for each document. It is NaN, which no comparison holds for, where the rule is off."""
    values, exempt = np.full(len(documents), getattr(settings, name), float), np.zeros(len(documents), bool)
    for entry in settings.overrides:
        if name in entry:
            values[_members(entry, documents)] = entry[name]
        if "enabled" in entry:
            exempt[_members(entry, documents)] = not entry["enabled"]
    return np.where(exempt, np.nan, values)


def is_set(settings: Grouped, name: str) -> bool:
    """Whether any document can have a value for the setting."""
    return getattr(settings, name) is not None or any(entry.get(name) is not None for entry in settings.overrides)


def grouped_sections(recipe: Recipe) -> list[tuple[str, Grouped]]:
    """Those that can have overrides, each with its place in the recipe."""
    layers = [(name, section) for name, section in recipe.layers().items() if section.enabled]
    custom = [("rules.custom", rule) for rule in recipe.rules.custom]
    return [(place, section) for place, section in [*layers, *custom] if isinstance(section, Grouped)]


def check_overrides(place: str, settings: Grouped) -> None:
    for entry in settings.overrides:
        for written in entry.get("lang", ()):
            checked_code(f"{place}.overrides: lang", written)


def group_keys(shard_measurements: Mapping[str, Any]) -> list[str]:
    """For the key of a job that looks at groups."""
    return [found.key for found in shard_measurements.values() if set(GROUPS) & set(found.columns)]


def _members(entry: Mapping[str, Any], documents: Documents) -> np.ndarray:
    named = {group: entry[group] for group in GROUPS if group in entry}
    if "lang" in named:
        named["lang"] = list(map(short_code, named["lang"]))
    return np.all([among(documents, group, names) for group, names in named.items()], axis=0)
