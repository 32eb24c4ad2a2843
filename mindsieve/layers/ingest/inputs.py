"""Turns the files, folders, globs and URLs that a run names into a sorted list of input files."""

import glob
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.io.locations import Listed, identity, is_url, list_files, list_matches, look_at
from mindsieve.io.readers.dispatch import is_readable
from mindsieve.workspace.deliveries import COMPLETE
from mindsieve.workspace.folder import MARKER, OWN_NAMES


@dataclass(frozen=True)
class NamedFile:
    location: str
    identity: str
    name: str  # within its input folder
    source: str
    by_name: bool  # rather than found in a folder or by a glob
    size: int
    stamp: str


@dataclass
class Inputs:
    files: list[NamedFile] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # of a kind that no reader takes


def find_inputs(names: Sequence[str], out: Path, copies: str | None = None) -> Inputs:
    """Skips the run's own output, which is in `out` and in `copies`, the place that versions are copied to."""
    found: dict[str, NamedFile] = {}
    unknown: set[str] = set()
    own = tuple(f"{place}/" for place in [*(out / name for name in OWN_NAMES), *([identity(copies)] if copies else [])])
    for name in names:
        readable = named_itself = False
        for file in _in_store(name) if is_url(name) else _on_disk(name):
            named_itself = file.by_name
            if f"{file.identity}/".startswith(own):
                if file.by_name:
                    raise WrongCall(f"{name} is this workspace's own output, and cannot be its input")
            elif not is_readable(Path(file.location)):
                unknown.add(file.location)
            else:
                readable = True
                if file.by_name or file.identity not in found:
                    found[file.identity] = file
        # A shell's `*` can name a picture too, which is no reason to refuse the other files.
        if not readable and not named_itself:
            raise WrongCall(f"{name} holds no input files of a known kind; docs/inputs.md lists the kinds")
    if names and not found:
        raise WrongCall(f"{names[0]} is of no known kind; docs/inputs.md lists the kinds")
    return Inputs(sorted(found.values(), key=lambda file: file.location.split("/")), sorted(unknown))


def _in_store(url: str) -> Iterator[NamedFile]:
    """Lists an object store by the same rules as `_on_disk`."""
    files: list[Listed] = []
    try:
        folders = {identity(url): list_files(url)}
        if not any(folders.values()):
            files, prefixes = list_matches(url) if glob.has_magic(url) else ([], [])
            folders = {prefix: list_files(prefix) for prefix in prefixes}
    except OSError as error:
        raise WrongCall(f"cannot list {error}") from None
    if not files and not folders:
        raise WrongCall(f"input {url} does not exist")
    found = [(file, "") for file in files] + [(file, folder) for folder in folders for file in folders[folder]]
    for file, folder in found:
        by_name, name = file.location == folder, file.location.rpartition("/")[2]
        in_folder = folder and not by_name
        below = file.location.removeprefix(f"{folder}/").split("/") if in_folder else [name]
        if by_name or not any(map(_is_hidden, below)):
            source = folder.rpartition("/")[2] if in_folder else name.partition(".")[0]
            yield NamedFile(file.location, file.location, "/".join(below), source, by_name, file.size, file.stamp)


def _on_disk(name: str) -> Iterator[NamedFile]:
    literal = Path(name).expanduser()
    by_name = bool(name) and os.path.lexists(literal)
    matches = [literal] if by_name else [Path(path) for path in sorted(glob.glob(str(literal), recursive=True))]  # noqa: PTH207
    if not name or not matches:
        raise WrongCall(f"input {name or repr(name)} does not exist")
    for path in matches:
        if not by_name and any(_is_workspace_entry(place) for place in (path, *path.parents)):
            continue
        if path.is_dir():
            folder = path.resolve()
            yield from (_local_file(file, below, folder.name, False) for file, below in _walk(folder, "", {folder}))
        elif by_name or not _is_hidden(path.name):
            # The last name stays unresolved: in a download cache, only the link has the file's suffix.
            yield _local_file(path.parent.resolve() / path.name, path.name, path.name.partition(".")[0], by_name)


def _local_file(path: Path, name: str, source: str, by_name: bool) -> NamedFile:
    listed = look_at(str(path))
    if is_readable(path) and not (listed and stat.S_ISREG(path.stat().st_mode) and os.access(path, os.R_OK)):
        raise WrongCall(f"{path} is not a file that can be read: a pipe, a broken link, or no permission")
    real = identity(str(path)) if path.is_symlink() else str(path)
    return NamedFile(
        str(path), real, name, source, by_name, listed.size if listed else 0, listed.stamp if listed else ""
    )


def _walk(folder: Path, prefix: str, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise WrongCall(f"cannot list {folder}: {error.strerror}") from None
    for entry in entries:
        path = folder / entry.name
        if _is_hidden(entry.name) or _is_workspace_entry(path):
            continue
        if not entry.is_dir():
            yield path, prefix + entry.name
        elif (real := path.resolve()) not in seen:
            seen.add(real)
            yield from _walk(real, f"{prefix}{entry.name}/", seen)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in (COMPLETE, "__MACOSX")


def _is_workspace_entry(path: Path) -> bool:
    return path.name in OWN_NAMES and (path.parent / MARKER).is_file()
