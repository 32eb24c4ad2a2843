"""Checks a version against its manifest, and reads it as trainers do."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mindsieve.export.megatron import read_megatron
from mindsieve.export.mindrecord import open_mindrecord
from mindsieve.workspace.folder import MARKER, Workspace
from mindsieve.workspace.keys import sha256_of
from mindsieve.workspace.versions import MANIFEST, TRAIN, VALIDATION, counts_of, files_ending, read_manifest

_MISMATCH, _STRAY = "does not match its checksum", "is not in the manifest"


def find_problems(version: Path) -> list[str]:
    try:
        manifest = read_manifest(version)
    except ValueError as error:
        return [f"{MANIFEST} is not valid JSON: {error}"]
    try:
        # Native readers can crash on damaged files, so they only get sound ones.
        return list(_file_problems(version, manifest)) or [
            problem for split in (TRAIN, VALIDATION) for problem in _content_problems(version, manifest, split)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        return [f"{MANIFEST} is not as mindsieve wrote it: {error!r}"]


def repair(version: Path, problems: list[str], discard: bool) -> str:
    """Says what the next step is. With `discard`, it takes the first one."""
    root = version.parent.parent
    if all(problem.endswith(_STRAY) for problem in problems):
        return "Move those files away."
    if not (root / MARKER).exists() or (workspace := Workspace.open(root)).latest.resolve() != version:
        return "Only a workspace's newest version can be made again. Copy this one anew, or use a newer one."
    resume = f"`mindsieve resume {shlex.quote(str(root))}` publishes a whole version under the next number."
    if not any(problem.endswith(_MISMATCH) for problem in problems):
        return f"If a file is missing or the manifest is unreadable, {resume}"
    if not discard:
        return f"To repair it, run `mindsieve verify {shlex.quote(str(root))} --discard`. Then {resume}"
    return f"Removed {', '.join(_discard_damaged(workspace, version))}. Now {resume}"


def _discard_damaged(workspace: Workspace, version: Path) -> list[str]:
    """Removes the damaged files, also where the store links to them. A run sees only sizes, and would trust them."""
    damaged, patterns = [], ("export/results/*/*/{}", "export/tokenizers/*")
    with workspace.lock():
        for name, listed in read_manifest(version)["files"].items():
            if (path := version / name).is_file() and sha256_of(path) != listed["sha256"]:
                stored = [each for pattern in patterns for each in workspace.store.glob(pattern.format(path.name))]
                for link in [*filter(path.samefile, stored), path]:
                    link.unlink()
                damaged.append(name)
    return damaged


def _file_problems(version: Path, manifest: dict[str, Any]) -> Iterator[str]:
    for name, listed in manifest["files"].items():
        if not (version / name).is_file():
            yield f"{name} is missing"
        elif sha256_of(version / name) != listed["sha256"]:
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
                found.update(count(version / name, manifest["models"]["tokenizer"]["eod_id"]))
            except (RuntimeError, ValueError) as error:
                yield f"{name} cannot be read: {error}"
        for what, number in found.items():
            if number != counts[what]:
                files = f"{split} {kind}" if split == VALIDATION else kind
                yield f"the {files} files count {number:,} for {what}, and the manifest {counts[what]:,}"


def _count_mindrecord(path: Path, eod_id: int) -> Counter[str]:
    found = Counter(rows=0, tokens=0, written=0)
    dataset = open_mindrecord([path], columns_list=["input_ids", "attention_mask"], shuffle=False)
    for batch in dataset.padded_batch(64, pad_info={}).create_dict_iterator(num_epochs=1, output_numpy=True):
        mask = batch["attention_mask"] == 1
        inputs = batch["input_ids"][:, : mask.shape[1]][mask]  # a legacy row ends with a label
        found.update(rows=len(mask), tokens=len(inputs), written=int((inputs == eod_id).sum()))
    return found


def _count_megatron(path: Path, eod_id: int) -> Counter[str]:
    ids, offsets = read_megatron(path)
    return Counter(tokens=len(ids), written=int((ids[offsets[1:] - 1] == eod_id).sum()))
