"""Points Prefect at the user's server or, if there is none, at an embedded one that lasts as long as the run."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mindsieve.config.errors import RunFailed, WrongCall

GO, READY = b"go\n", b"ready\n"
_SERVER_SETTINGS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    # One record at a time, it falls behind the run and loses the rest at exit.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "2",
}


class UsersServer:
    def __init__(self) -> None:
        from prefect import get_client
        from prefect.settings import get_current_settings

        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                address = str(get_current_settings().api.url).rpartition("@")[2]
                raise WrongCall(f"no Prefect server answers at {address} ({error}); start it, or unset PREFECT_API_URL")

    def proceed(self) -> None:
        pass

    def close(self) -> None:
        pass

    @contextmanager
    def connected(self) -> Iterator[None]:
        with _quiet_console():
            yield


class EmbeddedServer:
    """On loopback, behind a password that only this run knows. It keeps its records in Prefect's usual database."""

    def __init__(self) -> None:
        """Only imports, which is most of its start, until `proceed` says that the call is sound."""
        self._password = f"mindsieve:{secrets.token_urlsafe()}"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._proceeding = False
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mindsieve.tasks.server_process", str(listener.fileno())],
                env=os.environ | _SERVER_SETTINGS | {"PREFECT_SERVER_API_AUTH_STRING": self._password},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=0,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # it outlives Ctrl-C to record it, and ends when its input closes
            )

    def proceed(self) -> None:
        assert self._process.stdin
        self._proceeding = True
        with suppress(BrokenPipeError):
            self._process.stdin.write(GO)

    @contextmanager
    def connected(self) -> Iterator[None]:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        if READY not in (self._process.stdout or ()):
            self._log.seek(0)
            cause = self._log.read().decode(errors="replace").strip()[-1000:]
            raise RunFailed(f"the embedded Prefect server did not start; another PREFECT_HOME may help:\n{cause}")
        settings: Any = {PREFECT_API_URL: self._url, PREFECT_API_AUTH_STRING: self._password}
        with temporary_settings(settings), _quiet_console(), _no_proxy_for_loopback():
            try:
                yield
            finally:
                EventsWorker.drain_all(timeout=60)
                APILogWorker.drain_all(timeout=60)

    def close(self) -> None:
        if not self._proceeding:
            self._process.kill()
        try:
            self._process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._log.close()


def find_server() -> UsersServer | EmbeddedServer:
    if os.environ.get("PREFECT_API_URL"):
        return UsersServer()
    embedded = EmbeddedServer()  # before the slow import that tells whether a Prefect profile names a server
    from prefect.settings import get_current_settings

    if not get_current_settings().api.url:
        return embedded
    embedded.close()
    return UsersServer()


@contextmanager
def _quiet_console() -> Iterator[None]:
    """Task logs go to the server. The terminal is for progress and the result."""
    from prefect.logging.handlers import PrefectConsoleHandler

    def silence(record: logging.LogRecord) -> bool:
        return False

    loggers = [logging.getLogger(name) for name in (None, "prefect", "prefect.flow_runs", "prefect.task_runs")]
    consoles = {each for logger in loggers for each in logger.handlers if isinstance(each, PrefectConsoleHandler)}
    for console in consoles:
        console.addFilter(silence)
    try:
        yield
    finally:
        for console in consoles:
            console.removeFilter(silence)


@contextmanager
def _no_proxy_for_loopback() -> Iterator[None]:
    """Behind a proxy, as many clusters are, the client would ask the proxy for the embedded server."""
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = f"127.0.0.1,{before or os.environ.get('NO_PROXY', '')}".rstrip(",")
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})
