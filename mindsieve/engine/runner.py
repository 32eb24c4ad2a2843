"""What the library asks of whoever runs its jobs. `tasks.runner` answers with Prefect tasks."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from mindsieve.layer import Filter
from mindsieve.workspace.checkpoints import Checkpoints
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard


class Runner(Protocol):
    workspace: Workspace
    checkpoints: Checkpoints

    def attempt(self, jobs: Sequence[Job]) -> list[JobResult | None]:
        """Runs the jobs side by side. One that fails gives None, and ends the run after the next `run` or `sieve`."""

    def run(self, jobs: Sequence[Job]) -> list[JobResult]:
        """Like `attempt`, but raises RunFailed once all of the jobs have had their turn."""

    def apply(self, layers: Sequence[Filter[Any]], shards: Sequence[Shard], step: str = "") -> list[Shard]:
        """Takes each shard through the layers in turn, without waiting for the other shards."""

    def mark(self, state: Literal["planned", "done"], layers: Sequence[str], shards: Sequence[Shard]) -> None:
        """Tells `mindsieve status` about shards that no task stands for, yet or any more."""

    def note(self, message: str) -> None:
        """Tells the user something in the run's summary."""
