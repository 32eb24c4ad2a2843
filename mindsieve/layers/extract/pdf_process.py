"""Reads each PDF in a forked process. PDFium cannot be interrupted, and a small file can unfold without end in it."""

import faulthandler
import gc
import os
import pickle
import resource
import signal
from pathlib import Path

from mindsieve.engine.blame import MachineFault, account_of, raise_unless_a_document_may_be_at_fault
from mindsieve.engine.isolation import Fault
from mindsieve.layers.extract.pdf_file import Reading, read_pages

MOST_MEMORY = 2 << 30  # bytes, on top of the worker's


def read_apart(data: bytes, max_pages: int, seconds: float) -> Reading:
    """What `read_pages` gives, or else why it did not. Raises what cannot be the file's fault."""
    reading, writing = os.pipe()
    with open(reading, "rb") as results, open(writing, "wb") as answer:  # noqa: PTH123
        if not (child := os.fork()):
            try:
                results.close()
                pickle.dump(_outcome(data, max_pages, seconds), answer)
                answer.close()
                os._exit(0)
            finally:
                os._exit(1)
        answer.close()
        result = results.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):  # not the file's fault: the task is retried
        raise OSError("the process that read a PDF was killed")
    if -status == signal.SIGVTALRM:
        return Reading([], Fault("timeout", f"it took over extract.timeout_seconds ({seconds:g})"))
    if status:
        ending = signal.strsignal(-status) if status < 0 else f"status {status}"
        return Reading([], Fault("failed", f"the process that read it crashed ({ending})"))
    if isinstance(outcome := pickle.loads(result), Exception):
        raise outcome
    return outcome


def _outcome(data: bytes, max_pages: int, seconds: float) -> Reading | Exception:
    try:
        has_its_memory = _confine(seconds)
    except Exception as error:
        return MachineFault(f"the process that reads a PDF cannot start: {type(error).__name__}: {error}")
    try:
        return read_pages(data, max_pages)
    except Exception as error:
        if isinstance(error, MemoryError) and has_its_memory:
            return Reading([], Fault("failed", f"it needs over {MOST_MEMORY >> 30} GiB of memory"))
        try:
            raise_unless_a_document_may_be_at_fault(error)
        except Exception as fault:
            return fault
        return Reading([], Fault("failed", account_of(error, data)))


def _confine(seconds: float) -> bool:
    """Whether the limit on memory is this module's own, and not a lower one of the machine."""
    gc.disable()  # a collection would copy all of the worker's memory
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MOST_MEMORY
    given = [most for most in resource.getrlimit(resource.RLIMIT_AS) if most != resource.RLIM_INFINITY]
    resource.setrlimit(resource.RLIMIT_AS, (min([limit, *given]),) * 2)
    for number in (signal.SIGVTALRM, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    return limit <= min(given, default=limit)
