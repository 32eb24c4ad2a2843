"""Records which documents published versions have trained on and held out, so that none ever changes sides.

The record lies in store/splits, survives `gc`, and holds no text. A document is known by its identity, a hash that no
setting changes, and by the MinHash signature of its published text, which finds its near duplicates.

Signing takes time, so training documents are signed only when it is needed: before new documents are held out, or when
they leave the training data. Until then, the newest version keeps their text in the store. Files that `gc` has already
removed are skipped.

A document is taken for a new one only if its identity and its text both change at once, for example if it returns in
another file and `clean` now rewrites most of it.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import xxhash

from mindsieve.config.errors import RunFailed
from mindsieve.config.mix import MixSettings
from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import PERMUTATIONS, as_signatures, signatures_of
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.workspace.checksums import DamagedResult, checked, write_checksums
from mindsieve.workspace.columns import live_rows, open_documents, pick
from mindsieve.workspace.folder import SAMPLE, Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.old_formats import mix_section
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.state import Dataset, dataset_file
from mindsieve.workspace.versions import TRAIN, VALIDATION

SPLITS = "splits"
SIGNED = "signed"  # beside TRAIN and VALIDATION: the signatures of training documents
_STATE = f"{SPLITS}/state.json"
_BACKUP = ".spare"  # each entry is written twice, since no run could make it again
_SHARDS_PER_JOB = 8


@dataclass(frozen=True)
class SplitHistory:
    """The record as a run sees it. An entry is a file with the documents that one shard had in one split."""

    workspace: Workspace
    round: int  # a higher mix.validation_round starts an empty record
    versions: list[Dataset]  # of this round, whose training documents may be unsigned: as a rule, the newest alone

    @classmethod
    def load(cls, workspace: Workspace, settings: MixSettings) -> "SplitHistory":
        """Brings the record up to date. A round below the workspace's is ignored: it may be another recipe's."""
        if (workspace.store / SAMPLE).exists():  # nobody trains on a sample
            return cls(workspace, 1, [])
        state = _State.load(workspace)
        versions = list(_published(workspace, state.version))
        # A version is unrecorded if its run was killed just after publishing, or if the workspace has no record yet.
        for dataset in versions:
            if _round_of(dataset) > state.round:
                state, versions = _State(_round_of(dataset), dataset.version), versions[versions.index(dataset) :]
                state.save(workspace)
            _record_splits(workspace, state.round, dataset)
        if settings.validation_round > state.round:
            return cls(workspace, settings.validation_round, [])
        return cls(workspace, state.round, versions)

    def entries(self, kind: str) -> list[str]:
        """The files of TRAIN, VALIDATION or SIGNED, as paths in the store."""
        folder = _folder(self.round, kind)
        return sorted(f"{folder}/{path.name}" for path in (self.workspace.store / folder).glob("*.npz"))

    def sign(self, runner: Runner, staying: Sequence[Shard] = ()) -> None:
        """Signs the published training documents, except those that are still training data in the `staying` shards."""
        now, signed = {shard.records: shard for shard in staying}, dict[str, list[str]]()
        for name in self.entries(SIGNED):
            signed.setdefault(Path(name).name.partition("-")[0], []).append(name)
        work, planned = [], dict[str, list[np.ndarray]]()
        for shard in (shard for dataset in self.versions if _has_splits(dataset) for shard in dataset.shards):
            successor, stem = now.get(shard.records), key_of(shard.records)
            if successor and _selection(successor) == _selection(shard):
                continue
            with suppress(FileNotFoundError):
                done = [read_entry(self.workspace, name, "rows") for name in signed.get(stem, [])]
                done += [_rows(self.workspace, successor, TRAIN)] if successor else []
                rows = _rows(self.workspace, shard, TRAIN)
                rows = rows[~np.isin(rows, np.concatenate([rows[:0], *done, *planned.get(stem, [])]))]
                if len(rows):
                    planned.setdefault(stem, []).append(rows)
                    name = f"{stem}-{xxhash.xxh3_64_hexdigest(rows.tobytes())}.npz"
                    work.append((shard, rows, f"{_folder(self.round, SIGNED)}/{name}"))
        jobs = [
            Job("mix", "sign published", f"shards-{at}", key_of([name for *_, name in some]), partial(_sign, some))
            for at in range(0, len(work), _SHARDS_PER_JOB)
            for some in [work[at : at + _SHARDS_PER_JOB]]
        ]
        if jobs:
            runner.run(jobs)


def record_version(workspace: Workspace, dataset: Dataset) -> None:
    """Records a version that has just been published. Its run has already signed the documents that it left out."""
    if (workspace.store / SAMPLE).exists():
        return
    state = _State(max(_State.load(workspace).round, _round_of(dataset)), dataset.version)
    _record_splits(workspace, state.round, dataset)
    state.save(workspace)


def identities_of(documents: Documents) -> np.ndarray:
    """Hashes each record's file, id and shuffle key. That key stands for its position and size."""
    files = documents.column("file").dictionary_encode()
    seeds = np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in files.dictionary.to_pylist()], np.uint64)
    seeds = seeds[files.indices.to_numpy()] ^ documents.shuffle_keys
    ids = documents.column("id").cast("large_binary").to_pylist()
    return np.fromiter(map(xxhash.xxh3_64_intdigest, ids, seeds.tolist()), np.uint64, len(ids)).view(np.int64)


def read_entry(workspace: Workspace, name: str, column: str) -> np.ndarray:
    for copy in (name, name + _BACKUP):
        with suppress(DamagedResult), np.load(checked(workspace.store / copy)) as entry:
            return entry[column]
    advice = "restore it from a backup, or start the splits afresh with a higher mix.validation_round"
    raise RunFailed(f"{workspace.store / name} is damaged; {advice}")


@dataclass(frozen=True)
class _State:
    round: int = 1
    version: int = 0  # the newest that is recorded; earlier ones need not be read again

    @classmethod
    def load(cls, workspace: Workspace) -> "_State":
        return cls(**workspace.read_json(_STATE) or {})

    def save(self, workspace: Workspace) -> None:
        workspace.write_json(_STATE, self)
        for folder in (workspace.store / SPLITS).glob("round-*"):
            if folder.name != f"round-{self.round}":
                shutil.rmtree(folder)


def _folder(number: int, kind: str) -> str:
    return f"{SPLITS}/round-{number}/{kind}"


def _published(workspace: Workspace, first: int) -> Iterator[Dataset]:
    newest = Dataset.load(workspace)
    for number in range(max(first, 1), newest.version + 1 if newest else 0):
        is_newest = newest and number == newest.version and not newest.held
        with suppress(DamagedResult):  # what was recorded when it was published has to do
            if dataset := newest if is_newest else Dataset.load(workspace, dataset_file(number)):
                yield dataset


def _round_of(dataset: Dataset) -> int:
    return mix_section(dataset.recipe)["validation_round"]


def _has_splits(dataset: Dataset) -> bool:
    """Without `export` and `mix`, a version has no training data."""
    return dataset.recipe["export"]["enabled"] or mix_section(dataset.recipe)["enabled"]


def _selection(shard: Shard) -> str:
    """A key that changes whenever the rows of either split do."""
    splits = shard.measurement_of("split")
    return key_of(shard.records, shard.live_key, splits and splits.key)


def _rows(workspace: Workspace, shard: Shard, split: str) -> np.ndarray:
    rows = live_rows(workspace, shard)
    if shard.measurement_of("split"):
        return rows[pc.equal(pick(workspace, shard, "split", rows), split).to_numpy(zero_copy_only=False)]
    return rows if split == TRAIN else rows[:0]


def _record_splits(workspace: Workspace, number: int, dataset: Dataset) -> None:
    for shard in dataset.shards if _has_splits(dataset) else []:
        name = f"{key_of(_selection(shard), shard.measurement_of('split') and shard.text_key)}.npz"
        train, validation = (workspace.store / _folder(number, split) / name for split in (TRAIN, VALIDATION))
        if train.exists():  # which is written last
            continue
        with suppress(FileNotFoundError):
            if len(rows := _rows(workspace, shard, VALIDATION)):
                identities = identities_of(open_documents(workspace, shard, rows))
                _write(workspace, validation, identities=identities, signatures=_signatures(workspace, shard, rows))
            documents = open_documents(workspace, shard, _rows(workspace, shard, TRAIN))
            _write(workspace, train, identities=identities_of(documents))


def _sign(work: list[tuple[Shard, np.ndarray, str]], workspace: Workspace, folder: Path) -> JobResult:
    files = {}
    for shard, rows, name in work:
        with suppress(FileNotFoundError):
            _write(workspace, workspace.store / name, rows=rows, signatures=_signatures(workspace, shard, rows))
            files[name] = (workspace.store / name).stat().st_size
    count = sum(len(rows) for _, rows, _ in work)
    return JobResult(count, count, files=files)


def _signatures(workspace: Workspace, shard: Shard, rows: np.ndarray) -> np.ndarray:
    if shard.measurement_of("mix_signature"):
        return as_signatures(pick(workspace, shard, "mix_signature", rows))
    batches = open_documents(workspace, shard, rows).batches()
    return np.concatenate([np.empty((0, PERMUTATIONS), np.uint32), *(signatures_of(batch.units) for batch in batches)])


def _write(workspace: Workspace, target: Path, **columns: np.ndarray) -> None:
    for copy in (target.with_name(target.name + _BACKUP), target):
        with workspace.writing(copy) as path, path.open("wb") as file:
            np.savez(file, allow_pickle=False, **columns)
            file.flush()
            write_checksums(path)
