"""What `mindsieve verify` does: finds damaged files, and with `--discard` prepares their repair.

It checks a version against its manifest, reads it as trainers do, and checks the store behind it.
"""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.formats.megatron import read_megatron
from mindsieve.formats.mindrecord import open_mindrecord
from mindsieve.formats.tokenizer_files import Vocabulary
from mindsieve.io.hashing import sha256_of
from mindsieve.query.version_files import vocabulary_of
from mindsieve.workspace import damaged_files as damage
from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.damaged_files import find_damaged, stored_files
from mindsieve.workspace.folder import MARKER, Workspace
from mindsieve.workspace.migration import changing
from mindsieve.workspace.state import DATASET, Dataset
from mindsieve.workspace.versions import DISCARDED, MANIFEST, TRAIN, VALIDATION, counts_of, files_ending, read_manifest

_MISMATCH, _STRAY = "does not match its checksum", "is not in the manifest"


def find_problems(version: Path) -> list[str]:
    try:
        manifest = read_manifest(version)
    except ValueError as error:
        return [f"{MANIFEST} is not valid JSON: {error}"]
    try:
        # Native readers can crash on damaged files, so they only get intact ones.
        return list(_file_problems(version, manifest)) or [
            problem for split in (TRAIN, VALIDATION) for problem in _content_problems(version, manifest, split)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        return [f"{MANIFEST} is not as mindsieve wrote it: {error!r}"]


def find_damage_in_store(folder: str) -> list[Path]:
    """The store's damaged files, and those that the dataset needs and lacks. Empty if the folder is only a version."""
    if not Workspace.is_at(folder):
        return []
    found = find_damaged(stored_files(workspace := Workspace.open(folder)))
    dataset = None if workspace.store / DATASET in found else Dataset.load(workspace)
    needed = [workspace.store / name for shard in (dataset.shards if dataset else []) for name in shard.files()]
    return found + [path for path in needed if not path.exists()]


def repair(version: Path, problems: list[str], in_store: list[Path], discard: bool) -> str:
    """Returns advice on the next step. With `discard`, it first removes what is damaged, so that `resume` makes it
    again.
    """
    root, is_damaged = version.parent.parent, not all(problem.endswith(_STRAY) for problem in problems)
    if not is_damaged and not in_store:
        return "Move those files away."
    if not (root / MARKER).exists() or (workspace := Workspace.open(root)).latest.resolve() != version:
        return "Only a workspace's newest version can be made again. Copy this one anew, or use a newer one."
    if lost := [each for each in map(DamagedResult, in_store) if each.is_unrecoverable]:
        return f"{lost[0]}."
    outcome = (
        "publishes a whole version under the next number"
        if is_damaged
        else "makes them again, records from their raw files"
    )
    resume = f"`mindsieve resume {shlex.quote(str(root))}` {outcome}."
    if not discard:
        return f"To repair it, run `mindsieve verify {shlex.quote(str(root))} --discard`. Then {resume}"
    with changing(workspace):
        for path in in_store + (_discard_files(workspace, version) if is_damaged else []):
            damage.discard(workspace, path)
        if is_damaged:
            workspace.write_json(DISCARDED, version.name)
            (workspace.store / damage.SHARED_DAMAGE).touch()
    return f"Discarded what is damaged. Now {resume}"


def _discard_files(workspace: Workspace, version: Path) -> list[Path]:
    """Removes the version's damaged files, and returns the store's hard links to them.

    If every checksum matches, the files were written from bad token ids, so all that `export` has stored is returned.
    """
    exported = [path for path in workspace.store.glob("export/*/*/**/*") if path.is_file() and path.name != "model"]
    try:
        listed = read_manifest(version)["files"]
        damaged = [version / name for name in listed if not _matches(version / name, listed[name])]
    except (ValueError, KeyError, TypeError):
        return []
    shared = {path.stat().st_ino for path in damaged if path.exists()}
    for path in damaged:
        path.unlink(missing_ok=True)
    return [path for path in exported if not damaged or path.stat().st_ino in shared]


def _matches(path: Path, listed: dict[str, Any]) -> bool:
    return path.is_file() and sha256_of(path) == listed["sha256"]


def _file_problems(version: Path, manifest: dict[str, Any]) -> Iterator[str]:
    for name, listed in manifest["files"].items():
        if not (version / name).is_file():
            yield f"{name} is missing"
        elif not _matches(version / name, listed):
            yield f"{name} {_MISMATCH}"
    for path in sorted(version.glob("*/**/*")):  # trainers read whatever lies in a format's folder
        if path.is_file() and str(path.relative_to(version)) not in manifest["files"]:
            yield f"{path.relative_to(version)} {_STRAY}"


def _content_problems(version: Path, manifest: dict[str, Any], split: str) -> Iterator[str]:
    counts = counts_of(manifest, split)
    for kind, suffix, count in (
        ("MindRecord", ".mindrecord", _count_mindrecord),
        ("Megatron", ".idx", _count_megatron),
    ):
        found: Counter[str] = Counter()
        for name in files_ending(manifest, suffix, split):
            try:
                found.update(count(version / name, vocabulary_of(manifest)))
            except (RuntimeError, ValueError) as error:
                yield f"{name} cannot be read: {error}"
        for what, number in found.items():
            if number != counts[what]:
                files = f"{split} {kind}" if split == VALIDATION else kind
                yield f"the {files} files count {number:,} for {what}, and the manifest {counts[what]:,}"


def _count_mindrecord(path: Path, vocabulary: Vocabulary) -> Counter[str]:
    found = Counter(rows=0, tokens=0, written=0)
    dataset = open_mindrecord([path], columns_list=["input_ids", "attention_mask"], shuffle=False)
    for batch in dataset.padded_batch(64, pad_info={}).create_dict_iterator(num_epochs=1, output_numpy=True):
        _check_ids(batch["input_ids"], vocabulary)
        mask = batch["attention_mask"] == 1
        inputs = batch["input_ids"][:, : mask.shape[1]][mask]  # a legacy row ends with a label
        found.update(rows=len(mask), tokens=len(inputs), written=int((inputs == vocabulary.eod_id).sum()))
    return found


def _count_megatron(path: Path, vocabulary: Vocabulary) -> Counter[str]:
    ids, offsets = read_megatron(path)
    _check_ids(ids, vocabulary)
    return Counter(tokens=len(ids), written=int((ids[offsets[1:] - 1] == vocabulary.eod_id).sum()))


def _check_ids(ids: np.ndarray, vocabulary: Vocabulary) -> None:
    for extreme in (ids.min(initial=0), ids.max(initial=0)):
        if not 0 <= extreme < vocabulary.size:
            raise ValueError(f"it has the id {extreme:,}, and the vocabulary has {vocabulary.size:,} entries")
