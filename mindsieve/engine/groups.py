"""Each document's language, domain, source and kind of input, and the thresholds that a recipe gives it by them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.language import LanguageSettings
from mindsieve.config.overrides import GROUPS, Grouped, selectors_of
from mindsieve.config.recipe import Recipe
from mindsieve.config.sources import best_matches, is_pattern
from mindsieve.documents import Documents
from mindsieve.text.language_codes import UNKNOWN, checked_code, short_code

is_set = Grouped.is_set
_INPUT_COLUMNS = {"page": "is_page", "pdf": "pdf", "code": "is_code"}


def labels(documents: Documents, group: str) -> pa.LargeStringArray:
    """Empty where there is none, as when the `language` layer is off."""
    values = documents.column(group) if documents.has(group) else pa.nulls(len(documents))
    return values.cast(pa.large_string()).fill_null("")


def places(documents: Documents, group: str, names: Sequence[str]) -> pa.Int32Array:
    """Where in `names` each document's label is, or null. A source can be named by a pattern."""
    found = labels(documents, group)
    if group != "source" or not any(map(is_pattern, names)):
        return pc.index_in(found, pa.array(names, pa.large_string()))
    sources = found.dictionary_encode()
    return pa.array(best_matches(sources.dictionary.to_pylist(), names), pa.int32()).take(sources.indices)


def among(documents: Documents, group: str, names: Collection[str]) -> np.ndarray:
    """Which documents have one of these labels, or came as one of these kinds of `input`."""
    if group == "input":
        return np.any([_came_as(documents, kind) for kind in names], axis=0)
    return places(documents, group, list(names)).is_valid().to_numpy(zero_copy_only=False)


def selected(documents: Documents, selectors: Mapping[str, list[str]]) -> np.ndarray:
    """Which documents match all of an entry's selectors."""
    named = {group: list(map(short_code, names)) if group == "lang" else names for group, names in selectors.items()}
    return np.all([among(documents, group, names) for group, names in named.items()], axis=0)


def keeps_any(settings: LanguageSettings, languages: Collection[str]) -> bool:
    """Whether more than strays with these labels pass `language`. Under a `min_share` of a half, any label can."""
    if not settings.enabled or (settings.min_share or 1) < 0.5:
        return True
    return not {UNKNOWN, *map(short_code, settings.keep)}.isdisjoint(map(short_code, languages))


def kept_languages(recipe: Recipe) -> list[str] | None:
    """None while `language` is off."""
    return sorted(set(map(short_code, recipe.language.keep))) if recipe.language.enabled else None


def thresholds(settings: Grouped, name: str, documents: Documents) -> np.ndarray:
    """The setting's value for each document. It is NaN, which no comparison holds for, where the rule is off."""
    values, exempt = np.full(len(documents), getattr(settings, name), float), np.zeros(len(documents), bool)
    for entry in settings.overrides:
        if name in entry:
            values[selected(documents, selectors_of(entry))] = entry[name]
        if "enabled" in entry:
            exempt[selected(documents, selectors_of(entry))] = not entry["enabled"]
    return np.where(exempt, np.nan, values)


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


def _came_as(documents: Documents, kind: str) -> np.ndarray:
    """From the columns of `ingest`, which no later layer changes, and which every key is derived from."""
    if kind == "text":
        return ~among(documents, "input", ["page", "pdf", "code"])
    if kind == "web":
        return _came_as(documents, "page") | ~among(documents, "url", [""])
    if not documents.has(column := _INPUT_COLUMNS[kind]):
        return np.zeros(len(documents), bool)
    values = documents.column(column)
    return (values.is_valid() if kind == "pdf" else values.fill_null(False)).to_numpy(zero_copy_only=False)
