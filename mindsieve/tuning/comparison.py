"""Compares two versions, of one workspace or of two: settings, funnel, and the documents that changed sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.query.corpus import Corpus
from mindsieve.query.version_files import find_version
from mindsieve.recipes.changes import changes
from mindsieve.tuning.outcomes import KEPT, SHOWN, Outcomes, by_place
from mindsieve.workspace.folder import MARKER, Workspace
from mindsieve.workspace.sorted_keys import scramble
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import MANIFEST, read_manifest, version_folder

_ABOUT = ("name", "version", "note")


@dataclass(frozen=True)
class Version:
    """A published version, which may have been copied out of its workspace."""

    folder: Path

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            manifest = read_manifest(self.folder)
            return {key: manifest[key] for key in ("version", "recipe", "counts")}
        except (ValueError, KeyError, TypeError):
            raise WrongCall(f"{self.folder / MANIFEST} is damaged, or was not written by mindsieve") from None

    @cached_property
    def outcomes(self) -> Outcomes | str:
        """The outcomes of its documents, or a sentence that says why they cannot be read."""
        root, number = self.folder.parent.parent, self.manifest["version"]
        if not (root / MARKER).is_file():
            return f"{self.folder} is outside its workspace, which holds the documents"
        workspace = Workspace.open(root)
        if (dataset := Dataset.of_version(workspace, number)) is None:
            return f"the workspace kept no record of the documents of {self.folder}"
        if not all((workspace.store / name).exists() for shard in dataset.shards for name in shard.files()):
            return f"`mindsieve gc` has removed columns of {self.folder}; a run with its recipe makes them again"
        return Outcomes(Corpus(root, dataset))

    def about(self) -> dict[str, Any]:
        recipe, counts = self.manifest["recipe"], self.manifest["counts"]
        return {
            "path": str(self.folder),
            "version": self.manifest["version"],
            "recipe": {name: recipe.get(name) for name in _ABOUT},
            **{name: counts.get(name) for name in ("read", "kept", "tokens", "dropped")},
        }


def find_versions(folder: str, others: Sequence[str]) -> tuple[Version, Version]:
    """A workspace alone stands for its last two versions, and with one number for that one and the newest."""
    if len(others) == 1 and not others[0].isdecimal():
        return Version(find_version(folder)), Version(find_version(others[0]))
    if len(others) > 2 or not all(each.isdecimal() for each in others):
        raise WrongCall("diff takes two workspaces or versions, or one workspace and up to two version numbers")
    workspace = Workspace.open(folder)
    known = sorted(int(path.name) for path in workspace.versions.glob("*") if path.name.isdecimal())
    numbers = [*map(int, others), *known[-1:]][:2] if others else known[-2:]
    if len(numbers) < 2 or not set(numbers) <= set(known):
        raise WrongCall(f"diff needs two versions, and those of {folder} are: {', '.join(map(str, known)) or 'none'}")
    before, after = (Version(version_folder(workspace, number)) for number in numbers)
    return before, after


def compare(before: Version, after: Version, examples: int) -> dict[str, Any]:
    changed = changes(before.manifest["recipe"], after.manifest["recipe"])
    obstacles = _obstacles(before, after)
    return {
        "before": before.about(),
        "after": after.about(),
        "changes": [each._asdict() for each in changed if each.setting not in _ABOUT],
        "documents": None if obstacles else Moves(before, after).summary(examples),
        "caveats": [f"The documents cannot be compared: {each}." for each in obstacles],
    }


class Moves:
    """The documents that one version keeps and the other does not.

    `lost` and `gained` were read by both versions. `removed` and `added` were read by only one.
    """

    def __init__(self, before: Version, after: Version) -> None:
        old, new = before.outcomes, after.outcomes
        if isinstance(old, str) or isinstance(new, str):
            raise WrongCall(f"the documents cannot be compared: {_obstacles(before, after)[0]}")
        _, in_old, in_new = np.intersect1d(_identities(old), _identities(new), assume_unique=True, return_indices=True)
        self.sides: dict[str, tuple[Outcomes, np.ndarray]] = {}
        for moved, alone, outcomes, own, others in (
            ("lost", "added", new, in_new, old.codes[in_old]),
            ("gained", "removed", old, in_old, new.codes[in_new]),
        ):
            is_shared, is_kept_there = np.zeros((2, len(outcomes.codes)), bool)
            is_shared[own], is_kept_there[own] = True, others == KEPT
            self.sides[moved] = outcomes, is_kept_there & (outcomes.codes != KEPT)
            self.sides[alone] = outcomes, ~is_shared & (outcomes.codes == KEPT)

    def summary(self, examples: int) -> dict[str, Any]:
        (new, lost), (old, gained) = self.sides["lost"], self.sides["gained"]
        return {
            **{side: int(np.count_nonzero(chosen)) for side, (_, chosen) in self.sides.items()},
            "lost_by": new.count(new.codes[lost]),
            "gained_from": old.count(old.codes[gained]),
            "examples": {
                side: list(by_place(outcomes.tables(outcomes.examples([chosen], examples)[0], SHOWN)).values())
                for side, (outcomes, chosen) in self.sides.items()
            },
        }

    def documents(self, side: str) -> Iterator[pa.Table]:
        """The documents of one side, with the reason of the version that drops them."""
        outcomes, chosen = self.sides[side]
        return (table for _, table in outcomes.tables(np.flatnonzero(chosen), SHOWN))


def _obstacles(*versions: Version) -> list[str]:
    return list(dict.fromkeys(each.outcomes for each in versions if isinstance(each.outcomes, str)))


def _identities(outcomes: Outcomes) -> np.ndarray:
    """A hash of file name, position, size and id, which stays the same if files are moved or sharded differently."""
    import pandas as pd

    everything = outcomes.documents(np.ones(len(outcomes.codes), bool))
    pieces = (each.shuffle_keys ^ pd.util.hash_array(each.values("id"), categorize=False) for _, each in everything)
    hashes = pd.Series(np.concatenate([np.empty(0, np.uint64), *pieces]))
    return scramble(hashes.to_numpy()) + hashes.groupby(hashes).cumcount().to_numpy(np.uint64)  # a file can come twice
