"""The worker's side of finding a document that fails, crashes or hangs it. `tasks.supervision` is the other side."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.engine.blame import account_of, raise_unless_a_document_may_be_at_fault
from mindsieve.heartbeat import heartbeat_file, still_working

CRASHED = "crashed"  # the store's folder of verdicts on such documents, by measurement key
MOST_DROPPED = 20  # in one shard; more are a fault of the layer or the machine
_HARMLESS = "The harbour office posts the tides each Monday. 港务处每周一公布潮汐。"

Result = TypeVar("Result")


class Fault(NamedTuple):
    """Why one document could not be measured."""

    rule: str  # that drops it
    error: str  # for the log; never corpus text


@dataclass
class Care:
    """What the supervisor has learnt from a job's earlier attempts."""

    beat: Path  # holds the rows being measured, and is empty at other times
    singly: set[int] = field(default_factory=set)  # the rows of batches that went wrong
    convicted: dict[int, Fault] = field(default_factory=dict)  # by row
    trial: int | None = None  # measure only this row, and store nothing
    harmless: bool = False  # with another text in place of its own


class Acquitted(Exception):
    """The document on trial was measured."""


class Harmless(Documents):
    """The document on trial, with a short plain text. A layer must also try the code that such a text never reaches."""


class BatchFailed(Exception):
    """Stands in for an error that a document may have caused. Its message is that of `account_of`."""


_care: ContextVar[Care | None] = ContextVar("care", default=None)
_blamed: ContextVar[dict[int, Fault]] = ContextVar("blamed")


def with_care(care: Care, work: Callable[[], object]) -> None:
    token, beating = _care.set(care), heartbeat_file.set(care.beat)
    try:
        work()
    except Acquitted:
        pass
    except Exception:
        raise
    except BaseException as error:  # a Rust library's panic, or `sys.exit`, which would end the run itself
        raise RuntimeError(repr(error)) from error
    finally:
        _care.reset(token)
        heartbeat_file.reset(beating)


def convictions() -> dict[int, Fault]:
    care = _care.get()
    return care.convicted if care else {}


def blame(row: int, fault: Fault) -> None:
    """For a layer that takes documents one by one, and has seen that it still works on a harmless one.

    That spares the supervisor's trials. The row's values are not stored, so that it can be tried again.
    """
    _blamed.get({})[int(row)] = fault
    still_working()


@contextmanager
def collecting_blame() -> Iterator[dict[int, Fault]]:
    token = _blamed.set(blamed := dict[int, Fault]())
    try:
        yield blamed
    finally:
        _blamed.reset(token)


def measure_watched(measure: Callable[[Documents], Result], documents: Documents) -> Iterator[Result]:
    """Measures batch by batch, leaving word of each for the supervisor."""
    care = _care.get()
    if care is None:
        yield from map(measure, documents.batches())
        return
    on_trial = care.trial in documents.rows
    for batch in documents.where(documents.rows == care.trial).batches() if on_trial else documents.batches():
        suspect = np.isin(batch.rows, list(care.singly)).any()
        for some in (batch.where(slice(at, at + 1)) for at in range(len(batch))) if suspect else [batch]:
            care.beat.write_text(json.dumps(some.rows.tolist()))
            yield _measured(measure, _made_harmless(some) if on_trial and care.harmless else some)
    care.beat.write_text("")
    if on_trial:
        raise Acquitted


def _measured(measure: Callable[[Documents], Result], batch: Documents) -> Result:
    try:
        return measure(batch)
    except BaseException as error:  # also a Rust library's panic
        raise_unless_a_document_may_be_at_fault(error)
        raise BatchFailed(account_of(error, "\n".join(batch.text.to_pylist()).encode())) from None


def _made_harmless(document: Documents) -> Documents:
    def read(name: str) -> pa.Array | None:
        if name == "text":
            return pa.array([_HARMLESS], pa.large_string())
        return document.column(name) if document.has(name) else None

    return Harmless(read, np.arange(1), document.shard_number)
