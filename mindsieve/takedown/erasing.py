"""Ends an erasure: removes what else in the workspace can hold the text, and says which versions still do."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mindsieve.documents import Documents
from mindsieve.locations import identity
from mindsieve.mix.lookalikes import Lookalikes
from mindsieve.takedown.fingerprints import Fingerprints
from mindsieve.takedown.signing import fingerprints_of
from mindsieve.takedown.step import LEAST_SIMILARITY
from mindsieve.tuning.answers import Answers
from mindsieve.workspace.folder import SAMPLE, SAMPLE_FOLDER, Workspace
from mindsieve.workspace.garbage import find_garbage, remove
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.takedowns import Takedown, Takedowns
from mindsieve.workspace.versions import read_manifest


@dataclass(frozen=True)
class Holder:
    version: Path
    copy: str | None  # where export.copy_to sent it


def sweep(workspace: Workspace, takedowns: Takedowns) -> None:
    """After the version is published: from then on, nothing that is in use was made from the erased records."""
    shutil.rmtree(workspace.store / "tmp", ignore_errors=True)
    remove(workspace, find_garbage(workspace, []))
    names = [name for each in takedowns.entries if each.erase for name in each.fingerprints]
    erased = Fingerprints.load(workspace, names)
    _withdraw_questions(workspace, erased)
    if ((sample := Workspace(workspace.root / SAMPLE_FOLDER)).store / SAMPLE).exists():
        sample.empty_sample()
        _withdraw_questions(sample, erased)
    takedowns.must_sweep = False
    takedowns.save(workspace)


def _withdraw_questions(workspace: Workspace, erased: Fingerprints) -> None:
    """A review keeps the text that it asked about."""
    answers = Answers(workspace)
    asked = [(key, text) for key, each in answers.questions.items() for text in (each.text, each.other) if text]
    if asked:
        own = fingerprints_of(Documents.of([text for _, text in asked]))
        is_erased = np.isin(own.hashes, erased.hashes)
        lookalikes = Lookalikes.of(np.arange(len(erased.signatures)), erased.signatures)
        for found, _, _ in lookalikes.pairs(own.signatures, LEAST_SIMILARITY):
            is_erased[found] = True
        answers.withdraw({asked[at][0] for at in np.flatnonzero(is_erased)})


def holders(workspace: Workspace, takedown: Takedown) -> list[Holder]:
    """The earlier versions with a crawl drop that it erased from, or with a file that can no longer be searched."""
    searched, found = {file.digest for file in Ledger.load(workspace).files()}, []
    for version in sorted(workspace.versions.glob("[0-9]*")):
        if int(version.name) > takedown.last_version:
            break
        with suppress(OSError, ValueError, KeyError):  # an unreadable manifest proves nothing
            crawl_drops = read_manifest(version)["crawl_drops"]
            digests = {file["xxh3_128"] for each in crawl_drops for file in each["files"]}
            if digests <= searched and not any(each["number"] in takedown.erased_in for each in crawl_drops):
                continue
        dataset = Dataset.of_version(workspace, int(version.name))
        destination = dataset and dataset.recipe["export"].get("copy_to")
        found.append(Holder(version, f"{identity(destination)}/{version.name}" if destination else None))
    return found
