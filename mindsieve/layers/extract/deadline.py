"""Limits the CPU time of a block of code. Unlike wall time, CPU time does not run out sooner on a busy machine."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.1  # an exception that is raised inside a finaliser or a C callback is lost, so it is raised again


class OutOfTime(BaseException):
    """Not an Exception, so that a library's `except Exception` lets it through."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raises OutOfTime in the block. Only the main thread gets signals, so other threads run without a limit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    running = True

    def interrupt(*_: object) -> None:
        if running:
            raise OutOfTime

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, _REPEAT_SECONDS)
        yield
    finally:
        running = False
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
