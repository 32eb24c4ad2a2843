"""The pool of worker processes on this machine.

Each process has an executor of its own, so a crash fails only the task that the process was running.
"""

import faulthandler
import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from loky import BrokenProcessPool, ProcessPoolExecutor
from loky.process_executor import ShutdownExecutorError

from mindsieve.engine.isolation import Stopped, WorkerLost
from mindsieve.models.device import NPUS_VARIABLE, visible_npus

WORKER_ENVIRONMENT = {
    # Workers are the parallelism; threads within them would only compete.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"),
    "TOKENIZERS_PARALLELISM": "false",
    # Or glibc hands each batch's arrays back to the system, and the next batch faults their pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "NUMPY_MADVISE_HUGEPAGE": "0",  # kernels use little of the room they reserve, and a huge page is cleared whole
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # or loky takes loaded models for a leak, and restarts the worker
}


class Worker:
    def __init__(self, log: Path, npu: str | None = None) -> None:
        self.log = log
        self._environment = WORKER_ENVIRONMENT | ({NPUS_VARIABLE: npu} if npu else {})
        self._executor: ProcessPoolExecutor | None = None  # started when first needed
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, work: Callable[[], object]) -> Future[object]:
        with self._lock:
            if self._closed:
                raise Stopped("the run was stopped")
            self._executor = self._executor or ProcessPoolExecutor(
                1, initializer=_start_worker, initargs=(os.getpid(), self.log), env=self._environment
            )
            return self._executor.submit(work)

    def call(self, work: Callable[[], object], is_stalled: Callable[[], bool]) -> None:
        try:
            future = self.submit(work)
            while not wait([future], timeout=0.5).done:
                if is_stalled():
                    self.end()
                    raise WorkerLost("hung")
            future.result()
        except (BrokenProcessPool, ShutdownExecutorError):
            self.end()
            raise Stopped("the run was stopped") if self._closed else WorkerLost("crashed") from None

    def end(self, for_good: bool = False) -> None:
        """Kills the process. Unless that is `for_good`, the next work starts a new one."""
        with self._lock:
            executor, self._executor = self._executor, None
            self._closed |= for_good
        if executor:
            with suppress(OSError):
                executor.shutdown(kill_workers=True)


class Pool:
    def __init__(self, size: int, log: Path, npus: Sequence[str] = ()) -> None:
        self.size = size
        self._workers = [Worker(log, npus[number] if npus else None) for number in range(size)]
        # Jobs for an NPU have workers of their own: one for each NPU, however many cores there are.
        self.on_npus: Pool = self if npus else Pool(len(visible_npus()), log, visible_npus())
        self.window = max(size, self.on_npus.size)  # the tasks that keep either kind busy
        self._idle = list(self._workers)
        self._last_worker: dict[str, Worker] = {}
        self._change = threading.Condition()

    def warm(self, steps: Sequence[Callable[[], object]], workers: int) -> None:
        """Starts the steps on some workers without waiting. Half take them in reverse order, to share out compiling."""
        for number, worker in enumerate(self._workers[:workers]):
            worker.submit(int)  # loky collects garbage after a first call, which is quick before the imports
            for step in reversed(steps) if number % 2 else steps:
                worker.submit(step)

    def nearest(self, affinities: Iterable[str]) -> int:
        """The index of the first affinity whose last worker is idle, or else 0."""
        with self._change:
            return next((at for at, each in enumerate(affinities) if self._last_worker.get(each) in self._idle), 0)

    @contextmanager
    def worker(self, affinity: str) -> Iterator[Worker]:
        """Waits for an idle worker. It prefers the one that last had this affinity, and so has the shard's text."""
        with self._change:
            self._change.wait_for(lambda: self._idle)
            preferred = self._last_worker.get(affinity)
            worker = self._last_worker[affinity] = preferred if preferred in self._idle else self._idle[0]
            self._idle.remove(worker)
        try:
            yield worker
        finally:
            with self._change:
                self._idle.insert(0, worker)
                self._change.notify()

    def close(self) -> None:
        for worker in {*self._workers, *self.on_npus._workers}:
            worker.end(for_good=True)


def _start_worker(parent: int, log: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what Ctrl-C ends
    faulthandler.enable()
    with suppress(OSError), log.open("ab") as file:  # native libraries print, and would tear the progress bars
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    gc.set_threshold(100_000)  # imports make many objects, and columnar work makes few cycles
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """Ends this worker when its parent has gone, so that it cannot write into the workspace of a killed run."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
