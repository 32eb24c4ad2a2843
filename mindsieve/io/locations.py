"""Lists, fetches and names files, on disk or in an object store, and writes local files atomically.

A location is a local path or an fsspec URL such as s3://bucket/key. Credentials come only from the environment, and are
removed from error messages.

An object counts as changed only when its size or ETag does, or its modification time if it has no ETag.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mindsieve.config.errors import RunFailed, WrongCall

_URL = re.compile(r"[a-z][a-z0-9+]*://")
_USER = re.compile(r"[^/]*@|[^/:]*:(?!\d+/).*@")  # a secret key can hold slashes
_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")  # as a mirror or a proxy is given its password
_SECRET_NAME = re.compile("SECRET|TOKEN$|PASSWORD|_KEY$|_KEY_ID$|AUTH_STRING")


@dataclass(frozen=True)
class Listed:
    location: str
    size: int
    stamp: str  # changes whenever the content may have
    modified: float


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


def identity(location: str) -> str:
    """A canonical name, which is the same for every way of naming one file."""
    return location.rstrip("/") if is_url(location) else os.path.realpath(Path(location).expanduser())


def printable(name: str) -> str:
    """A file name as valid Unicode. Names are bytes, and need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def look_at(location: str) -> Listed | None:
    """A file's size and stamp, or None if there is no such file."""
    try:
        if is_url(location):
            with connect(location) as (system, path):
                return _listed(location, system.info(path))
        status = Path(location).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    # The change time cannot be set back, as the modification time can.
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return Listed(location, status.st_size, stamp, status.st_ctime)


def list_files(location: str) -> list[Listed]:
    """All files under a folder or prefix, including hidden ones. A URL may also name a single file."""
    if not is_url(location):
        paths = [f"{folder}/{name}" for folder, _, names in os.walk(location) for name in names]
        return [listed for path in sorted(paths) if (listed := look_at(path))]
    with connect(location) as (system, path):
        return _split(system, system.find(path, detail=True).values())[0]


def list_folders(location: str) -> list[str]:
    if not is_url(location):
        return sorted(str(path) for path in Path(location).iterdir() if path.is_dir())
    with connect(location) as (system, path):
        try:
            return _split(system, system.ls(path, detail=True))[1]
        except FileNotFoundError:
            system.find(path)  # raises if it is the bucket that is missing, and not just anything under the prefix
            return []


def list_matches(pattern: str) -> tuple[list[Listed], list[str]]:
    """The files and the prefixes that match a URL with wildcards."""
    with connect(pattern) as (system, path):
        return _split(system, system.glob(path, detail=True).values())


@contextmanager
def local_copy(location: str, scratch: Path) -> Iterator[Path]:
    if not is_url(location):
        yield Path(location)
        return
    with TemporaryDirectory(dir=scratch) as folder:
        with connect(location) as (system, path):
            system.get_file(path, str(copy := Path(folder, Path(path).name)))
        yield copy


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Gives a temporary path, which replaces `path` if the block succeeds. So a file that exists is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def connect(url: str) -> Iterator[tuple[Any, str]]:
    """The file system of a URL, and the path in it. Its errors become OSErrors that are safe to show."""
    import fsspec

    scheme, _, rest = url.partition("://")
    if _USER.match(rest) or (scheme.startswith("http") and "?" in rest):
        raise WrongCall(f"a {scheme}:// address must not hold credentials; put them in the environment")
    try:
        opened = fsspec.core.url_to_fs(url.rstrip("/"), use_listings_cache=False)
    except (ImportError, ValueError) as error:
        advice = "install mindsieve with its s3 extra" if scheme == "s3" else error
        raise WrongCall(f"cannot open {scheme}:// addresses: {advice}") from None
    try:
        yield opened
    except (RunFailed, WrongCall):
        raise
    except Exception as error:  # each store's client has errors of its own
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
        raise kind(without_credentials(f"{url}: {error}")) from None


def without_credentials(message: str) -> str:
    """Removes secrets from a message, since a client library's errors can quote them."""
    for name, value in os.environ.items():
        # Stripped, since a key that was pasted with its line break is what makes a client quote it.
        if len(value := value.strip()) >= 8 and _SECRET_NAME.search(name):
            message = message.replace(value, f"<{name}>")
    return _USER_IN_URL.sub("", message)


def _split(system: Any, entries: Iterable[dict[str, Any]]) -> tuple[list[Listed], list[str]]:
    """Sorts a listing into files and folders, and skips the empty objects that consoles create for folders."""
    named = sorted(((system.unstrip_protocol(entry["name"]), entry) for entry in entries), key=lambda each: each[0])
    files = [_listed(url, entry) for url, entry in named if entry["type"] == "file" and not url.endswith("/")]
    return files, [url.rstrip("/") for url, entry in named if entry["type"] == "directory"]


def _listed(url: str, info: dict[str, Any]) -> Listed:
    modified = info.get("LastModified") or info.get("mtime") or 0
    seconds = modified if isinstance(modified, int | float) else modified.timestamp()
    content = str(info.get("ETag") or info.get("etag") or seconds).strip('"')
    return Listed(url, info["size"], f"{info['size']}-{content}", seconds)
