"""A location is a local path or an fsspec URL such as s3://bucket/key. Credentials come from the environment only."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mindsieve.config.errors import WrongCall

_URL = re.compile(r"[a-z][a-z0-9+]*://")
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
    """The same for every way of naming one file."""
    return location.rstrip("/") if is_url(location) else os.path.realpath(Path(location).expanduser())


def connect(url: str) -> tuple[Any, str]:
    """The file system of a URL, and the path in it."""
    import fsspec

    scheme, _, rest = url.partition("://")
    if "@" in rest.partition("/")[0] or (scheme.startswith("http") and "?" in rest):
        raise WrongCall(f"a {scheme}:// address must not hold credentials; put them in the environment")
    try:
        return fsspec.core.url_to_fs(url.rstrip("/"), use_listings_cache=False)
    except (ImportError, ValueError) as error:
        advice = "install mindsieve with its s3 extra" if scheme == "s3" else error
        raise WrongCall(f"cannot open {scheme}:// addresses: {advice}") from None


def look_at(location: str) -> Listed | None:
    """None if there is no such file."""
    try:
        if is_url(location):
            system, path = connect(location)
            return _listed(location, system.info(path))
        status = Path(location).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    # The change time cannot be set back, as the modification time can.
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return Listed(location, status.st_size, stamp, status.st_ctime)


def list_files(location: str) -> list[Listed]:
    """All files under a folder or prefix, hidden ones too. A URL can also be a file's, or a glob."""
    if not is_url(location):
        paths = [f"{folder}/{name}" for folder, _, names in os.walk(location) for name in names]
        return [listed for path in sorted(paths) if (listed := look_at(path))]
    system, path = connect(location)
    found = system.glob(path, detail=True) if re.search(r"[*?\[]", path) else system.find(path, detail=True)
    files = [(name, info) for name, info in sorted(found.items()) if info["type"] == "file" and not name.endswith("/")]
    return [_listed(system.unstrip_protocol(name), info) for name, info in files]


def list_folders(location: str) -> list[str]:
    if not is_url(location):
        return sorted(str(path) for path in Path(location).iterdir() if path.is_dir())
    system, path = connect(location)
    try:
        entries = system.ls(path, detail=True)
    except FileNotFoundError:  # a prefix with nothing under it
        return []
    return sorted(system.unstrip_protocol(entry["name"]).rstrip("/") for entry in entries if entry["type"] != "file")


@contextmanager
def local_copy(location: str, scratch: Path) -> Iterator[Path]:
    if not is_url(location):
        yield Path(location)
        return
    system, path = connect(location)
    with TemporaryDirectory(dir=scratch) as folder:
        system.get_file(path, str(copy := Path(folder, Path(path).name)))
        yield copy


def without_credentials(message: str) -> str:
    """For the errors of libraries that were given them."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            message = message.replace(value, f"<{name}>")
    return message


def _listed(url: str, info: dict[str, Any]) -> Listed:
    modified = info.get("LastModified") or info.get("mtime") or 0
    seconds = modified if isinstance(modified, int | float) else modified.timestamp()
    content = str(info.get("ETag") or info.get("etag") or seconds).strip('"')
    return Listed(url, info["size"], f"{info['size']}-{content}", seconds)
