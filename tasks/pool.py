"""Worker processes on this machine. Each has an executor to itself, so one that dies takes only its own task along."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from loky import BrokenProcessPool, ProcessPoolExecutor

_WORKER_ENVIRONMENT = {
    # Workers are the parallelism; threads within them would only compete.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"),
    "TOKENIZERS_PARALLELISM": "false",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # or loky takes loaded models for a leak, and restarts the worker
}


class WorkerDied(RuntimeError):
    pass


class Pool:
    def __init__(self, size: int, log: Path) -> None:
        self.size, self.log = size, log
        log.write_bytes(b"")
        self._executors: dict[int, ProcessPoolExecutor] = {}  # started when first needed
        self._idle = list(range(size))
        self._last_worker: dict[str, int] = {}
        self._change = threading.Condition()
        self.closed = False

    def warm(self, steps: Sequence[Callable[[], object]], workers: int) -> None:
        """Has workers take the steps without waiting. Every other one starts at the end, to share out compiling."""
        for worker in range(min(workers, self.size)):
            for step in reversed(steps) if worker % 2 else steps:
                self._executor(worker).submit(step)

    def call(self, work: Callable[[], object], affinity: str) -> None:
        """Waits for the work. If the worker that last had this affinity is idle, it gets it: it has the text."""
        with self._change:
            self._change.wait_for(lambda: self._idle)
            preferred = self._last_worker.get(affinity)
            worker = preferred if preferred in self._idle else self._idle[0]
            self._idle.remove(worker)
            self._last_worker[affinity] = worker
        try:
            self._executor(worker).submit(work).result()
        except BrokenProcessPool:
            self._executors.pop(worker, None)
            raise WorkerDied(f"its worker process died, perhaps for lack of memory; see {self.log}") from None
        finally:
            with self._change:
                self._idle.insert(0, worker)
                self._change.notify()

    def close(self) -> None:
        with self._change:
            self.closed = True
            executors, self._executors = self._executors, {}
        for executor in executors.values():
            with suppress(OSError):
                executor.shutdown(kill_workers=True)

    def _executor(self, worker: int) -> ProcessPoolExecutor:
        with self._change:
            if self.closed:
                raise WorkerDied("the run was stopped")
            if worker not in self._executors:
                self._executors[worker] = ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=(os.getpid(), self.log), env=_WORKER_ENVIRONMENT
                )
            return self._executors[worker]


def _start_worker(parent: int, log: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what Ctrl-C ends
    with log.open("ab") as file:  # native libraries print, and would tear the progress bars
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    gc.set_threshold(100_000)  # imports make many objects, and columnar work makes few cycles
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A killed run leaves no worker behind to write into the workspace."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
