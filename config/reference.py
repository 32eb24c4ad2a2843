"""Prints docs/settings.md from the recipe's schema: `python -m mindsieve.config.reference > docs/settings.md`."""

import json
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from pydantic import BaseModel

from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Section

_INTRODUCTION = """# Recipes and settings

A recipe is a YAML file with the settings that differ from the defaults:

```yaml
language:
  keep: [en]
rules:
  min_chars: 500
```

Name it with `--recipe`, and change single settings with `--set`, whose values are YAML too. The workspace remembers
both.

```sh
mindsieve run crawl --out corpus --recipe mine.yaml --set 'language.keep=[zh, en]'
```

| Shipped recipe | Contents |
|---|---|
| `default` | The defaults below, which are lenient and keep Chinese and English. |
| `strict` | Thresholds that are common in Chinese pre-training. |
| `fineweb` | The Gopher, C4 and FineWeb rules. |
| `ascend` | The defaults, with neural perplexity on Ascend NPUs. |
| `bare` | Only `ingest` and `extract`. |

Changing a setting marked † measures that layer again, and later layers too if the text changes. A unit is a word or one
CJK character. Sources can be named by patterns such as `week*`. Relative paths start at the current folder.

`python -m mindsieve.config.reference` generates this page.

## General settings
"""


class _Row(NamedTuple):
    key: str
    mark: str
    default: str
    meaning: str

    @property
    def apart_from_section(self) -> tuple[str, ...]:
        return self.key.partition(".")[2], self.mark, self.default, self.meaning


def reference() -> str:
    """A setting that several sections have, such as `enabled`, is described once, among the general settings."""
    recipe = Recipe()
    rows = {name: _rows(section, f"{name}.") for name, section in recipe.sections().items()}
    alike = defaultdict(list)
    for row in (row for own in rows.values() for row in own):
        alike[row.apart_from_section].append(row)
    shared = [row for same in alike.values() if len(same) > 1 for row in same]
    parts = [_INTRODUCTION, _table(_rows(recipe, "") + shared)]
    for name, section in recipe.sections().items():
        summary = " ".join((section.__doc__ or "").split())
        parts += [f"## {name}\n", f"{summary}\n", _table([row for row in rows[name] if row not in shared])]
    return "\n".join(parts)


def _rows(settings: BaseModel, prefix: str) -> list[_Row]:
    return [
        _Row(
            prefix + name,
            " †" if field.json_schema_extra == {"role": "measuring"} else "",
            json.dumps(field.get_default(call_default_factory=True), ensure_ascii=False),
            str(field.description).replace("|", "\\|"),
        )
        for name, field in type(settings).model_fields.items()
        if not isinstance(field.default, Section)
    ]


def _table(rows: list[_Row]) -> str:
    """Neighbouring settings with the same default and meaning share a line."""
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for (mark, default, meaning), same in groupby(rows, key=lambda row: (row.mark, row.default, row.meaning)):
        keys = ", ".join(f"`{row.key}`" for row in same)
        lines.append(f"| {keys}{mark} | `{default}` | {meaning} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    print(reference(), end="")
