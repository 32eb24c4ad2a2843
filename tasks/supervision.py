"""Has a worker do a job. If one document crashes or hangs the worker, it finds which, and gets the rest through."""

import json
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.engine.blame import MachineFault
from mindsieve.engine.isolation import MOST_DROPPED, BatchFailed, Care, Fault, with_care
from mindsieve.tasks.messages import describe
from mindsieve.tasks.pool import Stopped, Worker, WorkerLost
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job

TRIALS = 2  # alone and in a fresh process, before a document is dropped
_IN_MEMORY = "/dev/shm"  # where loky has its locks; on a disk, each batch's beat would wait for the journal


@dataclass(frozen=True)
class Accident:
    error: Exception
    rows: list[int]  # that were being measured


def supervise(worker: Worker, workspace: Workspace, job: Job, stall_seconds: float) -> None:
    with tempfile.NamedTemporaryFile(prefix="mindsieve-", dir=_IN_MEMORY) as beat:
        care = Care(Path(beat.name))
        attempt = partial(_attempt, worker, workspace, job, stall_seconds)
        for _ in range(3 * MOST_DROPPED):
            if (accident := attempt(care)) is None:
                return
            if len(accident.rows) > 1:
                care.singly.update(accident.rows)
                continue
            if len(care.convicted) == MOST_DROPPED:
                cause = describe(_explained(accident.error, worker))
                raise RunFailed(f"more than {MOST_DROPPED} of its documents fail, so none was dropped: {cause}")
            if not accident.rows or not _is_guilty(attempt, replace(care, trial=accident.rows[0])):
                break
            care.convicted[accident.rows[0]] = _fault(accident.error)
    assert accident is not None
    raise _explained(accident.error, worker)


def _is_guilty(attempt: Callable[[Care], Accident | None], trial: Care) -> bool:
    """A layer that fails on a harmless text too is broken itself. An accident ends its process, so each is fresh."""
    for _ in range(TRIALS):
        if (accident := attempt(trial)) is None or accident.rows != [trial.trial]:
            return False
    return attempt(replace(trial, harmless=True)) is None


def _fault(error: Exception) -> Fault:
    if isinstance(error, WorkerLost):
        return Fault(str(error), f"its worker {error}")
    return Fault("crashed", str(error) if isinstance(error, BatchFailed) else type(error).__name__)


def _explained(error: Exception, worker: Worker) -> Exception:
    if isinstance(error, BatchFailed):
        return RunFailed(str(error).partition("\n")[0])
    if not isinstance(error, WorkerLost):
        return error
    hint = ", perhaps for lack of memory" * (str(error) == "crashed")
    return RunFailed(f"its worker {error}{hint}; see {worker.log}")


def _attempt(worker: Worker, workspace: Workspace, job: Job, stall_seconds: float, care: Care) -> Accident | None:
    care.beat.write_text("")
    last_beat, since = b"", time.monotonic()

    def is_stalled() -> bool:
        nonlocal last_beat, since
        if (beat := care.beat.read_bytes()) != last_beat:
            last_beat, since = beat, time.monotonic()
        return bool(beat) and time.monotonic() - since > stall_seconds

    try:
        worker.call(partial(with_care, care, partial(job.execute, workspace)), is_stalled)
    except Stopped:
        raise
    except Exception as error:
        with suppress(OSError), worker.log.open("a", errors="replace") as log:
            log.write(f"{job.name}\n{traceback.format_exc()}\n")
        if isinstance(error, MachineFault):  # a half-loaded module, or a full heap, would spoil the retry too
            worker.end()
        if isinstance(error, OSError | RunFailed | WrongCall):  # no document is at fault
            raise
        worker.end()
        return Accident(error, json.loads(care.beat.read_bytes() or "[]"))
    return None
