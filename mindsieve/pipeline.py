"""A recipe's layers, built and checked before any work. A new layer joins one of the three lists."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import no_effect_message
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import ModelSection
from mindsieve.engine.groups import check_overrides, grouped_sections
from mindsieve.io.hashing import key_of
from mindsieve.layer import Filter
from mindsieve.layers.clean.layer import Clean
from mindsieve.layers.dedup.exact.layer import Exact
from mindsieve.layers.dedup.layer import Dedup
from mindsieve.layers.dedup.near.layer import Near
from mindsieve.layers.dedup.passages import step as passages
from mindsieve.layers.export.layer import Export
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.language.layer import Language
from mindsieve.layers.mix.layer import Mix
from mindsieve.layers.ppl import trimming
from mindsieve.layers.ppl.checkpoints import neural_models
from mindsieve.layers.ppl.layer import ANY_LANGUAGE, LanguageModel, Ppl
from mindsieve.layers.ppl.limits import check_band
from mindsieve.layers.ppl.neural import NeuralPpl
from mindsieve.layers.ppl.reference import reference_models
from mindsieve.layers.rules.layer import Rules
from mindsieve.layers.templates import step as templates

if TYPE_CHECKING:
    from mindsieve.layers.decontaminate.layer import Decontaminate
    from mindsieve.layers.dedup.semantic.layer import Semantic
    from mindsieve.layers.quality.layer import Quality

# These two kinds need nothing but their own shard. `templates` runs between them.
CLEANERS: list[type[Filter[Any]]] = [Extract, Clean]
FILTERS: list[type[Filter[Any]]] = [Language, Rules]
DEDUP: list[type[Dedup[Any]]] = [Exact, Near]


@dataclass(frozen=True)
class Pipeline:
    recipe: Recipe
    cleaners: list[Filter[Any]]
    filters: list[Filter[Any]]
    dedup: list[Dedup[Any]]
    mix: Mix
    export: Export
    languages: list[str]  # that survivors can have
    neural: dict[str, LanguageModel]  # the models of `ppl`, by language
    quality: "Quality | None"
    decontaminate: "Decontaminate | None"
    semantic: "Semantic | None"

    @classmethod
    def build(cls, recipe: Recipe) -> "Pipeline":
        on = {name: section for name, section in recipe.layers().items() if section.enabled}
        for place, section in grouped_sections(recipe):
            check_overrides(place, section)
        cleaners = [layer(on[layer.name]) for layer in CLEANERS if layer.name in on]
        filters = [layer(on[layer.name]) for layer in FILTERS if layer.name in on]
        dedup = [layer(on[layer.name]) for layer in DEDUP if layer.name in on]
        kept = next((layer.keep for layer in filters if isinstance(layer, Language)), None)
        mix = Mix.from_recipe(recipe)
        recipe.alarms.check_expected(recipe.layers())
        export = Export.from_recipe(recipe)
        check_band(recipe.ppl, has_quality="quality" in on)
        languages = sorted(set(kept or [ANY_LANGUAGE]))
        reference = reference_models(recipe.ppl.ngram) if recipe.ppl.enabled else {}
        if reference and reference.keys().isdisjoint(languages):
            raise WrongCall(
                f"ppl.ngram would do nothing: it has models for {', '.join(reference)}, and the run needs them for "
                f"{', '.join(languages)}. Train it with this recipe's language settings, or --set ppl.ngram=null."
            )
        neural = neural_models(recipe.ppl, languages)
        pipeline = cls(recipe, cleaners, filters, dedup, mix, export, languages, neural, *_requested(recipe))
        for layer in pipeline._with_models():
            if layer.settings.device == "ascend" and not layer.on_npu:
                raise WrongCall(
                    f"{layer.name}.device is ascend, but its model runs on a CPU only; see {layer.name}.model"
                )
        return pipeline

    @property
    def layers(self) -> list[Filter[Any]]:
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
        layers = [(layer.name, layer.version, layer.models, layer.decision_inputs) for layer in self.layers]
        settings = {name: each for name, each in settings.items() if name not in ("ingest", "mix", "export")}
        neural = [(NeuralPpl.version, language, model.digest) for language, model in self.neural.items()]
        versions = templates.VERSION, passages.VERSION, Ppl.version, trimming.VERSION
        marks = [mark for name in settings for mark in self.recipe.layers()[name].pattern_mark()]
        return key_of(settings, layers, *versions, neural, *marks)

    def pools(self) -> dict[str | None, bool]:
        """The work pools that run its models, and whether each needs NPUs. None is the run's own workers."""
        layers = sorted(self._with_models(), key=lambda layer: layer.on_npu)  # a pool needs NPUs if any layer does
        return {layer.settings.pool: layer.on_npu for layer in layers}

    def model_files(self) -> list[Path]:
        return [path for layer in [*self.layers, self._ppl()] for path in layer.model_files]

    def _ppl(self) -> Filter[Any]:
        return NeuralPpl(self.recipe.ppl, self.neural) if self.neural else Ppl(self.recipe.ppl)

    def _with_models(self) -> list[Filter[Any]]:
        """The layers that can be sent to a work pool or an NPU."""
        layers = [self._ppl(), *self.layers]
        return [layer for layer in layers if isinstance(layer.settings, ModelSection) and layer.settings.enabled]


def _requested(recipe: Recipe) -> tuple["Quality | None", "Decontaminate | None", "Semantic | None"]:
    """Most recipes leave these off, and every run and worker would wait for their imports."""
    quality = decontaminate = semantic = None
    if recipe.quality.enabled:
        from mindsieve.layers.quality.layer import Quality

        quality = Quality(recipe.quality)
        _check_kind_of_model(quality)
    if recipe.decontaminate.enabled:
        from mindsieve.layers.decontaminate.layer import Decontaminate

        decontaminate = Decontaminate(recipe.decontaminate)
    if recipe.semantic.enabled:
        from mindsieve.layers.dedup.semantic.layer import Semantic

        semantic = Semantic(recipe.semantic)
    return quality, decontaminate, semantic


def _check_kind_of_model(quality: "Quality") -> None:
    """Some settings are for one kind of model, and only its files say which kind it is."""
    from mindsieve.layers.quality.trained import Trained

    is_trained, settings = isinstance(quality.scorer, Trained), quality.settings
    kind = "from `mindsieve train quality`" if is_trained else "a fastText classifier of your own"
    for name in ("good_label", "space_hanzi") if is_trained else ("student",):
        if getattr(settings, name):
            key = f"quality.{name}"
            raise WrongCall(no_effect_message(key, f"quality.model is {kind}", "Name a model of the other kind"))
