"""Chooses the validation split, and keeps its documents and their near duplicates out of the training data.

Each crawl drop in turn adds to the split, in four steps:

1. `ValidationFilter` stores a MinHash signature of each document's final text.
2. `_pick_candidates` draws several times as many documents as the split lacks.
3. `_search` finds the candidates that have near duplicates, and `_select` takes the split from the best of them.
4. `ValidationFilter` drops the near duplicates of the documents that are, or once were, held out.

A document is never held out if a published version has trained on it or on a near duplicate, or if it has a near
duplicate in an earlier crawl drop, which may be published already. What a version has held out is never trained on.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.config.mix import MixSettings
from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import PERMUTATIONS, MinHashIndex, as_signatures, signatures_of, within_bucket_limit
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.mix.resampling import draw, random_keys, references_of, sizes_of
from mindsieve.layers.mix.split_history import SIGNED, SplitHistory, identities_of, read_entry
from mindsieve.text.formatting import counted
from mindsieve.workspace.columns import open_documents, pick
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.old_formats import mix_section
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Curated, Shard, all_shards
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import TRAIN, VALIDATION

VERSION = 2
_OVERSAMPLING = 4  # candidates for each one needed, as some are ruled out
_SHARDS_PER_JOB = 32
_RANDOM_STREAM = 1  # `resampling` uses another
_SIZES, _MARKS, _RANKS, _TRAINED = "sizes.npy", "marks.npy", "ranks.npy", "trained.npy"
# Flags for where a candidate has a near duplicate: in its own crawl drop, an earlier one, or published training data.
_LIKE_NEW, _LIKE_EARLIER, _LIKE_TRAINED = 1, 2, 4
_WAS_HELD, _LIKE_HELD, _NEW = range(3)  # a candidate's rank: the lowest is picked first


@dataclass(frozen=True)
class HeldOut:
    """The validation split of a crawl drop and those before it. Checkpoints store it under these field names."""

    folders: list[str]  # each a `MinHashIndex`
    tokens: int = 0
    seen: int = 0  # the tokens that they were chosen from
    barred: int = 0  # the documents that were passed over, since a version has trained on them or on a near copy

    def target(self, settings: MixSettings) -> int:
        by_share = [int(settings.validation_share * self.seen)] if settings.validation_share else []
        return min([*by_share, settings.validation_tokens] if settings.validation_tokens else by_share, default=0)


@dataclass(frozen=True, kw_only=True)
class Candidates(JobResult):
    seen: int  # the tokens of this crawl drop and the earlier ones
    wanted: int  # the tokens that the split lacks
    trained: int  # documents that were ruled out, since a version has trained on them
    has_more: bool  # whether other documents could have been candidates too


@dataclass(frozen=True, kw_only=True)
class Selection(JobResult):
    tokens: int
    ran_short: bool  # too few candidates were usable
    like_trained: int  # candidates that were ruled out, since a version has trained on a near duplicate


def hold_out(
    runner: Runner, settings: MixSettings, crawl_drops: Sequence[Curated], history: SplitHistory
) -> list[tuple[Curated, HeldOut]]:
    """Each crawl drop with the split so far. Held-out documents stay alive, and their near duplicates are dropped."""
    # No other setting may enter the keys, so that two mixes of one corpus have the same validation split.
    own = {name: value for name, value in settings if name.startswith("validation_") or name == "seed"}
    own["validation_round"] = history.round
    settings, held, key = MixSettings(**own), HeldOut([]), key_of(VERSION, ValidationFilter.version, own)
    past, newest = _PublishedSplits(runner, history), history.versions[-1] if history.versions else None
    done: list[Curated] = []
    results = []
    for crawl_drop in crawl_drops:
        key = key_of(key, crawl_drop.key)
        stored = runner.checkpoints.recall(key)
        # A stored choice is valid if no version has changed the splits since, or if the newest version uses it.
        if stored and (stored[2] == past.key or (newest and key in newest.checkpoints)):
            cleared, held = Curated.from_json(stored[0]), HeldOut(**stored[1])
        else:
            shards = runner.apply([ValidationFilter(settings)], crawl_drop.shards, "sign")
            if any(shard.live_count for shard in shards):
                if settings.holds_out:
                    held = _choose(runner, settings, crawl_drop.name, key, shards, all_shards(done), held, past)
                if settings.holds_out or past.validation:
                    folders = [runner.workspace.store / folder for folder in held.folders]
                    published = runner.workspace.store / past.validation if past.validation else None
                    shards = runner.apply([ValidationFilter(settings, folders, published)], shards, "compare")
            outcome = key_of(key, [shard.live_key for shard in shards], held.folders)
            cleared = Curated(crawl_drop.name, outcome, shards)
            runner.checkpoints.keep(key, [cleared, held, past.key])
        done.append(cleared)
        results.append((cleared, held))
        key = cleared.key
    if settings.holds_out and newest and not _asks_for_a_split(newest):
        _check_first_split(runner, held, history)
    if kept_out := sum(shard.dropped.get("mix.was_validation", 0) for shard in all_shards(done)):
        runner.note(
            f"Training leaves out {counted(kept_out, 'document')} that an earlier version held out for validation, "
            f"near copies included. If you have not trained yet, mix.validation_round={history.round + 1} ends that."
        )
    return results


class ValidationFilter(Filter[MixSettings]):
    """Signs the final text, and drops what resembles a document that is or was held out. It works without `near`."""

    name = "mix"
    schema = pa.schema({"mix_signature": pa.binary(4 * PERMUTATIONS), "mix_units": pa.int64()})
    mapped = True

    def __init__(self, settings: MixSettings, held_out: Sequence[Path] = (), published: Path | None = None) -> None:
        """Each folder holds a `MinHashIndex`, of this run's validation documents or of those of `published` versions.

        The references of the published ones are their identities; see `split_history`.
        """
        super().__init__(settings)
        self.held_out, self.published = held_out, published
        self.decision_inputs = [folder.name for folder in [*held_out, published] if folder]

    def measure(self, documents: Documents) -> Columns:
        signatures = pa.py_buffer(signatures_of(documents.units))
        return {
            "mix_signature": pa.Array.from_buffers(pa.binary(4 * PERMUTATIONS), len(documents), [None, signatures]),
            "mix_units": documents.units.counts,
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        nearest, similarity = np.full(len(documents), -1), np.zeros(len(documents))
        is_held, least = np.zeros(len(documents), bool), self.settings.validation_similarity
        signatures = as_signatures(documents.column("mix_signature"))
        for folder in self.held_out:
            held = MinHashIndex.load(folder)
            is_held |= np.isin(references_of(documents), held.references)
            for found, others, similarities in held.pairs(signatures, least):
                closer = similarities > similarity[found]
                nearest[found[closer]], similarity[found[closer]] = (
                    held.references[others[closer]],
                    similarities[closer],
                )
        was_held, resemblance = np.zeros(len(documents), bool), np.zeros(len(documents))
        if self.published:
            was_held, resemblance = once_held_out(MinHashIndex.load(self.published), documents, least)
        yield Hit("like_validation", (nearest >= 0) & ~is_held & ~was_held, similarity, least, nearest)
        if self.published:
            yield Hit("was_validation", (resemblance > 0) & ~is_held, resemblance, least)


def once_held_out(published: MinHashIndex, documents: Documents, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether a version has held out each document, and its similarity to one that was: 0 if below `least`."""
    was_held = np.isin(identities_of(documents), published.references)
    resemblance = was_held.astype(float)
    for found, _, similarities in published.pairs(as_signatures(documents.column("mix_signature")), least):
        resemblance[found] = np.maximum(resemblance[found], similarities)
    return was_held, resemblance


class _PublishedSplits:
    """The splits of the published versions. Nothing is read or signed until there is a choice to make."""

    def __init__(self, runner: Runner, history: SplitHistory) -> None:
        self._runner, self._history = runner, history
        self.trained = history.entries(TRAIN)
        self.key = key_of(self.trained, history.entries(VALIDATION))

    @cached_property
    def validation(self) -> str | None:
        """The folder of a `MinHashIndex` of all documents that were ever held out."""
        if not (entries := self._history.entries(VALIDATION)):
            return None
        job = Job("mix", "index published", "validation", key_of(entries), partial(_index_published, entries))
        return self._runner.run([job])[0].folder

    @cached_property
    def signed(self) -> list[str]:
        self._history.sign(self._runner)
        return self._history.entries(SIGNED)


def _index_published(entries: list[str], workspace: Workspace, folder: Path) -> JobResult:
    """Indexes the published validation documents. One has a signature for each text that it was published with."""
    identities, signatures = (
        np.concatenate([read_entry(workspace, name, column) for name in entries])
        for column in ("identities", "signatures")
    )
    distinct = np.unique(np.column_stack([identities, signatures.view(np.int64)]), axis=0, return_index=True)[1]
    MinHashIndex.of(identities[distinct], signatures[distinct]).save(folder)
    return JobResult(len(identities), len(distinct))


def _choose(
    runner: Runner,
    settings: MixSettings,
    name: str,
    key: str,
    shards: list[Shard],
    earlier: list[Shard],
    before: HeldOut,
    past: _PublishedSplits,
    oversampling: int = _OVERSAMPLING,
) -> HeldOut:
    """Adds documents of one crawl drop to the split. If too few candidates are usable, it tries again with more."""
    key = key_of(key, [shard.live_key for shard in shards], past.key, oversampling)
    work = partial(_pick_candidates, settings, shards, before, past.validation, past.trained, oversampling)
    (picked,) = runner.run([Job("mix", "candidates", name, key, work)])
    seen, barred = picked.seen, before.barred + picked.trained
    if not picked.left:
        return HeldOut(before.folders, before.tokens, seen, barred)
    searched: list[Shard | str] = [*earlier, *shards, *past.signed]
    key, search = key_of(key, past.signed), partial(_search, settings, picked, shards[0].number)
    batches = {at: searched[at : at + _SHARDS_PER_JOB] for at in range(0, len(searched), _SHARDS_PER_JOB)}
    searches = [
        Job("mix", "search", f"{name}/shards-{at}", key_of(key, at), partial(search, some))
        for at, some in batches.items()
    ]
    select = partial(_select, picked, [result.folder for result in runner.run(searches)])
    (chosen,) = runner.run([Job("mix", "hold out", name, key_of(key, "settle"), select)])
    if chosen.ran_short and picked.has_more:
        return _choose(runner, settings, name, key, shards, earlier, before, past, oversampling * _OVERSAMPLING**2)
    folders = before.folders + [chosen.folder] * bool(chosen.left)
    return HeldOut(folders, before.tokens + chosen.tokens, seen, barred + chosen.like_trained)


def _pick_candidates(
    settings: MixSettings,
    shards: list[Shard],
    before: HeldOut,
    published: str | None,
    trained: list[str],
    oversampling: int,
    workspace: Workspace,
    folder: Path,
) -> Candidates:
    """Prefers what a version has held out, then near duplicates of that, then the rest. None was ever trained on."""
    once_held, columns = MinHashIndex.load(workspace.store / published) if published else None, []
    for each in (open_documents(workspace, shard) for shard in shards if shard.live_count):
        ranks = np.full(len(each), _NEW, np.int8)
        if once_held:
            was_held, resemblance = once_held_out(once_held, each, settings.validation_similarity)
            ranks[resemblance > 0], ranks[was_held] = _LIKE_HELD, _WAS_HELD
        identities = identities_of(each) if trained else np.zeros(len(each), np.int64)
        columns.append(
            (random_keys(each, settings.seed, _RANDOM_STREAM), references_of(each), sizes_of(each), ranks, identities)
        )
    order_keys, references, sizes, ranks, identities = map(np.concatenate, zip(*columns, strict=True))
    is_trained = _among(identities, (read_entry(workspace, name, "identities") for name in trained))
    np.save(folder / _TRAINED, references[is_trained])
    seen = before.seen + int(sizes.sum())
    wanted = HeldOut([], seen=seen).target(settings) - before.tokens
    eligible = np.lexsort((order_keys, ranks))
    eligible = eligible[(sizes[eligible] <= wanted) & ~is_trained[eligible]]
    order = eligible[: sizes[eligible].cumsum().searchsorted(oversampling * wanted) + 1]
    references, sizes, ranks = references[order], sizes[order], ranks[order]

    signatures, by_shard = np.empty((len(order), PERMUTATIONS), np.uint32), references.argsort()
    numbers = references[by_shard] >> ROW_BITS
    for shard in shards:
        at = by_shard[slice(*numbers.searchsorted([shard.number, shard.number + 1]))]
        signatures[at] = as_signatures(pick(workspace, shard, "mix_signature", references[at] & ROW_MASK))
    usable = within_bucket_limit(signatures)
    MinHashIndex.of(references[usable], signatures[usable]).save(folder)
    np.save(folder / _SIZES, sizes[usable])
    np.save(folder / _RANKS, ranks[usable])
    has_more = len(order) < len(eligible)
    return Candidates(
        len(order_keys), int(usable.sum()), seen=seen, wanted=wanted, trained=int(is_trained.sum()), has_more=has_more
    )


def _among(identities: np.ndarray, others: Iterable[np.ndarray]) -> np.ndarray:
    """Like `np.isin`, with one of the `others` in memory at a time."""
    distinct, places = np.unique(identities, return_inverse=True)
    found = np.zeros(len(distinct), bool)
    for some in others:
        at = distinct.searchsorted(some).clip(max=len(distinct) - 1)
        found[at[distinct[at] == some]] = True
    return found[places]


def _search(
    settings: MixSettings,
    picked: Candidates,
    first_new: int,
    searched: list[Shard | str],
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """Flags the candidates that have a near duplicate among `searched`.

    Its entries are shards, or the names of files with signatures of published training documents. Shards numbered from
    `first_new` on belong to the candidates' own crawl drop.
    """
    candidates, marks = MinHashIndex.load(workspace.store / picked.folder), np.zeros(picked.left, np.uint8)
    trained = load_array(workspace.store / picked.folder / _TRAINED)
    for each in searched:
        if isinstance(each, str):
            signatures = read_entry(workspace, each, "signatures")
            references, kinds = np.full(len(signatures), -1), np.full(len(signatures), _LIKE_TRAINED)
        else:
            documents = open_documents(workspace, each)
            references, signatures = references_of(documents), as_signatures(documents.column("mix_signature"))
            kind = _LIKE_EARLIER if each.number < first_new else _LIKE_NEW
            kinds = np.where(np.isin(references, trained), _LIKE_TRAINED, kind)
        for found, others, _ in candidates.pairs(signatures, settings.validation_similarity):
            is_other = candidates.references[others] != references[found]
            np.bitwise_or.at(marks, others[is_other], kinds[found[is_other]].astype(np.uint8))
    np.save(folder / _MARKS, marks)
    return JobResult(picked.left, int((marks == 0).sum()))


def _select(picked: Candidates, searches: list[str], workspace: Workspace, folder: Path) -> Selection:
    """Fills the split. New candidates with near duplicates are taken last, since those would have to be dropped."""
    stored, wanted = workspace.store / picked.folder, picked.wanted
    candidates, sizes = MinHashIndex.load(stored), load_array(stored / _SIZES)
    marks = reduce(np.bitwise_or, (load_array(workspace.store / search / _MARKS) for search in searches))
    marks[(marks == _LIKE_NEW) & (load_array(stored / _RANKS) == _WAS_HELD)] = 0
    usable = np.flatnonzero(marks == 0)
    if sizes[usable].sum() < wanted:
        usable = np.append(usable, np.flatnonzero(marks == _LIKE_NEW))
    supply = int(sizes[usable].sum())
    chosen = usable[draw(sizes[usable], min(wanted, supply)) > 0]
    MinHashIndex.of(candidates.references[chosen], candidates.signatures[chosen]).save(folder)
    like_trained = int(np.count_nonzero(marks & _LIKE_TRAINED))
    tokens = int(sizes[chosen].sum())
    return Selection(len(sizes), len(chosen), tokens=tokens, ran_short=supply < wanted, like_trained=like_trained)


def _asks_for_a_split(dataset: Dataset) -> bool:
    settings = MixSettings(**mix_section(dataset.recipe))
    return settings.enabled and settings.holds_out


def _check_first_split(runner: Runner, held: HeldOut, history: SplitHistory) -> None:
    """Refuses a newly requested split if all documents are published for training, and warns if some are.

    A split that the newest version had requested is never refused, because a takedown must be able to publish.
    """
    if not held.barred:
        return
    afresh = f"If you have not trained yet, set mix.validation_round={history.round + 1} to choose from all documents"
    if not held.tokens:
        raise WrongCall(
            "mix: nothing can be held out for validation, since earlier versions have published the documents for "
            f"training. {afresh}. Otherwise, ask for the split together with a new crawl drop"
        )
    runner.note(
        f"Earlier versions have published {held.barred:,} of the documents, or their near copies, for training, so "
        f"the validation split is drawn from the others only. {afresh}."
    )
