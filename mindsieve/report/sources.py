"""Tells of a `source` that an override names and no document has: misspelt, it would match nothing in silence."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from mindsieve.config.recipe import Recipe
from mindsieve.groups import grouped_sections
from mindsieve.runner import Runner
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.shard import Shard

_SHARDS_A_JOB = 1000
_MOST_COMPARED, _LONGEST_COMPARED = 1000, 200  # sources, and their characters
_MOST_NOTES = 10


def note_absent_sources(runner: Runner, recipe: Recipe, shards: Sequence[Shard]) -> None:
    places = {
        source: place
        for place, section in grouped_sections(recipe)
        for entry in section.overrides
        for source in entry.get("source", ())
    }
    if not places or not shards:
        return
    named, jobs = sorted(places), []
    for start in range(0, len(shards), _SHARDS_A_JOB):
        files = [shard.records for shard in shards[start : start + _SHARDS_A_JOB]]
        jobs.append(Job("report", "sources", shards[start].name, key_of(named, files), partial(_find, named, files)))
    found = {source for receipt in runner.run(jobs) for source in receipt.facts["sources"]}
    absent = [source for source in named if source not in found]
    for source in absent[:_MOST_NOTES]:
        hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(source, found, 1))
        runner.note(f"{places[source]}.overrides names the source {source!r}, which no document has.{hint}")
    if more := absent[_MOST_NOTES:]:
        runner.note(f"Overrides name {len(more):,} more sources that no document has.")


def _find(named: list[str], files: list[str], workspace: Workspace, folder: Path) -> Receipt:
    """Those of the named sources that are there, and some others to suggest."""
    missing, others = set(named), list[str]()
    for file in files:
        present = read_table(workspace.store / file, ["source"])["source"].fill_null("").unique().to_pylist()
        missing.difference_update(present)
        others = list(dict.fromkeys([*others, *(each for each in present if len(each) <= _LONGEST_COMPARED)]))
        del others[_MOST_COMPARED:]
        if not missing:
            break
    return Receipt(0, 0, facts={"sources": sorted({*named, *others} - missing)})
