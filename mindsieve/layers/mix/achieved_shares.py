"""Describes the mix for the manifest and the run's summary, and names the targets that it missed."""

import difflib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from mindsieve.config.mix import OTHERS, MixSettings
from mindsieve.layers.mix.resampling import Tally, targets
from mindsieve.layers.mix.validation import HeldOut
from mindsieve.text.formatting import list_some

_TOLERANCE = 0.01  # of a share, and of the budget
_VALIDATION_TOLERANCE = 0.05


@dataclass(frozen=True)
class _GroupShare:
    target: float
    share: float
    tokens: int
    available: int


def summarize(
    settings: MixSettings, tally: Tally, held: HeldOut, unit: str, one_by_one: bool
) -> tuple[dict[str, Any], list[str]]:
    """The manifest's entry and the notes. `one_by_one` says that several crawl drops were sampled separately."""
    total = sum(tally.taken)
    groups = {
        name: _GroupShare(target, round(taken / max(total, 1), 6), taken, supply)
        for (name, target), taken, supply in zip(targets(settings).items(), tally.taken, tally.supply, strict=True)
        if name != OTHERS or target or supply
    }
    unmet = [*_absent_groups(settings, groups, tally.others), *_missed_targets(settings, groups, held, unit)]
    shares = list_some([f"{_display_name(name)} {group.share:.1%}" for name, group in groups.items()])
    notes = [
        f"The mix has {total:,} training {unit}"
        + f" ({shares})" * bool(settings.shares)
        + f" and {held.tokens:,} for validation" * settings.holds_out
        + f", from {sum(tally.supply) + held.tokens:,}."
    ]
    fills_budget = settings.budget and total >= (1 - _TOLERANCE) * settings.budget
    wanted = {name: group for name, group in groups.items() if group.target and group.available}
    if not fills_budget and any(group.tokens < 0.9 * group.available for group in wanted.values()):
        scarcest = min(wanted, key=lambda name: wanted[name].available / wanted[name].target)
        notes[0] += f" The supply of {_display_name(scarcest)} limits it; a higher mix.max_copies repeats that text."
        notes[0] += " `mindsieve export` samples all crawl drops together, which can keep more." * one_by_one
    notes += [f"A mix target is not met: {problem}." for problem in unmet]
    listed = {name: asdict(group) for name, group in groups.items()}
    return {"by": settings.by, "unit": unit, "groups": listed, "unmet": unmet}, notes


def _absent_groups(settings: MixSettings, groups: dict[str, _GroupShare], others: list[str]) -> Iterator[str]:
    for name, group in groups.items():
        if name != OTHERS and group.target and not group.available:
            close = difflib.get_close_matches(name, others, 1)
            hint = f"; did you mean {close[0]}" if close else f"; the others are {list_some(others)}" * bool(others)
            yield f"no document that can be trained on has the {settings.by} {name}{hint}"


def _missed_targets(settings: MixSettings, groups: dict[str, _GroupShare], held: HeldOut, unit: str) -> Iterator[str]:
    off = [
        f"{_display_name(name)} has {group.share:.1%} for a target of {group.target:.1%}"
        for name, group in groups.items()
        if abs(group.share - group.target) > _TOLERANCE
    ]
    if off and settings.shares:
        yield list_some(off)
    total = sum(group.tokens for group in groups.values())
    if settings.budget and total < (1 - _TOLERANCE) * settings.budget:
        yield f"the text fills {total:,} {unit} of the budget of {settings.budget:,}"
    if settings.holds_out and (not held.tokens or held.tokens < (1 - _VALIDATION_TOLERANCE) * held.target(settings)):
        yield f"{held.tokens:,} {unit} could be held out for validation, of {held.target(settings):,}" + (
            f", since {held.barred:,} documents have been published for training, or are like one that has; new crawl "
            "drops can fill it, or if you have not trained yet, a higher mix.validation_round"
        ) * bool(held.barred)


def _display_name(name: str) -> str:
    return "the rest" if name == OTHERS else name
