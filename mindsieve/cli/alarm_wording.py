"""The alarms under a funnel, in few enough lines to leave it in view."""

from collections import defaultdict
from typing import Any

from mindsieve.text.visible import visible

_MOST_ALARMS, _MOST_NAMES = 5, 4


def describe_alarms(alarms: list[dict[str, Any]]) -> list[str]:
    """The sources, or the domains, that vanish through one rule share an entry."""
    groups = defaultdict(list)
    for alarm in sorted(alarms, key=lambda alarm: not alarm["holds"]):
        subject = alarm["subject"].partition(" ")[0] if alarm["kind"] == "vanishing" else alarm["subject"]
        groups[alarm["kind"], subject, alarm["rule"], alarm["holds"]].append(alarm)
    lines, shown = [], list(groups.values())[:_MOST_ALARMS]
    for alike in shown:
        lines += [f"Alarm{' (holds)' * alike[0]['holds']}: {_message(alike)}", f"    {visible(alike[0]['command'])}"]
    if more := len(alarms) - sum(map(len, shown)):
        lines.append(f"Alarms not shown: {more:,}. `mindsieve stats DIR --json` lists them all.")
    if alarms and not any(alarm["holds"] for alarm in alarms):
        lines.append("These alarms only warn. List the drops that you mean to make in alarms.expected.")
    return lines


def _message(alike: list[dict[str, Any]]) -> str:
    first = alike[0]
    if len(alike) == 1:
        return first["message"]
    names = [alarm["subject"].partition(" ")[2] for alarm in alike[:_MOST_NAMES]]
    more = f" and {len(alike) - _MOST_NAMES:,} more" * (len(alike) > _MOST_NAMES)
    return (
        f"{len(alike):,} {first['subject'].partition(' ')[0]}s each lost over {100 * first['limit']:.4g}% of their "
        f"documents, chiefly by {first['rule']}: {', '.join(names)}{more}."
    )
