"""Which settings differ between two recipes, and whether stored columns can answer for the difference."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import section_names
from mindsieve.config.loading import build_recipe
from mindsieve.config.published_rules import LINE_REMOVAL
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Section
from mindsieve.config.user_layers import UserSection
from mindsieve.engine.groups import kept_languages
from mindsieve.engine.user_layer import UserLayer
from mindsieve.layers.mix.resampling import check_languages
from mindsieve.layers.ppl.limits import check_band

# These layers make the text and the labels that the others measure.
_FOUNDATIONS = ("ingest", "extract", "clean", "boilerplate", "templates", "language")
# Not marked as measuring: models and lists count by their content, and the rest choose what later layers measure.
_NAMING = ("model", "ngram", "sets", "sources", "sample_mb", "doubtful", "block_hosts", "block_words", "domains")


class Change(NamedTuple):
    setting: str
    before: Any
    after: Any


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """Of two dumped recipes. A setting that one of them lacks, as an older release's does, is None there."""
    old, new = _flat(before), _flat(after)
    return [Change(name, old.get(name), new.get(name)) for name in new | old if old.get(name) != new.get(name)]


def with_settings(recipe: Mapping[str, Any], settings: Mapping[str, Any]) -> Recipe:
    return build_recipe(deepcopy(dict(recipe)), settings, "the newest version's recipe")


def check_tunable(old: Recipe, new: Recipe) -> None:
    """Refuses what `run` would, and any change that stored columns cannot answer for."""
    check_languages(new.mix, kept_languages(new))
    check_band(new.ppl, new.quality.enabled)
    for layer in old.user_layers().keys() - new.user_layers().keys():
        raise WrongCall(f"to see what happens without {layer}, --set {layer}.enabled=false")
    for layer, section in new.layers().items():
        if layer in ("mix", "export"):
            continue
        before = old.layers().get(layer, Section(enabled=False))
        names = [each.setting for each in changes(before.deciding_settings(), section.deciding_settings())]
        for name in sorted(names, key=lambda name: name == "enabled"):
            if not before.enabled:
                raise WrongCall(
                    f"{layer}.{name}: {layer} was off in the last run, so it has stored nothing; "
                    "`mindsieve run --sample N` tries it"
                )
            if _measures(layer, name, before, before.model_copy(update={name: getattr(section, name, None)})):
                raise WrongCall(
                    f"{layer}.{name} changes what is measured, so stored columns cannot answer for it; "
                    "`mindsieve run --sample N` tries it"
                )


def typed_section(recipe: Recipe, layer: str) -> Section:
    """For a user's layer, that of its own settings class."""
    section = recipe.sections()[layer]
    return UserLayer(layer, section).typed_settings if isinstance(section, UserSection) else section


def _measures(layer: str, name: str, before: Section, after: Section) -> bool:
    if isinstance(before, UserSection) and isinstance(after, UserSection):
        if name in ("layer", "after"):
            return True
        was, now = UserLayer(layer, before), UserLayer(layer, after)
        return was.rewrites or was.measurement_inputs != now.measurement_inputs
    if name == "enabled":
        return layer in _FOUNDATIONS or (layer == "rules" and _rewrites(before))
    if name == "custom":
        old, new = ([(each.function, each.label, each.version) for each in vars(one)[name]] for one in (before, after))
        return not set(new) <= set(old)
    if name == "overrides":
        old, new = ([each for each in vars(one)[name] if "doubtful" in each] for one in (before, after))
        if old != new:
            return True
    is_naming = name.removesuffix("_files").removesuffix("_file").removeprefix("domain_") in _NAMING
    return is_naming or layer in _FOUNDATIONS[:-1] or before.measuring_settings() != after.measuring_settings()


def _rewrites(rules: Any) -> bool:
    return LINE_REMOVAL in rules.published_limits()


def _flat(recipe: Mapping[str, Any]) -> dict[str, Any]:
    sections, flat = section_names(recipe), dict[str, Any]()
    for key, value in recipe.items():
        is_section = key in sections and isinstance(value, dict)
        flat |= {f"{key}.{name}": each for name, each in value.items()} if is_section else {key: value}
    return flat
