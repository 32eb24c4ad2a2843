"""Which alarms hold back publication, and how a person lets them pass."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mindsieve.config.errors import HeldBack
from mindsieve.workspace.alarm import Alarm
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import Dataset

_ACCEPTED = "accepted.json"
_LEEWAY = 0.05  # by which an accepted alarm may worsen before it holds again
_MOST_NAMED = 4


def with_holds(workspace: Workspace, alarms: Sequence[Alarm], kinds: Collection[str]) -> list[Alarm]:
    accepted = workspace.read_json(_ACCEPTED) or {}
    return [
        replace(alarm, holds=alarm.kind in kinds and alarm.value > accepted.get(alarm.name, -1) + _LEEWAY)
        for alarm in alarms
    ]


def accept(workspace: Workspace) -> None:
    """Only those that a person can have seen: any other still holds."""
    if dataset := Dataset.load(workspace):
        seen = {alarm.name: alarm.value for alarm in dataset.alarms if alarm.holds}
        workspace.write_json(_ACCEPTED, (workspace.read_json(_ACCEPTED) or {}) | seen)


def accepting_command(workspace: Path | str) -> str:
    return shlex.join(["mindsieve", "resume", str(workspace), "--accept-alarms"])


def held_back(workspace: Workspace, dataset: Dataset) -> HeldBack:
    holding = [alarm for alarm in dataset.alarms if alarm.holds]
    stays = f"`latest` stays at version {dataset.version}" if dataset.version else "there is no version yet"
    lines = [f"publication is held back by {len(holding)} alarm{'s' * (len(holding) > 1)}; {stays}."]
    for alarm in holding[:_MOST_NAMED]:
        lines += [f"  {alarm.message()}", f"    {alarm.command(workspace.root)}"]
    lines += ["  `mindsieve stats DIR --json` lists them all."] * (len(holding) > _MOST_NAMED)
    lines += [f"Report: {workspace.held_report}"] * workspace.held_report.exists()
    lines += ["Run again with other settings, `mindsieve forget` a crawl drop, or publish it as it is:"]
    return HeldBack("\n".join([*lines, f"    {accepting_command(workspace.root)}"]))
