"""`mindsieve serve`: runs a Prefect server with its UI, the deployments, a worker, and the watcher of the inbox."""

import io
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.io.locations import identity, is_url, list_folders
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.password import make_private
from mindsieve.tasks.server import ServerProcess, UsersServer, configured_server
from mindsieve.workspace.folder import Workspace

_LOOK_SECONDS = 1.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(
    host: str,
    port: int,
    inbox: str | None,
    settle_seconds: float | None,
    defaults: Mapping[str, Any],
    say: Callable[[str], None],
) -> None:
    """Runs until Ctrl-C or SIGTERM, and then ends everything that it started."""
    if inbox:
        _check_inbox(inbox, defaults["out"])
    for stop in _STOP_SIGNALS:
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _stop)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        server = (
            UsersServer() if configured_server() else stack.enter_context(closing(ServerProcess.with_ui(host, port)))
        )
        server.proceed()
        from mindsieve.deployments.inbox import Announcer, Inbox
        from mindsieve.deployments.register import CPU, register

        workspace = Workspace.create(defaults["out"]) if inbox else None
        stack.enter_context(server.connected())
        register(defaults)
        worker = stack.enter_context(_worker(CPU))
        say(f"Prefect's UI is at {server.url.removesuffix('/api')}")
        if server.generated_password:
            say(_password_line(server.generated_password))
        say(f"For other shells and workers: export PREFECT_API_URL={server.url}")
        watchers = []
        if inbox and workspace:
            watched = Inbox(identity(inbox), workspace, settle_seconds, lambda message: say(safe(message)))
            watchers = [watched.look, Announcer(workspace).announce]
            say(f"Watching {safe(inbox)} for crawl drops.")
        say("Ready. Ctrl-C ends it all.")

        last_trouble = ""
        while worker.poll() is None and server.is_alive():
            try:
                for watch in watchers:
                    watch(time.monotonic())
                last_trouble = ""
            except Exception as error:  # a store or a server that is away for a while is no reason to stop
                if (trouble := describe(error)) != last_trouble:
                    say(f"Cannot watch the inbox just now, and will keep trying: {trouble}")
                last_trouble = trouble
            time.sleep(_LOOK_SECONDS)
        raise RunFailed(f"the {'worker' if server.is_alive() else 'Prefect server'} has ended by itself")


def _password_line(password: str) -> str:
    try:
        with suppress(io.UnsupportedOperation):
            make_private(sys.stdout.fileno())  # as after `> serve.log`
    except OSError:
        return "Its password is in mindsieve.password in Prefect's home. Others could read it in this output."
    return f"Its password, which your own mindsieve commands find by themselves, is {password}"


def _stop(*_: object) -> None:
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    raise KeyboardInterrupt


def _check_inbox(inbox: str, out: str | None) -> None:
    if not out:
        raise WrongCall("--inbox needs --out, the workspace that its crawl drops go to")
    if not is_url(inbox) and Path(identity(inbox)) == Path(identity(out)):
        raise WrongCall("--inbox and --out must be different folders")
    try:
        list_folders(identity(inbox))
    except WrongCall:
        raise
    except Exception as error:
        raise WrongCall(f"cannot list the inbox {inbox}: {describe(error)}") from None


@contextmanager
def _worker(pool: str) -> Iterator[subprocess.Popen[bytes]]:
    from prefect.settings import get_current_settings

    from mindsieve.deployments.worker import GRACE_SECONDS

    api = get_current_settings().api
    environment = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL", **os.environ, "PREFECT_API_URL": str(api.url)}
    if api.auth_string:
        environment["PREFECT_API_AUTH_STRING"] = api.auth_string.get_secret_value()
    command = [sys.executable, "-P", "-m", "mindsieve.deployments.worker", pool]
    process = subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield process
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=GRACE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
