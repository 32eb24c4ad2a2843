"""A recipe's layers, built and checked before any work. A new layer joins one of the two lists."""

from dataclasses import dataclass
from typing import Any

from mindsieve.clean.layer import Clean
from mindsieve.config.recipe import Recipe
from mindsieve.dedup.layer import Dedup
from mindsieve.exact.layer import Exact
from mindsieve.export.tokenizer import read_tokenizer, settle
from mindsieve.export.training import trained_json
from mindsieve.extract.layer import Extract
from mindsieve.language.layer import Language
from mindsieve.layer import Layer
from mindsieve.near.layer import Near
from mindsieve.ppl.layer import ANY_LANGUAGE
from mindsieve.rules.layer import Rules

FILTERS: list[type[Layer[Any]]] = [Extract, Clean, Language, Rules]  # need nothing but their own shard
DEDUP: list[type[Dedup[Any]]] = [Exact, Near]


@dataclass(frozen=True)
class Pipeline:
    recipe: Recipe
    filters: list[Layer[Any]]
    dedup: list[Dedup[Any]]
    tokenizer: str | None  # the JSON of the recipe's own

    @classmethod
    def build(cls, recipe: Recipe) -> "Pipeline":
        on = {name: section for name, section in recipe.sections().items() if section.enabled}
        filters = [layer(on[layer.name]) for layer in FILTERS if layer.name in on]
        dedup = [layer(on[layer.name]) for layer in DEDUP if layer.name in on]
        tokenizer = None
        if recipe.export.enabled:
            tokenizer = read_tokenizer(recipe.export.tokenizer) if recipe.export.tokenizer else None
            settle(trained_json(recipe.export, []) if tokenizer is None else tokenizer, recipe.export)
        return cls(recipe, filters, dedup, tokenizer)

    @property
    def layer_names(self) -> list[str]:
        return [name for name, section in self.recipe.sections().items() if section.enabled or name == "ingest"]

    @property
    def around_templates(self) -> tuple[list[Layer[Any]], list[Layer[Any]]]:
        """The filters that run before that global step, and those after it."""
        count = sum(isinstance(layer, Extract | Clean) for layer in self.filters)
        return self.filters[:count], self.filters[count:]

    @property
    def languages(self) -> list[str]:
        """Those that survivors can have."""
        kept = [code for layer in self.filters if isinstance(layer, Language) for code in layer.keep]
        return sorted(set(kept)) or [ANY_LANGUAGE]
