"""The decisions that can be taken again from stored columns, by the layers' own code."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from mindsieve.config.recipe import Recipe
from mindsieve.documents import Documents
from mindsieve.engine.groups import is_set
from mindsieve.engine.quantiles import Cut
from mindsieve.layer import Hit
from mindsieve.layers.ppl.limits import BAND, Limits, has_limit, quantile_cuts

BAND_STAGE = "ppl.band"  # it follows `quality`
REPLAYED = ("language", "rules", "ppl", "quality", BAND_STAGE)
Quantiles = Mapping[str, Path]  # the limits of each cut


@dataclass(frozen=True)
class Judge:
    layer: str
    decide: Callable[[Documents, Quantiles], Iterable[Hit]]
    cuts: dict[str, Cut] = field(default_factory=dict)


def judge_of(stage: str, recipe: Recipe) -> Judge:
    """Only the stage's own layer is imported and built, so no other's model has to load."""
    if stage == "language":
        from mindsieve.layers.language.layer import Language

        language = Language(recipe.language)
        return Judge(stage, lambda documents, _: language.decide(documents))
    if stage == "rules":
        from mindsieve.layers.rules.layer import Rules

        rules = Rules(recipe.rules)
        return Judge(stage, lambda documents, _: rules.decide(documents))
    if stage == "quality":
        return _quality(recipe)
    if stage not in REPLAYED:  # a layer that someone has added
        from mindsieve.pipeline import CLEANERS, FILTERS

        (added,) = (layer(recipe.layers()[stage]) for layer in CLEANERS + FILTERS if layer.name == stage)
        return Judge(stage, lambda documents, _: added.decide(documents))
    ppl = recipe.ppl
    if stage != BAND_STAGE:
        return Judge(stage, lambda documents, cuts: Limits(ppl, cuts).hits(documents), quantile_cuts(ppl))
    if not has_limit(ppl, BAND):
        return Judge("ppl", lambda documents, _: [])
    return Judge("ppl", lambda documents, cuts: [Limits(ppl, cuts).band(documents)], quantile_cuts(ppl))


def accidents(layer: str) -> list[str]:
    """The reasons of documents that have no values to be judged by."""
    return [f"{layer}.crashed", f"{layer}.hung"]


def has_cuts(layer: str, recipe: Recipe) -> bool:
    if layer == "quality":
        return is_set(recipe.quality, "top_share")
    return layer == "ppl" and bool(quantile_cuts(recipe.ppl))


def _quality(recipe: Recipe) -> Judge:
    from mindsieve.layers.quality.layer import Quality

    quality = Quality(recipe.quality)

    def decide(documents: Documents, quantiles: Quantiles) -> Iterator[Hit]:
        layer = copy(quality)
        layer.cuts = quantiles.get("top_share")
        return layer.decide(documents)

    return Judge("quality", decide, {"top_share": quality.cut} if quality.cut else {})
