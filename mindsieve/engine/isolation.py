"""Crash isolation: finds the one document that fails, crashes or hangs a worker, and gets the others through.

1. `supervise` has a worker do a job. Before each batch, the worker writes the batch's rows to its heartbeat file.
2. When an attempt goes wrong, the next one measures that batch's documents one at a time.
3. A document that fails alone is tried again in fresh processes. It is dropped only if it fails every time, and if a
   plain control text in its place does not. Otherwise the layer or the machine is at fault, and the job fails.
"""

import json
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.documents import Documents
from mindsieve.engine.faults import MachineFault, describe_error, raise_unless_a_document_may_be_at_fault
from mindsieve.heartbeat import heartbeat_file, still_working
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job

CRASHED = "crashed"  # the store's folder that lists such documents, by measurement key
MOST_DROPPED = 20  # in one shard; more are a fault of the layer or the machine
TRIALS = 2  # alone and in a fresh process, before a document is dropped
_CONTROL_TEXT = "The harbour office posts the tides each Monday. 港务处每周一公布潮汐。"
_IN_MEMORY = "/dev/shm"  # where loky has its locks; on a disk, each batch's heartbeat would wait for the journal

Result = TypeVar("Result")


class Worker(Protocol):
    """A process that does one piece of work at a time."""

    log: Path

    def call(self, work: Callable[[], object], is_stalled: Callable[[], bool]) -> None:
        """Raises the work's own error, or WorkerLost, or Stopped."""

    def end(self) -> None:
        """The next work gets a fresh process."""


class WorkerLost(RuntimeError):
    """Its message is "crashed" or "hung"."""


class Stopped(RuntimeError):
    """The run is ending, so trying again is no use."""


class BatchFailed(Exception):
    """Stands in for an error that a document may have caused. Its message holds no corpus text."""


class Fault(NamedTuple):
    """Why one document could not be measured."""

    rule: str  # that drops it
    error: str  # for the log; never corpus text


class ControlDocument(Documents):
    """A suspect with a plain text in place of its own. A layer must also try the code that this text never reaches."""


@dataclass
class Attempt:
    """What the worker is told of the job's earlier attempts."""

    heartbeat: Path
    suspects: set[int] = field(default_factory=set)  # the rows of batches that went wrong
    faulty: dict[int, Fault] = field(default_factory=dict)  # the rows to drop unmeasured
    only: int | None = None  # a trial: measure only this row, and store nothing
    as_control: bool = False  # with the control text in place of that row's own


class _Failure(NamedTuple):
    error: Exception
    rows: list[int]  # that were being measured


# The supervisor's side


def supervise(worker: Worker, workspace: Workspace, job: Job[Any], stall_seconds: float) -> None:
    with tempfile.NamedTemporaryFile(prefix="mindsieve-", dir=_IN_MEMORY) as heartbeat:
        attempt = Attempt(Path(heartbeat.name))
        run = partial(_run_on_worker, worker, workspace, job, stall_seconds)
        for _ in range(3 * MOST_DROPPED):
            if (failure := run(attempt)) is None:
                return
            if len(failure.rows) > 1:
                attempt.suspects.update(failure.rows)
                continue
            if len(attempt.faulty) == MOST_DROPPED:
                cause = _explained(failure.error, worker)
                raise RunFailed(f"more than {MOST_DROPPED} of its documents fail, so none was dropped: {cause}")
            if not failure.rows or not _fails_by_itself(run, replace(attempt, only=failure.rows[0])):
                break
            attempt.faulty[failure.rows[0]] = _fault(failure.error)
    assert failure is not None
    raise _explained(failure.error, worker)


def _fails_by_itself(run: Callable[[Attempt], _Failure | None], trial: Attempt) -> bool:
    """A failure ends its process, so each trial has a fresh one."""
    for _ in range(TRIALS):
        if (failure := run(trial)) is None or failure.rows != [trial.only]:
            return False
    return run(replace(trial, as_control=True)) is None


def _run_on_worker(
    worker: Worker, workspace: Workspace, job: Job[Any], stall_seconds: float, attempt: Attempt
) -> _Failure | None:
    attempt.heartbeat.write_text("")
    last_beat, since = b"", time.monotonic()

    def is_stalled() -> bool:
        nonlocal last_beat, since
        if (beat := attempt.heartbeat.read_bytes()) != last_beat:
            last_beat, since = beat, time.monotonic()
        return bool(beat) and time.monotonic() - since > stall_seconds

    try:
        worker.call(partial(run_attempt, attempt, partial(job.execute, workspace)), is_stalled)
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
        return _Failure(error, json.loads(attempt.heartbeat.read_bytes() or "[]"))
    return None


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


# The worker's side

_attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)
_reported: ContextVar[dict[int, Fault]] = ContextVar("reported")


class _TrialPassed(Exception):
    """Ends a trial's job before it stores anything."""


def run_attempt(attempt: Attempt, work: Callable[[], object]) -> None:
    token, beating = _attempt.set(attempt), heartbeat_file.set(attempt.heartbeat)
    try:
        work()
    except _TrialPassed:
        pass
    except Exception:
        raise
    except BaseException as error:  # a Rust library's panic, or `sys.exit`, which would end the run itself
        raise RuntimeError(repr(error)) from error
    finally:
        _attempt.reset(token)
        heartbeat_file.reset(beating)


def measure_watched(measure: Callable[[Documents], Result], documents: Documents) -> Iterator[Result]:
    """Measures batch by batch, and tells the supervisor the rows of each."""
    attempt = _attempt.get()
    if attempt is None:
        yield from map(measure, documents.batches())
        return
    is_trial = attempt.only in documents.rows
    for batch in documents.where(documents.rows == attempt.only).batches() if is_trial else documents.batches():
        is_suspect = np.isin(batch.rows, list(attempt.suspects)).any()
        for some in (batch.where(slice(at, at + 1)) for at in range(len(batch))) if is_suspect else [batch]:
            attempt.heartbeat.write_text(json.dumps(some.rows.tolist()))
            yield _measured(measure, _as_control(some) if is_trial and attempt.as_control else some)
    attempt.heartbeat.write_text("")
    if is_trial:
        raise _TrialPassed


def isolated_faults() -> dict[int, Fault]:
    """By row, the documents that the supervisor has found to be at fault."""
    attempt = _attempt.get()
    return attempt.faulty if attempt else {}


def report_fault(row: int, fault: Fault) -> None:
    """For a layer that takes documents one by one, and has checked that it still works on a control text.

    That spares the supervisor's trials. The row's values are not stored, so that it can be tried again.
    """
    _reported.get({})[int(row)] = fault
    still_working()


@contextmanager
def collecting_faults() -> Iterator[dict[int, Fault]]:
    token = _reported.set(reported := dict[int, Fault]())
    try:
        yield reported
    finally:
        _reported.reset(token)


def _measured(measure: Callable[[Documents], Result], batch: Documents) -> Result:
    try:
        return measure(batch)
    except BaseException as error:  # also a Rust library's panic
        raise_unless_a_document_may_be_at_fault(error)
        raise BatchFailed(describe_error(error, "\n".join(batch.text.to_pylist()).encode())) from None


def _as_control(document: Documents) -> Documents:
    def read(name: str) -> pa.Array | None:
        if name == "text":
            return pa.array([_CONTROL_TEXT], pa.large_string())
        return document.column(name) if document.has(name) else None

    return ControlDocument(read, np.arange(1), document.shard_number)
