"""Predicts a rerun with other thresholds, from the stored decisions and columns.

Documents pass the stages in the pipeline's order. A document is dropped where that is certain. Where it is not, as
when a layer has never measured it, the document goes on with a cause of uncertainty, and a later stage can still drop
it for certain.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from mindsieve.config.recipe import Recipe
from mindsieve.engine.groups import kept_languages, labels
from mindsieve.engine.stream import ScoringStep
from mindsieve.engine.text_samples import size_of
from mindsieve.layers.mix.split_history import SPLITS
from mindsieve.layers.ppl.layer import PplBand, PplTrim
from mindsieve.layers.ppl.limits import PASSAGE, has_limit
from mindsieve.layers.ppl.ngram_scorer import ANY_LANGUAGE, bytes_to_refit
from mindsieve.pipeline import LAYERS, Phase, Stage, stages
from mindsieve.tuning.outcomes import KEPT, Outcomes
from mindsieve.tuning.redeciding import Redecision, crash_reasons, thresholds_of
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.shard import crawl_drop_of
from mindsieve.workspace.versions import VALIDATION

CAUSES = ("", "scoring", "dedup", "quantile", "model", "mix")  # of uncertainty
SCORING, DEDUP, QUANTILE, MODEL, MIX = range(1, len(CAUSES))
_DEDUP, _LATE_DEDUP = ([kind.name for kind in LAYERS[phase] if not kind.part] for phase in (Phase.DEDUP, Phase.FINISH))


class Prediction:
    """`codes` are the new reasons. A document with none, and no uncertainty, is kept unless `may_displace` is set."""

    def __init__(self, outcomes: Outcomes, old: Recipe, new: Recipe) -> None:
        self.outcomes, self.old, self.new = outcomes, old, new
        ran = outcomes.corpus.dataset.layers
        left_out = (PplTrim,) if "quality" in ran else (PplTrim, PplBand)  # these drop nothing
        self.stages = [each for each in stages(new) if each.name in [*ran, "mix"] and each.kind not in left_out]
        self._reached = np.array([self._stage_of(reason) for reason in outcomes.reasons], np.int8)[outcomes.codes]
        self._copies, self._originals, self._is_replacement = self._links()
        sizes = np.diff(outcomes.starts)
        numbers = np.unique([crawl_drop_of([each]) for each in outcomes.shards], return_inverse=True)[1]
        self._crawl_drops = numbers.astype(np.int32).repeat(sizes)
        self._redecided: dict[str, Redecision] = {}
        # By layer, the documents that its quantiles are certainly taken of, and those that they may be taken of.
        self._counted: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        # A copy is freed when its original may be lost. It then meets dedup again, or returns as a replacement copy,
        # which takes no kept document's place. Losses come after dedup, so this repeats until no more are freed.
        self._freed, self._freed_as_replacements = np.zeros((2, len(outcomes.codes)), bool)
        self._is_bloom_moved = self._is_refitted = self._is_ppl_moved = False
        with tempfile.TemporaryDirectory(prefix="mindsieve-") as scratch:
            self._scratch = Path(scratch)
            self._go_through()
            while self._free_copies():
                self._go_through()

    @property
    def alive(self) -> np.ndarray:
        return self.codes == KEPT

    def _go_through(self) -> None:
        self.codes, self.uncertainty = np.zeros_like(self.outcomes.codes), np.zeros(len(self.outcomes.codes), np.int8)
        self.values, self.limits = np.full((2, len(self.codes)), np.nan, np.float32)
        self.may_displace = False  # whether a document that returns can take the place of a kept copy
        self._unsettled_early, self._unsettled_late = np.zeros((2, len(self.codes)), bool)  # before dedup, and after
        for place, each in enumerate(self.stages):
            stage, section, before = each.name, self.new.layers()[each.name], self.old.layers()[each.name]
            is_changed = section.deciding_settings() != before.deciding_settings()
            seen, dropped = self._reached >= place, self._reached == place
            is_moved = bool((unsettled := self._unsettled(seen)).any())
            if stage in _DEDUP:
                self._unsettled_early |= unsettled
                self._freed |= self._is_replacement & is_changed
            elif stage in (*_LATE_DEDUP, "mix"):
                self._unsettled_late |= unsettled
            if not section.enabled:
                if stage == "mix" and self._has_held_out():
                    # Even so it keeps out what a version has held out, and decides for each document by itself.
                    self._uncertain(self.alive & (~seen | is_changed | self._rewrites()), MIX)
                    self._drop(dropped & (self.uncertainty == 0))
                continue
            if stage == "mix":
                is_changed |= self.new.export.deciding_settings() != self.old.export.deciding_settings()
                if is_changed or is_moved or self._rewrites():
                    self._uncertain(self.alive, MIX)
                self._drop(dropped & (self.uncertainty == 0))
            elif stage in _DEDUP + _LATE_DEDUP:
                self._deduplicate(stage, seen, dropped, is_changed, is_moved)
            elif stage == "export":
                # Most tokenizers drop nothing. If this one did, it may also drop documents that are new to it.
                self._uncertain(self.alive & ~seen & dropped.any() | dropped & is_changed, SCORING)
                self._drop(dropped & (not is_changed))
            else:
                self._filter(each, seen, dropped, is_changed, is_moved)

    def _filter(self, stage: Stage, seen: np.ndarray, dropped: np.ndarray, is_changed: bool, is_moved: bool) -> None:
        """`is_changed` is about the stage's settings, and `is_moved` about the documents that reach it."""
        self._uncertain(self.alive & ~seen, SCORING)
        if stage.kind is not PplBand:  # whose quantiles are taken with those of `ppl`
            counted = self.alive & self._first_round
            self._counted[stage.name] = counted & (self.uncertainty == 0), counted & (self.uncertainty > 0)
        if stage.full_name == "ppl":
            is_other_text = bool(self._unsettled(seen)[self._first_round].any())
            self._is_refitted = is_other_text and may_be_refitted(self.outcomes, self.new, self.alive)
            self._is_ppl_moved = is_moved
        is_moved |= stage.kind is PplBand and self._is_ppl_moved
        if stage.name == "ppl" and self._is_refitted:
            self._uncertain(self.alive, MODEL)
        elif is_changed or (is_moved and self._has_cuts(stage)):
            unmeasured = self.outcomes.dropped_by(*crash_reasons(stage.name))
            self._drop(dropped & unmeasured)
            new = self._redecide(stage, seen & ~unmeasured)
            lost = self.alive & (new.codes != KEPT)
            for own, found in ((self.codes, new.codes), (self.values, new.values), (self.limits, new.limits)):
                own[lost] = found[lost]
            self._uncertain(new.is_open, QUANTILE)
        else:
            self._drop(dropped)

    def _redecide(self, stage: Stage, measured: np.ndarray) -> Redecision:
        """The last round's decision holds, unless its quantiles were of other documents."""
        last, counted = self._redecided.get(stage.full_name), self._counted[stage.name]
        if last is None or (self._has_cuts(stage) and not np.array_equal(counted, (last.certain, last.uncertain))):
            last = self._redecided[stage.full_name] = Redecision(self.outcomes, stage.name, *counted)
            last.decide(thresholds_of(stage, self.new), measured, self._scratch)
        return last

    def _has_cuts(self, stage: Stage) -> bool:
        return issubclass(stage.kind, ScoringStep) and bool(stage.kind.thresholds(self.new).cuts)

    def _deduplicate(self, stage: str, seen: np.ndarray, dropped: np.ndarray, is_changed: bool, is_moved: bool) -> None:
        if (self.alive & ~seen).any():
            self.may_displace = True
            self._uncertain(self.alive & ~seen, SCORING)
        if stage == "near" and is_changed and self._only_raises_threshold():
            self.may_displace = True  # other bands propose other pairs
            self._uncertain(self._below_threshold(), DEDUP)
        elif is_changed or (stage in _LATE_DEDUP and self._rewrites()):
            self._uncertain(self.alive, DEDUP)
            return
        # What an approximate search or a Bloom filter finds depends on all that it holds.
        if (stage == "exact" and self._is_bloom_moved) or (stage in _LATE_DEDUP and is_moved):
            self.may_displace |= stage != "passages"
            self._uncertain(dropped, DEDUP)
        self._uncertain((dropped | self._is_replacement) & (self._freed | self._freed_as_replacements), DEDUP)
        self._drop(dropped & (self.uncertainty == 0))

    def _free_copies(self) -> bool:
        """Frees the copies of documents whose outcome may differ. Returns whether there are new ones."""
        unsettled, had = self._unsettled_early | self._unsettled_late, self._count_freed()
        is_freed = unsettled[self._originals]
        copies, originals = self._copies[is_freed], self._originals[is_freed]
        is_elsewhere = self._crawl_drops[originals] != self._crawl_drops[copies]
        self._freed[copies[self._unsettled_early[originals] | is_elsewhere | self._freed[originals]]] = True
        self._freed_as_replacements[copies] = True
        if any(self.new.layers()[name].enabled for name in _DEDUP):
            # Whatever returns after dedup is compared with the replacement copies, and with the later crawl drops.
            returning = self.alive & (self.outcomes.codes != KEPT) & ~self.outcomes.dropped_by(*_LATE_DEDUP, "mix")
            self._freed_as_replacements |= self._is_replacement & returning.any()
            self.may_displace |= bool((returning & (self._crawl_drops != self._crawl_drops[-1:])).any())
            self.may_displace |= bool((self._freed & self.alive).any())
        self._is_bloom_moved |= bool(unsettled.any()) and self.old.exact.method == "bloom"
        return self._count_freed() != had

    def _count_freed(self) -> tuple[int, int, bool]:
        return int(self._freed.sum()), int(self._freed_as_replacements.sum()), self._is_bloom_moved

    def _unsettled(self, was_alive: np.ndarray) -> np.ndarray:
        return (self.alive != was_alive) | (self.alive & (self.uncertainty > 0))

    @property
    def _first_round(self) -> np.ndarray:
        """Replacement copies come second, so models and quantiles are made without them."""
        return self._freed | ~(self._is_replacement | (self._freed_as_replacements & self.outcomes.dropped_by(*_DEDUP)))

    def _has_held_out(self) -> bool:
        """Whether a published version has a validation split. An earlier release left no record of its own."""
        records = (self.outcomes.corpus.workspace.store / SPLITS).glob(f"*/{VALIDATION}/*")
        return any(records) or (self.old.mix.enabled and self.old.mix.holds_out)

    def _only_raises_threshold(self) -> bool:
        old, new = self.old.near, self.new.near
        return new.threshold > old.threshold and new == old.model_copy(update={"threshold": new.threshold})

    def _below_threshold(self) -> np.ndarray:
        """The near duplicates that the new threshold spares, and all replacement copies."""
        below = self._is_replacement.copy()
        for shard in self.outcomes.shards:
            similarity = self.outcomes.corpus.decisions(shard.number)["value"].to_numpy()
            below[self.outcomes.span(shard)] |= similarity < self.new.near.threshold
        below &= self._is_replacement | self.outcomes.dropped_by("near")
        self._freed |= below
        return below

    def _rewrites(self) -> bool:
        """Whether the text that `ppl` trims may differ."""
        trims = any(each.ppl.enabled and has_limit(each.ppl, PASSAGE) for each in (self.old, self.new))
        return trims and (
            self.old.ppl != self.new.ppl or "ppl" in self._redecided or bool((self.uncertainty == MODEL).any())
        )

    def _drop(self, chosen: np.ndarray) -> None:
        """For the same reasons as in the last run."""
        self.codes = np.where(chosen & self.alive, self.outcomes.codes, self.codes)

    def _uncertain(self, chosen: np.ndarray, cause: int) -> None:
        """A document keeps its first cause."""
        self.uncertainty[chosen] = np.where(self.uncertainty[chosen] > 0, self.uncertainty[chosen], cause)

    def _stage_of(self, reason: str) -> int:
        names = [stage.full_name for stage in self.stages]
        name = reason if reason in names else reason.partition(".")[0]
        return names.index(name) if name in names else len(names)

    def _links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every copy with its original, even if it was revived later, and which documents were revived."""
        copies, originals, revived = [np.empty(0, int)], [np.empty(0, int)], np.zeros(len(self._reached), bool)
        for shard in self.outcomes.shards:
            first, named = self.outcomes.starts[shard.number], np.zeros(shard.rows, int)
            for name in shard.decisions:
                drops = read_table(self.outcomes.corpus.workspace.store / name, ["row", "duplicate_of"])
                named[drops["row"].to_numpy()] += 1
                drops = drops.drop_null()
                copies.append(drops["row"].to_numpy() + first)
                originals.append(self.outcomes.places(drops["duplicate_of"].to_numpy()))
            revived[self.outcomes.span(shard)] = named > (self.outcomes.codes[self.outcomes.span(shard)] != KEPT)
        return np.concatenate(copies), np.concatenate(originals), revived


def may_be_refitted(outcomes: Outcomes, recipe: Recipe, arriving: np.ndarray) -> bool:
    """Whether a rerun could fit another n-gram model, which would make every stored score void.

    A missing or provisional model gives way once enough text of its language arrives in one crawl drop.
    """
    languages = kept_languages(recipe) or [ANY_LANGUAGE]
    needed = bytes_to_refit(outcomes.corpus.workspace, recipe.ppl, languages)
    sizes = Counter[tuple[str, str]]()  # by crawl drop and language
    for _, documents in outcomes.documents(arriving) if needed else ():
        for language, least in needed.items():
            is_own = pc.equal(labels(documents, "lang"), language if recipe.language.enabled else "")
            if pc.any(is_own).as_py():
                group = crawl_drop_of([outcomes.shards[documents.shard_number]]), language
                sizes[group] += size_of(documents.text.filter(is_own))
                if sizes[group] >= least:
                    return True
    return False
