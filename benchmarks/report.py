"""CPU seconds of the report's work on a finished workspace: `python -m benchmarks.report DIR`."""

import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from mindsieve.config.report import ReportSettings
from mindsieve.query.stats import finished_dataset
from mindsieve.report.collecting import summarise_dataset
from mindsieve.tasks.warm_up import _collect_statistics
from mindsieve.workspace.checkpoints import Checkpoints
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Curated


class Timer(Checkpoints):
    """A runner that does every job again, and stores nothing in the workspace."""

    def __init__(self, workspace: Workspace, scratch: Path) -> None:
        super().__init__(workspace)
        self.checkpoints, self.scratch = self, scratch

    def keep(self, key: str, value: object) -> None:
        pass

    def run(self, jobs: Sequence[Job]) -> list[JobResult]:
        start = time.process_time()
        for job in jobs:
            (self.scratch / job.key).mkdir()
            job.work(self.workspace, self.scratch / job.key)
        print(f"{jobs[0].step}, {len(jobs)} tasks: {time.process_time() - start:.2f} s")
        return [JobResult(0, 0, folder=str(self.scratch / job.key)) for job in jobs]


def main() -> None:
    workspace = Workspace.open(sys.argv[1])
    dataset = finished_dataset(workspace)
    _collect_statistics()  # as workers do while they wait for Prefect
    with tempfile.TemporaryDirectory() as scratch:
        summary = summarise_dataset(Timer(workspace, Path(scratch)), dataset, [Curated("all", "", dataset.shards)])
    start = time.process_time()
    from mindsieve.report.page import render

    size = len(render(workspace, dataset, summary, ReportSettings(), "").encode())
    print(f"page, {size / 1e6:.2f} MB: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    main()
