"""Runs a Prefect worker for one work pool.

`serve` starts it as `python -m mindsieve.deployments.worker POOL`, and it then ends when its parent does.
"""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Hashable, Sequence
from contextlib import ExitStack, suppress
from contextvars import copy_context
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun, Worker
from prefect.exceptions import ObjectNotFound
from prefect.settings import PREFECT_WORKER_PREFETCH_SECONDS, PREFECT_WORKER_QUERY_SECONDS, temporary_settings
from prefect.workers.process import ProcessWorker, ProcessWorkerResult

from mindsieve.config.errors import WrongCall
from mindsieve.deployments.register import ASCEND, register_pool
from mindsieve.flows.on_pools import check_in
from mindsieve.models.device import NPUS_VARIABLE
from mindsieve.tasks.lost_workers import (
    HEARTBEAT_SECONDS,
    Silences,
    close_abandoned,
    server_time,
    without_retries,
    worker_name,
    worker_of,
)
from mindsieve.tasks.npus import check_npus
from mindsieve.tasks.preflight import code_version
from mindsieve.tasks.server import UsersServer
from mindsieve.tasks.work_pools import pool_deployment

GRACE_SECONDS = 10  # for runs to record that they were stopped
_POLL_SECONDS = 1


class PoolWorker(ProcessWorker):
    """A worker whose runs' processes end with it, even if it is killed. They would otherwise hold on to the NPUs."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.running: set[UUID] = set()

    @classmethod
    def __dispatch_key__(cls) -> str:
        return "mindsieve"  # or it would replace the process worker in Prefect's registry

    async def run(self, flow_run: FlowRun, configuration: Any, task_status: Any = None) -> ProcessWorkerResult:
        with ExitStack() as stack:

            def started(pid: int) -> None:
                stack.enter_context(_group_killer(pid))
                task_status.started(pid)

            self.running.add(flow_run.id)
            stack.callback(self.running.discard, flow_run.id)
            return await super().run(flow_run, configuration, SimpleNamespace(started=started))


def _group_killer(leader: int) -> subprocess.Popen[bytes]:
    """Kills a process group once its own input closes, which the kernel sees to even after SIGKILL."""
    command = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{leader}"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)


def work(pool: str, npus: Sequence[int] | None = None) -> None:
    """Works until Ctrl-C or SIGTERM. With NPUs it takes one run at a time, and that run uses all of them."""
    with UsersServer().logged_in():
        if npus:
            os.environ[NPUS_VARIABLE] = ",".join(map(str, npus))
            check_npus()
        with get_client(sync_client=True) as client:
            _check_deployments(client, pool)
            behind = max(0.0, (server_time(client) - datetime.now(UTC)).total_seconds())
        worker = PoolWorker(
            pool,
            create_pool_if_not_found=False,
            heartbeat_interval_seconds=HEARTBEAT_SECONDS,
            prefetch_seconds=PREFECT_WORKER_PREFETCH_SECONDS.value() + behind,  # it goes by this host's clock
            limit=1 if npus or pool == ASCEND else None,  # two runs would open the same NPUs
        )
        threading.Thread(target=copy_context().run, args=(_watch_pool, pool, worker), daemon=True).start()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            temporary_settings(set_defaults={PREFECT_WORKER_QUERY_SECONDS: _POLL_SECONDS}),
            suppress(KeyboardInterrupt),
        ):
            asyncio.run(worker.start())
        _close_own_runs(pool, worker)


def _close_own_runs(pool: str, own: PoolWorker) -> None:
    """Lets the UI offer Retry at once. If the server is unreachable, the pool's next worker closes the runs."""
    with get_client(sync_client=True) as client, suppress(httpx.TransportError):
        for run in _runs_under_way(client, pool):
            if worker_name(run) == own.name:
                close_abandoned(client, run, "Its worker was stopped.")


def _check_deployments(client: Any, pool: str) -> None:
    try:
        deployed = client.read_deployment_by_name(pool_deployment(check_in.name, pool)).version
    except ObjectNotFound:
        register_pool(pool, {})
        deployed = code_version()
    if deployed != code_version():
        raise WrongCall(
            f"this host has mindsieve {code_version()}, and the server's deployments are of {deployed}; "
            "install the same one everywhere, then run `mindsieve deploy`"
        )


def _watch_pool(pool: str, worker: PoolWorker) -> None:
    """Closes the runs of lost workers. No caller waits for a run from the UI or the inbox, so none would notice."""
    silences = Silences()
    with get_client(sync_client=True) as client, without_retries():
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with suppress(httpx.HTTPError, ObjectNotFound):
                close_lost_runs(client, pool, worker, silences)


def close_lost_runs(client: Any, pool: str, own: PoolWorker, silences: Silences) -> None:
    runs = [run for run in _runs_under_way(client, pool) if run.id not in own.running]
    workers = client.read_workers_for_work_pool(pool) if runs else []
    # A run of this worker's that has no process is lost too: the server was away when it ended.
    others = [worker for worker in workers if worker.name != own.name]
    depends_on: dict[Hashable, Worker | None] = {run.id: worker_of(run, others) for run in runs}
    gone = silences.too_long(depends_on)
    for run in runs:
        if run.id in gone:
            close_abandoned(client, run)


def _runs_under_way(client: Any, pool: str) -> list[FlowRun]:
    wanted = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}, "tags": {"all_": ["mindsieve"]}}
    return client.read_flow_runs(
        work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [pool]}}),
        flow_run_filter=FlowRunFilter.model_validate(wanted),
    )


def _end_with_parent() -> None:
    """The parent holds this process's input open, and gave it a process group of its own."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # stopped runs print tracebacks, and are on record
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work(sys.argv[1])
