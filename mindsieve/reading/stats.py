"""The funnel, from two small JSON files."""

from dataclasses import asdict
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import Dataset, LastRun
from mindsieve.workspace.versions import version_folder


def finished_dataset(workspace: Workspace) -> Dataset:
    if dataset := Dataset.load(workspace):
        return dataset
    failures = "".join(f"\n  {failure}" for failure in LastRun.load(workspace).failures)
    raise WrongCall(f"no run has finished in {workspace.root}; repeat its `mindsieve run` command{failures}")


def stats(workspace: Workspace) -> dict[str, Any]:
    """Counts are those of the newest version. `computed` and what follows it describe the last run, finished or not."""
    dataset, last_run = finished_dataset(workspace), LastRun.load(workspace)
    return {
        **dataset.counts(),
        "tokens": dataset.tokens,
        "crawl_drops": dataset.crawl_drops,
        "shards": len(dataset.shards),
        "version": dataset.version,
        "path": str(version_folder(workspace, dataset.version)),
        "funnel": [asdict(stage) for stage in dataset.funnel()],
        **asdict(last_run),
    }
