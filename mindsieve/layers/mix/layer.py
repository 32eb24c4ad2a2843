"""The `mix` layer: holds out the validation split, and then samples the training data.

Crawl drops are handled in order. Each makes up for what the earlier ones lack of the targets, and changes none of them.
"""

from dataclasses import replace
from typing import Any, Self

from mindsieve.config.mix import MixSettings
from mindsieve.config.recipe import Recipe
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.groups import kept_languages
from mindsieve.engine.runner import Runner
from mindsieve.engine.splits import Mixed, Tokenized
from mindsieve.io.hashing import key_of
from mindsieve.layer import Layer
from mindsieve.layers.mix.achieved_shares import summarize
from mindsieve.layers.mix.resampling import (
    Batch,
    check_languages,
    resample,
)
from mindsieve.layers.mix.split_history import SplitHistory
from mindsieve.layers.mix.validation import HeldOut, hold_out
from mindsieve.workspace.shard import Curated, all_shards
from mindsieve.workspace.versions import VALIDATION


class Mix(Layer[MixSettings]):
    """It has work even while it is off: what a published version held out must stay out of the training data."""

    name = "mix"

    def __init__(self, settings: MixSettings, is_exported: bool = True) -> None:
        super().__init__(settings)
        self.has_training_data = is_exported or settings.enabled

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        check_languages(recipe.mix, kept_languages(recipe))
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
        # Without a tokenizer, this step also counts the units that stand in for tokens.
        if settings.holds_out or tokenizer is None or history.entries(VALIDATION):
            cleared = hold_out(runner, settings, crawl_drops, history)
        else:
            cleared = [(crawl_drop, HeldOut([])) for crawl_drop in crawl_drops]
        batches = [cleared] if together and cleared else [[each] for each in cleared]
        sampled, tally = resample(runner, settings, tokenizer, [_batch(some) for some in batches])
        runner.mark("done", ["mix"], all_shards(crawl_drops))
        held, one_by_one = cleared[-1][1] if cleared else HeldOut([]), len(batches) > 1
        summary, notes = summarize(settings, tally, held, "tokens" if tokenizer else "units", one_by_one)
        for note in notes:
            runner.note(note)
        train, validation = [each.train for each in sampled], [each.validation for each in sampled]
        return Mixed([each.kept for each in sampled], train, validation, summary)

    def _without_past_validation(
        self, runner: Runner, tokenized: Tokenized[KeyedFilter[Any]], history: SplitHistory
    ) -> list[Curated]:
        if not history.entries(VALIDATION):
            return tokenized.crawl_drops
        off, tokenizer = MixSettings(validation_similarity=self.settings.validation_similarity), tokenized.tokenizer
        cleared = [crawl_drop for crawl_drop, _ in hold_out(runner, off, tokenized.crawl_drops, history)]
        return [_with_shuffle_keys(runner, tokenizer, each) for each in cleared] if tokenizer else cleared


def _batch(cleared: list[tuple[Curated, HeldOut]]) -> Batch:
    return Batch([crawl_drop for crawl_drop, _ in cleared], held_out=cleared[-1][1].folders)


def _with_shuffle_keys(runner: Runner, tokenizer: KeyedFilter[Any], cleared: Curated) -> Curated:
    """Writes the sorted shuffle keys again, without those of the documents that were dropped after tokenising."""
    key = key_of(cleared.key, "shuffle keys")
    if stored := runner.checkpoints.recall(key):
        return Curated.from_json(stored)
    keyed = replace(cleared, shards=runner.apply([tokenizer], cleared.shards, "tokenise"))
    runner.checkpoints.keep(key, keyed)
    return keyed
