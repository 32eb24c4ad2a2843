"""Mixes the crawl drops in order: each makes up for what the earlier ones lack, and changes none of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from mindsieve.config.mix import MixSettings
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.export.layer import Export
from mindsieve.layers.mix.account import account
from mindsieve.layers.mix.memory import Memory
from mindsieve.layers.mix.plan import FATE_COLUMNS, FATES, Tally, targets, write_fates, write_plan
from mindsieve.layers.mix.validation import HeldOut, hold_out
from mindsieve.workspace.decisions import Decision
from mindsieve.workspace.jobs import Job
from mindsieve.workspace.shard import Curated, Measurement, Shard, all_shards
from mindsieve.workspace.versions import VALIDATION

VERSION = 1


@dataclass(frozen=True)
class Mixed:
    """The lists have an entry for each crawl drop. In `train`, a shard comes once more for each round of copies."""

    crawl_drops: list[Curated]
    train: list[Curated]
    validation: list[Curated]
    account: dict[str, Any]


class Parted(NamedTuple):
    """One crawl drop, once it is sampled."""

    kept: Curated
    train: Curated
    validation: Curated


def mix(
    runner: Runner,
    settings: MixSettings,
    export: Export | None,
    crawl_drops: list[Curated],
    together: bool,
    memory: Memory,
) -> Mixed:
    """`export` has tokenised the crawl drops, unless it is off. `together` samples from all of them at once."""
    if settings.holds_out or export is None or memory.entries(VALIDATION):
        cleared = hold_out(runner, settings, crawl_drops, memory)
    else:
        cleared = [(crawl_drop, HeldOut([])) for crawl_drop in crawl_drops]
    nothing = [0] * len(targets(settings))
    tally, key = Tally(nothing, nothing, []), key_of(VERSION, settings.deciding_settings(), *settings.pattern_mark())
    parted: list[Parted] = []
    for pool in [cleared] if together and cleared else [[each] for each in cleared]:
        members = [crawl_drop for crawl_drop, _ in pool]
        key = key_of(key, [member.key for member in members])
        if stored := runner.checkpoints.recall(key):
            tally, found = Tally(**stored[0]), [Parted(*map(Curated.from_json, each)) for each in stored[1]]
        else:
            tally, found = _sample(runner, settings, export, key, members, pool[-1][1], tally)
            runner.checkpoints.keep(key, [tally, list(map(list, found))])
        parted += found
    runner.mark("done", ["mix"], all_shards(crawl_drops))
    held, apart = cleared[-1][1] if cleared else HeldOut([]), len(crawl_drops) > 1 and not together
    report, notes = account(settings, tally, held, "tokens" if export else "units", apart)
    for note in notes:
        runner.note(note)
    train, validation = [each.train for each in parted], [each.validation for each in parted]
    return Mixed([each.kept for each in parted], train, validation, report)


def keep_out_validation(
    runner: Runner, settings: MixSettings, export: Export | None, crawl_drops: list[Curated], memory: Memory
) -> list[Curated]:
    """All that the layer does while it is off, in a workspace that has published a validation split."""
    off = MixSettings(validation_similarity=settings.validation_similarity)
    cleared = [crawl_drop for crawl_drop, _ in hold_out(runner, off, crawl_drops, memory)]
    return [_with_shuffle_keys(runner, export, each) for each in cleared] if export else cleared


def _with_shuffle_keys(runner: Runner, export: Export, cleared: Curated) -> Curated:
    """Those that it has are also of the documents that have been dropped since it was tokenised."""
    key = key_of(cleared.key, "shuffle keys")
    if stored := runner.checkpoints.recall(key):
        return Curated.from_json(stored)
    keyed = replace(cleared, shards=runner.apply([export], cleared.shards, "tokenise"))
    runner.checkpoints.keep(key, keyed)
    return keyed


def _sample(
    runner: Runner,
    settings: MixSettings,
    export: Export | None,
    key: str,
    members: Sequence[Curated],
    held: HeldOut,
    had: Tally,
) -> tuple[Tally, list[Parted]]:
    shards = all_shards(members)
    work = partial(write_plan, settings, shards, held.folders, had)
    (plan,) = runner.run([Job("mix", "plan", members[-1].name, key, work)])
    jobs = [
        Job("mix", "", shard.name, key_of(key, shard.name), partial(write_fates, shard, plan.folder, export))
        for shard in shards
    ]
    results, found = iter(runner.run(jobs)), []
    for member in members:
        kept: list[Shard] = []
        rounds: dict[int, list[Shard]] = {0: []}
        for shard, result in zip(member.shards, islice(results, len(member.shards)), strict=True):
            fates = Measurement(key_of(result.folder), FATE_COLUMNS, [f"{result.folder}/{FATES}"])
            decided = Decision(**result.facts["decision"]).apply(shard, result.folder)
            kept.append(replace(decided, measurements=decided.measurements | {"mix": fates}))
            for number, decision in enumerate(result.facts["rounds"]):
                folder = f"{result.folder}/{number}"
                view = Decision(**decision).apply(replace(shard, sorted_keys={"export": folder}), folder)
                rounds.setdefault(number, []).append(view)
        validation, train = rounds.pop(0), [shard for some in rounds.values() for shard in some]
        named = [(member.name, kept), (member.name, train), (f"{member.name}-validation", validation)]
        keyed = (Curated(name, key_of(key, member.name, at), some) for at, (name, some) in enumerate(named))
        found.append(Parted(*keyed))
    return Tally(**plan.facts), found
