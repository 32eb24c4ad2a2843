"""The two summaries that a run leaves for readers: the `Dataset` that it decided on, and how the `LastRun` went."""

from dataclasses import dataclass, field
from typing import Any

from mindsieve.workspace import old_formats
from mindsieve.workspace.alarm import Alarm
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard, add_counts

DATASET, LAST_RUN, PINS = "dataset.json", "last_run.json", "pins.json"


def dataset_file(version: int) -> str:
    return f"datasets/{version:05d}.json"


@dataclass(frozen=True)
class Stage:
    """One line of the funnel."""

    layer: str
    entered: int
    left: int
    dropped: dict[str, int]


@dataclass(frozen=True)
class Dataset:
    """The result of a finished run: its shards, its recipe and its version."""

    layers: list[str]  # those that were on, in the order in which they ran
    crawl_drops: list[int]
    shards: list[Shard]
    recipe: dict[str, Any]
    checkpoints: list[str]  # what `gc` must keep
    version: int = 0
    tokens: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)  # by layer, of the runs that led to this result
    alarms: list[Alarm] = field(default_factory=list)
    held: bool = False  # by an alarm; `version` is then the newest that was published, or 0
    takedowns: list[int] = field(default_factory=list)  # the numbers of those that it obeys

    @property
    def mask(self) -> list[Any]:
        """The kinds of personal data that readers must not show."""
        return self.recipe["clean"]["mask"]

    @classmethod
    def load(cls, workspace: Workspace, name: str = DATASET) -> "Dataset | None":
        stored = workspace.read_json(name)
        if not stored:
            return None
        stored = old_formats.dataset_fields(stored)
        shards, alarms = map(Shard.from_json, stored["shards"]), (Alarm(**each) for each in stored["alarms"])
        return cls(**{**stored, "shards": list(shards), "alarms": list(alarms)})

    @classmethod
    def of_version(cls, workspace: Workspace, number: int) -> "Dataset | None":
        """None if the workspace has no record of that version."""
        newest = cls.load(workspace)
        if newest and newest.version == number and not newest.held:
            return newest
        return cls.load(workspace, dataset_file(number))

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(DATASET, self)
        if self.version and not self.held:  # for `diff`
            with workspace.writing(workspace.store / dataset_file(self.version)) as link:
                link.hardlink_to(workspace.store / DATASET)

    def funnel(self) -> list[Stage]:
        dropped = add_counts(*(shard.dropped for shard in self.shards))
        stages, alive = [], sum(shard.rows for shard in self.shards)
        for layer in self.layers:
            own = sorted((-count, reason) for reason, count in dropped.items() if reason.startswith(f"{layer}."))
            reasons = {reason: -count for count, reason in own}
            stages.append(Stage(layer, alive, alive - sum(reasons.values()), reasons))
            alive = stages[-1].left
        return stages

    def counts(self) -> dict[str, Any]:
        return {
            "read": sum(shard.rows for shard in self.shards),
            "kept": sum(shard.live_count for shard in self.shards),
            "dropped": {reason: count for stage in self.funnel() for reason, count in stage.dropped.items()},
        }


@dataclass
class LastRun:
    """How the last run went. `resume` goes on with its `recipe` and `reshuffle`."""

    recipe: dict[str, Any] = field(default_factory=dict)
    reshuffle: bool = False
    layers: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # the changes that it announced at its start
    finished: bool = False
    held: bool = False  # by an alarm, so not finished
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, workspace: Workspace) -> "LastRun":
        return cls(**old_formats.last_run_fields(workspace.read_json(LAST_RUN) or {}))

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(LAST_RUN, self)
