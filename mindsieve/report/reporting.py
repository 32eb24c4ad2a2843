"""The last step before publication: summarises the dataset, raises its alarms, and writes its report."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import pyarrow as pa

from mindsieve.config.recipe import Recipe
from mindsieve.config.rules import RulesSettings
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.extract.pdf_pass import PAGES_WITHOUT_TEXT
from mindsieve.layers.rules.block_lists import BlockLists
from mindsieve.recipes.entries import absent_labels, entries_of
from mindsieve.report.alarms import AlarmCheck, with_holds
from mindsieve.report.collecting import summarise_dataset
from mindsieve.report.summary import Summary
from mindsieve.text.formatting import counted
from mindsieve.workspace.alarm import most_important
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Curated, Shard
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import REPORT, read_manifest, version_folder

_HEAD_BYTES = 400
_MASKED_HOST = re.compile(r"(?:[^/]*//)?[^/?#]*<")  # such as an IP address, which may be on the list
_SHARDS_A_JOB = 1000
_MOST_NOTES = 10


@dataclass(frozen=True)
class Report:
    """The summary of a dataset, which can be written as `report.html`."""

    workspace: Workspace
    recipe: Recipe
    summary: Summary | None  # None if neither the report nor the alarms are on

    def write(self, dataset: Dataset, version: int, path: Path) -> None:
        if self.summary and self.recipe.report.enabled:
            from mindsieve.report.page import render  # an unchanged rerun loads no chart library

            page = render(
                self.workspace, replace(dataset, version=version), self.summary, self.recipe.report, self._stamp
            )
            path.write_bytes(page.encode(errors="backslashreplace"))

    def hold(self, dataset: Dataset) -> Dataset:
        """Saves the dataset as held back, with its report.

        No version is published, but `docs` can read the dataset, so that the user can look at what an alarm is about.
        """
        held = replace(dataset, held=True)
        self.workspace.held_report.unlink(missing_ok=True)
        self._replace(held, self.workspace.held_report)
        held.save(self.workspace)
        return held

    def refresh(self, dataset: Dataset) -> None:
        """Rewrites the report of a version that was reused, if it has none or one made with other settings."""
        self.workspace.held_report.unlink(missing_ok=True)
        path = version_folder(self.workspace, dataset.version) / REPORT
        with suppress(FileNotFoundError), path.open("rb") as file:
            if self._stamp.encode() in file.read(_HEAD_BYTES):
                return
        self._replace(dataset, path)

    @property
    def _stamp(self) -> str:
        return key_of(self.recipe.report.model_dump(), self.recipe.alarms.model_dump())

    def _replace(self, dataset: Dataset, path: Path) -> None:
        if self.recipe.report.enabled:
            with self.workspace.writing(path) as scratch:
                self.write(dataset, dataset.version, scratch)


def prepare_report(
    runner: Runner, recipe: Recipe, dataset: Dataset, crawl_drops: Sequence[Curated]
) -> tuple[Report, Dataset]:
    """Returns the report, ready to be written, and the dataset with its alarms."""
    workspace, summary = runner.workspace, None
    note_absent_sources(runner, recipe, dataset.shards)
    if recipe.report.enabled or recipe.alarms.enabled:
        summary = without_blocked_hosts(summarise_dataset(runner, dataset, crawl_drops), recipe.rules, dataset.layers)
    if summary and summary.unread_pages:
        runner.note(
            f"Pictures gave no text on {counted(summary.unread_pages, 'page')} of "
            f"{counted(summary.partly_read_files, 'PDF file')} whose other pages did. `why` shows a file's "
            f"{PAGES_WITHOUT_TEXT}; run OCR on it first if those pages matter."
        )
    if summary and recipe.alarms.enabled:
        alarms = AlarmCheck(recipe.alarms, dataset, summary).alarms(crawl_drops, _published_crawl_drops(workspace))
        alarms = with_holds(workspace, alarms, recipe.alarms.hold)
        dataset = replace(dataset, alarms=most_important(alarms, len(alarms)))
    return Report(workspace, recipe, summary), dataset


def _published_crawl_drops(workspace: Workspace) -> set[int]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # none yet, or a damaged one that this run replaces
        return {crawl_drop["number"] for crawl_drop in read_manifest(workspace.latest)["crawl_drops"]}
    return set()


def without_blocked_hosts(summary: Summary, settings: RulesSettings, layers: Sequence[str]) -> Summary:
    """Removes the samples and template lines of blocked hosts, which a layer before `rules` may have dropped.

    A document that passed `rules` is not blocked, or is exempt. This comes last, so that the stored statistics do not
    depend on the list.
    """
    if "rules" not in layers or not (settings.block_hosts or settings.block_hosts_files):
        return summary
    early = layers[: layers.index("rules") + 1]
    kinds = {kind for kind in summary.samples if kind.partition(".")[0] in early and not kind.endswith(".")}
    urls = [each.url for kind in kinds for each in summary.samples[kind] if each.url]
    urls += [f"http://{each.site}" for each in summary.lines]
    entries = BlockLists(settings).blocked_hosts(pa.array(urls, pa.large_string())).to_pylist() if urls else []
    blocked = {url for url, entry in zip(urls, entries, strict=True) if entry or _MASKED_HOST.match(url)}
    samples = {
        kind: left
        for kind, some in summary.samples.items()
        if (left := [each for each in some if kind not in kinds or each.url not in blocked])
    }
    lines = [each for each in summary.lines if f"http://{each.site}" not in blocked]
    return summary.model_copy(update={"samples": samples, "lines": lines})


def note_absent_sources(runner: Runner, recipe: Recipe, shards: Sequence[Shard]) -> None:
    """Warns of each source that the recipe names and no document has, since its entry silently matches nothing."""
    entries = [each for each in entries_of(recipe) if each.key != "mix.shares"]  # `mix` warns of its own
    places = {source: key for key, entry in entries for source in entry.selectors.get("source", ())}
    if not places or not shards:
        return
    named, jobs = sorted(places), []
    for start in range(0, len(shards), _SHARDS_A_JOB):
        some = shards[start : start + _SHARDS_A_JOB]
        key = key_of("absent", named, [shard.records for shard in some])
        jobs.append(Job("report", "sources", some[0].name, key, partial(_find_sources, named, some)))
    results = runner.run(jobs)
    absent = sorted(set(named).intersection(*(each.absent for each in results)))
    present = {source for each in results for source in each.present}
    for source in absent[:_MOST_NOTES]:
        hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(source, present, 1))
        runner.note(f"{places[source]} names the source {source!r}, which no document has.{hint}")
    if more := absent[_MOST_NOTES:]:
        runner.note(f"The recipe names {len(more):,} more sources that no document has.")


@dataclass(frozen=True, kw_only=True)
class _SourcesFound(JobResult):
    absent: list[str]  # of the named ones
    present: list[str]  # some that occur, for suggestions


def _find_sources(named: list[str], shards: Sequence[Shard], workspace: Workspace, folder: Path) -> _SourcesFound:
    absent, present = absent_labels(workspace, shards, "source", named)
    return _SourcesFound(0, 0, absent=sorted(absent), present=present)
