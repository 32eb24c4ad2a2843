"""Markdown tables whose cells show their spread."""

from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.compare.cost import Cost

COST_COLUMNS = ["Wall s", "CPU s", "Other CPU s", "Largest worker, MB", "Flow, MB", "Kept"]


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str] = (), labels: int = 1) -> str:
    """The first `labels` columns hold words, and the others numbers."""
    rule = ["---"] * labels + ["--:"] * (len(columns) - labels)
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (columns, rule, *rows))
    return "\n".join([lines, "", *(f"- {note}" for note in notes)]).rstrip()


def spread(values: Iterable[float]) -> str:
    ordered = sorted(map(float, values))
    return _cell(median(ordered), ordered[0], ordered[-1], "")


def ratio(above: Iterable[float], below: Iterable[float]) -> str:
    """Of the medians. The spread is over every pair."""
    tops, bottoms = sorted(above), sorted(below)
    if not bottoms[0]:  # a run too short to be seen
        return ""
    return _cell(median(tops) / median(bottoms), tops[0] / bottoms[-1], tops[-1] / bottoms[0], "x")


def cost_cells(costs: Sequence[Cost]) -> list[str]:
    return [
        spread(cost.wall for cost in costs),
        spread(cost.cpu for cost in costs),
        f"{max(cost.other_cpu for cost in costs):.0f}",
        f"{max(cost.worker_mb for cost in costs):,.0f}",
        f"{max(cost.flow_mb for cost in costs):,.0f}",
        " or ".join(f"{kept:,}" for kept in sorted({cost.figures["kept"] for cost in costs})),
    ]


def _cell(middle: float, least: float, most: float, unit: str) -> str:
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2 if middle >= 0.1 else 3
    return f"{middle:,.{digits}f}{unit}" + f" ({least:,.{digits}f}-{most:,.{digits}f})" * (least != most)
