"""Connects Prefect to the user's server or, if there is none, starts one for as long as this process needs it.

`find_server` chooses between the two. Our own server runs `server_process.py`.
"""

import ipaddress
import logging
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.tasks.password import advertise, advertisement, api_url, find_own_server, new_password, stored_password

GO, READY = b"go\n", b"ready\n"
EMBEDDED, LOCAL, SHARED = "embedded", "local", "shared"  # for one run, for this user, and for whoever has the password
PASSWORD = "PREFECT_SERVER_API_AUTH_STRING"
_SERVER_SETTINGS = {
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    # One record at a time, it falls behind the run and loses the rest at exit.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "2",
}


class UsersServer:
    """The server that PREFECT_API_URL names. A password that the user sets comes before the one that `serve` left."""

    generated_password = None

    def __init__(self) -> None:
        from prefect import get_client
        from prefect.settings import get_current_settings

        if not (url := configured_server()):
            raise WrongCall("PREFECT_API_URL is not set; set it to your Prefect server, or use `mindsieve serve`")
        try:
            self._own = None if get_current_settings().api.auth_string else find_own_server(url)
            with self.logged_in(), get_client(sync_client=True) as client:
                client.api_version()  # unlike the health check, it needs the password
        except Exception as error:
            if getattr(getattr(error, "response", None), "status_code", None) == HTTPStatus.UNAUTHORIZED:
                raise WrongCall(
                    f"the Prefect server at {self.url} needs its password; set PREFECT_API_AUTH_STRING to it. "
                    "`mindsieve serve` prints the one that it generates."
                ) from None
            cause = str(error).partition("\n")[0]
            raise WrongCall(
                f"no Prefect server answers at {self.url} ({cause}); start it, or unset PREFECT_API_URL"
            ) from None

    @property
    def url(self) -> str:
        scheme, _, rest = str(configured_server()).partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"

    def is_alive(self) -> bool:
        return True

    def close(self) -> None:
        pass

    def proceed(self) -> None:
        pass

    @contextmanager
    def logged_in(self) -> Iterator[None]:
        with _client_of(*self._own) if self._own else nullcontext():
            yield

    @contextmanager
    def connected(self) -> Iterator[None]:
        with self.logged_in(), _quiet_console():
            yield


class ServerProcess:
    """A Prefect server of our own. It keeps its records in Prefect's usual database."""

    @classmethod
    def embedded(cls) -> "ServerProcess":
        """For one run: on loopback, and behind a password that only that run knows."""
        return cls("127.0.0.1", 0, new_password(), EMBEDDED)

    @classmethod
    def with_ui(cls, host: str, port: int) -> "ServerProcess":
        """Behind the user's password, or else on loopback behind a generated one."""
        from prefect.settings import get_current_settings

        settings = get_current_settings()
        if chosen := settings.server.api.auth_string:
            return cls(host, port, chosen.get_secret_value(), SHARED)
        if not is_loopback(host):
            raise WrongCall(f"to serve other hosts on {host}, choose their password: set {PASSWORD}=USER:PASSWORD")
        try:
            return cls(host, port, stored_password(settings.home), LOCAL)
        except OSError as error:
            raise WrongCall(
                f"cannot store the server's password ({error}); "
                f"make PREFECT_HOME and XDG_STATE_HOME name folders of your own, or set {PASSWORD}=USER:PASSWORD"
            ) from None

    def __init__(self, host: str, port: int, password: str, kind: str) -> None:
        """Starts the process. It only does its slow imports until `proceed` says that the command is valid."""
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            raise WrongCall(f"cannot listen on {host} port {port}: {error}") from None
        address, port = listener.getsockname()[:2]
        name = address if is_loopback(host) else {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = api_url(name, port)
        self.generated_password = password if kind == LOCAL else None
        self._password, self._proceeding = password, False
        self._advertisement: Path | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        own = {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.url.removesuffix("/api"), PASSWORD: password}
        with listener, ExitStack() as stack:
            handed_over = [listener.fileno()]
            if kind == LOCAL:  # the process holds the lock for exactly as long as the port
                handed_over.append(stack.enter_context(advertise(address, port, password)).fileno())
                self._advertisement = advertisement(address, port)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mindsieve.tasks.server_process", kind, str(listener.fileno())],
                env={name: value for name, value in (os.environ | _SERVER_SETTINGS | own).items() if value},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=0,
                pass_fds=handed_over,
                umask=0o077,  # whoever can write to the database can run commands, and it holds names and logs
                start_new_session=True,  # it outlives Ctrl-C to record it, and ends when its input closes
            )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def proceed(self) -> None:
        assert self._process.stdin
        self._proceeding = True
        with suppress(BrokenPipeError):
            self._process.stdin.write(GO)

    @contextmanager
    def connected(self) -> Iterator[None]:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        if READY not in (self._process.stdout or ()):
            self._log.seek(0)
            cause = self._log.read().decode(errors="replace").strip()[-1000:]
            raise RunFailed(f"the Prefect server did not start; another PREFECT_HOME may help:\n{cause}")
        with _client_of(self.url, self._password), _quiet_console():
            try:
                yield
            finally:
                EventsWorker.drain_all(timeout=60)
                APILogWorker.drain_all(timeout=60)

    def close(self) -> None:
        if self._advertisement:
            self._advertisement.unlink(missing_ok=True)
        if not self._proceeding:
            self._process.kill()
        try:
            self._process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._log.close()


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def configured_server() -> str | None:
    """The API address from the environment or, at the cost of a slow import, from the Prefect profile."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def find_server() -> UsersServer | ServerProcess:
    if os.environ.get("PREFECT_API_URL"):
        return UsersServer()
    embedded = ServerProcess.embedded()  # starts while the profile is read
    if not configured_server():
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
def _client_of(url: str, password: str) -> Iterator[None]:
    """Points clients at a server through Prefect's settings, which flow runs inherit and which are never stored."""
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    settings: Any = {PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}
    with temporary_settings(settings), _no_proxy_for(str(urlsplit(url).hostname)):
        yield


@contextmanager
def _no_proxy_for(host: str) -> Iterator[None]:
    """Behind a proxy, as many clusters are, the client would send the proxy its requests, and the password."""
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = f"{host},{before or os.environ.get('NO_PROXY', '')}".rstrip(",")
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})
