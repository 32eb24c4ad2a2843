"""Turns the files, folders and globs of a call into a sorted list of input files."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.ingest.formats import KNOWN_SUFFIXES, is_readable
from mindsieve.workspace.folder import MARKER, OWN_NAMES


@dataclass(frozen=True)
class NamedFile:
    path: Path
    source: str
    by_name: bool  # rather than found in a folder or by a glob


@dataclass
class Inputs:
    files: list[NamedFile] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)  # of a kind that no reader takes


def find_inputs(names: Sequence[str], out: Path) -> Inputs:
    found: dict[Path, NamedFile] = {}
    unknown: set[Path] = set()
    own = [out / name for name in OWN_NAMES]
    for name in names:
        readable = False
        for file in _expand(name):
            real = file.path.resolve()
            if any(real.is_relative_to(path) for path in own):
                if file.by_name:
                    raise WrongCall(f"{name} is this workspace's own output, and cannot be its input")
            elif not is_readable(file.path):
                unknown.add(file.path)
            elif not file.path.is_file() or not os.access(real, os.R_OK):
                raise WrongCall(f"{file.path} is not a file that can be read: a pipe, a broken link, or no permission")
            else:
                readable = True
                if file.by_name or real not in found:
                    found[real] = file
        # A shell's `*` brings a README along, which is no reason to refuse the rest.
        if not readable and not Path(name).expanduser().is_file():
            raise WrongCall(f"{name} holds no input files; the known kinds are {', '.join(KNOWN_SUFFIXES)}")
    if names and not found:
        raise WrongCall(f"{names[0]} is of no known kind; the known kinds are {', '.join(KNOWN_SUFFIXES)}")
    return Inputs([found[real] for real in sorted(found, key=lambda real: found[real].path)], sorted(unknown))


def _expand(name: str) -> Iterator[NamedFile]:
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
            yield from (NamedFile(file, folder.name, False) for file in _walk(folder, {folder}))
        elif by_name or not _is_hidden(path):
            # The last name stays unresolved: in a download cache, only the link has the file's suffix.
            yield NamedFile(path.parent.resolve() / path.name, path.name.partition(".")[0], by_name)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise WrongCall(f"cannot list {folder}: {error.strerror}") from None
    for path in entries:
        if _is_hidden(path) or _is_workspace_entry(path):
            continue
        if not path.is_dir():
            yield path
        elif (real := path.resolve()) not in seen:
            seen.add(real)
            yield from _walk(real, seen)


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("_SUCCESS", "__MACOSX")


def _is_workspace_entry(path: Path) -> bool:
    return path.name in OWN_NAMES and (path.parent / MARKER).is_file()
