"""Predicts a rerun with other thresholds, from verdicts and stored columns. It reads no text but a small corpus's.

Documents pass the stages in the flow's order. One is dropped where that is certain. Where it is not, the document goes
on with a doubt, which says why, and a later stage can still drop it for certain.
"""

import tempfile
from pathlib import Path

import numpy as np

from mindsieve.config.recipe import Recipe
from mindsieve.layers.mix.split_history import SPLITS
from mindsieve.layers.ppl.limits import PASSAGE, has_limit
from mindsieve.tuning.judges import BAND_STAGE, accidents, has_cuts, judge_of
from mindsieve.tuning.outcomes import KEPT, Outcomes
from mindsieve.tuning.refitting import may_be_refitted
from mindsieve.tuning.rulings import Ruling
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.shard import crawl_drop_of
from mindsieve.workspace.versions import VALIDATION

DOUBTS = ("", "scoring", "dedup", "quantile", "model", "mix")
SCORING, DEDUP, QUANTILE, MODEL, MIX = range(1, len(DOUBTS))
_DEDUP, _AFTER_HEIRS = ("exact", "near"), ("semantic", "passages")


class Prediction:
    """`codes` are the new reasons. A document that has none and no doubt is kept, unless `may_displace` says so."""

    def __init__(self, outcomes: Outcomes, old: Recipe, new: Recipe) -> None:
        self.outcomes, self.old, self.new = outcomes, old, new
        ran = outcomes.corpus.dataset.layers
        self.stages = [name for name in new.layers() if name in ran or name == "mix"]
        if "quality" in ran and "ppl" in ran:
            self.stages.insert(self.stages.index("quality") + 1, BAND_STAGE)
        self._reached = np.array([self._stage_of(reason) for reason in outcomes.reasons], np.int8)[outcomes.codes]
        self._copies, self._originals, self._is_heir = self._links()
        sizes = np.diff(outcomes.starts)
        numbers = np.unique([crawl_drop_of([each]) for each in outcomes.shards], return_inverse=True)[1]
        self._crawl_drops = numbers.astype(np.int32).repeat(sizes)
        self._rulings: dict[str, Ruling] = {}
        self._counted: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # by layer: who surely, or maybe, makes quantiles
        # A freed copy meets dedup again, or else only as an heir, which takes no kept document's place.
        # A loss after dedup frees copies, which come before it: so go round until no more are freed.
        self._freed, self._freed_as_heirs = np.zeros((2, len(outcomes.codes)), bool)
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
        self.codes, self.doubts = np.zeros_like(self.outcomes.codes), np.zeros(len(self.outcomes.codes), np.int8)
        self.values, self.limits = np.full((2, len(self.codes)), np.nan, np.float32)
        self.may_displace = False  # whether a document that returns can take the place of a kept copy
        self._unsettled_early, self._unsettled_late = np.zeros((2, len(self.codes)), bool)  # before dedup, and after
        for place, stage in enumerate(self.stages):
            section = self.new.layers()[stage.partition(".")[0]]
            before = self.old.layers()[stage.partition(".")[0]]
            is_changed = section.deciding_settings() != before.deciding_settings()
            seen, dropped = self._reached >= place, self._reached == place
            is_moved = bool((unsettled := self._unsettled(seen)).any())
            if stage in _DEDUP:
                self._unsettled_early |= unsettled
                self._freed |= self._is_heir & is_changed
            elif stage in (*_AFTER_HEIRS, "mix"):
                self._unsettled_late |= unsettled
            if not section.enabled:
                if stage == "mix" and self._has_held_out():
                    # Even so it keeps out what a version has held out, and judges each document by itself.
                    self._doubt(self.alive & (~seen | is_changed | self._rewrites()), MIX)
                    self._drop(dropped & (self.doubts == 0))
                continue
            if stage == "mix":
                is_changed |= self.new.export.deciding_settings() != self.old.export.deciding_settings()
                if is_changed or is_moved or self._rewrites():
                    self._doubt(self.alive, MIX)
                self._drop(dropped & (self.doubts == 0))
            elif stage in _DEDUP + _AFTER_HEIRS:
                self._deduplicate(stage, seen, dropped, is_changed, is_moved)
            elif stage == "export":
                # Most tokenizers drop nothing. One that has may drop more of what it has not seen.
                self._doubt(self.alive & ~seen & dropped.any() | dropped & is_changed, SCORING)
                self._drop(dropped & (not is_changed))
            else:
                self._filter(stage, seen, dropped, is_changed, is_moved)

    def _filter(self, stage: str, seen: np.ndarray, dropped: np.ndarray, is_changed: bool, is_moved: bool) -> None:
        layer = stage.partition(".")[0]
        self._doubt(self.alive & ~seen, SCORING)
        if stage != BAND_STAGE:  # whose quantiles are taken with those of `ppl`
            counted = self.alive & self._first_round
            self._counted[layer] = counted & (self.doubts == 0), counted & (self.doubts > 0)
        if stage == "ppl":
            is_other_text = bool(self._unsettled(seen)[self._first_round].any())
            self._is_refitted = is_other_text and may_be_refitted(self.outcomes, self.new, self.alive)
            self._is_ppl_moved = is_moved
        is_moved |= stage == BAND_STAGE and self._is_ppl_moved
        if layer == "ppl" and self._is_refitted:
            self._doubt(self.alive, MODEL)
        elif is_changed or (is_moved and has_cuts(layer, self.new)):
            unmeasured = self.outcomes.dropped_by(*accidents(layer))
            self._drop(dropped & unmeasured)
            ruling = self._ruling(stage, seen & ~unmeasured)
            lost = self.alive & (ruling.codes != KEPT)
            for own, found in ((self.codes, ruling.codes), (self.values, ruling.values), (self.limits, ruling.limits)):
                own[lost] = found[lost]
            self._doubt(ruling.is_open, QUANTILE)
        else:
            self._drop(dropped)

    def _ruling(self, stage: str, judged: np.ndarray) -> Ruling:
        """That of the last round holds, unless its quantiles were of other documents."""
        layer, last = stage.partition(".")[0], self._rulings.get(stage)
        counted = self._counted[layer]
        if last is None or (has_cuts(layer, self.new) and not np.array_equal(counted, (last.sure, last.doubted))):
            self._rulings[stage] = Ruling(self.outcomes, judge_of(stage, self.new), judged, *counted, self._scratch)
        return self._rulings[stage]

    def _deduplicate(self, stage: str, seen: np.ndarray, dropped: np.ndarray, is_changed: bool, is_moved: bool) -> None:
        if (self.alive & ~seen).any():
            self.may_displace = True
            self._doubt(self.alive & ~seen, SCORING)
        if stage == "near" and is_changed and self._only_raises_threshold():
            self.may_displace = True  # other bands propose other pairs
            self._doubt(self._below_threshold(), DEDUP)
        elif is_changed or (stage in _AFTER_HEIRS and self._rewrites()):
            self._doubt(self.alive, DEDUP)
            return
        # What an approximate search or a Bloom filter finds depends on all that it holds.
        if (stage == "exact" and self._is_bloom_moved) or (stage in _AFTER_HEIRS and is_moved):
            self.may_displace |= stage != "passages"
            self._doubt(dropped, DEDUP)
        self._doubt((dropped | self._is_heir) & (self._freed | self._freed_as_heirs), DEDUP)
        self._drop(dropped & (self.doubts == 0))

    def _free_copies(self) -> bool:
        """Doubts the copies of documents whose fate may differ. Whether there are new ones."""
        unsettled, had = self._unsettled_early | self._unsettled_late, self._count_freed()
        is_freed = unsettled[self._originals]
        copies, originals = self._copies[is_freed], self._originals[is_freed]
        is_elsewhere = self._crawl_drops[originals] != self._crawl_drops[copies]
        self._freed[copies[self._unsettled_early[originals] | is_elsewhere | self._freed[originals]]] = True
        self._freed_as_heirs[copies] = True
        if any(self.new.layers()[name].enabled for name in _DEDUP):
            # Whatever returns after dedup is compared with the heirs, and with the later crawl drops.
            returning = self.alive & (self.outcomes.codes != KEPT) & ~self.outcomes.dropped_by(*_AFTER_HEIRS, "mix")
            self._freed_as_heirs |= self._is_heir & returning.any()
            self.may_displace |= bool((returning & (self._crawl_drops != self._crawl_drops[-1:])).any())
            self.may_displace |= bool((self._freed & self.alive).any())
        self._is_bloom_moved |= bool(unsettled.any()) and self.old.exact.method == "bloom"
        return self._count_freed() != had

    def _count_freed(self) -> tuple[int, int, bool]:
        return int(self._freed.sum()), int(self._freed_as_heirs.sum()), self._is_bloom_moved

    def _unsettled(self, was_alive: np.ndarray) -> np.ndarray:
        return (self.alive != was_alive) | (self.alive & (self.doubts > 0))

    @property
    def _first_round(self) -> np.ndarray:
        """Heirs come second, so models and quantiles are made without them."""
        return self._freed | ~(self._is_heir | (self._freed_as_heirs & self.outcomes.dropped_by(*_DEDUP)))

    def _has_held_out(self) -> bool:
        """Whether a published version has a validation split. An earlier release left no record of its own."""
        records = (self.outcomes.corpus.workspace.store / SPLITS).glob(f"*/{VALIDATION}/*")
        return any(records) or (self.old.mix.enabled and self.old.mix.holds_out)

    def _only_raises_threshold(self) -> bool:
        old, new = self.old.near, self.new.near
        return new.threshold > old.threshold and new == old.model_copy(update={"threshold": new.threshold})

    def _below_threshold(self) -> np.ndarray:
        """And the heirs, whose first verdicts are not read."""
        below = self._is_heir.copy()
        for shard in self.outcomes.shards:
            similarity = self.outcomes.corpus.decisions(shard.number)["value"].to_numpy()
            below[self.outcomes.span(shard)] |= similarity < self.new.near.threshold
        below &= self._is_heir | self.outcomes.dropped_by("near")
        self._freed |= below
        return below

    def _rewrites(self) -> bool:
        """Whether the text that `ppl` trims may differ."""
        trims = any(each.ppl.enabled and has_limit(each.ppl, PASSAGE) for each in (self.old, self.new))
        return trims and (self.old.ppl != self.new.ppl or "ppl" in self._rulings or bool((self.doubts == MODEL).any()))

    def _drop(self, chosen: np.ndarray) -> None:
        """As before."""
        self.codes = np.where(chosen & self.alive, self.outcomes.codes, self.codes)

    def _doubt(self, chosen: np.ndarray, doubt: int) -> None:
        """The first one stands."""
        self.doubts[chosen] = np.where(self.doubts[chosen] > 0, self.doubts[chosen], doubt)

    def _stage_of(self, reason: str) -> int:
        name = reason if reason in self.stages else reason.partition(".")[0]
        return self.stages.index(name) if name in self.stages else len(self.stages)

    def _links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every copy with its original, even if it was revived later, and which documents were: the heirs."""
        copies, originals, heirs = [np.empty(0, int)], [np.empty(0, int)], np.zeros(len(self._reached), bool)
        for shard in self.outcomes.shards:
            first, named = self.outcomes.starts[shard.number], np.zeros(shard.rows, int)
            for name in shard.decisions:
                verdicts = read_table(self.outcomes.corpus.workspace.store / name, ["row", "duplicate_of"])
                named[verdicts["row"].to_numpy()] += 1
                verdicts = verdicts.drop_null()
                copies.append(verdicts["row"].to_numpy() + first)
                originals.append(self.outcomes.places(verdicts["duplicate_of"].to_numpy()))
            heirs[self.outcomes.span(shard)] = named > (self.outcomes.codes[self.outcomes.span(shard)] != KEPT)
        return np.concatenate(copies), np.concatenate(originals), heirs
