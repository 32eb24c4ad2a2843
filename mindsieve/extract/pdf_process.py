"""Reads each PDF in a forked process. PDFium cannot be interrupted, and a small file can unfold without end in it."""

import faulthandler
import gc
import os
import pickle
import resource
import signal
from pathlib import Path

from mindsieve.extract.pdf_file import read_pages
from mindsieve.extract.repair.lines import Page

MOST_MEMORY = 2 << 30  # bytes, on top of the worker's


def read_apart(data: bytes, max_pages: int, seconds: float) -> tuple[list[Page], str]:
    """What `read_pages` gives, or else "timeout" or "failed"."""
    reading, writing = os.pipe()
    with open(reading, "rb") as results, open(writing, "wb") as answer:  # noqa: PTH123
        if not (child := os.fork()):
            try:
                results.close()
                _confine(seconds)
                pickle.dump(read_pages(data, max_pages), answer)
                answer.close()
                os._exit(0)
            finally:
                os._exit(1)
        answer.close()
        result = results.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):  # not the file's fault: the task is retried
        raise OSError("the process that read a PDF was killed")
    if status:
        return [], "timeout" if -status == signal.SIGVTALRM else "failed"
    return pickle.loads(result)


def _confine(seconds: float) -> None:
    gc.disable()  # a collection would copy all of the worker's memory
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MOST_MEMORY
    given = [most for most in resource.getrlimit(resource.RLIMIT_AS) if most != resource.RLIM_INFINITY]
    resource.setrlimit(resource.RLIMIT_AS, (min([limit, *given]),) * 2)
    for number in (signal.SIGVTALRM, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
