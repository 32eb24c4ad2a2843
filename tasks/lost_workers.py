"""Notices when a work pool's worker is lost, and closes its runs, which Prefect would leave Running for ever.

The server puts its own time on each heartbeat, and a worker counts as silent while that time stays the same. This
compares no two hosts' clocks.
"""

import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from prefect.client.schemas.objects import FlowRun, Worker
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Cancelled, Crashed

HEARTBEAT_SECONDS = 5
SILENCE_SECONDS = 45  # after an outage, a worker's client can wait half a minute before it tries again
_MISSED_BEATS = 3  # for a worker that beats more rarely than ours


class Silences:
    """Tracks for how long the worker behind each run or pool has sent no new heartbeat."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, tuple[datetime | None, float]] = {}
        self._last_look = time.monotonic()

    def too_long(self, workers: Mapping[Hashable, Worker | None]) -> set[Hashable]:
        """Takes the worker that each key now depends on, and returns the keys whose worker has been silent for too
        long.
        """
        now, before, gone = time.monotonic(), self._seen, set()
        passed = min(now - self._last_look, 2 * HEARTBEAT_SECONDS)  # nobody could beat while the server was away
        self._seen, self._last_look = {}, now
        for key, worker in workers.items():
            beat = worker.last_heartbeat_time if worker else None
            silence = before[key][1] + passed if key in before and before[key][0] == beat else 0
            self._seen[key] = beat, silence
            interval = (worker.heartbeat_interval_seconds if worker else None) or 0
            if silence > max(SILENCE_SECONDS, _MISSED_BEATS * interval):
                gone.add(key)
        return gone


def worker_name(run: FlowRun) -> str | None:
    """None until a moment after a worker has made the run Pending."""
    return str(run.labels.get("prefect.worker.name", "")) or None


def worker_of(run: FlowRun, workers: Sequence[Worker]) -> Worker | None:
    return next((worker for worker in workers if worker.name == worker_name(run)), None)


def close_abandoned(client: Any, run: FlowRun, message: str = "Its worker was lost.") -> None:
    state = Cancelled if run.state and run.state.is_cancelling() else Crashed
    client.set_flow_run_state(run.id, state(message=message), force=True)


def server_time(client: Any) -> datetime:
    return parsedate_to_datetime(client.hello().headers["date"])


@contextmanager
def without_retries() -> Iterator[None]:
    """For a caller that will soon ask again. Prefect's own retries would block it for a minute."""
    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}):
        yield
