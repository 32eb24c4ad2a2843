"""A recipe's layers, built and checked before any work. A new layer joins one of the three lists."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mindsieve.clean.layer import Clean
from mindsieve.config.errors import WrongCall
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import OnCards
from mindsieve.decontaminate.layer import Decontaminate
from mindsieve.dedup.layer import Dedup
from mindsieve.exact.layer import Exact
from mindsieve.export.tokenizer import read_tokenizer, settle
from mindsieve.export.training import trained_json
from mindsieve.extract.layer import Extract
from mindsieve.groups import check_overrides, grouped_sections
from mindsieve.language.layer import Language
from mindsieve.layer import Layer
from mindsieve.mix.plan import check_languages
from mindsieve.near.layer import Near
from mindsieve.passages import step as passages
from mindsieve.ppl import trimming
from mindsieve.ppl.checkpoints import neural_models
from mindsieve.ppl.layer import ANY_LANGUAGE, LanguageModel, Ppl
from mindsieve.ppl.limits import check_band
from mindsieve.ppl.neural import NeuralPpl
from mindsieve.ppl.reference import reference_models
from mindsieve.quality.layer import Quality
from mindsieve.rules.layer import Rules
from mindsieve.semantic.layer import Semantic
from mindsieve.templates import step as templates
from mindsieve.workspace.keys import key_of

# These two kinds need nothing but their own shard. `templates` runs between them.
CLEANERS: list[type[Layer[Any]]] = [Extract, Clean]
FILTERS: list[type[Layer[Any]]] = [Language, Rules]
DEDUP: list[type[Dedup[Any]]] = [Exact, Near]


@dataclass(frozen=True)
class Pipeline:
    recipe: Recipe
    cleaners: list[Layer[Any]]
    filters: list[Layer[Any]]
    dedup: list[Dedup[Any]]
    tokenizer: bytes | None  # the file of the recipe's own
    quality: Quality | None = None
    neural: dict[str, LanguageModel] = field(default_factory=dict)  # the models of `ppl`, by language
    decontaminate: Decontaminate | None = None
    semantic: Semantic | None = None

    @classmethod
    def build(cls, recipe: Recipe) -> "Pipeline":
        on = {name: section for name, section in recipe.layers().items() if section.enabled}
        for place, section in grouped_sections(recipe):
            check_overrides(place, section)
        cleaners = [layer(on[layer.name]) for layer in CLEANERS if layer.name in on]
        filters = [layer(on[layer.name]) for layer in FILTERS if layer.name in on]
        dedup = [layer(on[layer.name]) for layer in DEDUP if layer.name in on]
        if recipe.ppl.enabled:
            reference_models(recipe.ppl.ngram)
        check_languages(recipe.mix, next((layer.keep for layer in filters if isinstance(layer, Language)), None))
        recipe.alarms.check_expected(recipe.layers())
        tokenizer = None
        if recipe.export.enabled:
            tokenizer = read_tokenizer(recipe.export.tokenizer) if recipe.export.tokenizer else None
            settle(trained_json(recipe.export, []).encode() if tokenizer is None else tokenizer, recipe.export)
        quality = Quality(recipe.quality) if "quality" in on else None
        check_band(recipe.ppl, has_quality=quality is not None)
        decontaminate = Decontaminate(recipe.decontaminate) if "decontaminate" in on else None
        semantic = Semantic(recipe.semantic) if "semantic" in on else None
        pipeline = cls(
            recipe, cleaners, filters, dedup, tokenizer, quality, decontaminate=decontaminate, semantic=semantic
        )
        return replace(pipeline, neural=neural_models(recipe.ppl, pipeline.languages))

    @property
    def layers(self) -> list[Layer[Any]]:
        return [
            *self.cleaners,
            *self.filters,
            *self.dedup,
            *filter(None, [self.quality, self.decontaminate, self.semantic]),
        ]

    @property
    def layer_names(self) -> list[str]:
        return [name for name, section in self.recipe.layers().items() if section.enabled or name == "ingest"]

    def key(self) -> str:
        """Of everything here that decides which documents reach `mix` and `export`."""
        settings = {name: each.deciding_settings() for name, each in self.recipe.layers().items() if each.enabled}
        layers = [(layer.name, layer.version, layer.models(), layer.ruling()) for layer in self.layers]
        settings = {name: each for name, each in settings.items() if name not in ("ingest", "mix", "export")}
        neural = [(NeuralPpl.version, language, model.digest) for language, model in self.neural.items()]
        return key_of(settings, layers, templates.VERSION, passages.VERSION, Ppl.version, trimming.VERSION, neural)

    def pools(self) -> dict[str | None, bool]:
        """The work pools that run its models, and whether each needs cards. None is the run's own workers."""
        ppl = NeuralPpl(self.recipe.ppl, self.neural) if self.neural else Ppl(self.recipe.ppl)
        layers = [
            layer for layer in [ppl, *self.layers] if isinstance(layer.settings, OnCards) and layer.settings.enabled
        ]
        for layer in layers:
            if layer.settings.device == "ascend" and not layer.on_card:
                raise WrongCall(
                    f"{layer.name}.device is ascend, but its model runs on a CPU only; see {layer.name}.model"
                )
        return {layer.settings.pool: layer.on_card for layer in sorted(layers, key=lambda layer: layer.on_card)}

    def model_files(self) -> list[Path]:
        layers = [*self.layers, NeuralPpl(self.recipe.ppl, self.neural)]
        return [path for layer in layers for path in layer.model_files()]

    @property
    def languages(self) -> list[str]:
        """Those that survivors can have."""
        kept = [code for layer in self.filters if isinstance(layer, Language) for code in layer.keep]
        return sorted(set(kept)) or [ANY_LANGUAGE]
