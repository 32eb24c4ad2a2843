"""The global step of `exact` and `near`: locality-sensitive hashing across shards and crawl drops.

1. Sign. Each shard stores a signature for every document, and writes one sorted key for each band of it.
2. Collide. Each partition of the keys finds the buckets in which a document meets another, or an earlier kept one.
3. Link. The buckets of all partitions are joined into one list of candidates.
4. Verify. The candidates' signatures and shingles are read, and `survivors.py` chooses which of them stay.
5. Drop. Each shard drops the others (`Dedup.drop_duplicates`).
6. Index. Once the scoring layers have had their say, the keys of the kept documents are stored for later crawl drops.

Everything that grows with the candidates' text is on disk. Where the job is small, one task does steps 2 to 4.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from mindsieve.config.recipe import Recipe
from mindsieve.config.sources import pattern_mark
from mindsieve.documents import Documents
from mindsieve.engine.filtering import SecondPass
from mindsieve.engine.history import add_index, index_jobs, look_up, write_index
from mindsieve.engine.stream import GlobalStep, Stream
from mindsieve.io.hashing import key_of
from mindsieve.layer import Hit
from mindsieve.layers.dedup.signer import Settings, Signer, source_ranks
from mindsieve.layers.dedup.survivors import Evidence, choose_survivors
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.columns import open_documents, pick, pick_text
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Index, Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import KeyRange, gather, gather_live, partitions, scramble

DUPLICATES = "duplicates.npy"  # three rows: duplicates in rising order, their survivors, and their similarity's bits
NEW = 1 << 62  # set in the references of this crawl drop's documents, which therefore sort after the kept ones
CANDIDATES_A_TASK = 50_000
_CANDIDATES_AN_OPENING = 50  # what it costs to open a shard
_MOST_SHARDS_ALONE = 256  # among which one task looks for the text of all candidates
# Bare values, one document after the other, so that the files of several tasks can be joined end to end.
_EVIDENCE = {
    "fingerprints": np.uint16,
    "shingles": np.uint32,
    "counts": np.int64,
    "completeness": np.int64,
    "ranks": np.int32,
}

Result = TypeVar("Result", bound=JobResult)


class Dedup(GlobalStep[Settings]):
    signer_type: type[Signer[Any]]
    can_merge_indexes = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.signer = self.signer_type(settings)
        self.version, self.models, self.priority = self.signer.version, self.signer.models, settings.source_priority

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        """One list of preferred sources holds for both layers, or one would drop the copy that the other keeps."""
        layer = super().from_recipe(recipe)
        lists = (section.source_priority for section in (recipe.exact, recipe.near) if section.enabled)
        layer.priority = layer.priority or next(filter(None, lists), [])
        return layer

    def run(self, stream: Stream) -> None:
        stream.through([self.signer])
        found = self.find_duplicates(stream, [shard.only(self.name) for shard in stream.shards])
        folders = [stream.runner.workspace.store / result.folder for result in found]
        stream.through(
            [SecondPass(self.signer, partial(self.drop_duplicates, folders), [each.name for each in folders])]
        )

    def find_duplicates(self, stream: Stream, shards: list[Shard]) -> list[JobResult]:
        """Each result's folder has a DUPLICATES file."""
        runner, signer = stream.runner, self.signer
        known = {number: shard.only(self.name) for number, shard in stream.history.shards.items()}
        known |= {shard.number: shard for shard in shards}
        # With one key for each document, no cluster crosses a partition, and no text is read.
        if signer.bands == 1 or (len(self._partitions(shards)) == 1 and len(known) <= _MOST_SHARDS_ALONE):
            return self.by_partition(stream, shards, "resolve", partial(_resolve, signer, self.priority, known, shards))

        collided = self.by_partition(stream, shards, "collide", partial(_collide, self.name, shards))
        buckets = [result.folder for result in collided]
        (linked,) = runner.run([self._job(shards, "link", "all", buckets, partial(_link, buckets))])
        jobs = []
        for numbers, span in _split_among_tasks(linked.shards):
            own = {number: known[number] for number in numbers}
            work = partial(_gather_evidence, signer, self.priority, own, linked.folder, span)
            jobs.append(
                self._job(shards, "evidence", f"from-{span.start}", (linked.folder, span.start, span.stop), work)
            )
        pieces = [result.folder for result in runner.run(jobs)]
        verify = partial(_verify_joined, signer, linked.folder, pieces)
        return runner.run([self._job(shards, "resolve", "all", (linked.folder, pieces), verify)])

    def drop_duplicates(self, folders: Sequence[Path], documents: Documents) -> Iterator[Hit]:
        """This is where a document is dropped as `exact.duplicate` or `near.duplicate`."""
        dropped, (survivors, similarities) = np.zeros(len(documents), bool), np.zeros((2, len(documents)), np.int64)
        for places, found in duplicates_among(documents, folders):
            dropped[places], survivors[places], similarities[places] = True, *found
        yield Hit("duplicate", dropped, similarities.view(np.float64), self.signer.likeness.threshold, survivors)

    def index_jobs(self, stream: Stream, shards: list[Shard], keys: int, inputs: str) -> list[Job[JobResult]]:
        return index_jobs(self.name, shards, keys, inputs, lambda part: partial(_index, self.name, shards, part))

    def by_partition(self, stream: Stream, shards: list[Shard], step: str, work: Callable[..., Result]) -> list[Result]:
        """`work` is given the earlier crawl drops' indexes that overlap a partition, and its range of keys."""
        indexes = partial(stream.history.folders, self.name)
        inputs = key_of(step, [(each.number, each.sorted_keys[self.name], each.live_key) for each in shards])
        inputs = key_of(inputs, indexes(), self.priority, *pattern_mark(self.priority))
        jobs = [
            self._job(
                shards, step, f"partition-{at}", (inputs, part.first, part.last), partial(work, indexes(part), part)
            )
            for at, part in enumerate(self._partitions(shards))
        ]
        return stream.runner.run(jobs)

    def _partitions(self, shards: list[Shard]) -> list[KeyRange]:
        return partitions(self.signer.bands * sum(shard.live_count for shard in shards))

    def _job(
        self, shards: list[Shard], step: str, part: str, inputs: object, work: Callable[[Workspace, Path], Result]
    ) -> Job[Result]:
        return Job(self.name, step, f"{crawl_drop_of(shards)}/{part}", key_of(step, inputs), work)


def _resolve(
    signer: Signer[Any],
    priority: list[str],
    known: dict[int, Shard],
    shards: Sequence[Shard],
    indexes: list[str],
    part: KeyRange,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """Steps 2 to 4 in one task."""
    candidates = link([collide(workspace, signer.name, shards, indexes, part)])
    _write_evidence(signer, priority, known, candidates.flagged, workspace, folder)
    return _verify(signer, candidates, folder)


# 2. Collide


class Buckets(NamedTuple):
    """Bucket i has the next sizes[i] members. They are references to documents, flagged with NEW where it applies."""

    members: np.ndarray
    sizes: np.ndarray


def collide(
    workspace: Workspace, layer: str, shards: Sequence[Shard], indexes: Sequence[str], part: KeyRange
) -> Buckets:
    """A bucket for each key in `part` that a document of the shards shares with another, there or in the indexes."""
    keys, references = gather(workspace, layer, shards, part)
    order = keys.argsort()
    keys = keys[order]
    starts = np.ones(len(keys) + 1, bool)
    starts[1:-1] = keys[1:] != keys[:-1]
    old_keys, old_references = look_up(workspace, indexes, keys[starts[:-1]])
    shared = ~(starts[:-1] & starts[1:])
    shared[keys.searchsorted(old_keys)] = True
    keys, members = np.append(keys[shared], old_keys), np.append(references[order[shared]] | NEW, old_references)
    order = keys.argsort(kind="stable")  # merges the sorted runs
    return Buckets(members[order], _runs(keys[order]))


def _collide(
    layer: str, shards: Sequence[Shard], indexes: list[str], part: KeyRange, workspace: Workspace, folder: Path
) -> JobResult:
    _save(folder, collide(workspace, layer, shards, indexes, part))
    documents = sum(shard.live_count for shard in shards)
    return JobResult(documents, documents)


# 3. Link


class Candidates(NamedTuple):
    """Entry i puts the document flagged[owners[i]] in buckets[i]. Both `flagged` and `owners` rise."""

    flagged: np.ndarray
    owners: np.ndarray
    buckets: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Linked(JobResult):
    shards: list[tuple[int, int]]  # as `_by_shard` gives them


def link(partitions: Iterable[Buckets]) -> Candidates:
    """Of buckets with the same members only one is kept, since two copies meet in most of their bands."""
    seen, all_members, all_sizes = np.empty(0, np.uint64), [], []
    for members, sizes in partitions:
        digests = np.add.reduceat(scramble(members.view(np.uint64) + np.uint64(1)), sizes.cumsum() - sizes)
        digests, firsts = np.unique(digests, return_index=True)
        places = seen.searchsorted(digests)
        is_new, wanted = seen.searchsorted(digests, "right") == places, np.zeros(len(sizes), bool)
        wanted[firsts[is_new]] = True
        seen = np.insert(seen, places[is_new], digests[is_new])
        all_members.append(members[wanted.repeat(sizes)])
        all_sizes.append(sizes[wanted])
    members, sizes = np.concatenate(all_members), np.concatenate(all_sizes)
    del seen, all_members, all_sizes
    order = members.argsort()
    members.sort()
    entries = _runs(members)
    flagged = members[entries.cumsum() - 1]
    del members
    buckets = np.arange(len(sizes)).repeat(sizes)[order]
    return Candidates(flagged, np.arange(len(flagged)).repeat(entries), buckets)


def _link(collided: list[str], workspace: Workspace, folder: Path) -> Linked:
    _save(folder, candidates := link(Buckets(*_load(workspace.store / name, Buckets)) for name in collided))
    count = len(candidates.flagged)
    return Linked(count, count, shards=_by_shard(candidates.flagged))


def _by_shard(flagged: np.ndarray) -> list[tuple[int, int]]:
    """(Shard number, how many) for each run of candidates. A shard with replacement copies has two runs."""
    counts = _runs(flagged >> ROW_BITS)
    return list(zip(((flagged[counts.cumsum() - 1] & ~NEW) >> ROW_BITS).tolist(), counts.tolist(), strict=True))


# 4. Verify


def _split_among_tasks(runs: list[tuple[int, int]]) -> Iterator[tuple[list[int], slice]]:
    """The shards of each task, and its span of the candidates."""
    numbers, start, stop = [], 0, 0
    for number, count in runs:
        numbers.append(number)
        stop += count
        if stop - start + _CANDIDATES_AN_OPENING * len(numbers) >= CANDIDATES_A_TASK:
            yield numbers, slice(start, stop)
            numbers, start = [], stop
    if numbers:
        yield numbers, slice(start, stop)


def _gather_evidence(
    signer: Signer[Any],
    priority: list[str],
    shards: dict[int, Shard],
    linked: str,
    span: slice,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    flagged = Candidates(*_load(workspace.store / linked, Candidates)).flagged[span]
    _write_evidence(signer, priority, shards, flagged, workspace, folder)
    return JobResult(len(flagged), len(flagged))


def _write_evidence(
    signer: Signer[Any],
    priority: Sequence[str],
    shards: Mapping[int, Shard],
    flagged: np.ndarray,
    workspace: Workspace,
    folder: Path,
) -> None:
    def column(shard: Shard, rows: np.ndarray, name: str) -> pa.Array:
        return pick_text(workspace, shard, rows) if name == "text" else pick(workspace, shard, name, rows)

    with ExitStack() as stack:  # written, since a mapping crashes on a full disk
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _EVIDENCE}
        for number, count in _by_shard(flagged):
            own, flagged = flagged[:count], flagged[count:]
            shard, rows = shards[number], own & ROW_MASK
            picked = Documents(cache(partial(column, shard, rows)), np.arange(count))
            files["fingerprints"].write(signer.as_matrix(picked.column(signer.column)).data)
            for contents in signer.contents(picked):
                for name, values in contents._asdict().items():
                    files[name].write(values.data)
            ranks = source_ranks(open_documents(workspace, shard, rows), priority if own[0] & NEW else [])
            files["ranks"].write(ranks.data)


def _verify_joined(
    signer: Signer[Any], linked: str, pieces: list[str], workspace: Workspace, folder: Path
) -> JobResult:
    for name in _EVIDENCE:
        with (folder / name).open("wb") as whole:
            for piece in pieces:
                with checked(workspace.store / piece / name).open("rb") as file:
                    shutil.copyfileobj(file, whole, 1 << 20)
    return _verify(signer, Candidates(*_load(workspace.store / linked, Candidates)), folder)


def _verify(signer: Signer[Any], candidates: Candidates, folder: Path) -> JobResult:
    """Replaces the evidence in the folder with the duplicates."""
    signatures, shingles, counts, completeness, ranks = (_take(folder / name, kind) for name, kind in _EVIDENCE.items())
    flagged, owners, buckets = candidates
    evidence = Evidence(signatures.reshape(-1, signer.signature_bytes // 2), shingles, np.append(0, counts.cumsum()))
    settled = int(flagged.searchsorted(NEW))
    order = np.append(np.arange(settled), settled + np.lexsort((-completeness[settled:], ranks[settled:])))
    survivors, similarities = choose_survivors(owners, buckets, order, settled, evidence, signer.likeness)
    copies = np.flatnonzero(survivors >= 0)
    found = flagged[copies] & ~NEW, flagged[survivors[copies]] & ~NEW, similarities[copies].view(np.int64)
    np.save(folder / DUPLICATES, np.stack(found))
    new = len(flagged) - settled
    return JobResult(new, new - len(copies), {"duplicate": len(copies)})


def _take(scratch: Path, kind: type) -> np.ndarray:
    """Deletes the file, and returns its values, which stay mapped. An empty file cannot be mapped."""
    values: np.ndarray = np.asarray(np.memmap(scratch, kind, "r+")) if scratch.stat().st_size else np.empty(0, kind)
    scratch.unlink()
    return values


# 5. Drop


def duplicates_among(documents: Documents, folders: Sequence[Path]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each folder, the places of its duplicates among the documents, and the other rows of its file for them."""
    first = documents.shard_number << ROW_BITS
    for folder in folders:
        found = map_array(folder / DUPLICATES)
        own = found[:, slice(*found[0].searchsorted([first, first + (1 << ROW_BITS)]))]
        yield documents.rows.searchsorted(own[0] - first), own[1:]


# 6. Index


def index_kept(stream: Stream, layers: Sequence[Dedup[Any]]) -> None:
    """Only kept documents block later ones, so a text that a filter drops never takes its later copies along."""
    shards = stream.shards
    if kept := sum(shard.live_count for shard in shards):
        planned = []
        for layer in layers:
            inputs = key_of([(shard.number, shard.sorted_keys[layer.name], shard.live_key) for shard in shards])
            own = [shard.only(layer.name) for shard in shards]
            planned.append(layer.index_jobs(stream, own, layer.signer.bands * kept, inputs))
        results = iter(stream.runner.run([job for jobs in planned for job in jobs]))
        for layer, jobs in zip(layers, planned, strict=True):
            index = Index(layer.signer.bands * kept, [result.folder for result in islice(results, len(jobs))])
            stream.history = add_index(
                stream.runner, layer.name, shards, index, stream.history, layer.can_merge_indexes
            )
    stream.history = stream.history.with_shards(shards, stream.history.indexes)


def _index(layer: str, shards: Sequence[Shard], part: KeyRange, workspace: Workspace, folder: Path) -> JobResult:
    pieces = [gather_live(workspace, layer, shard, part) for shard in shards]
    write_index(folder, *(np.concatenate(arrays) for arrays in zip(*pieces, strict=True)))
    documents = sum(shard.live_count for shard in shards)
    return JobResult(documents, documents)


def _save(folder: Path, arrays: Buckets | Candidates) -> None:
    for name, values in arrays._asdict().items():
        np.save(folder / f"{name}.npy", values)


def _load(folder: Path, kind: type[Buckets | Candidates]) -> list[np.ndarray]:
    return [map_array(folder / f"{name}.npy") for name in kind._fields]


def _runs(values: np.ndarray) -> np.ndarray:
    """The lengths of the runs of equal values."""
    edges = np.ones(len(values) + 1, bool)
    edges[1:-1] = values[1:] != values[:-1]
    return np.diff(np.flatnonzero(edges))
