"""Lists the recipe's entries that apply to some documents only, and finds which of them apply to each source.

An entry is an override, or an item of a setting that goes by source, such as `mix.shares`.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Entry
from mindsieve.config.sources import best_matches, is_pattern
from mindsieve.documents import Documents
from mindsieve.engine.groups import labels, places, selected
from mindsieve.layers.language.domain_mapping import read_mapping
from mindsieve.text.hosts import sites_of
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

_MOST_COMPARED, _LONGEST_COMPARED = 1000, 200  # labels, and their characters
_MOST_SOURCES, _MOST_ENTRIES, _MOST_CHARACTERS = 10, 8, 100  # shown
_MOST_COUNTED = 10_000  # sources; a record's field can make each host one


class RecipeEntry(NamedTuple):
    key: str  # the setting's dotted key
    entry: Entry

    def __str__(self) -> str:
        selectors = {name: names[0] if len(names) == 1 else names for name, names in self.entry.selectors.items()}
        if isinstance(value := self.entry.value, dict):
            return f"{self.key} {_as_yaml(selectors | value)}"
        return f"{self.key} {_as_yaml(*selectors.values())}" + f" = {value}" * (value is not None)


def entries_of(recipe: Recipe) -> list[RecipeEntry]:
    """The entries of the layers that are on."""
    layers = {name: section for name, section in recipe.layers().items() if section.enabled}
    found = [
        RecipeEntry(f"{name}.{entry.setting}", entry) for name, section in layers.items() for entry in section.entries()
    ]
    if recipe.language.enabled:
        for source, domain in read_mapping(recipe.language)["source"].items():
            setting = "domains" if source in recipe.language.domains.get("source", ()) else "domains_file"
            found.append(RecipeEntry(f"language.{setting}", Entry(setting, {"source": [source]}, domain)))
    return found


def has_host(documents: Documents) -> np.ndarray:
    return sites_of(labels(documents, "url")).fill_null("").to_numpy(zero_copy_only=False) != ""


def absent_labels(
    workspace: Workspace, shards: Sequence[Shard], group: str, names: Collection[str]
) -> tuple[set[str], list[str]]:
    """The names that match no record's `source` or `domain`, and some labels that do occur, for suggestions."""
    absent, present = set(names), dict[str, None]()
    for records in records_of(workspace, shards) if absent else ():
        own = labels(records, group).unique().to_pylist()
        patterns = filter(is_pattern, absent) if group == "source" else ()
        absent -= {*own, *(pattern for pattern in patterns if 0 in best_matches(own, [pattern]))}
        present |= dict.fromkeys(
            [each for each in own if 0 < len(each) <= _LONGEST_COMPARED][: _MOST_COMPARED - len(present)]
        )
        if not absent:
            break
    return absent, list(present)


def records_of(workspace: Workspace, shards: Sequence[Shard]) -> Iterator[Documents]:
    """All records, dropped ones included. The newest shards come first, since a new setting is most often for them."""
    return (open_documents(workspace, shard, np.arange(shard.rows)) for shard in reversed(shards) if shard.rows)


def record_selectors(entry: Entry) -> dict[str, list[str]]:
    """The entry's selectors that can be tested as soon as a file is read, before any layer has run."""
    return {name: names for name, names in entry.selectors.items() if name in ("source", "input")}


def describe_sources(workspace: Workspace, recipe: Recipe, shards: Sequence[Shard]) -> list[str]:
    """Says which entries apply to each source of a new crawl drop, at the start of a run. It reads no text."""
    entries = [each for each in entries_of(recipe) if record_selectors(each.entry)]
    blocks_hosts = recipe.rules.enabled and bool(recipe.rules.block_hosts or recipe.rules.block_hosts_files)
    if not entries and not blocks_hosts:
        return []
    sizes, with_hosts, applying = Counter[str](), set[str](), defaultdict[str, set[int]](set)
    for documents in (open_documents(workspace, shard) for shard in shards):
        sources = labels(documents, "source")
        for each in pc.value_counts(sources).to_pylist():
            if each["values"] in sizes or len(sizes) < _MOST_COUNTED:
                sizes[each["values"]] += each["counts"]
        if blocks_hosts and len(with_hosts) < len(sizes):
            with_hosts |= sizes.keys() & sources.filter(has_host(documents)).unique().to_pylist()
        for number, chosen in _applying(entries, documents):
            for source in sizes.keys() & sources.filter(chosen).unique().to_pylist():
                applying[source].add(number)

    def lines_of(source: str) -> Iterator[str]:
        name = source[:_MOST_CHARACTERS]
        if own := [str(entries[number]) for number in sorted(applying[source])]:
            more = f"; and {len(own) - _MOST_ENTRIES:,} more" * (len(own) > _MOST_ENTRIES)
            yield f"The source {name} gets {'; '.join(own[:_MOST_ENTRIES])}{more}."
        elif entries:
            yield f"The source {name} gets none of the recipe's entries for a source or an input."
        if blocks_hosts and source not in with_hosts:
            yield f"The source {name} has no URLs, so the list of blocked hosts does not apply to it."

    described = [lines for source, _ in sizes.most_common() if (lines := list(lines_of(source)))]
    lines = [line for some in described[:_MOST_SOURCES] for line in some]
    if more := described[_MOST_SOURCES:]:
        bare = sum(not applying[source] for source in sizes) if entries else 0
        lines.append(f"{len(more):,} more sources are not shown." + f" In all, {bare:,} get no entry." * bool(bare))
    return lines


def _applying(entries: Sequence[RecipeEntry], documents: Documents) -> Iterator[tuple[int, np.ndarray]]:
    """Each entry's index, with a mask of its documents. All matching overrides apply, but only a list's best match."""
    lists = defaultdict[str, dict[int, str]](dict)
    for number, (key, entry) in enumerate(entries):
        if isinstance(entry.value, dict):
            yield number, selected(documents, record_selectors(entry))
        else:
            lists[key.removesuffix("_file")][number] = entry.selectors["source"][0]
    for names in lists.values():
        best, numbers = places(documents, "source", list(names.values())).fill_null(-1).to_numpy(), list(names)
        yield from ((numbers[place], best == place) for place in np.unique(best[best >= 0]))


def _as_yaml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False).replace('"', "")
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
