"""What `mindsieve stats` shows: the funnel and the last run. It reads only a few small JSON files."""

from dataclasses import asdict
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.workspace import journal
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import Dataset, LastRun
from mindsieve.workspace.versions import REPORT, version_folder


def finished_dataset(workspace: Workspace) -> Dataset:
    if dataset := Dataset.load(workspace):
        return dataset
    failures = "".join(f"\n  {failure}" for failure in LastRun.load(workspace).failures)
    raise WrongCall(f"no run has finished in {workspace.root}; `mindsieve status` says how far one got{failures}")


def stats(workspace: Workspace) -> dict[str, Any]:
    """The counts are those of the newest version, or of a `held` result. The keys from `computed` on describe the last
    run.
    """
    dataset, last_run = finished_dataset(workspace), LastRun.load(workspace)
    report = workspace.held_report if dataset.held else version_folder(workspace, dataset.version) / REPORT
    return {
        **dataset.counts(),
        "tokens": dataset.tokens,
        "crawl_drops": dataset.crawl_drops,
        "shards": len(dataset.shards),
        "version": dataset.version,
        "path": str(version_folder(workspace, dataset.version)) if dataset.version or not dataset.held else None,
        "report": str(report) if report.exists() else None,
        "alarms": [alarm.described(workspace.root) for alarm in dataset.alarms],
        "held": dataset.held,
        "funnel": [asdict(stage) for stage in dataset.funnel()],
        **work_done(workspace, last_run.layers),
        "finished": last_run.finished,
        "changes": last_run.changes,
        "notes": last_run.notes,
        "failures": last_run.failures,
    }


def work_done(workspace: Workspace, layers: list[str]) -> dict[str, dict[str, Any]]:
    """By layer: the shards and documents that the last run measured, and the seconds that its tasks took."""
    shards: dict[str, dict[str, int]] = {layer: {} for layer in layers}  # a layer can pass a shard twice
    measured, seconds = dict.fromkeys(layers, 0), dict.fromkeys(layers, 0.0)
    for entry in journal.read(workspace):
        if entry.layer in layers:
            measured[entry.layer] += entry.measured
            seconds[entry.layer] += entry.seconds
            if entry.measured:
                shards[entry.layer][entry.parts[0]] = entry.shards_measured
    computed = {layer: sum(parts.values()) for layer, parts in shards.items()}
    return {"computed": computed, "measured": measured, "seconds": seconds}
