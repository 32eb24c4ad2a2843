"""Stores the server password that `mindsieve serve` generates, and lets the same user's other commands find it."""

import fcntl
import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

_GROUP_AND_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def new_password() -> str:
    return f"mindsieve:{secrets.token_urlsafe()}"


def stored_password(prefect_home: Path) -> str:
    """The password stays the same from start to start, unless others could have read or written its file."""
    path = prefect_home / "mindsieve.password"
    with suppress(FileNotFoundError, PermissionError), path.open() as file:
        if _is_private(file) and (password := file.read().strip()):
            return password
    _write_private(path, password := new_password()).close()
    return password


def advertise(host: str, port: int, password: str) -> IO[str]:
    """Publishes a server's password to this user's commands, for as long as a process holds the returned file open.

    Once the server has ended, anyone can listen at its address. So commands trust the file only while it is locked, and
    the kernel releases the lock when the process ends.
    """
    return _write_private(advertisement(host, port), password)


def advertisement(host: str, port: int) -> Path:
    """The file's path. It is outside Prefect's home, which can differ by shell, and names the host, as homes are
    shared.
    """
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111  (never raises)
    return state / "mindsieve" / "servers" / f"{os.uname().nodename}-{host}-{port}"


def find_own_server(url: str) -> tuple[str, str] | None:
    """The API address and the password, if `url` names a server that this user's `serve` is running now."""
    parts = urlsplit(url)
    if parts.scheme != "http" or not parts.hostname or parts.username:
        return None
    port = parts.port or 80
    # `localhost` is two addresses, and someone else can listen on the other one.
    for host in ("127.0.0.1", "::1") if parts.hostname == "localhost" else (parts.hostname,):
        with suppress(OSError), advertisement(host, port).open() as file:
            if _is_private(file) and _is_locked(file):
                return api_url(host, port), file.read().strip()
    return None


def api_url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/api"


def make_private(file: Path | int) -> None:
    """Removes the permissions of group and others from a regular file, given by path or descriptor."""
    mode = os.stat(file).st_mode  # noqa: PTH116
    if stat.S_ISREG(mode) and mode & _GROUP_AND_OTHERS:
        os.chmod(file, stat.S_IMODE(mode) & ~_GROUP_AND_OTHERS)  # noqa: PTH101


def _write_private(path: Path, text: str) -> IO[str]:
    """The file is complete, private and locked before it gets its name."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent)
    file = os.fdopen(descriptor, "w")
    fcntl.flock(file, fcntl.LOCK_EX)
    print(text, file=file, flush=True)
    Path(name).replace(path)
    return file


def _is_private(file: IO[str]) -> bool:
    status = os.fstat(file.fileno())
    return status.st_uid == os.geteuid() and not status.st_mode & _GROUP_AND_OTHERS


def _is_locked(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
