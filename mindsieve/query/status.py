"""What `mindsieve status` shows: how far the last run got in each layer, according to the run's journal."""

from collections import defaultdict
from typing import Any

from mindsieve.workspace import journal
from mindsieve.workspace.deliveries import deliveries
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import LastRun


def status(workspace: Workspace) -> dict[str, Any]:
    """A layer's `done` are its shards. Its `missing` and `failed` also name other tasks, such as a partition's."""
    last_run = LastRun.load(workspace)
    latest: dict[str, dict[str, journal.Entry]] = defaultdict(dict)
    for entry in journal.read(workspace):
        for part in entry.parts:
            # Writing a shard's keys is only half of a dedup layer's work on it.
            if not (entry.step == "keys" and entry.state == "done"):
                latest[entry.layer][part if "/shard-" in part else f"{entry.step} {part}".strip()] = entry
    layers = {
        layer: {
            "done": [part for part, entry in latest[layer].items() if entry.state == "done" and "/shard-" in part],
            "missing": [part for part, entry in latest[layer].items() if entry.state == "planned"],
            "failed": {part: entry.error for part, entry in latest[layer].items() if entry.state == "failed"},
        }
        for layer in last_run.layers
    }
    stopped = "held" if last_run.held else "failed" if last_run.failures else "unfinished" if last_run.layers else "new"
    state = "finished" if last_run.finished else "running" if workspace.is_locked() else stopped
    if waiting := [delivery.location for delivery in deliveries(workspace, only_waiting=True)]:
        from mindsieve.privacy.masking import mask_message  # loads NumPy and Arrow

        waiting = [mask_message(location) for location in waiting]
    return {"state": state, "layers": layers, "waiting": waiting, "failures": last_run.failures}
