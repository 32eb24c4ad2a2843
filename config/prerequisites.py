"""What each setting needs from the rest of the recipe in order to have an effect, besides its own layer being on.

Needs that depend on the documents are in `recipes/data_prerequisites.py`. A test checks that no setting is overlooked.
"""

from collections.abc import Callable
from typing import NamedTuple

from mindsieve.config.published_rules import LINE_REMOVAL
from mindsieve.config.recipe import Recipe


class Need(NamedTuple):
    settings: str  # dotted keys, separated by spaces
    causes: str  # likewise, the settings that decide whether the need is met
    is_met: Callable[[Recipe], object]
    lack: str  # what the error message says is missing
    remedy: str  # and what it says to do
    # The user counts on the setting to drop documents, so turning its cause off is refused too.
    is_binding: bool = False


# These settings apply to whatever is published, even when their layer is off.
WITHOUT_THEIR_LAYER = ("clean.mask", "export.copy_to", "mix.validation_round")

LANGUAGE_LAYER = Need(
    "",  # whatever names a language
    "language.enabled",
    lambda recipe: recipe.language.enabled,
    "it names a language, and the language layer is off",
    "Set language.enabled=true",
)

_ALARM_LIMITS = {
    "layer": "max_layer_drop",
    "run": "max_run_drop",
    "vanishing": "max_group_drop",
    "duplicates": "max_duplicates",
    "entropy": "max_entropy_fall",
    "drift": "max_drift",
}
_PPL_CUTS = ("min_gain", "quantile", "max_ppl", "band_quantile", "band_ppl", "passage_quantile", "passage_ppl")
LIST_RULES = (  # those that `rules.keep_verse` exempts verse from
    *("max_short_line_share", "max_list_line_share", "max_listing_score", "min_stop_word_share"),
    *("min_punctuation_share", "min_mean_line", "max_mean_sentence"),
)


def _writes_tokens(recipe: Recipe) -> bool:
    return not {"mindrecord", "megatron"}.isdisjoint(recipe.export.formats)


def _ranks_sources(recipe: Recipe, own: str, other: str) -> bool:
    """A layer without a list follows the other's."""
    layer, follower = getattr(recipe, own), getattr(recipe, other)
    return layer.scope != "source" or (follower.enabled and not follower.source_priority and follower.scope != "source")


NEEDS = (
    Need(
        "extract.min_confidence",
        "extract.engine",
        lambda recipe: recipe.extract.engine == "fast",
        "only the fast engine has a confidence",
        "Set extract.engine=fast",
    ),
    Need(
        "extract.fallbacks",
        "extract.engine extract.min_confidence",
        lambda recipe: recipe.extract.engine == "trafilatura" or recipe.extract.min_confidence,
        "no page reaches trafilatura",
        "Raise extract.min_confidence",
    ),
    Need(
        "extract.repair_sources",
        "extract.repair extract.ocr",
        lambda recipe: recipe.extract.repair != "all" or recipe.extract.ocr,
        "all sources are repaired",
        "Set extract.repair=form_feeds",
    ),
    Need(
        "clean.url_placeholder",
        "clean.urls",
        lambda recipe: recipe.clean.urls == "placeholder",
        "URLs get no placeholder",
        "Set clean.urls=placeholder",
    ),
    Need(
        "templates.max_footer_bytes",
        "templates.by_source",
        lambda recipe: recipe.templates.by_source,
        "records without a URL are left alone",
        "Set templates.by_source=true",
    ),
    Need(
        "rules.keep_verse",
        " ".join(f"rules.{name}" for name in (*LIST_RULES, "overrides")),
        lambda recipe: any(map(recipe.rules.is_set, LIST_RULES)),
        "the rules for menus and lists are off",
        "Set one, such as rules.max_list_line_share",
    ),
    Need(
        "rules.c4_end_punctuation",
        f"rules.{LINE_REMOVAL} rules.overrides",
        lambda recipe: recipe.rules.is_set(LINE_REMOVAL),
        "no lines are removed",
        f"Set rules.{LINE_REMOVAL}",
    ),
    Need(
        "rules.max_blocked_words",
        "rules.block_words rules.block_words_files",
        lambda recipe: recipe.rules.block_words or recipe.rules.block_words_files,
        "no words are blocked",
        "Set rules.block_words",
    ),
    Need(
        "rules.block_words rules.block_words_files",
        "rules.max_blocked_words rules.overrides",
        lambda recipe: recipe.rules.is_set("max_blocked_words"),
        "any number of matches is allowed",
        "Set rules.max_blocked_words",
    ),
    Need(
        "exact.error_rate",
        "exact.method",
        lambda recipe: recipe.exact.method == "bloom",
        "only a Bloom filter makes errors",
        "Set exact.method=bloom",
    ),
    Need(
        "exact.source_priority",
        "exact.scope near.scope near.enabled near.source_priority",
        lambda recipe: _ranks_sources(recipe, "exact", "near"),
        "only documents of one source are compared",
        "Set exact.scope=global",
    ),
    Need(
        "near.source_priority",
        "near.scope exact.scope exact.enabled exact.source_priority",
        lambda recipe: _ranks_sources(recipe, "near", "exact"),
        "only documents of one source are compared",
        "Set near.scope=global",
    ),
    Need(
        "near.permutations",
        "near.method",
        lambda recipe: recipe.near.method == "minhash",
        "a SimHash has no permutations",
        "Set near.method=minhash",
    ),
    Need(
        "ppl.min_order ppl.min_units",
        "ppl.min_gain ppl.overrides",
        lambda recipe: recipe.ppl.is_set("min_gain"),
        "it only spares documents from ppl.min_gain, which is off",
        "Set ppl.min_gain",
    ),
    Need(
        "ppl.band_quality",
        "ppl.band_quantile ppl.band_ppl ppl.overrides",
        lambda recipe: recipe.ppl.is_set("band_quantile") or recipe.ppl.is_set("band_ppl"),
        "there is no band",
        "Set ppl.band_quantile or ppl.band_ppl",
    ),
    Need(
        "ppl.max_removed",
        "ppl.passage_quantile ppl.passage_ppl ppl.overrides",
        lambda recipe: recipe.ppl.is_set("passage_quantile") or recipe.ppl.is_set("passage_ppl"),
        "no passages are removed",
        "Set ppl.passage_quantile or ppl.passage_ppl",
    ),
    Need(
        "ppl.window ppl.stride ppl.max_windows ppl.precision",
        "ppl.model",
        lambda recipe: recipe.ppl.model,
        "there is no neural model",
        "Set ppl.model",
    ),
    Need(
        "ppl.device",
        "ppl.model",
        lambda recipe: recipe.ppl.model,
        "the bigram model runs on a CPU only",
        "Set ppl.model",
    ),
    Need(
        "ppl.overrides",
        " ".join(f"ppl.{name}" for name in _PPL_CUTS),
        lambda recipe: any(map(recipe.ppl.is_set, (*_PPL_CUTS, "doubtful"))),
        "ppl has no cut",
        "Set one, such as ppl.quantile",
    ),
    Need(
        "quality.min_score quality.top_share",
        "quality.model",
        lambda recipe: recipe.quality.model,
        "without a model no document has a score",
        "Set quality.model",
        is_binding=True,
    ),
    Need(
        "quality.overrides",
        "quality.min_score quality.top_share",
        lambda recipe: recipe.quality.is_set("min_score") or recipe.quality.is_set("top_share"),
        "quality has no cut",
        "Set quality.min_score or quality.top_share",
    ),
    Need(
        "semantic.flag_share",
        "semantic.drop_share",
        lambda recipe: recipe.semantic.drop_share is None or recipe.semantic.flag_share < recipe.semantic.drop_share,
        "every document above it is dropped",
        "Raise semantic.drop_share",
    ),
    Need("mix.by", "mix.shares", lambda recipe: recipe.mix.shares, "there are no shares", "Set mix.shares"),
    Need(
        "mix.max_copies",
        "mix.shares mix.budget",
        lambda recipe: recipe.mix.shares or recipe.mix.budget,
        "there is no target to repeat documents for",
        "Set mix.shares or mix.budget",
    ),
    Need(
        "mix.validation_similarity",
        "mix.validation_share mix.validation_tokens",
        lambda recipe: recipe.mix.holds_out,
        "nothing is held out",
        "Set mix.validation_share",
    ),
    Need(
        "export.tokenizer export.vocab_size export.sample_mb export.eod_token export.pad_token export.bos_token "
        "export.tiktoken_pattern export.tiktoken_special_tokens",
        "export.formats mix.enabled",
        lambda recipe: _writes_tokens(recipe) or recipe.mix.enabled,
        "nothing is tokenised",
        "Add mindrecord or megatron to export.formats",
    ),
    Need(
        "export.vocab_size export.sample_mb",
        "export.tokenizer",
        lambda recipe: recipe.export.tokenizer is None,
        "export.tokenizer names a tokenizer, so none is trained",
        "Set export.tokenizer=null",
    ),
    Need(
        "export.seq_length export.ranks export.part_tokens export.seed",
        "export.formats",
        _writes_tokens,
        "no token files are written",
        "Add mindrecord or megatron to export.formats",
    ),
    Need(
        "export.layout export.packing",
        "export.formats",
        lambda recipe: "mindrecord" in recipe.export.formats,
        "no MindRecord is written",
        "Add mindrecord to export.formats",
    ),
    Need(
        "export.token_bits",
        "export.formats",
        lambda recipe: "megatron" in recipe.export.formats,
        "no Megatron files are written",
        "Add megatron to export.formats",
    ),
    Need(
        "alarms.hold",
        " ".join(f"alarms.{name}" for name in _ALARM_LIMITS.values()),
        lambda recipe: all(getattr(recipe.alarms, _ALARM_LIMITS[kind]) is not None for kind in recipe.alarms.hold),
        "it names an alarm whose threshold is null",
        "Set that threshold",
    ),
)
