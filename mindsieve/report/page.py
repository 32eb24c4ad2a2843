"""Renders the summary as one HTML page. It has no script, every value is escaped, and every list has a cap."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from mindsieve.config.report import ReportSettings
from mindsieve.privacy.masking import mask_message
from mindsieve.report.alarms import accepting_command
from mindsieve.report.charts import bar_chart, histogram_chart, short
from mindsieve.report.summary import WITHHELD, Group, Summary, combined
from mindsieve.report.translations import WORDS
from mindsieve.workspace.alarm import most_important
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import Dataset, Stage

_MOST_GROUPS, _MOST_BARS, _MOST_REASONS, _MOST_RULES, _MOST_HISTOGRAMS = 40, 8, 60, 200, 80
_PIECE = re.compile(r"[A-Za-z0-9]+ ?|.", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Step(NamedTuple):
    stage: Stage
    size_in: float
    size_out: float


def render(workspace: Workspace, dataset: Dataset, summary: Summary, settings: ReportSettings, stamp: str) -> str:
    whole = combined(summary.groups["lang"])
    root = mask_message(str(workspace.root)) if dataset.held else "DIR"  # a version's report leaves this machine
    steps, size = [], whole.size
    for stage in dataset.funnel():
        steps.append(Step(stage, size, size := max(size - whole.lost.get(stage.layer, 0), 0)))
    reasons = sorted(whole.dropped, key=lambda reason: -whole.dropped[reason])[:_MOST_REASONS]
    page = _template().render(
        dataset=dataset,
        summary=summary,
        settings=settings,
        stamp=stamp,
        root=root,
        alarms=most_important(dataset.alarms),
        accept=accepting_command(root),
        recipe=mask_message(f"{dataset.recipe['name'][:80]} v{dataset.recipe['version']}"),
        whole=whole,
        steps=steps,
        document_chart=_funnel(steps, lambda step: (step.stage.entered, step.stage.left)),
        size_chart=_funnel(steps, lambda step: (step.size_in, step.size_out)),
        dropping=[step.stage.layer for step in steps if step.stage.dropped],
        groups={name: _largest(summary.groups[name], _MOST_GROUPS) for name in ("source", "domain", "lang")},
        shares={name: _shares(summary.groups[name], whole) for name in ("lang", "domain")},
        rules=summary.rules[:_MOST_RULES],
        histograms=[(each.name, histogram_chart(each)) for each in summary.histograms[:_MOST_HISTOGRAMS]],
        length_chart=histogram_chart(summary.lengths, 440, 272),
        reasons=[reason for reason in reasons if reason in summary.samples],
        withheld=[reason for reason in WITHHELD if reason in whole.dropped],
    )
    return _CONTROL.sub("\ufffd", page)


@cache
def _template() -> Template:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.globals |= {"t": _translated, "differences": _differences}
    environment.filters |= {"short": short, "count": "{:,}".format, "share": _share}
    return environment.get_template("page.html")


def _translated(key: str, *values: object) -> Markup:
    english, chinese = (words.format(*values) for words in WORDS[key])
    return Markup('<span class="en">{}</span><span class="zh" lang="zh">{}</span>').format(english, chinese)


def _share(part: float | None, whole: float = 1) -> str:
    return "–" if part is None or not whole else f"{part / whole:.1%}"


def _funnel(steps: list[Step], amounts: Callable[[Step], tuple[float, float]]) -> Markup:
    entered, left = ({step.stage.layer: amounts(step)[side] for step in steps} for side in (0, 1))
    return bar_chart({"hit": entered, "passed": left})


def _largest(groups: list[Group], most: int) -> list[Group]:
    return groups if len(groups) <= most else [*groups[: most - 1], combined(groups[most - 1 :])]


def _shares(groups: list[Group], whole: Group) -> Markup | None:
    if not any(group.label for group in groups):
        return None
    named: dict[str, Group] = {}
    for place, group in enumerate(_largest(groups, _MOST_BARS), 1):
        label = "…" if group.label is None else group.label[:16] or "–"
        named[f"{label} {place}" if label in named else label] = group
    before = {label: group.documents / whole.documents for label, group in named.items()}
    after = {label: group.kept / max(whole.kept, 1) for label, group in named.items()}
    return bar_chart({"before": before, "after": after}, "{:.0%}".format, 440)


def _differences(first: str, second: str) -> tuple[Markup, Markup]:
    """The two texts as HTML, with their differences marked, except where an excerpt was merely cut off."""
    pieces = _PIECE.findall(first), _PIECE.findall(second)
    steps, marked = SequenceMatcher(None, *pieces).get_opcodes(), [Markup(), Markup()]
    compared = max(len(steps) - 2, 1) if "…" in (first[-1:], second[-1:]) else len(steps)
    for number, (change, *ends) in enumerate(steps):
        for side, tag in enumerate(("del", "ins")):
            text = "".join(pieces[side][ends[2 * side] : ends[2 * side + 1]])
            differs = text and change != "equal" and number < compared
            marked[side] += Markup(f"<{tag}>%s</{tag}>") % text if differs else text
    return marked[0], marked[1]
