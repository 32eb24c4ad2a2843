"""Proposes thresholds from the quantiles of stored values, and writes recipes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import recipe_yaml
from mindsieve.config.overrides import SELECTORS, Grouped
from mindsieve.config.recipe import Recipe
from mindsieve.engine.groups import keeps_any, labels
from mindsieve.engine.stream import ScoringStep
from mindsieve.layer import Filter, Rewriter
from mindsieve.pipeline import stages
from mindsieve.recipes.changes import changes, check_tunable, typed_section, with_settings
from mindsieve.tuning.outcomes import Outcomes, batches_by_crawl_drop
from mindsieve.tuning.redeciding import crash_reasons, thresholds_of

USUAL = (
    *("rules.min_chars", "rules.max_special_share", "rules.max_digit_share", "rules.max_repeated_ngram_share"),
    *("rules.min_stop_word_share", "ppl.max_ppl", "quality.min_score"),
)
LEAST_DOCUMENTS = 100  # a language with fewer keeps its threshold
_THRESHOLD = re.compile(r"(?:^|_)(min|max)_")
_PLACEHOLDERS = {"ppl.max_ppl": 2.0, "ppl.min_gain": 0.0}


def propose(outcomes: Outcomes, settings: Mapping[str, Any], names: Sequence[str], tail: float) -> dict[str, Any]:
    """Returns `settings` with each named threshold set to cut off `tail` of the documents that its rule applies to."""
    dataset, settings = outcomes.corpus.dataset, dict(settings)
    for name in dict.fromkeys(names or [each for each in USUAL if each.partition(".")[0] in dataset.layers]):
        (layer, _, rule), recipe = name.partition("."), with_settings(dataset.recipe, settings)
        section, values = recipe.layers().get(layer), _compared_values(outcomes, recipe, name)
        if not isinstance(section, Grouped) or not recipe.language.enabled:
            values = {"": np.concatenate([np.empty(0), *values.values()])}
        else:
            values = {lang: some for lang, some in values.items() if keeps_any(recipe.language, [lang])}
        limits = {lang: _limit(some, name, tail) for lang, some in values.items() if len(some) >= LEAST_DOCUMENTS}
        if "" in limits:
            settings[name] = limits[""]
        elif limits and isinstance(section, Grouped):
            settings[f"{layer}.overrides"] = _with_limits(section.overrides, rule, limits)
    if with_settings(dataset.recipe, settings) == with_settings(dataset.recipe, {}):
        raise WrongCall(
            f"there is nothing to propose: a threshold needs {LEAST_DOCUMENTS} documents that its rule applies to"
        )
    return settings


def next_recipe(old: Recipe, new: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """The new recipe with a higher version and a note of what changed, unless `settings` give their own."""
    changed = [each.setting for each in changes(old.model_dump(), new.model_dump())]
    about = {"version": old.version + 1, "note": f"Tuned {', '.join(changed)}."} if changed else {}
    return new.model_copy(update={name: value for name, value in about.items() if name not in settings})


def recipe_text(recipe: Recipe) -> str:
    """YAML with the settings that differ from the defaults."""
    whole = recipe.model_dump(mode="json")
    written = {name: whole[name] for name in ("name", "version", "note")}
    for change in changes(Recipe().model_dump(mode="json"), whole):
        section, dot, name = change.setting.partition(".")
        if dot:
            written.setdefault(section, {})[name] = change.after
            if not whole[section]["enabled"]:  # some settings turn their layer on
                written[section]["enabled"] = False
        else:
            written[section] = change.after
    return recipe_yaml(written)


def _compared_values(outcomes: Outcomes, recipe: Recipe, name: str) -> dict[str, np.ndarray]:
    """By language, the values that the layer would compare with this threshold if it were set."""
    (layer, _, rule), layers = name.partition("."), outcomes.corpus.dataset.layers
    refusal = WrongCall(f"--propose {name}: name a min_ or max_ threshold of a filter, such as rules, ppl or quality")
    stage = next((each for each in stages(recipe) if each.name == layer), None)
    if not stage or not issubclass(stage.kind, Filter | ScoringStep) or issubclass(stage.kind, Rewriter):
        raise refusal
    section = typed_section(recipe, layer)
    if not _THRESHOLD.search(rule) or rule not in type(section).model_fields:
        raise refusal
    if layer not in layers:
        raise WrongCall(f"--propose {name}: {layer} was off in the last run, so it has stored nothing")
    trial: dict[str, Any] = {} if getattr(section, rule) is not None else {name: _PLACEHOLDERS.get(name, 1)}
    trial |= {"quality.top_share": None, "quality.overrides": []} if layer == "quality" else {}
    tried = with_settings(recipe.model_dump(mode="json"), trial)
    check_tunable(recipe, tried)
    thresholds, found = thresholds_of(stage, tried), dict[str, list[np.ndarray]]()
    seen = ~outcomes.dropped_by(*layers[: layers.index(layer)], *crash_reasons(layer))
    batches = (whole.where(seen[span]) for some in batches_by_crawl_drop(outcomes, layer) for span, whole in some)
    for documents in filter(len, batches):
        hit = next((hit for hit in thresholds.decide(documents, {}) if rule in (hit.rule, hit.setting)), None)
        if hit is None or hit.value is None:
            raise refusal
        compared = np.isfinite(hit.value.astype(float) + np.asarray(hit.limit, float))
        languages = labels(documents, "lang").dictionary_encode()
        for code, language in enumerate(languages.dictionary.to_pylist()):
            found.setdefault(language, []).append(hit.value[compared & (languages.indices.to_numpy() == code)])
    return {language: np.concatenate(pieces) for language, pieces in sorted(found.items())}


def _limit(values: np.ndarray, name: str, tail: float) -> float:
    """The quantile, rounded outwards so that it drops no more than the tail."""
    is_least = "min_" in name
    exact = float(np.quantile(values, tail if is_least else 1 - tail, method="lower" if is_least else "higher"))
    step = 1 if abs(exact) >= 100 or name.endswith(("_chars", "_units")) else 1000
    rounded = float((np.floor if is_least else np.ceil)(round(exact * step, 4))) / step
    return int(rounded) if step == 1 else rounded


def _with_limits(overrides: list[dict[str, Any]], rule: str, limits: dict[str, float]) -> list[dict[str, Any]]:
    """Adds an override for each language's limit. It replaces older ones for just these languages, and yields to
    others.
    """
    entries = [dict(entry) for entry in overrides]
    for entry in entries:
        if _is_for_languages(entry) and set(entry["lang"]) <= limits.keys():
            entry.pop(rule, None)
    for language, limit in reversed(limits.items()):
        own = next((each for each in entries if _is_for_languages(each) and each["lang"] == [language]), None)
        if own is None:
            entries.insert(0, own := {"lang": [language]})
        own[rule] = limit
    return [entry for entry in entries if entry.keys() - set(SELECTORS)]


def _is_for_languages(entry: dict[str, Any]) -> bool:
    return entry.keys() & set(SELECTORS) == {"lang"}
