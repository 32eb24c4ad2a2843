"""Prints docs/settings.md from the recipe's schema: `python -m mindsieve.config.reference > docs/settings.md`."""

import json

from pydantic import BaseModel

from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Section

_INTRODUCTION = """# Recipes and settings

Generated from the schema by `python -m mindsieve.config.reference`.

A recipe is a YAML file of the settings that differ from the defaults. Name it with `--recipe`, and change single
settings with `--set KEY=VALUE`, whose value is YAML too. The workspace
[remembers both](running.md#the-workspaces-recipe). Quote a list for the shell, as in
`--set 'language.keep=[zh, ja]'`. Relative paths start at the current folder.

```yaml
name: long-english
language:
  keep: [en]
rules:
  min_chars: 500
```

| Shipped recipe | Is |
|---|---|
| `default` | Chinese and English, lenient: the defaults below |
| [`strict`](rules.md#built-in-rules) | The thresholds that are common in Chinese pre-training practice |
| [`fineweb`](from-datatrove.md) | The Gopher, C4 and FineWeb rules |
| `ascend` | `default`, with [neural perplexity](perplexity.md) on Ascend NPUs |
| `bare` | Only `ingest` and `extract` |

Every layer has `enabled`. With `ingest` off, a run reads no files and works on the crawl drops already stored.
Changing a setting marked † measures that layer again, and later layers too if it changes the text. The others are
applied to stored values.
"""


def reference() -> str:
    recipe = Recipe()
    parts = [_INTRODUCTION, _table(recipe, "")]
    for name, section in recipe.sections().items():
        parts += [f"## {name}\n", *([f"{section.__doc__}\n"] if section.__doc__ else []), _table(section, f"{name}.")]
    return "\n".join(filter(None, parts))


def _table(settings: BaseModel, prefix: str) -> str:
    rows = []
    for name, field in type(settings).model_fields.items():
        if name != "enabled" and not isinstance(field.default, Section):
            default, mark = (
                json.dumps(field.default, ensure_ascii=False),
                " †" * (field.json_schema_extra == {"role": "measuring"}),
            )
            meaning = str(field.description).replace("|", "\\|")
            rows.append(f"| `{prefix}{name}`{mark} | `{default}` | {meaning} |")
    return "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows, ""]) if rows else ""


if __name__ == "__main__":
    print(reference(), end="")
