"""What a command costs, with every process that it starts, even those that it kills or leaves behind."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
_PR_SET_CHILD_SUBREAPER = 36
_LOOK_SECONDS, _LINGER_SECONDS = 0.2, 30


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # with that of a server that this process has running
    other_cpu: float  # the rest of the machine's; on a quiet one, it bounds what the count can have missed
    flow_mb: float  # the peak resident memory of the command's own process, or of a deployment's flow
    worker_mb: float  # that of the largest other one, a Prefect server aside
    figures: dict[str, float] = field(default_factory=dict)  # what the caller found out afterwards


def environment(**variables: object) -> dict[str, str]:
    """No setting leads to the user's own Prefect server, and nothing reports home."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    quiet = {"DO_NOT_TRACK": 1, "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "HF_HUB_OFFLINE": 1}
    return inherited | {name: str(value) for name, value in (quiet | {"PYTHONPATH": ROOT} | variables).items()}


def measure(command: Sequence[object], variables: Mapping[str, str]) -> Cost:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come to this process, with their times
    os.sync()
    watch, words = _Watch(), [str(word) for word in command]
    with tempfile.TemporaryFile() as log:
        cpu, machine, start = _tree_cpu(), _machine_cpu(), time.perf_counter()
        with subprocess.Popen(words, stdout=log, stderr=log, env=variables, cwd=ROOT) as process:
            watch.start()
            process.wait()
        wall = time.perf_counter() - start
        watch.finish()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    cpu = _tree_cpu() - cpu
    flows = {pid for pid, line in watch.commands.items() if pid == process.pid or re.search(r"prefect\S*engine", line)}
    others = {pid for pid, line in watch.commands.items() if "server_process" not in line} - flows
    peaks = (max((watch.peaks[pid] for pid in pids), default=0) for pids in (flows, others))
    return Cost(wall, cpu, max(_machine_cpu() - machine - cpu, 0), *peaks)


def _tree_cpu() -> float:
    """A process's time is its own while it lives, and its parent's once it is reaped."""
    own = os.times()
    seconds = own.children_user + own.children_system
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _machine_cpu() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


class _Watch(threading.Thread):
    """Reads the high-water marks of the new processes. The kernel keeps them, so only the last moments go unseen."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peaks: dict[int, float] = {}
        self.commands: dict[int, str] = {}
        self._passed, self._done = set(psutil.pids()), threading.Event()

    def run(self) -> None:
        while not self._done.wait(_LOOK_SECONDS):
            self._look()

    def finish(self) -> None:
        """Waits for those that outlive the command, as a deployment's flow does by a moment."""
        self._done.set()
        self.join()
        deadline = time.monotonic() + _LINGER_SECONDS
        while self._look() and time.monotonic() < deadline:
            time.sleep(_LOOK_SECONDS)

    def _look(self) -> int:
        alive = 0
        for pid in set(psutil.pids()) - self._passed:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if pid not in self.peaks and psutil.Process() not in process.parents():
                    self._passed.add(pid)
                elif found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    self.commands[pid], self.peaks[pid] = " ".join(process.cmdline()), int(found[1]) * 1024 / 1e6
                    alive += 1
        return alive
