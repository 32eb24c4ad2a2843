"""The process that runs our own Prefect server. It serves a socket that it inherits, until its standard input closes.

It uses internals of Prefect's server, to start a second sooner and to lose no task records at exit. Prefect has no
public way to do either, so pyproject.toml bounds its version.
"""

import asyncio
import fcntl
import gc
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mindsieve.tasks.password import make_private
from mindsieve.tasks.server import EMBEDDED, GO, READY, SHARED, is_loopback

_ROUTES_THAT_A_RUN_USES = (
    "/flows",
    "/flow_runs",
    "/task_runs",
    "/logs",
    "/artifacts",
    "/events",
    "/admin",
    "/csrf-token",
    "",
)


def main(kind: str, descriptor: str) -> None:
    gc.disable()  # starting makes millions of objects and no garbage
    import uvicorn
    from prefect.server.api import server
    from prefect.settings import PREFECT_UI_STATIC_DIRECTORY, get_current_settings, temporary_settings

    if kind == EMBEDDED:
        # FastAPI builds the routes of every router that a request passes on its way, which takes over a second.
        used = [router for router in server.API_ROUTERS if router.prefix in _ROUTES_THAT_A_RUN_USES]
        server.API_ROUTERS = tuple(used)  # type: ignore[assignment]
    # Prefect would unpack its UI into its own installation, which may be read-only.
    with temporary_settings({PREFECT_UI_STATIC_DIRECTORY: str(get_current_settings().home / "ui")}):
        app = _own_origin_only(server.create_app(ephemeral=kind == EMBEDDED), any_name=kind == SHARED)
    config = uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=5)
    if sys.stdin.buffer.readline() == GO:
        _make_database_private()
        # A copy, since uvicorn closes it early: the port stays ours for as long as commands are told its password.
        asyncio.run(_serve(uvicorn.Server(config), socket.socket(fileno=os.dup(int(descriptor)))))
    os._exit(0)  # everything is in the database, and freeing the objects would take a second


def _make_database_private() -> None:
    """This process's umask covers a new database, but an existing one can be readable by everyone."""
    from prefect.settings import PREFECT_API_DATABASE_CONNECTION_URL
    from sqlalchemy import make_url

    url = make_url(PREFECT_API_DATABASE_CONNECTION_URL.value())
    if url.get_backend_name() == "sqlite":
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError, PermissionError):  # another user's is theirs to share
                make_private(Path(f"{url.database}{suffix}"))


def _own_origin_only(app: Any, any_name: bool) -> Any:
    """Refuses cross-origin requests and DNS rebinding. With CORS alone, any web page could post a deployment."""
    from starlette.responses import PlainTextResponse

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope.get("headers", [])}
        host, origin = headers.get(b"host", "localhost"), headers.get(b"origin")
        is_own_host = any_name or is_loopback(urlsplit(f"//{host}").hostname or "")
        if is_own_host and (origin is None or urlsplit(origin).netloc == host):
            await app(scope, receive, send)
        else:
            await PlainTextResponse("This server answers its own origin only.", 403)(scope, receive, send)

    return guarded


async def _serve(server: Any, listener: socket.socket) -> None:
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home / "mindsieve.lock").open("w") as lock:  # two first runs would both create the database's tables
        fcntl.flock(lock, fcntl.LOCK_EX)
        serving = asyncio.create_task(server.serve([listener]))
        while not server.started:
            if serving.done():
                return
            await asyncio.sleep(0.01)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    os.write(sys.stdout.fileno(), READY)
    await asyncio.to_thread(sys.stdin.buffer.read)
    while _events_are_waiting():
        await asyncio.sleep(0.01)
    server.should_exit = True
    await serving


def _events_are_waiting() -> bool:
    """Task runs reach the database through queues in memory, which Prefect drops when it stops."""
    from prefect.server.utilities.messaging.memory import Topic

    return any(not subscription._queue.empty() for subscription in Topic.by_name("events")._subscriptions)


if __name__ == "__main__":
    main(*sys.argv[1:])
