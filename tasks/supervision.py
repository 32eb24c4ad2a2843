"""Has a worker do a job. If one document crashes or hangs the worker, it finds which, and gets the rest through."""

import json
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mindsieve.config.errors import RunFailed
from mindsieve.crashes import Care, with_care
from mindsieve.tasks.pool import Stopped, Worker, WorkerLost
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job

TRIALS = 2  # alone and in a fresh process, before a document is dropped
# More than this many are a fault of the layer or the machine, and no reason to drop documents.
_MOST_DROPPED, _MOST_DROPPED_BEFORE_A_SOUND_ONE = 20, 2


@dataclass(frozen=True)
class Accident:
    error: Exception
    rows: list[int]  # that were being measured
    done: int  # documents measured before them


def supervise(worker: Worker, workspace: Workspace, job: Job, stall_seconds: float) -> None:
    with tempfile.NamedTemporaryFile(prefix="mindsieve-") as beat:
        care = Care(Path(beat.name))
        attempt = partial(_attempt, worker, workspace, job, stall_seconds)
        for _ in range(3 * _MOST_DROPPED):
            if (accident := attempt(care)) is None:
                return
            if len(accident.rows) > 1:
                care.singly.update(accident.rows)
                continue
            most = _MOST_DROPPED if accident.done else _MOST_DROPPED_BEFORE_A_SOUND_ONE
            if not accident.rows or len(care.convicted) >= most:
                break
            (row,) = accident.rows
            if not all((trial := attempt(replace(care, trial=row))) and trial.rows == [row] for _ in range(TRIALS)):
                break
            care.convicted[row] = "hung" if str(accident.error) == "hung" else "crashed"
    assert accident is not None
    if isinstance(accident.error, WorkerLost):
        hint = ", perhaps for lack of memory" * (str(accident.error) == "crashed")
        raise WorkerLost(f"its worker {accident.error}{hint}; see {worker.log}")
    raise accident.error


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
        if isinstance(error, OSError | RunFailed):  # the machine's or the layer's own word: no document is at fault
            raise
        worker.end()
        return Accident(error, **json.loads(care.beat.read_bytes() or '{"rows": [], "done": 0}'))
    return None
