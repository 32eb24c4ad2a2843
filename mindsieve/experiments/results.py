"""Presents an experiment's results: as text for the terminal, as JSON, and as a page with the curves.

The page has no script, and escapes every value.
"""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

import leather
import numpy as np
from markupsafe import Markup

from mindsieve.config.errors import WrongCall
from mindsieve.io.locations import draft_of
from mindsieve.text.formatting import visible

Line = tuple[str, str, Sequence[tuple[float, float]]]  # its name, colour and points
BLUE, RED = "#4a86c5", "#e4572e"
_CHART = Markup('<svg viewBox="0 0 560 360" width="560" role="img">{}</svg>\n')
_PAGE = Markup("""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>mindsieve {title}</title>
<style>body {{ margin: 2em; font-family: sans-serif }} pre {{ white-space: pre-wrap; line-height: 1.5 }}</style>
<h1>mindsieve {title}</h1>
{charts}<pre>{text}</pre>
</html>
""")


def results_folder(name: str) -> Path:
    folder = Path(name).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WrongCall(f"cannot write to {name}: {error.strerror}") from None
    return folder


def write_json(path: Path, value: Any) -> None:
    _write(path, json.dumps(value, indent=1) + "\n")


def write_page(path: Path, text: str, across: str, charts: Mapping[str, Sequence[Line]]) -> None:
    drawn = []
    for title, lines in charts.items():
        chart = leather.Chart(title)
        for name, colour, points in lines:
            chart.add_line(points, name=name, stroke_color=colour, width=1.2)
        chart.add_x_axis(name=across)
        drawn.append(_CHART.format(Markup(tostring(chart.to_svg_group(560, 360), encoding="unicode"))))
    _write(path, _PAGE.format(title=path.stem, charts=Markup().join(drawn), text=text))


def _write(path: Path, text: str) -> None:
    with draft_of(path) as draft:
        draft.write_text(text, "utf-8")


_MOST_SPIKES = 20


def describe_ablation(report: dict[str, Any]) -> str:
    variants = list(report["arms"])
    lines = [
        f"{report['parameters']:,} parameters, {report['tokens']:,} tokens a training, {report['seeds']} "
        f"seed{'s' * (report['seeds'] > 1)}. Figures are the mean ± the standard deviation over seeds."
    ]
    for (variant, counts), corpus in zip(report["arms"].items(), report["corpora"] * 2, strict=False):
        lines.append(
            f"{variant} ({corpus}): drawn from {counts['tokens']:,} tokens in {counts['documents']:,} documents; "
            f"{counts['left_out']:,} more resemble held-out text, and are left out."
        )
    lines += _table(
        ["Perplexity", "tokens", *variants, "change", "better"],
        [[name, f"{each['tokens']:,}", *_contrast(each, ",.1f")] for name, each in report["perplexity"].items()],
    )
    lines += _table(
        ["Accuracy", "items", "chance", *variants, "difference", "better"],
        [
            [name, f"{each['items']:,}", f"{each['chance']:.1%}", *_contrast(each, ".1%")]
            for name, each in report["tasks"].items()
        ],
    )
    samples = [f"  {each['arm']}: {text}" for each in report["trainings"][:2] for text in each["samples"]]
    return _joined([*lines, *["", "Samples of the first seed:"] * bool(samples), *samples], report)


def _contrast(figures: dict[str, Any], style: str) -> list[str]:
    def shown(spread: dict[str, Any], style: str) -> str:
        deviation = "" if spread["deviation"] is None else f" ± {spread['deviation']:{style.lstrip('+')}}"
        return f"{spread['mean']:{style}}{deviation}"

    variants = [shown(spread, style) for spread in figures["arms"].values()]
    return [*variants, shown(figures["change"], "+.1%"), figures["better"] or "unclear"]


def ablation_curves(report: dict[str, Any]) -> dict[str, list[Line]]:
    colours = dict(zip(report["arms"], (RED, BLUE), strict=True))
    return {
        title: [
            (
                f"{each['arm']} {each['seed']}",
                colours[each["arm"]],
                [(point["tokens"] / 1e6, point[name]) for point in each["curve"]],
            )
            for each in report["trainings"]
        ]
        for name, title in (("held_out", "Loss on held-out text"), ("training", "Loss on each corpus's own text"))
    }


def describe_sentinel(report: dict[str, Any]) -> str:
    steps, spikes = report["steps"], report["spikes"]
    norms, tenth = [each["gradient_norm"] for each in steps], -(-len(steps) // 10)
    first, last = (np.mean([each["loss"] for each in some]) for some in (steps[:tenth], steps[-tenth:]))
    lines = [
        f"{report['parameters']:,} parameters, {len(steps):,} steps, "
        f"{report['rows_read']:,} of {report['rows']:,} rows.",
        f"Loss: {first:.3f} in the first tenth, and {last:.3f} in the last.",
        f"Gradient norm: median {np.median(norms):.2f}, highest {max(norms):.2f} at step {np.argmax(norms) + 1:,}.",
        f"Rows with spikes: {len({spike['row'] for spike in spikes}):,}.",
    ]
    lines += _table(["Spike", "row", "step", "value", "usual", "documents"], list(map(_spike, spikes[:_MOST_SPIKES])))
    lines += [f"… and {len(spikes) - _MOST_SPIKES:,} more in sentinel.json"] * (len(spikes) > _MOST_SPIKES)
    if spikes:
        lines += ["", f"See a row with: mindsieve why {shlex.quote(report['version'])} --row {spikes[0]['row']}"]
    return _joined(lines, report)


def _spike(spike: dict[str, Any]) -> list[str]:
    figures = [str(spike["row"]), str(spike["step"]), f"{spike['value']:.2f}", f"{spike['usual']:.2f}"]
    return [spike["kind"], *figures, ", ".join(each["id"][:80] for each in spike["documents"])]


def sentinel_curves(report: dict[str, Any]) -> dict[str, list[Line]]:
    return {
        title: [(title, BLUE, [(step, each[name]) for step, each in enumerate(report["steps"], 1)])]
        for name, title in (("loss", "Loss"), ("gradient_norm", "Gradient norm, before clipping"))
    }


def _table(header: list[str], rows: Sequence[list[str]]) -> Iterator[str]:
    """The first and last columns are aligned left, and the figures between them right."""
    if rows:
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        yield ""
        for first, *figures, last in (header, *rows):
            yield "  ".join([first.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last])


def _joined(lines: list[str], report: dict[str, Any]) -> str:
    return "\n".join(map(visible, [*lines, *[""] * bool(report["notes"]), *report["notes"]]))
