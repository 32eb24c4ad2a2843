"""Starts `mindsieve serve` and workers as a user would, each with a Prefect home and a port of its own."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager

import httpx

from tests.conftest import COMMAND, wait_until


def environment(folder, **more):
    """Folders with one parent are one user's."""
    inherited = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    return inherited | {"PREFECT_HOME": str(folder), "XDG_STATE_HOME": str(folder.parent / "state"), **more}


@contextmanager
def started(arguments, log, env, ready):
    """Ends the process with Ctrl-C."""
    with log.open("wb") as file:
        process = subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
    try:
        wait_until(lambda: ready in log.read_text() or process.poll() is not None, f"mindsieve {arguments[0]}")
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        finally:
            process.kill()


class Served:
    def __init__(self, folder, process, log, auth=None):
        self.folder, self.process, self.log = folder, process, log
        self.api = re.search(r"PREFECT_API_URL=(\S+)", log.read_text())[1]
        self.ui = self.api.removesuffix("/api")
        printed = re.search(r"password.* (mindsieve:\S+)", log.read_text())
        self.password = printed and printed[1]
        auth = auth or (printed and tuple(self.password.split(":")))
        self.client = {
            "PREFECT_API_URL": self.api,
            "XDG_STATE_HOME": str(folder / "state"),
        }  # another shell of the owner
        self.http = httpx.Client(base_url=self.api, trust_env=False, timeout=60, auth=auth)

    def post(self, path, **body):
        return self.request("POST", path, json=body).json()

    def request(self, *arguments, **options):
        def answer():  # 503 says that SQLite is busy, and Prefect's own client tries again too
            return (response := self.http.request(*arguments, **options)).status_code != 503 and response

        return wait_until(answer, "the server").raise_for_status()

    def deployment(self, name):
        return self.request("GET", f"/deployments/name/{name}").json()

    def start(self, name, **parameters):
        return self.post(f"/deployments/{self.deployment(name)['id']}/create_flow_run", parameters=parameters)["id"]

    def ended(self, run_id, run_count=1):
        def final():
            run = self.request("GET", f"/flow_runs/{run_id}").json()
            return run["state_type"] in ("COMPLETED", "FAILED", "CRASHED") and run["run_count"] >= run_count and run

        return wait_until(final, "the run's end")

    def runs(self, name):
        return self.post("/flow_runs/filter", flow_runs={"name": {"like_": name}}, sort="EXPECTED_START_TIME_ASC")

    def worker(self, pool, name=None, **variables):
        env = environment(self.folder / "worker-home", PREFECT_API_URL=self.api, **variables)
        return started(["worker", "--pool", pool], self.folder / f"{name or pool}.log", env, "started!")


@contextmanager
def serving(folder, *arguments, auth=None, port=0, **variables):
    log, env = folder / "serve.log", environment(folder / "home", **variables)
    with started(["serve", "--port", port, "--workers", 1, *arguments], log, env, "Ready.") as process:
        yield Served(folder, process, log, auth)
