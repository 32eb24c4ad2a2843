"""Runs mindsieve with the default recipe on an empty workspace, in each of the ways that users start it."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.compare.bench import Bench
from benchmarks.compare.cost import ROOT, Cost, environment, measure
from benchmarks.compare.figures import OURS
from mindsieve.tasks.password import new_password

WAYS = {
    "first": "first run after install",
    "command": "command line",
    "python": "Python",
    "server": "command line, running server",
    "deployment": "deployment",
}
MINDSIEVE = [sys.executable, "-m", "mindsieve"]
_WARM_UP_MB = 2  # enough for every layer to have work
_SCRIPTS = {
    "python": """import json, sys, mindsieve
call = json.loads(sys.argv[1])
mindsieve.curate(**call | {"settings": dict(each.split("=", 1) for each in call["settings"])})""",
    "deployment": """import json, sys
from prefect.deployments import run_deployment
state = run_deployment("curate/curate", parameters=json.loads(sys.argv[1]), poll_interval=0.25).state
sys.exit(None if state.is_completed() else str(state))""",
}


class Ours:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.workspace = bench.scratch / "workspace"
        self.holds: Path | None = None  # the corpus that the workspace was made from
        self._home = {"PREFECT_HOME": bench.scratch / "prefect"}
        self._server, self._url, self._is_warm = ExitStack(), "", False
        self._password = new_password()

    def take(self, part: str, way: str, corpus: Path, turn: int) -> Cost:
        what = f"{part}, {way}, {corpus}, {self.bench.call.workers} workers"
        return Cost(**self.bench.figures.take(OURS, what, turn, lambda: self.run(way, corpus)))

    def run(self, way: str, corpus: Path, workers: int | None = None) -> Cost:
        if way in ("server", "deployment"):
            self._serve()
        elif way != "first" and not self._is_warm:
            self._warm_up("command")
        shutil.rmtree(self.workspace, ignore_errors=True)
        return self.rerun(way, corpus, workers)

    def rerun(self, way: str, corpus: Path, workers: int | None = None) -> Cost:
        """On the workspace as it is."""
        workers, setting = workers or self.bench.call.workers, f"export.tokenizer={self.bench.call.tokenizer}"
        command = [*MINDSIEVE, "run", corpus, "--out", self.workspace, "--set", setting, "--workers", workers]
        if way in _SCRIPTS:
            call = {"inputs": [str(corpus)], "out": str(self.workspace), "settings": [setting], "workers": workers}
            command = [sys.executable, "-c", _SCRIPTS[way], json.dumps(call)]
        with tempfile.TemporaryDirectory(dir=self.bench.scratch) as empty:
            served = {"PREFECT_API_URL": self._url, "PREFECT_API_AUTH_STRING": self._password}
            own = {"first": {"PREFECT_HOME": empty, "NUMBA_CACHE_DIR": empty}, "server": served, "deployment": served}
            cost = measure(command, environment(**self._home | own.get(way, {})))
        self.holds = corpus
        manifest = json.loads((self.workspace / "latest/manifest.json").read_bytes())
        return replace(cost, figures={"kept": manifest["counts"]["kept"]})

    @contextmanager
    def server_scope(self) -> Iterator[None]:
        """A server starts with the first run that needs one, and ends here, so that it weighs on no other run."""
        with self._server:
            yield
        self._url = ""

    def _serve(self) -> None:
        if self._url:
            return
        variables = environment(**self._home, PREFECT_SERVER_API_AUTH_STRING=self._password)
        options = {"stdout": subprocess.PIPE, "text": True, "env": variables, "cwd": ROOT}
        process = self._server.enter_context(subprocess.Popen([*MINDSIEVE, "serve", "--port", "0"], **options))
        self._server.callback(process.terminate)
        found = next(filter(None, (re.search(r"PREFECT_API_URL=(\S+)", line) for line in process.stdout)), None)
        self._url = found[1] if found else sys.exit("`mindsieve serve` did not start")
        self._warm_up("server")

    def _warm_up(self, way: str) -> None:
        """Compiles the kernels and creates Prefect's database, or has a new server answer its first requests."""
        self._is_warm = True
        self.run(way, self.bench.sample(_WARM_UP_MB) / "files")
