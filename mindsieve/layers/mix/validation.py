"""Holds out documents of each crawl drop in turn, so that no near copy of one is in the training data.

A document that resembles one of an earlier crawl drop is never held out, since that one may be published already.
Nor is one that a published version has trained on, or its near copy. What a version has held out is never trained on.

Signs the final text, and drops what resembles a document that is or was held out. It owes nothing to `near`.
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
from mindsieve.engine.minhash_index import WORDS, MinHashIndex, as_signatures, signatures_of, uncrowded
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.mix.resampling import draw, random_keys, references_of, sizes_of
from mindsieve.layers.mix.split_history import SIGNED, SplitHistory, identities_of, read_entry
from mindsieve.workspace.columns import open_documents, pick
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Curated, Shard, all_shards
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import TRAIN, VALIDATION

VERSION = 2
_SPARE = 4  # candidates for each one needed, as some are ruled out
_SHARDS_A_TASK = 32
_RANDOM_STREAM = 1
_SIZES, _MARKS, _RANKS, _TRAINED = "sizes.npy", "marks.npy", "ranks.npy", "trained.npy"
_LIKE_NEW, _LIKE_EARLIER, _LIKE_TRAINED = 1, 2, 4
_RETURNS, _STANDS_IN, _NEW = range(3)


@dataclass(frozen=True)
class HeldOut:
    """Of a crawl drop and those before it."""

    folders: list[str]  # each a `MinHashIndex`
    tokens: int = 0
    seen: int = 0  # the tokens that they were chosen from
    barred: int = 0  # the documents that were passed over, since a version has trained on them or on a near copy

    def target(self, settings: MixSettings) -> int:
        by_share = [int(settings.validation_share * self.seen)] if settings.validation_share else []
        return min([*by_share, settings.validation_tokens] if settings.validation_tokens else by_share, default=0)


def hold_out(
    runner: Runner, settings: MixSettings, crawl_drops: Sequence[Curated], history: SplitHistory
) -> list[tuple[Curated, HeldOut]]:
    """The crawl drops without what is, was or resembles a held-out document. Those that are held out stay alive."""
    # No other setting may be in these keys: two mixes of one corpus have the same validation split.
    own = {name: value for name, value in settings if name.startswith("validation_") or name == "seed"}
    own["validation_round"] = history.round
    settings, held, key = MixSettings(**own), HeldOut([]), key_of(VERSION, ValidationFilter.version, own)
    past, newest = _Past(runner, history), history.versions[-1] if history.versions else None
    done: list[Curated] = []
    results = []
    for crawl_drop in crawl_drops:
        key = key_of(key, crawl_drop.key)
        stored = runner.checkpoints.recall(key)
        # What the newest version rests on agrees with all of the past. Any other choice holds until the next is out.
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
            f"{kept_out:,} documents stay out of training, since an earlier version held them or their near copies out "
            f"for validation. If you have not trained yet, mix.validation_round={history.round + 1} releases them."
        )
    return results


class ValidationFilter(Filter[MixSettings]):
    name = "mix"
    schema = pa.schema({"mix_signature": pa.binary(4 * WORDS), "mix_units": pa.int64()})
    mapped = True

    def __init__(self, settings: MixSettings, held_out: Sequence[Path] = (), published: Path | None = None) -> None:
        """Each folder is a `MinHashIndex`. That of what `published` versions held out has identities for references."""
        super().__init__(settings)
        self.held_out, self.published = held_out, published
        self.decision_inputs = [folder.name for folder in [*held_out, published] if folder]

    def measure(self, documents: Documents) -> Columns:
        signatures = pa.py_buffer(signatures_of(documents.units))
        return {
            "mix_signature": pa.Array.from_buffers(pa.binary(4 * WORDS), len(documents), [None, signatures]),
            "mix_units": documents.units.counts,
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        twins, similarity = np.full(len(documents), -1), np.zeros(len(documents))
        is_held, least = np.zeros(len(documents), bool), self.settings.validation_similarity
        signatures = as_signatures(documents.column("mix_signature"))
        for folder in self.held_out:
            held = MinHashIndex.load(folder)
            is_held |= np.isin(references_of(documents), held.references)
            for found, others, alike in held.pairs(signatures, least):
                closer = alike > similarity[found]
                twins[found[closer]], similarity[found[closer]] = held.references[others[closer]], alike[closer]
        was_held, resemblance = np.zeros(len(documents), bool), np.zeros(len(documents))
        if self.published:
            was_held, resemblance = once_held_out(MinHashIndex.load(self.published), documents, least)
        yield Hit("like_validation", (twins >= 0) & ~is_held & ~was_held, similarity, least, twins)
        if self.published:
            yield Hit("was_validation", (resemblance > 0) & ~is_held, resemblance, least)


def once_held_out(published: MinHashIndex, documents: Documents, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each is one of the `published` validation documents, and its similarity to them, or 0 below `least`."""
    was_held = np.isin(identities_of(documents), published.references)
    resemblance = was_held.astype(float)
    for found, _, alike in published.pairs(as_signatures(documents.column("mix_signature")), least):
        resemblance[found] = np.maximum(resemblance[found], alike)
    return was_held, resemblance


class _Past:
    """What a choice needs of the published versions. Nothing is read or signed until there is a choice to make."""

    def __init__(self, runner: Runner, history: SplitHistory) -> None:
        self._runner, self._memory = runner, history
        self.trained = history.entries(TRAIN)
        self.key = key_of(self.trained, history.entries(VALIDATION))

    @cached_property
    def validation(self) -> str | None:
        """The folder of a `MinHashIndex`."""
        if not (entries := self._memory.entries(VALIDATION)):
            return None
        return self._runner.run([Job("mix", "recall", "validation", key_of(entries), partial(_recall, entries))])[
            0
        ].folder

    @cached_property
    def signed(self) -> list[str]:
        self._memory.sign(self._runner)
        return self._memory.entries(SIGNED)


def _asks_for_a_split(dataset: Dataset) -> bool:
    settings = MixSettings(**dataset.recipe.get("mix", {}))
    return settings.enabled and settings.holds_out


def _check_first_split(runner: Runner, held: HeldOut, history: SplitHistory) -> None:
    """A split that was asked for earlier is never a reason to refuse: a takedown must get through."""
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


def _recall(entries: list[str], workspace: Workspace, folder: Path) -> JobResult:
    """A document has a signature for each text that it was published with."""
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
    had: HeldOut,
    past: _Past,
    spare: int = _SPARE,
) -> HeldOut:
    key = key_of(key, [shard.live_key for shard in shards], past.key, spare)
    work = partial(_nominate, settings, shards, had, past.validation, past.trained, spare)
    (named,) = runner.run([Job("mix", "nominate", name, key, work)])
    seen, barred = named.facts["seen"], had.barred + named.facts["trained"]
    if not named.left:
        return HeldOut(had.folders, had.tokens, seen, barred)
    searched: list[Shard | str] = [*earlier, *shards, *past.signed]
    key, search = key_of(key, past.signed), partial(_search, settings, named, shards[0].number)
    searches = [
        Job(
            "mix", "search", f"{name}/shards-{at}", key_of(key, at), partial(search, searched[at : at + _SHARDS_A_TASK])
        )
        for at in range(0, len(searched), _SHARDS_A_TASK)
    ]
    work = partial(_settle, named, [result.folder for result in runner.run(searches)])
    (chosen,) = runner.run([Job("mix", "hold out", name, key_of(key, "settle"), work)])
    if chosen.facts["ran_short"] and named.facts["has_more"]:
        return _choose(runner, settings, name, key, shards, earlier, had, past, spare * _SPARE**2)
    folders = had.folders + [chosen.folder] * bool(chosen.left)
    return HeldOut(folders, had.tokens + chosen.facts["tokens"], seen, barred + chosen.facts["like_trained"])


def _nominate(
    settings: MixSettings,
    shards: list[Shard],
    had: HeldOut,
    published: str | None,
    trained: list[str],
    spare: int,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """First those that a version has held out, then their near copies, then the others; none that was trained on."""
    once_held, columns = MinHashIndex.load(workspace.store / published) if published else None, []
    for each in (open_documents(workspace, shard) for shard in shards if shard.live_count):
        ranks = np.full(len(each), _NEW, np.int8)
        if once_held:
            was_held, resemblance = once_held_out(once_held, each, settings.validation_similarity)
            ranks[resemblance > 0], ranks[was_held] = _STANDS_IN, _RETURNS
        identities = identities_of(each) if trained else np.zeros(len(each), np.int64)
        columns.append(
            (random_keys(each, settings.seed, _RANDOM_STREAM), references_of(each), sizes_of(each), ranks, identities)
        )
    lots, references, sizes, ranks, identities = map(np.concatenate, zip(*columns, strict=True))
    is_trained = _among(identities, (read_entry(workspace, name, "identities") for name in trained))
    np.save(folder / _TRAINED, references[is_trained])
    seen = had.seen + int(sizes.sum())
    wanted = HeldOut([], seen=seen).target(settings) - had.tokens
    eligible = np.lexsort((lots, ranks))
    eligible = eligible[(sizes[eligible] <= wanted) & ~is_trained[eligible]]
    order = eligible[: sizes[eligible].cumsum().searchsorted(spare * wanted) + 1]
    references, sizes, ranks = references[order], sizes[order], ranks[order]

    signatures, by_shard = np.empty((len(order), WORDS), np.uint32), references.argsort()
    numbers = references[by_shard] >> ROW_BITS
    for shard in shards:
        at = by_shard[slice(*numbers.searchsorted([shard.number, shard.number + 1]))]
        signatures[at] = as_signatures(pick(workspace, shard, "mix_signature", references[at] & ROW_MASK))
    fit = uncrowded(signatures)
    MinHashIndex.of(references[fit], signatures[fit]).save(folder)
    np.save(folder / _SIZES, sizes[fit])
    np.save(folder / _RANKS, ranks[fit])
    facts = {"seen": seen, "wanted": wanted, "trained": int(is_trained.sum()), "has_more": len(order) < len(eligible)}
    return JobResult(len(lots), int(fit.sum()), facts=facts)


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
    named: JobResult,
    first_new: int,
    searched: list[Shard | str],
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    """Marks the candidates that another document resembles. Shards from `first_new` on are of their crawl drop.

    A string names the signatures of published training documents.
    """
    candidates, marks = MinHashIndex.load(workspace.store / named.folder), np.zeros(named.left, np.uint8)
    trained = load_array(workspace.store / named.folder / _TRAINED)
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
    return JobResult(named.left, int((marks == 0).sum()))


def _settle(named: JobResult, searches: list[str], workspace: Workspace, folder: Path) -> JobResult:
    """New candidates with near copies come last, since those have to be dropped."""
    nominated, wanted = workspace.store / named.folder, named.facts["wanted"]
    candidates, sizes = MinHashIndex.load(nominated), load_array(nominated / _SIZES)
    marks = reduce(np.bitwise_or, (load_array(workspace.store / search / _MARKS) for search in searches))
    marks[(marks == _LIKE_NEW) & (load_array(nominated / _RANKS) == _RETURNS)] = 0
    fit = np.flatnonzero(marks == 0)
    if sizes[fit].sum() < wanted:
        fit = np.append(fit, np.flatnonzero(marks == _LIKE_NEW))
    supply = int(sizes[fit].sum())
    chosen = fit[draw(sizes[fit], min(wanted, supply)) > 0]
    MinHashIndex.of(candidates.references[chosen], candidates.signatures[chosen]).save(folder)
    like_trained = int(np.count_nonzero(marks & _LIKE_TRAINED))
    facts = {"tokens": int(sizes[chosen].sum()), "ran_short": supply < wanted, "like_trained": like_trained}
    return JobResult(len(sizes), len(chosen), facts=facts)
