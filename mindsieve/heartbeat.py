"""A worker tells its supervisor that it is making progress, and on which documents. See `engine.isolation`.

The heartbeat is a file. It is empty while no time limit holds, and otherwise starts with the rows being measured.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

heartbeat_file: ContextVar[Path | None] = ContextVar("heartbeat_file", default=None)  # None outside a worker


def still_working() -> None:
    """Restarts the stall limit. Work that is slow on a batch calls it after each of its own, smaller ones."""
    if path := heartbeat_file.get():
        with path.open("a") as file:
            file.write(" ")


def excuse_documents(timed: bool) -> None:
    """For the rest of the batch, a crash fails the shard and drops no document. Untimed, no stall limit holds."""
    if path := heartbeat_file.get():
        path.write_text("[]" * timed)


@contextmanager
def model_batch(compiled: set[object], shape: object) -> Iterator[None]:
    """One of a network's own batches. The first of each shape has no stall limit: compiling for an NPU is slow."""
    if is_new := shape not in compiled:
        excuse_documents(timed=False)
    yield
    if is_new:
        excuse_documents(timed=True)
        compiled.add(shape)
    still_working()
