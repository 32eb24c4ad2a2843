"""Says what the mix came to, for the manifest and the summary, and which of its targets it missed."""

import difflib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from mindsieve.config.mix import OTHERS, MixSettings
from mindsieve.layers.mix.resampling import Tally, targets
from mindsieve.layers.mix.validation import HeldOut
from mindsieve.text.listing import list_some

_LEEWAY = 0.01  # of a share, and of the budget
_VALIDATION_LEEWAY = 0.05


@dataclass(frozen=True)
class Group:
    target: float
    share: float
    tokens: int
    available: int


def summarize(
    settings: MixSettings, tally: Tally, held: HeldOut, unit: str, apart: bool
) -> tuple[dict[str, Any], list[str]]:
    """The manifest's entry and the notes. `apart` says that several crawl drops were sampled one by one."""
    total = sum(tally.taken)
    groups = {
        name: Group(target, round(taken / max(total, 1), 6), taken, supply)
        for (name, target), taken, supply in zip(targets(settings).items(), tally.taken, tally.supply, strict=True)
        if name != OTHERS or target or supply
    }
    unmet = [*_absent(settings, groups, tally.others), *_missed(settings, groups, held, unit)]
    shares = list_some([f"{_called(name)} {group.share:.1%}" for name, group in groups.items()])
    notes = [
        f"The mix has {total:,} training {unit}"
        + f" ({shares})" * bool(settings.shares)
        + f" and {held.tokens:,} for validation" * settings.holds_out
        + f", from {sum(tally.supply) + held.tokens:,}."
    ]
    fills_budget = settings.budget and total >= (1 - _LEEWAY) * settings.budget
    wanted = {name: group for name, group in groups.items() if group.target and group.available}
    if not fills_budget and any(group.tokens < 0.9 * group.available for group in wanted.values()):
        scarcest = min(wanted, key=lambda name: wanted[name].available / wanted[name].target)
        notes[0] += f" The supply of {_called(scarcest)} limits it; a higher mix.max_copies repeats that text."
        notes[0] += " `mindsieve export` samples all crawl drops together, which can keep more." * apart
    notes += [f"A mix target is not met: {problem}." for problem in unmet]
    listed = {name: asdict(group) for name, group in groups.items()}
    return {"by": settings.by, "unit": unit, "groups": listed, "unmet": unmet}, notes


def _absent(settings: MixSettings, groups: dict[str, Group], others: list[str]) -> Iterator[str]:
    for name, group in groups.items():
        if name != OTHERS and group.target and not group.available:
            close = difflib.get_close_matches(name, others, 1)
            hint = f"; did you mean {close[0]}" if close else f"; the others are {list_some(others)}" * bool(others)
            yield f"no document that can be trained on has the {settings.by} {name}{hint}"


def _missed(settings: MixSettings, groups: dict[str, Group], held: HeldOut, unit: str) -> Iterator[str]:
    off = [
        f"{_called(name)} has {group.share:.1%} for a target of {group.target:.1%}"
        for name, group in groups.items()
        if abs(group.share - group.target) > _LEEWAY
    ]
    if off and settings.shares:
        yield list_some(off)
    total = sum(group.tokens for group in groups.values())
    if settings.budget and total < (1 - _LEEWAY) * settings.budget:
        yield f"the text fills {total:,} {unit} of the budget of {settings.budget:,}"
    if settings.holds_out and (not held.tokens or held.tokens < (1 - _VALIDATION_LEEWAY) * held.target(settings)):
        yield f"{held.tokens:,} {unit} could be held out for validation, of {held.target(settings):,}" + (
            f", since {held.barred:,} documents have been published for training, or are like one that has; new crawl "
            "drops can fill it, or if you have not trained yet, a higher mix.validation_round"
        ) * bool(held.barred)


def _called(name: str) -> str:
    return "the rest" if name == OTHERS else name
