"""Finds a published version, and the files that its manifest names."""

from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.formats.tokenizer_files import Vocabulary
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.versions import MANIFEST, TRAIN, VALIDATION, counts_of, files_ending


def find_version(folder: str | Path) -> Path:
    """A version's folder, given that folder or its workspace. `latest` is resolved, because a new run would move it."""
    path = Path(folder).expanduser()
    is_version = (path / MANIFEST).is_file() and not (path / "latest").is_symlink()
    version = (path if is_version else Workspace.open(path).latest).resolve()
    if not (version / MANIFEST).is_file():
        raise WrongCall(f"{folder} has no published version; repeat its `mindsieve run` command")
    return version


def vocabulary_of(manifest: dict[str, Any]) -> Vocabulary:
    return Vocabulary(**{k: v for k, v in manifest["models"]["tokenizer"].items() if k != "trained_here"})


def mindrecord_files(version: Path, manifest: dict[str, Any], split: str) -> list[str]:
    if split not in (TRAIN, VALIDATION):
        raise WrongCall(f"there is no split {split}; the splits are {TRAIN} and {VALIDATION}")
    if split == VALIDATION and not counts_of(manifest, split).get("written"):
        raise WrongCall(f"{version} has no validation split; mix.validation_share asks for one")
    if not (names := files_ending(manifest, ".mindrecord", split)):
        raise WrongCall(f"{version} has no MindRecord files: nothing was kept, or its recipe does not export them")
    return names
