"""Settings do not carry over between runs, so a run says which of the last one's it was not given again."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from mindsieve.config.recipe import Recipe
from mindsieve.tuning.changes import changes

_MOST_NAMED, _MOST_CHARACTERS = 4, 80


def lapse_notes(last: Mapping[str, Any], recipe: Mapping[str, Any], given: Collection[str]) -> list[str]:
    """Of two dumped recipes and the keys of `--set`. There is one note, or none."""
    chosen = {each.setting for each in changes(Recipe().model_dump(mode="json"), recipe)}
    lapsed = [
        f"{setting}={json.dumps(before, ensure_ascii=False)[:_MOST_CHARACTERS]}"
        for setting, before, _ in changes(last, recipe)
        for section, _, name in [setting.partition(".")]
        if name and name in last.get(section, {}) and setting not in chosen and {setting, section}.isdisjoint(given)
    ]
    if not lapsed:
        return []
    more = f" and {len(lapsed) - _MOST_NAMED} more" * (len(lapsed) > _MOST_NAMED)
    return [
        f"The last run had {', '.join(lapsed[:_MOST_NAMED])}{more}, where this one has the default. "
        "Settings do not carry over: give each run its --recipe and --set."
    ]
