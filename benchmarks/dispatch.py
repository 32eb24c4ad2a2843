"""What one task costs the flow's process and the Prefect server, which no number of workers makes cheaper.

The jobs do nothing. With --ray they go to a node of their own, in a namespace whose only network is loopback.
Run it from the repository's root: python -m benchmarks.dispatch
"""

import argparse
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.staging import stage
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from tests.support.inputs import write_jsonl

_RECORDING_SECONDS = 5  # the server stores task runs in the background


def _nothing(workspace: Workspace, folder: Path) -> JobResult:
    return JobResult(1, 1)


def measure(tasks: int, ray: str | None) -> None:
    with stage() as scratch:
        from prefect import flow  # only now, since Prefect reads its settings at import

        from mindsieve.tasks.call import Call
        from mindsieve.tasks.session import running

        server, path = psutil.Process().children(recursive=True), write_jsonl(scratch / "in.jsonl", ["ox"])

        def spent() -> tuple[float, float, int]:
            time.sleep(_RECORDING_SECONDS)
            with closing(sqlite3.connect(scratch / "prefect/prefect.db", timeout=60)) as database:
                (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            return time.process_time(), sum(sum(each.cpu_times()[:2]) for each in server), size[0]

        @flow(name="dispatch", persist_result=False)
        def dispatch() -> list[float]:
            jobs = [Job("rules", "", f"shard-{number}", str(number), _nothing) for number in range(tasks + 10)]
            with running(Call(str(scratch / "out"), [str(path)], "bare", workers=2, ray=ray)) as (_, runner):
                runner.run(jobs[:10])
                before = spent()
                runner.run(jobs[10:])
                return [(after - start) / tasks for start, after in zip(before, spent(), strict=True)]

        own, servers, size = dispatch()
        print(f"A task: flow {1000 * own:.0f} CPU ms, server {1000 * servers:.0f} CPU ms, database {size / 1e3:.0f} KB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--ray", action="store_true")
    parser.add_argument("--inside", metavar="ADDRESS", help=argparse.SUPPRESS)
    call = parser.parse_args()
    if not call.ray:
        return measure(call.tasks, call.inside)
    from tests.support.cluster import ADDRESS, isolated_cluster  # which sets Prefect up for tests

    with isolated_cluster() as cluster:
        cluster.add_node("head", PYTHONPATH=str(Path.cwd()))
        command = sys.executable, "-m", "benchmarks.dispatch", "--tasks", call.tasks, "--inside", ADDRESS
        print(cluster.start(*command, PYTHONPATH=str(Path.cwd())).output().splitlines()[-1])


if __name__ == "__main__":
    main()
