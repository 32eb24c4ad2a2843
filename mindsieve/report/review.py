"""The last look at a dataset before it is published: its alarms, and its report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mindsieve.config.recipe import Recipe
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.extract.pdf_pass import PAGES_WITHOUT_TEXT
from mindsieve.report.alarms.finding import Watch
from mindsieve.report.alarms.holding import with_holds
from mindsieve.report.blocked import without_blocked_hosts
from mindsieve.report.sources import note_absent_sources
from mindsieve.report.step import survey_dataset
from mindsieve.report.summary import Summary
from mindsieve.text.listing import counted
from mindsieve.workspace.alarm import foremost
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Curated
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import REPORT, read_manifest, version_folder

_HEAD_BYTES = 400


@dataclass(frozen=True)
class Review:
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
        """Readers get the dataset, so that the alarms' commands show its drops, and trainers do not."""
        held = replace(dataset, held=True)
        self.workspace.held_report.unlink(missing_ok=True)
        self._replace(held, self.workspace.held_report)
        held.save(self.workspace)
        return held

    def settle(self, dataset: Dataset) -> None:
        """A version that was there already gets a report if it has none, or one with other settings."""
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


def review(runner: Runner, recipe: Recipe, dataset: Dataset, crawl_drops: Sequence[Curated]) -> tuple[Review, Dataset]:
    """The dataset comes back with its alarms."""
    workspace, summary = runner.workspace, None
    note_absent_sources(runner, recipe, dataset.shards)
    if recipe.report.enabled or recipe.alarms.enabled:
        summary = without_blocked_hosts(survey_dataset(runner, dataset, crawl_drops), recipe.rules, dataset.layers)
    if summary and summary.unread_pages:
        runner.note(
            f"Pictures gave no text on {counted(summary.unread_pages, 'page')} of "
            f"{counted(summary.partly_read_files, 'PDF file')} whose other pages did. `why` shows a file's "
            f"{PAGES_WITHOUT_TEXT}; run OCR on it first if those pages matter."
        )
    if summary and recipe.alarms.enabled:
        alarms = Watch(recipe.alarms, dataset, summary).alarms(crawl_drops, _published_crawl_drops(workspace))
        alarms = with_holds(workspace, alarms, recipe.alarms.hold)
        dataset = replace(dataset, alarms=foremost(alarms, len(alarms)))
    return Review(workspace, recipe, summary), dataset


def _published_crawl_drops(workspace: Workspace) -> set[int]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # none yet, or a damaged one that this run replaces
        return {crawl_drop["number"] for crawl_drop in read_manifest(workspace.latest)["crawl_drops"]}
    return set()
