"""Samples the training data to the target shares, by deciding how many times each document is written.

One job plans for a batch of crawl drops. It gives each group (a language, domain or source) a quota of tokens, and
fills the quota with the group's documents in a seeded random order, repeating them if it may. Then a job for each shard
stores that shard's part of the plan.

All documents of a group are repeated equally often, give or take one copy.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.mix import OTHERS, ROUNDING, MixSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.groups import labels, places
from mindsieve.engine.minhash_index import MinHashIndex
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layer import Hit
from mindsieve.text.language_codes import CHINESE_VARIETIES, UNKNOWN, short_code
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.decisions import Decision, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import ROW_BITS, Curated, Measurement, Shard, all_shards
from mindsieve.workspace.sorted_keys import scramble, write_sorted
from mindsieve.workspace.versions import TRAIN, VALIDATION

VERSION = 1
_SPLITS_FILE, _SPLITS_COLUMNS = "fates.parquet", ["split", "copies"]
_HELD_OUT, _NO_SHARE = -1, -2  # in place of a number of copies
_RANDOM_STREAM = 2  # `validation` uses another
_MOST_NAMES = 50
_MOST_TOP_UPS = 64


@dataclass(frozen=True)
class Tally:
    """Tokens by group, in the order of `targets`, of a crawl drop and those before it."""

    supply: list[int]  # that were available
    taken: list[int]
    others: list[str]  # the commonest groups that the shares do not name


@dataclass(frozen=True)
class Batch:
    """Crawl drops that are sampled together."""

    crawl_drops: list[Curated]
    held_out: list[str]  # the folders of the validation documents' indexes


class Sampled(NamedTuple):
    """One crawl drop after sampling: every kept document, and the two splits."""

    kept: Curated
    train: Curated
    validation: Curated


@dataclass(frozen=True, kw_only=True)
class PlanResult(JobResult):
    """Has the fields of the `Tally` after this batch."""

    supply: list[int]
    taken: list[int]
    others: list[str]


@dataclass(frozen=True, kw_only=True)
class ShardSample(JobResult):
    decision: Decision
    rounds: list[Decision]  # the validation rows, then the rows that are written at least once, at least twice, ...


def resample(
    runner: Runner, settings: MixSettings, tokenizer: KeyedFilter[Any] | None, batches: Sequence[Batch]
) -> tuple[list[Sampled], Tally]:
    """Samples the batches in turn. Returns each crawl drop's outcome, and the tally of them all."""
    zeros = [0] * len(targets(settings))
    tally, sampled = Tally(zeros, zeros, []), list[Sampled]()
    key = key_of(VERSION, settings.deciding_settings(), *settings.pattern_mark())
    for batch in batches:
        key = key_of(key, [crawl_drop.key for crawl_drop in batch.crawl_drops])
        if stored := runner.checkpoints.recall(key):
            tally, found = Tally(**stored[0]), [Sampled(*map(Curated.from_json, each)) for each in stored[1]]
        else:
            tally, found = _sample_batch(runner, settings, tokenizer, key, batch, tally)
            runner.checkpoints.keep(key, [tally, list(map(list, found))])
        sampled += found
    return sampled, tally


def _sample_batch(
    runner: Runner, settings: MixSettings, tokenizer: KeyedFilter[Any] | None, key: str, batch: Batch, before: Tally
) -> tuple[Tally, list[Sampled]]:
    shards = all_shards(batch.crawl_drops)
    work = partial(_plan, settings, shards, batch.held_out, before)
    (plan,) = runner.run([Job("mix", "plan", batch.crawl_drops[-1].name, key, work)])
    jobs = [
        Job("mix", "", shard.name, key_of(key, shard.name), partial(_apply_plan, shard, plan.folder, tokenizer))
        for shard in shards
    ]
    results = iter(runner.run(jobs))
    sampled = [_collect(each, islice(results, len(each.shards)), key) for each in batch.crawl_drops]
    return Tally(plan.supply, plan.taken, plan.others), sampled


def _plan(
    settings: MixSettings,
    shards: Sequence[Shard],
    held_out: list[str],
    before: Tally,
    workspace: Workspace,
    folder: Path,
) -> PlanResult:
    """Stores the number of copies of every document in the batch."""
    wanted, others = targets(settings), Counter(before.others)
    names, shares = list(wanted)[:-1], np.array(list(wanted.values()))
    columns = [(np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int32))]
    for documents in (open_documents(workspace, shard) for shard in shards if shard.live_count):
        order = random_keys(documents, settings.seed, _RANDOM_STREAM)
        columns.append(
            (references_of(documents), order, sizes_of(documents), _groups(documents, settings, names, others))
        )
    references, order, sizes, groups = map(np.concatenate, zip(*columns, strict=True))

    copies = np.where(shares[groups] > 0, np.int8(0), np.int8(_NO_SHARE))
    for name in held_out:
        copies[np.isin(references, MinHashIndex.load(workspace.store / name).references)] = _HELD_OUT
    pool = np.flatnonzero(copies != _HELD_OUT)
    pool = pool[np.lexsort((order[pool], groups[pool]))]
    members = np.split(pool, groups[pool].searchsorted(np.arange(1, len(shares))))
    supply, taken = np.array([sizes[some].sum() for some in members]), np.array(before.taken)
    for group, quota in enumerate(quotas(shares, taken, supply, settings.budget, settings.max_copies).tolist()):
        if shares[group]:
            some = members[group]
            copies[some] = draw(sizes[some], quota)
            taken[group] += sizes[some] @ copies[some]
    np.save(folder / "references.npy", references)
    np.save(folder / "copies.npy", copies)
    return PlanResult(
        len(copies),
        int(((copies > 0) | (copies == _HELD_OUT)).sum()),
        supply=(supply + before.supply).tolist(),
        taken=taken.tolist(),
        others=[name for name, _ in others.most_common(_MOST_NAMES)],
    )


def quotas(
    shares: np.ndarray, before: np.ndarray, supply: np.ndarray, budget: int | None, max_copies: int
) -> np.ndarray:
    """How many tokens to take from each group's `supply`, so that with those taken `before` they meet the `shares`.

    Meeting the shares matters more than filling the budget. A group with no text is ignored, or nothing could be kept.
    """
    present = (shares > 0) & (before + supply > 0)
    if not present.any():
        return np.zeros(len(shares), np.int64)
    most = ((before + max_copies * supply)[present] / shares[present]).min()
    # Without a budget to fill, repeats only go as far as it takes to leave nothing out.
    total = min(most, budget or ((before + supply)[present] / shares[present]).max())
    return np.clip(np.floor(shares * total + 1e-3).astype(np.int64) - before, 0, max_copies * supply)


def draw(sizes: np.ndarray, quota: int) -> np.ndarray:
    """How often to take each document, preferring earlier ones, to come close to `quota` without passing it."""
    rounds, room = divmod(quota, max(int(sizes.sum()), 1))
    copies = np.full(len(sizes), rounds, np.int8)
    first = 0
    for _ in range(_MOST_TOP_UPS):  # when a long document does not fit, shorter ones after it fill the room
        fitting = first + np.flatnonzero(sizes[first:] <= room)
        if not len(fitting):
            break
        taken = fitting[: sizes[fitting].cumsum().searchsorted(room, "right")]
        copies[taken] += 1
        room, first = room - int(sizes[taken].sum()), taken[-1] + 1
    return copies


def _groups(documents: Documents, settings: MixSettings, names: list[str], others: Counter[str]) -> np.ndarray:
    """Each document's index in `names`, or one past the last. Labels that are not named are counted in `others`."""
    found, own = labels(documents, settings.by), places(documents, settings.by, names)
    counts = pc.value_counts(found.filter(own.is_null()))
    commonest = counts.take(pc.array_sort_indices(counts.field("counts"), "descending")[:_MOST_NAMES])
    others.update({each["values"]: each["counts"] for each in commonest.to_pylist() if each["values"]})
    return own.fill_null(len(names)).to_numpy()


def _apply_plan(
    shard: Shard, plan: str, tokenizer: KeyedFilter[Any] | None, workspace: Workspace, folder: Path
) -> ShardSample:
    """Stores a shard's decision, and each kept document's split and number of copies.

    A numbered subfolder for each of the result's `rounds` holds its rows and their shuffle keys, for `export`.
    """
    documents, first = open_documents(workspace, shard), shard.number << ROW_BITS
    references, planned = (map_array(workspace.store / plan / f"{name}.npy") for name in ("references", "copies"))
    copies = np.array(planned[slice(*references.searchsorted([first, first + (1 << ROW_BITS)]))])
    hits = [Hit("no_share", copies == _NO_SHARE), Hit("sampled_out", copies == 0)]
    decision, is_held = write_decision(folder, "mix", documents.rows, hits), copies == _HELD_OUT

    kept = is_held | (copies > 0)
    splits = pa.array([TRAIN, VALIDATION]).take(is_held[kept].astype(np.int8))
    columns = [documents.rows[kept].astype(np.int32), splits, np.abs(copies[kept]).astype(np.int32)]
    write_table(pa.table(columns, ["row", *_SPLITS_COLUMNS]), folder / _SPLITS_FILE)

    rounds = []
    for number in range(copies.max(initial=0) + 1):  # 0 is the validation split
        some = documents.where(copies >= number if number else is_held)
        (place := folder / str(number)).mkdir()
        rounds.append(write_decision(place, "mix", some.rows, []))
        if tokenizer:  # each copy has a key of its own, so the shuffle separates them
            keys = np.asarray(tokenizer.sort_keys(some)).ravel()
            write_sorted(place, scramble(keys + np.uint64(number)) if number > 1 else keys, some.rows.astype(np.int32))
    return ShardSample(len(documents), decision.live_count, decision.hits, decision=decision, rounds=rounds)


def _collect(crawl_drop: Curated, results: Iterable[ShardSample], key: str) -> Sampled:
    kept: list[Shard] = []
    rounds: dict[int, list[Shard]] = {0: []}
    for shard, result in zip(crawl_drop.shards, results, strict=True):
        splits = Measurement(key_of(result.folder), _SPLITS_COLUMNS, [f"{result.folder}/{_SPLITS_FILE}"])
        decided = result.decision.apply(shard, result.folder)
        kept.append(replace(decided, measurements=decided.measurements | {"mix": splits}))
        for number, decision in enumerate(result.rounds):
            folder = f"{result.folder}/{number}"
            view = decision.apply(replace(shard, sorted_keys={"export": folder}), folder)
            rounds.setdefault(number, []).append(view)
    validation, train = rounds.pop(0), [shard for some in rounds.values() for shard in some]
    name = crawl_drop.name
    return Sampled(
        Curated(name, key_of(key, name, 0), kept),
        Curated(name, key_of(key, name, 1), train),
        Curated(f"{name}-validation", key_of(key, name, 2), validation),
    )


def targets(settings: MixSettings) -> dict[str, float]:
    """Each group's target share. They add up to 1, and the last is that of all groups that are not named."""
    named: dict[str, float] = {}
    for name, share in settings.shares.items():
        name = short_code(name) if settings.by == "lang" else name
        named[name] = named.get(name, 0) + share
    named.pop(OTHERS, None)
    total = sum(named.values())
    if total < 1 - ROUNDING:
        return named | {OTHERS: round(1 - total, 12)}
    return {name: round(share / total, 12) for name, share in named.items()} | {OTHERS: 0.0}


def check_languages(settings: MixSettings, kept: list[str] | None) -> None:
    """Refuses shares of languages that cannot reach the layer. `kept` is None with the `language` layer off."""
    if not (settings.enabled and settings.shares and settings.by == "lang"):
        return
    advice = "for shares of sources or domains, set mix.by"
    if kept is None:
        raise WrongCall(f"mix.shares: the language layer is off, so no document has a language; {advice}")
    for name, share in settings.shares.items():
        if name in CHINESE_VARIETIES or (share and short_code(name) not in (*kept, UNKNOWN, OTHERS)):
            raise WrongCall(f"mix.shares: {name} is not in language.keep ({', '.join(kept)}); {advice}")
    wanted = targets(settings)
    # The other languages would be a few stray documents, and the whole mix would shrink to match them.
    if wanted[OTHERS] and OTHERS not in settings.shares and wanted.keys() >= set(kept):
        raise WrongCall(
            f"mix.shares: they name all of language.keep and add up to {1 - wanted[OTHERS]:g}; make them add up to 1"
        )


def references_of(documents: Documents) -> np.ndarray:
    return documents.rows.astype(np.int64) | documents.shard_number << ROW_BITS


def sizes_of(documents: Documents) -> np.ndarray:
    """Each document's tokens. With `export` off there is no tokenizer, and units are counted instead."""
    sizes = documents.values("tokens") if documents.has("tokens") else documents.values("mix_units") + 1
    return sizes.astype(np.int64)


def random_keys(documents: Documents, seed: int, stream: int) -> np.ndarray:
    """A random number for each document, from its stored shuffle key. Streams are independent of each other."""
    return scramble(scramble(documents.shuffle_keys + np.uint64(stream)) ^ scramble(np.array([seed], np.uint64)))
