"""Raises an alarm when a run has probably removed too much or too little, and decides which alarms hold publication.

There are six kinds. Each looks at counts or at the report's summary, and reads no text. A user can accept the alarms
that hold a result back, and they then hold again only if they get worse.
"""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mindsieve.config.alarms import AlarmSettings
from mindsieve.config.errors import HeldBack
from mindsieve.report.summary import Group, Summary
from mindsieve.workspace.alarm import Alarm
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Curated, add_counts, all_shards
from mindsieve.workspace.state import Dataset

_EARLIER_CRAWL_DROPS = 10
_CHANCE = 3  # standard errors, within which drift can be chance
_DEDUP = ("exact", "near")  # dropping a copy removes no vocabulary, so these do not lower the entropy
_ACCEPTED = "accepted.json"
_LEEWAY = 0.05  # by which an accepted alarm may worsen before it holds again
_MOST_NAMED = 4


@dataclass(frozen=True)
class AlarmCheck:
    settings: AlarmSettings
    dataset: Dataset
    summary: Summary

    def alarms(self, crawl_drops: Sequence[Curated], published: Collection[int]) -> list[Alarm]:
        """`published` are the crawl drops of the newest version, whose drift has been reported before."""
        kinds = [self._run(), self._layers(), self._vanishing("source"), self._vanishing("domain")]
        kinds += [self._duplicates(), self._entropy(), self._drift(crawl_drops, published)]
        return [alarm for kind in kinds for alarm in kind]

    def _run(self) -> Iterator[Alarm]:
        counts = self.dataset.counts()
        yield from self._too_many("run", "all text", counts["read"], counts["dropped"], self.settings.max_run_drop)

    def _layers(self) -> Iterator[Alarm]:
        for stage in self.dataset.funnel():
            yield from self._too_many("layer", stage.layer, stage.entered, stage.dropped, self.settings.max_layer_drop)

    def _vanishing(self, name: str) -> Iterator[Alarm]:
        limit = self.settings.max_group_drop
        for group in self.summary.groups[name]:
            if group.label:
                subject, option = f"{name} {group.label}", f"--{name}={group.label}"
                yield from self._too_many("vanishing", subject, group.documents, group.dropped, limit, option)

    def _too_many(
        self, kind: str, subject: str, documents: int, dropped: Mapping[str, int], limit: float | None, *options: str
    ) -> Iterator[Alarm]:
        documents, dropped = self._unexpected(documents, dropped)
        if limit is None or documents < self.settings.min_documents:
            return
        if (share := sum(dropped.values()) / documents) > limit:
            rule = max(dropped, key=dropped.__getitem__)
            yield Alarm(kind, subject, share, limit, rule, [f"--reason={rule}", *options])

    def _duplicates(self) -> Iterator[Alarm]:
        share, limit, counts = self.summary.health.duplicates[1], self.settings.max_duplicates, self.dataset.counts()
        if limit is None or share is None or share <= limit or counts["kept"] < self.settings.min_documents:
            return
        rule = "near.threshold" if "near" in self.dataset.layers else "near.enabled"
        options = ["--reason=near.duplicate" if "near.duplicate" in counts["dropped"] else "--kept"]
        yield Alarm("duplicates", "all text", share, limit, rule, options)

    def _entropy(self) -> Iterator[Alarm]:
        """By language, since dropping the unwanted ones lowers the entropy of the whole."""
        limit = self.settings.max_entropy_fall
        for group in self.summary.groups["lang"]:
            before, after = self.summary.health.entropy.get(group.label or "", (0, 0))
            if limit is None or group.documents < self.settings.min_documents or after >= before * (1 - limit):
                continue
            subject = f"language {group.label}" if group.label else "all text"
            options = [f"--lang={group.label}"] if group.label else []
            if (rule := _costliest(group)) and not self._is_expected(rule):
                options.insert(0, f"--reason={rule}" if rule in group.dropped else "--kept")
                yield Alarm("entropy", subject, 1 - after / before, limit, rule, options)

    def _drift(self, crawl_drops: Sequence[Curated], published: Collection[int]) -> Iterator[Alarm]:
        """Compares each new crawl drop's drop rate with that of the crawl drops before it."""
        limit, numbers = self.settings.max_drift, self.dataset.crawl_drops
        for place in reversed(range(1, len(crawl_drops))):
            if limit is None or (numbers[place] in published and place < len(crawl_drops) - 1):
                continue
            documents, now = self._shares(crawl_drops[place : place + 1])
            earlier_documents, earlier = self._shares(crawl_drops[max(place - _EARLIER_CRAWL_DROPS, 0) : place])
            if min(documents, earlier_documents) < self.settings.min_documents:
                continue
            changes = {reason: now.get(reason, 0) - earlier.get(reason, 0) for reason in sorted(now | earlier)}
            change, usual = sum(changes.values()), min(sum(earlier.values()), 1)
            error = (usual * (1 - usual) * (1 / documents + 1 / earlier_documents)) ** 0.5
            if abs(change) > max(limit, _CHANCE * error):
                rule = (max if change > 0 else min)(changes, key=changes.__getitem__)
                options = [f"--reason={rule}", *[f"--crawl-drop={numbers[place]}"] * (change > 0)]
                yield Alarm("drift", crawl_drops[place].name, abs(change), limit, rule, options)

    def _shares(self, crawl_drops: Sequence[Curated]) -> tuple[int, dict[str, float]]:
        shards = all_shards(crawl_drops)
        rows, dropped = sum(shard.rows for shard in shards), add_counts(*(shard.dropped for shard in shards))
        documents, dropped = self._unexpected(rows, dropped)
        return documents, {reason: count / documents for reason, count in dropped.items()}

    def _unexpected(self, documents: int, dropped: Mapping[str, int]) -> tuple[int, dict[str, int]]:
        """The counts as if the documents that were meant to be dropped had never been there."""
        others = {reason: count for reason, count in dropped.items() if not self._is_expected(reason)}
        return documents - sum(dropped.values()) + sum(others.values()), others

    def _is_expected(self, reason: str) -> bool:
        return reason in self.settings.expected or reason.partition(".")[0] in self.settings.expected


def _costliest(group: Group) -> str | None:
    """The commonest reason of the layer that took the most text, or that layer if it only rewrote."""
    layers = [layer for layer, size in group.lost.items() if size > 0 and layer not in _DEDUP]
    if not layers:
        return None
    layer = max(layers, key=group.lost.__getitem__)
    reasons = [reason for reason in group.dropped if reason.startswith(f"{layer}.")]
    return max(reasons, key=group.dropped.__getitem__, default=layer)


def with_holds(workspace: Workspace, alarms: Sequence[Alarm], kinds: Collection[str]) -> list[Alarm]:
    """Marks the alarms of these kinds as holding publication, except those that the user has accepted."""
    accepted = workspace.read_json(_ACCEPTED) or {}
    return [
        replace(alarm, holds=alarm.kind in kinds and alarm.value > accepted.get(alarm.name, -1) + _LEEWAY)
        for alarm in alarms
    ]


def accept(workspace: Workspace) -> None:
    """Accepts the alarms that the user has been shown. A new one still holds."""
    if dataset := Dataset.load(workspace):
        seen = {alarm.name: alarm.value for alarm in dataset.alarms if alarm.holds}
        workspace.write_json(_ACCEPTED, (workspace.read_json(_ACCEPTED) or {}) | seen)


def accepting_command(workspace: Path | str) -> str:
    return shlex.join(["mindsieve", "resume", str(workspace), "--accept-alarms"])


def held_back(workspace: Workspace, dataset: Dataset) -> HeldBack:
    """The error that ends a run whose result is held back."""
    holding = [alarm for alarm in dataset.alarms if alarm.holds]
    stays = f"`latest` stays at version {dataset.version}" if dataset.version else "there is no version yet"
    lines = [f"publication is held back by {len(holding)} alarm{'s' * (len(holding) > 1)}; {stays}."]
    for alarm in holding[:_MOST_NAMED]:
        lines += [f"  {alarm.message()}", f"    {alarm.command(workspace.root)}"]
    lines += ["  `mindsieve stats DIR --json` lists them all."] * (len(holding) > _MOST_NAMED)
    lines += [f"Report: {workspace.held_report}"] * workspace.held_report.exists()
    lines += ["Run again with other settings, `mindsieve forget` a crawl drop, or publish it as it is:"]
    return HeldBack("\n".join([*lines, f"    {accepting_command(workspace.root)}"]))
