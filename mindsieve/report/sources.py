"""Tells of a `source` that a recipe names and no document has, so that it does not match nothing in silence."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from mindsieve.config.recipe import Recipe
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.recipes.entries import absent_labels, entries_of
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard

_SHARDS_A_JOB = 1000
_MOST_NOTES = 10


def note_absent_sources(runner: Runner, recipe: Recipe, shards: Sequence[Shard]) -> None:
    entries = [each for each in entries_of(recipe) if each.key != "mix.shares"]  # `mix` tells of its own
    places = {source: key for key, entry in entries for source in entry.selectors.get("source", ())}
    if not places or not shards:
        return
    named, jobs = sorted(places), []
    for start in range(0, len(shards), _SHARDS_A_JOB):
        some = shards[start : start + _SHARDS_A_JOB]
        key = key_of("absent", named, [shard.records for shard in some])
        jobs.append(Job("report", "sources", some[0].name, key, partial(_find, named, some)))
    facts = [result.facts for result in runner.run(jobs)]
    absent = sorted(set(named).intersection(*(each["absent"] for each in facts)))
    present = {source for each in facts for source in each["present"]}
    for source in absent[:_MOST_NOTES]:
        hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(source, present, 1))
        runner.note(f"{places[source]} names the source {source!r}, which no document has.{hint}")
    if more := absent[_MOST_NOTES:]:
        runner.note(f"The recipe names {len(more):,} more sources that no document has.")


def _find(named: list[str], shards: Sequence[Shard], workspace: Workspace, folder: Path) -> JobResult:
    absent, present = absent_labels(workspace, shards, "source", named)
    return JobResult(0, 0, facts={"absent": sorted(absent), "present": present})
