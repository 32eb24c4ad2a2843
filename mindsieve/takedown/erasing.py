"""Finishes an erasure: deletes whatever else in the store can hold the text, and lists the versions that still do."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import MinHashIndex
from mindsieve.io.hashing import key_of
from mindsieve.layers.export.copying import recorded_copies
from mindsieve.layers.takedown.fingerprints import Fingerprints
from mindsieve.layers.takedown.signing import fingerprints_of, near_copies
from mindsieve.tuning.review import ReviewStore
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.garbage import find_garbage, remove
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.pending import PENDING
from mindsieve.workspace.takedowns import Takedown, Takedowns
from mindsieve.workspace.versions import crawl_drop_keys, read_manifest


def sweep(workspace: Workspace, takedowns: Takedowns) -> None:
    """Deletes unused results and review questions. It runs after publishing, when nothing in use has erased text."""
    shutil.rmtree(workspace.store / "tmp", ignore_errors=True)
    remove(workspace, find_garbage(workspace, []))
    names = [name for each in takedowns.entries if each.erase for name in each.fingerprints]
    erased = Fingerprints.load(workspace, names)
    _withdraw_questions(workspace, erased)
    if sample := workspace.sample():
        _withdraw_questions(sample, erased)
    takedowns.must_sweep = (workspace.store / PENDING).exists()  # an unfinished run's input is not searched yet
    takedowns.save(workspace)


def _withdraw_questions(workspace: Workspace, erased: Fingerprints) -> None:
    """Withdraws the review questions about erased documents, since each keeps a copy of its text."""
    answers = ReviewStore(workspace)
    asked = [(key, text) for key, each in answers.questions.items() for text in (each.text, each.other) if text]
    if asked:
        texts = Documents.of([text for _, text in asked])
        own = fingerprints_of(texts)
        is_erased = np.isin(own.hashes, erased.hashes)
        index = MinHashIndex.of(np.arange(len(erased.sketches)), erased.sketches["signature"])
        found = near_copies(texts, own.sketches["signature"], index, erased.sketches["shingles"].__getitem__)
        is_erased[[place for place, _, _ in found]] = True
        answers.withdraw({asked[at][0] for at in np.flatnonzero(is_erased)})


def earlier_versions_with_text(workspace: Workspace, takedown: Takedown) -> tuple[list[Path], list[str]]:
    """The earlier versions, and copies of versions, that can still hold what the takedown erased.

    A version is left out only if each of its crawl drops is unchanged in the ledger and has never held erased text.
    """
    erased_in = Takedowns.load(workspace).erased_in
    crawl_drops = [each for each in Ledger.load(workspace).crawl_drops if each.number not in erased_in]
    clean_keys = {key_of([file.digest for file in each.files()]) for each in crawl_drops}
    versions, copies = [], recorded_copies(workspace)
    for version in sorted(workspace.versions.glob("[0-9]*")):
        number, held = int(version.name), [""]  # if its manifest cannot be read, it can hold anything
        with suppress(OSError, ValueError, KeyError):
            held = crawl_drop_keys(read_manifest(version))
        versions += [version] * (number <= takedown.last_version and not clean_keys.issuperset(held))
    places = (
        place for place, (number, held) in copies.items() if number <= takedown.last_version and {*held} - clean_keys
    )
    return versions, sorted(places)
