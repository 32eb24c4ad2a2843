"""Refuses a setting that would have no effect because the workspace holds no document that it applies to.

An example is a host block list when no record has a URL. `config.ineffective` makes the checks that need no data.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import Stated, no_effect_message
from mindsieve.config.prerequisites import LANGUAGE_LAYER
from mindsieve.config.recipe import Recipe
from mindsieve.config.sources import is_pattern
from mindsieve.documents import Documents
from mindsieve.engine.groups import among, keeps_any, labels, selected
from mindsieve.layers.language.domain_mapping import read_mapping
from mindsieve.recipes.entries import RecipeEntry, absent_labels, entries_of, has_host, record_selectors, records_of
from mindsieve.text.formatting import list_some
from mindsieve.workspace.folder import SAMPLE, Workspace
from mindsieve.workspace.shard import Shard

_SAME_WORD = 0.85  # difflib's ratio: a letter more or less in four, or another one in seven
_GIVE_URLS = "Name the field that holds them with ingest.url_field"


class DataNeed(NamedTuple):
    """A kind of record without which some settings do nothing."""

    settings: str  # dotted keys, separated by spaces
    meets: Callable[[Documents], np.ndarray]  # one such record is enough
    missing: str
    remedy: str
    applies: Callable[[Recipe], object] = lambda _: True
    # Whether a recipe file is refused too. Usually it is not, since it may provide for later crawl drops.
    refuses_files: bool = False


def _has_domain(documents: Documents) -> np.ndarray:
    return ~among(documents, "domain", [""])


def _has_own_id(documents: Documents) -> np.ndarray:
    """Whether each record came with an id. `ingest` names the others FILE:POSITION."""
    endings = pc.extract_regex(labels(documents, "id"), r":(?P<position>\d+)$")
    is_made_up = pc.equal(pc.struct_field(endings, "position"), documents.column("position").cast(pa.large_string()))
    return ~is_made_up.fill_null(False).to_numpy(zero_copy_only=False)


def _came_as(*kinds: str) -> Callable[[Documents], np.ndarray]:
    return partial(among, group="input", names=kinds)


def _maps_only_urls(recipe: Recipe) -> bool:
    mapping = read_mapping(recipe.language)
    return bool(mapping["host"] or mapping["url"]) and not mapping["source"]


def _scope_needs_domains(layer: str) -> DataNeed:
    def applies(recipe: Recipe) -> bool:
        return getattr(recipe, layer).scope == "domain" and not recipe.language.enabled

    missing = "no record has a domain, and the language layer is off"
    return DataNeed(f"{layer}.scope", _has_domain, missing, "Set language.enabled=true", applies, refuses_files=True)


DATA_NEEDS = (
    DataNeed(
        "rules.block_hosts rules.block_hosts_files", has_host, "no record has a URL", _GIVE_URLS, refuses_files=True
    ),
    DataNeed("language.domains language.domains_file", has_host, "no record has a URL", _GIVE_URLS, _maps_only_urls),
    DataNeed(
        "templates.min_pages templates.min_share",
        has_host,
        "no record has a URL, and so a site",
        _GIVE_URLS,
        lambda recipe: not recipe.templates.by_source,
    ),
    DataNeed(
        "templates.by_source templates.max_footer_bytes",
        lambda documents: ~has_host(documents),
        "every record has a URL, and so a site",
        "Take the setting out",
    ),
    DataNeed(
        "ingest.url_field", lambda documents: ~among(documents, "url", [""]), "no record has it", "Check its name"
    ),
    DataNeed("ingest.domain_field", _has_domain, "no record has it", "Check its name"),
    DataNeed("ingest.id_field", _has_own_id, "no record has it", "Check its name"),
    DataNeed("ingest.html_field", _came_as("page"), "no record has it", "Check its name"),
    DataNeed(
        "extract.engine extract.min_confidence extract.focus extract.fallbacks extract.comments extract.tables "
        "extract.max_page_mb extract.max_tags extract.max_depth",
        _came_as("page"),
        "no record is a page of HTML",
        "Name the field that holds the pages with ingest.html_field",
    ),
    DataNeed("extract.timeout_seconds", _came_as("page", "pdf"), "no record is a page or a PDF", "Add some"),
    DataNeed("extract.max_pdf_pages", _came_as("pdf"), "no record is a PDF", "Add some"),
    DataNeed(
        "extract.repair boilerplate.min_page_score boilerplate.min_line_score",
        _came_as("text"),
        "no record is plain text",
        "Add some",
    ),
    DataNeed("extract.ocr", _came_as("text", "pdf"), "no record is plain text or a PDF", "Add some"),
    _scope_needs_domains("exact"),
    _scope_needs_domains("near"),
)
LANGUAGE_NEEDS = {  # the settings that apply to only some languages
    **dict.fromkeys(["language.variant", "rules.min_common_han_share", "rules.max_hanzi_variety"], ("zh",)),
    **dict.fromkeys(["rules.max_list_line_share", "rules.min_punctuation_share"], ("zh", "en")),
    **dict.fromkeys(["rules.min_stop_word_share", "rules.max_mean_sentence", "rules.max_listing_score"], ("zh", "en")),
    **dict.fromkeys(["junk.max_score", "junk.model"], ("zh", "en")),
}


def refuse_ineffective_on_data(
    workspace: Workspace,
    recipe: Recipe,
    given: Collection[str],
    shards: Sequence[Shard],
    typed: Collection[str] = (),
    before: Recipe | None = None,
) -> None:
    """`shards` are those of all crawl drops, and the rest is as for `refuse_ineffective`. It reads no text."""
    stated = Stated.of(recipe, given, typed, before)
    if not (stated.chosen or stated.switched_on(recipe)) or not any(shard.live_count for shard in shards):
        return
    check = _Check(workspace, recipe, stated, shards, before)
    if problems := [*check.settings(), *check.entries()]:
        raise WrongCall("\n".join(dict.fromkeys(problems)))


@dataclass(frozen=True)
class _Check:
    workspace: Workspace
    recipe: Recipe
    stated: Stated
    shards: Sequence[Shard]
    before: Recipe | None

    def settings(self) -> Iterator[str]:
        on = {key for key in self.stated.chosen if self.recipe.sections()[key.partition(".")[0]].enabled}
        on |= self.stated.switched_on(self.recipe)
        for need in () if self._is_sample else DATA_NEEDS:
            keys = [
                key for key in need.settings.split() if key in on and (need.refuses_files or key in self.stated.typed)
            ]
            if keys and need.applies(self.recipe) and not self._any(need.meets):
                yield from (no_effect_message(key, need.missing, need.remedy) for key in keys)
        for key, languages in LANGUAGE_NEEDS.items():
            if key in on and key in self.stated.typed and not keeps_any(self.recipe.language, languages):
                missing = f"it applies only to {' and '.join(languages)}, which language.keep does not have"
                yield no_effect_message(key, missing, "Change language.keep")

    def entries(self) -> Iterator[str]:
        """Checks only new entries. An old one may be for files that were forgotten, or that have not arrived yet."""
        entries, old = entries_of(self.recipe), self._old_entries()
        named = [name for _, entry in entries for names in entry.selectors.values() for name in names]
        new = [each for each in entries if each.key in self.stated.chosen and each not in old]
        for group in ("source", "domain"):
            wanted = {name for _, entry in new for name in entry.selectors.get(group, ())}
            known = self._given_domains(wanted) if wanted and group == "domain" else set()
            absent, present = absent_labels(self.workspace, self.shards, group, wanted - known)
            for each in new:
                for name in sorted(absent.intersection(each.entry.selectors.get(group, ()))):
                    yield from self._absent(each, group, name, sorted({*present, *known}), named)
        for each in new:
            yield from self._unmatched(each)

    def _old_entries(self) -> list[RecipeEntry]:
        """The previous recipe's entries, except those of its `domains_file`, which may be gone."""
        if self.before is None:
            return []
        language = self.before.language.model_copy(update={"domains_file": None})
        return entries_of(self.before.model_copy(update={"language": language}))

    def _absent(
        self, placed: RecipeEntry, group: str, name: str, present: list[str], named: list[str]
    ) -> Iterator[str]:
        start = f"{placed.key} names the {group} {name!r}, which no record has"
        # If the recipe names both spellings, neither is a typo.
        others = (label for label in present if label not in named)
        meant = next((label for label in others if _is_misspelling(name, label)), None)
        if meant and not is_pattern(name):
            later = f" If it comes in a later crawl drop, write '{name}*' in a recipe file." * (group == "source")
            yield f"{start}; did you mean {meant!r}?{later}"
        elif group == "domain" and not present and self._must_have_domains(placed):
            yield f"{start}, and the language layer is off. Set language.enabled=true, or take the entry out."
        elif self._must_match_now(placed):
            close = get_close_matches(name, present, len(present), 0)
            yield f"{start}; there are {list_some(close)}. Name one of them, or keep the entry in a recipe file."

    def _unmatched(self, placed: RecipeEntry) -> Iterator[str]:
        selectors, is_typed = placed.entry.selectors, placed.key in self.stated.typed
        is_for_languages = "lang" in selectors and placed.entry.setting != "shares"  # `mix` checks its own
        if is_typed and is_for_languages and not keeps_any(self.recipe.language, selectors["lang"]):
            yield f"{placed} would do nothing: language.keep has no such language. Add it, or take the entry out."
        is_for_inputs = "input" in selectors and self._must_match_now(placed)
        if is_for_inputs and not self._any(partial(selected, selectors=record_selectors(placed.entry))):
            yield f"{placed} would do nothing: there is no such record. Correct it, or keep it in a recipe file."

    def _must_match_now(self, placed: RecipeEntry) -> bool:
        """Only an entry given with `--set` must. One in a file may be for a later crawl drop."""
        return placed.key in self.stated.typed and not placed.key.endswith("_file") and not self._is_sample

    def _must_have_domains(self, placed: RecipeEntry) -> bool:
        """False if the call only switched `language` off, and the entry comes from a file."""
        return self.stated.answers_for(placed.key, LANGUAGE_LAYER) and not self._is_sample

    def _given_domains(self, wanted: set[str]) -> set[str]:
        """The domains that `language` can assign. A user's own classifier can assign any."""
        settings = self.recipe.language
        if not settings.enabled:
            return set()
        if settings.domain_model:
            return wanted
        from mindsieve.layers.language.domains import DOMAINS  # it loads numba

        return {*DOMAINS, *(domain for table in read_mapping(settings).values() for domain in table.values())}

    def _any(self, meets: Callable[[Documents], np.ndarray]) -> bool:
        return any(meets(records).any() for records in records_of(self.workspace, self.shards))

    @property
    def _is_sample(self) -> bool:
        """A sample can miss a small source, and with it all URLs or all pages."""
        return (self.workspace.store / SAMPLE).exists()


def _is_misspelling(name: str, label: str) -> bool:
    """`handbok` is one of `handbook`. But `week3` and `news-en` are siblings of `week2` and `news-zh`."""
    ours, theirs = (re.findall(r"\d+|[^\W\d_]+", each.casefold()) for each in (name, label))
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    ((one, other),) = differing
    if max(len(one), len(other)) < 4 or not (one + other).isalpha():
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= _SAME_WORD
