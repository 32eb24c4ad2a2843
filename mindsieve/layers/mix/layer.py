"""Mixes the crawl drops in order: each makes up for what the earlier ones lack, and changes none of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Self

from mindsieve.config.mix import MixSettings
from mindsieve.config.recipe import Recipe
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.runner import Runner
from mindsieve.engine.splits import Mixed, Tokenized
from mindsieve.io.hashing import key_of
from mindsieve.layer import Layer
from mindsieve.layers.mix.resampling import (
    FATE_COLUMNS,
    FATES,
    Tally,
    check_languages,
    targets,
    write_fates,
    write_plan,
)
from mindsieve.layers.mix.split_history import SplitHistory
from mindsieve.layers.mix.summary import summarize
from mindsieve.layers.mix.validation import HeldOut, hold_out
from mindsieve.text.language_codes import short_code
from mindsieve.workspace.decisions import Decision
from mindsieve.workspace.jobs import Job
from mindsieve.workspace.shard import Curated, Measurement, Shard, all_shards
from mindsieve.workspace.versions import VALIDATION

VERSION = 1


class Parted(NamedTuple):
    """One crawl drop, once it is sampled."""

    kept: Curated
    train: Curated
    validation: Curated


class Mix(Layer[MixSettings]):
    """It has work even while it is off: what a published version held out must stay out of the training data."""

    name = "mix"

    def __init__(self, settings: MixSettings, is_exported: bool = True) -> None:
        super().__init__(settings)
        self.has_training_data = is_exported or settings.enabled

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        language = recipe.language
        check_languages(recipe.mix, [short_code(code) for code in language.keep] if language.enabled else None)
        return cls(recipe.mix, recipe.export.enabled)

    def sample(self, runner: Runner, tokenized: Tokenized[KeyedFilter[Any]], together: bool) -> Mixed:
        """Splits and samples the crawl drops one after the other, or with `together` all at once."""
        history = SplitHistory.load(runner.workspace, self.settings)
        if self.settings.enabled:
            mixed = self._mix(runner, tokenized, together, history)
        else:
            kept = self._without_past_validation(runner, tokenized, history)
            mixed = Mixed(kept, train=kept)
        history.sign(runner, staying=all_shards(mixed.crawl_drops) if self.has_training_data else [])
        return mixed

    def _mix(
        self, runner: Runner, tokenized: Tokenized[KeyedFilter[Any]], together: bool, history: SplitHistory
    ) -> Mixed:
        settings, tokenizer, crawl_drops = self.settings, tokenized.tokenizer, tokenized.crawl_drops
        if settings.holds_out or tokenizer is None or history.entries(VALIDATION):
            cleared = hold_out(runner, settings, crawl_drops, history)
        else:
            cleared = [(crawl_drop, HeldOut([])) for crawl_drop in crawl_drops]
        nothing = [0] * len(targets(settings))
        tally, key = (
            Tally(nothing, nothing, []),
            key_of(VERSION, settings.deciding_settings(), *settings.pattern_mark()),
        )
        parted: list[Parted] = []
        for pool in [cleared] if together and cleared else [[each] for each in cleared]:
            members = [crawl_drop for crawl_drop, _ in pool]
            key = key_of(key, [member.key for member in members])
            if stored := runner.checkpoints.recall(key):
                tally, found = Tally(**stored[0]), [Parted(*map(Curated.from_json, each)) for each in stored[1]]
            else:
                tally, found = _sample(runner, settings, tokenizer, key, members, pool[-1][1], tally)
                runner.checkpoints.keep(key, [tally, list(map(list, found))])
            parted += found
        runner.mark("done", ["mix"], all_shards(crawl_drops))
        held, apart = cleared[-1][1] if cleared else HeldOut([]), len(crawl_drops) > 1 and not together
        report, notes = summarize(settings, tally, held, "tokens" if tokenizer else "units", apart)
        for note in notes:
            runner.note(note)
        train, validation = [each.train for each in parted], [each.validation for each in parted]
        return Mixed([each.kept for each in parted], train, validation, report)

    def _without_past_validation(
        self, runner: Runner, tokenized: Tokenized[KeyedFilter[Any]], history: SplitHistory
    ) -> list[Curated]:
        if not history.entries(VALIDATION):
            return tokenized.crawl_drops
        off, tokenizer = MixSettings(validation_similarity=self.settings.validation_similarity), tokenized.tokenizer
        cleared = [crawl_drop for crawl_drop, _ in hold_out(runner, off, tokenized.crawl_drops, history)]
        return [_with_shuffle_keys(runner, tokenizer, each) for each in cleared] if tokenizer else cleared


def _with_shuffle_keys(runner: Runner, tokenizer: KeyedFilter[Any], cleared: Curated) -> Curated:
    """Those that it has are also of the documents that have been dropped since it was tokenised."""
    key = key_of(cleared.key, "shuffle keys")
    if stored := runner.checkpoints.recall(key):
        return Curated.from_json(stored)
    keyed = replace(cleared, shards=runner.apply([tokenizer], cleared.shards, "tokenise"))
    runner.checkpoints.keep(key, keyed)
    return keyed


def _sample(
    runner: Runner,
    settings: MixSettings,
    tokenizer: KeyedFilter[Any] | None,
    key: str,
    members: Sequence[Curated],
    held: HeldOut,
    had: Tally,
) -> tuple[Tally, list[Parted]]:
    shards = all_shards(members)
    work = partial(write_plan, settings, shards, held.folders, had)
    (plan,) = runner.run([Job("mix", "plan", members[-1].name, key, work)])
    jobs = [
        Job("mix", "", shard.name, key_of(key, shard.name), partial(write_fates, shard, plan.folder, tokenizer))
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
