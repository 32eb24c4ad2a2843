"""Runs a deployment on a work pool and waits for it. Unlike Prefect's own waiting, this notices a lost worker."""

import time
import uuid
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any, NoReturn, TypeVar

import httpx
from prefect import get_client
from prefect.client.schemas.objects import Worker
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Cancelling

from mindsieve.config.errors import RunFailed
from mindsieve.tasks.lost_workers import Silences, close_abandoned, server_time, without_retries, worker_of
from mindsieve.tasks.messages import describe

ATTEMPTS = 3  # work that takes its worker down would otherwise go round the whole pool
_OUTAGE_SECONDS = 90
_CANCEL_SECONDS = 5
_POLL_SECONDS = 0.5
_LONG_GONE = timedelta(minutes=10)  # no use in waiting for such a worker's next heartbeat

Result = TypeVar("Result")


def pool_deployment(flow_name: str, pool: str) -> str:
    """The full name of a flow's deployment on one of several pools."""
    return f"{flow_name}/{flow_name}-{pool}"


def run_on_pool(flow_name: str, pool: str, run_name: str, parameters: dict[str, Any]) -> None:
    """A run that crashes, or loses its worker, is handed over again. One that fails or is cancelled is not."""
    with get_client(sync_client=True) as client, without_retries():
        watched = _WatchedPool(client, pool)
        _retrying(watched.require_worker)
        for _ in range(ATTEMPTS):
            run = _retrying(partial(watched.start, flow_name, run_name, parameters, str(uuid.uuid4())))
            if not (state := watched.wait(run).state).is_crashed():
                break
    if not state.is_completed():
        cause = str(state.message).rpartition("exception: ")[2].removeprefix("RunFailed: ")
        times = f" {ATTEMPTS} times" if state.is_crashed() else ""
        raise RunFailed(f"{run_name} ended {state.name}{times} on the work pool {pool}: {cause}")


@dataclass
class _WatchedPool:
    client: Any
    name: str
    silences: Silences = field(default_factory=Silences)

    def require_worker(self) -> None:
        recent = server_time(self.client) - _LONG_GONE
        try:
            latest = _latest(self.client.read_workers_for_work_pool(self.name))
        except httpx.HTTPStatusError as error:
            if error.response.status_code != httpx.codes.NOT_FOUND:
                raise
            latest = None
        if not (latest and latest.last_heartbeat_time and latest.last_heartbeat_time > recent):
            self._fail_without_worker()

    def start(self, flow_name: str, run_name: str, parameters: dict[str, Any], key: str) -> Any:
        """A repeated call with the same `key` starts no second run, in case the first response was lost."""
        return run_deployment(
            pool_deployment(flow_name, self.name),
            parameters=parameters,
            flow_run_name=run_name,
            scheduled_time=server_time(self.client),  # if our clock were ahead, the run would start late
            idempotency_key=key,
            timeout=0,
        )

    def wait(self, run: Any) -> Any:
        try:
            while not run.state.is_final():
                time.sleep(_POLL_SECONDS)
                run = _retrying(partial(self._poll, run.id))
        except BaseException:
            with suppress(Exception):  # or a worker that comes later would start work that nobody waits for
                state: Any = Cancelling() if run.state.is_running() else Cancelled()
                _retrying(partial(self.client.set_flow_run_state, run.id, state, force=True), _CANCEL_SECONDS)
            raise
        return run

    def _poll(self, run_id: uuid.UUID) -> Any:
        run = self.client.read_flow_run(run_id)
        if run.state.is_final():
            return run
        workers = self.client.read_workers_for_work_pool(self.name)
        depends_on: dict[Hashable, Worker | None] = {self.name: _latest(workers)}
        if not run.state.is_scheduled():
            depends_on[run.id] = worker_of(run, workers)
        gone = self.silences.too_long(depends_on)
        if run.id in gone:
            close_abandoned(self.client, run)
        elif run.state.is_scheduled():
            if self.client.read_work_pool(self.name).is_paused or self._queue_is_paused(run):
                raise RunFailed(f"the work pool {self.name} is paused. Resume it in the UI, then `mindsieve resume`.")
            if self.name in gone:
                self._fail_without_worker()
        return run

    def _queue_is_paused(self, run: Any) -> bool:
        return bool(run.work_queue_id and self.client.read_work_queue(run.work_queue_id).is_paused)

    def _fail_without_worker(self) -> NoReturn:
        raise RunFailed(
            f"the work pool {self.name} has no live worker. With PREFECT_API_URL naming one server for both, "
            f"start `mindsieve worker --pool {self.name}`, then `mindsieve resume` or the same command."
        )


def _latest(workers: list[Worker]) -> Worker | None:
    """The server lists them by their last heartbeat, the newest first."""
    return next(iter(workers), None)


def _retrying(ask: Callable[[], Result], seconds: int = _OUTAGE_SECONDS) -> Result:
    """Retries a request while the server gives errors, since those say nothing about the pool."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except (httpx.HTTPError, ObjectNotFound) as error:
            if time.monotonic() > deadline:
                cause = describe(getattr(error, "http_exc", error)).partition("\n")[0]
                raise RunFailed(
                    f"the Prefect server has given only errors for {seconds} s ({cause}). "
                    "Once it is back and has the deployments, use `mindsieve resume` or the same command."
                ) from None
        time.sleep(_POLL_SECONDS)
