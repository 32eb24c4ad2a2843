"""A real Ray cluster, with its driver and Prefect server, in namespaces whose only network is loopback.

Left to itself, Ray listens on every address, and asks cloud metadata services where it runs.
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.conftest import wait_until
from tests.support.requirements import missing

ADDRESS = "127.0.0.1:6379"
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_health_check_period_ms": "1000",  # a lost node is noticed sooner
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "HF_HUB_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Process:
    def __init__(self, popen, log):
        self.popen, self.log = popen, log

    def wait_for(self, words):
        wait_until(lambda: words in self.log.read_text() or self.popen.poll() is not None, words)
        assert words in self.log.read_text(), self.log.read_text()

    def interrupt(self):
        psutil.Process(self.popen.pid).children()[0].send_signal(signal.SIGINT)  # the command, and not nsenter

    def output(self, status=0):
        assert self.popen.wait(300) == status, self.log.read_text()
        return self.log.read_text()


class Node:
    def __init__(self, raylet):
        self._raylet = raylet

    def is_at_work(self):
        """Whether it is in the middle of a job. The supervisor keeps a file open for just that long."""
        with suppress(psutil.Error):
            files = [file.path for worker in self._raylet.children() for file in worker.open_files()]
            return any(Path(file).name.startswith("mindsieve-") for file in files)
        return False

    def kill_if_at_work(self):
        """It is frozen for the second look, so the job cannot end in between."""
        if not self.is_at_work():
            return False
        self.signal(signal.SIGSTOP)
        self.signal(signal.SIGKILL if (at_work := self.is_at_work()) else signal.SIGCONT)
        return at_work

    def signal(self, number):
        for process in [self._raylet, *self._raylet.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)


class Cluster:
    def __init__(self, folder, first_process):
        self.folder, self._first_process, self._started = folder, first_process, []
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        inherited.pop("PREFECT_API_URL", None)
        homes = {"HOME": folder, "PREFECT_HOME": folder / "prefect", "RAY_TMPDIR": folder}
        self._environment = inherited | _SETTINGS | {name: str(path) for name, path in homes.items()}
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self._nodes = self.start(sys.executable, "-P", Path(__file__).with_name("ray_nodes.py"))

    def start(self, *command, **variables):
        log = self.folder / f"process-{len(self._started)}.log"
        enter = ["nsenter", f"--target={self._first_process}", "--all", "--preserve-credentials", f"--wd={self.folder}"]
        with log.open("wb") as file:
            popen = subprocess.Popen(
                [*enter, "env", "--default-signal=INT", *map(str, command)],
                env=self._environment | variables,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                bufsize=0,
            )
        self._started.append(popen)
        return Process(popen, log)

    def add_node(self, name, hidden=None, **variables):
        """To this node, the folder `hidden` looks empty."""
        self._nodes.popen.stdin.write(json.dumps([name, hidden, variables], default=str).encode() + b"\n")
        self._nodes.wait_for(f"{name} is up")
        (raylet,) = [
            process
            for process, line in self.processes().items()
            if f"--node-name={name} " in f"{line} " and "raylet/raylet " in line
        ]
        return Node(raylet)

    def processes(self):
        """Every live one in the namespaces, with its command line."""
        network, found = Path(f"/proc/{self._first_process}/ns/net").readlink(), {}
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if Path(f"/proc/{process.pid}/ns/net").readlink() == network:
                    found[process] = " ".join(process.cmdline())
        return found


@contextmanager
def isolated_cluster():
    """With no node yet. The kernel ends all its processes with the first one, whose input this process holds open."""
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])) or subprocess.run([*_UNSHARE, "true"]).returncode:
        missing("a network namespace (unshare, nsenter and ip)")
    holding = [*_UNSHARE, "sh", "-c", "ip link set lo up && ip -brief link && echo && exec cat"]
    with (
        tempfile.TemporaryDirectory(prefix="ray-") as folder,  # short, since sockets lie in it
        subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder,
    ):
        links = [line.split()[:2] for line in iter(lambda: holder.stdout.readline().strip(), "")]
        assert [name for name, state in links if state != "DOWN"] == ["lo"]
        (first_process,) = psutil.Process(holder.pid).children()
        yield Cluster(Path(folder), first_process.pid)
