"""Charts as inline SVG, drawn by leather. They hold only names and numbers, so both languages share them."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import leather
import numpy as np
from markupsafe import Markup

from mindsieve.report.summary import Histogram
from mindsieve.workspace.rule_statistics import BINS_A_UNIT, from_axis, to_axis

COLOURS = {"passed": "#4a86c5", "hit": "#e4572e", "before": "#c3cad4", "after": "#4a86c5"}
_MOST_COLUMNS = 50
_COLUMN_BINS = (1, 2, 4, 5, 10, 20, 25, 50, 100, 200)  # each divides a unit, so that round values are edges
_TICK_BINS = (1, 2, 4, 10, 20, 40, 50, 100, 200)
_LONG_NUMBER = re.compile(r"(\.\d)\d{3,}(?=[^<>]*>)")  # in attributes only
_STYLE = re.compile(r' (?:font-family|font-size|stroke-width)="[^"]*"(?=[^<>]*>)')  # the page's style sheet has these


def short(number: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= 0.9995 * size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def histogram_chart(histogram: Histogram, width: int = 360, height: int = 190) -> Markup:
    """Series lie over one another, on a logarithmic scale of documents, so that a rule's few hits show."""
    limits = to_axis(np.array(histogram.limits, float)) * BINS_A_UNIT
    bins = [at for series in histogram.series.values() for at in series]
    low, high = min([*bins, *limits], default=0), max([*bins, *limits], default=0)
    size = _step(_COLUMN_BINS, (high - low + 1) / _MOST_COLUMNS)
    edges = range(int(low // size) * size, int(high // size + 1) * size, size)
    chart, top = leather.Chart(), 1.0
    for name, series in histogram.series.items():
        counts = np.bincount([(at - edges.start) // size for at in series] or [0], list(series.values()) or [0])
        if columns := [(str(edges[at]), math.log10(2 * count)) for at, count in enumerate(counts) if count]:
            chart.add_series(leather.Series(columns), _Columns(COLOURS[name]))
            top = max(top, *(height for _, height in columns))
    chart.add_series(leather.Series([(str(edges.start), 0)]), _Limits(dict(zip(limits, histogram.limits, strict=True))))
    chart.set_x_scale(_Span(edges.start, edges.stop, size))
    chart.set_y_scale(_Span(0, top * 1.12))
    chart.add_x_axis(
        _ticks(edges.start, edges.stop), lambda at, *_: short(float(from_axis(np.array(at / BINS_A_UNIT))))
    )
    powers = [math.log10(2) + power for power in range(0, int(top - 0.3) + 1, 1 + int(top // 6))]
    chart.add_y_axis(powers, lambda at, *_: short(10**at / 2))
    return _svg(chart, width, height)


def bar_chart(
    series: Mapping[str, Mapping[str, float]], tick: Callable[[float], str] = short, width: int = 540
) -> Markup:
    """A bar for each label. Later series lie over earlier ones."""
    chart = leather.Chart()
    labels = list(next(iter(series.values())))
    top = max(value for values in series.values() for value in values.values()) or 1
    for name, values in series.items():
        chart.add_series(leather.Series([(values[label], label) for label in reversed(labels)]), _Bars(COLOURS[name]))
    chart.set_x_scale(_Span(0, top))
    unit = 10 ** math.floor(math.log10(top / 5))
    every = _step((1, 2, 5, 10), top / 5 / unit) * unit
    chart.add_x_axis([every * at for at in range(int(top / every) + 1)], lambda at, *_: tick(at))
    return _svg(chart, width, 80 + 24 * len(labels))


def _ticks(start: int, stop: int) -> list[float]:
    every = _step(_TICK_BINS, (stop - start) / 6)
    ticks: list[float] = list(range(-(-start // every) * every, stop + 1, every))
    if stop > 1.2 * BINS_A_UNIT and every < BINS_A_UNIT:  # even steps on a logarithmic scale are odd numbers
        values = [float(f"{value:.{1 + (every < 20)}g}") for value in from_axis(np.array(ticks) / BINS_A_UNIT)]
        ticks = [at for at in np.unique(to_axis(np.array(values))) * BINS_A_UNIT if start <= at <= stop]
    return ticks or [start]


def _step(choices: Sequence[int], least: float) -> int:
    return next((step for step in choices if step >= least), math.ceil(least / choices[-1]) * choices[-1])


def _svg(chart: leather.Chart, width: int, height: int) -> Markup:
    margin = round(0.04 * width)  # most of leather's own
    root = Element("svg", viewBox=f"{margin} {margin + 12} {width - margin} {height - 2 * margin - 4}", role="img")
    root.append(chart.to_svg_group(width, height))
    return Markup(_STYLE.sub("", _LONG_NUMBER.sub(r"\1", tostring(root, encoding="unicode"))))  # escaped by `tostring`


class _Span(leather.Scale):
    """A linear scale that ends where the data does. A column is named by its lower edge."""

    def __init__(self, start: float, stop: float, column: float = 0) -> None:
        self.start, self.stop, self.column = start, stop, column

    def contains(self, value: Any) -> bool:
        return True

    def project(self, value: Any, low: float, high: float) -> float:
        return low + (high - low) * (float(value) - self.start) / (self.stop - self.start)

    def project_interval(self, value: Any, low: float, high: float) -> tuple[float, float]:
        return self.project(value, low, high), self.project(float(value) + 0.88 * self.column, low, high)


class _NoLegend:
    """The page has the legends, in its two languages."""

    def legend_to_svg(self, *_: Any) -> list[Any]:
        return []


class _Columns(_NoLegend, leather.Columns):
    pass


class _Bars(_NoLegend, leather.Bars):
    pass


class _Limits(_NoLegend, leather.Shape):
    def __init__(self, limits: Mapping[float, float]) -> None:
        self.limits = limits  # place → value

    def validate_series(self, series: leather.Series) -> None:
        pass

    def to_svg(self, width: float, height: float, x_scale: _Span, *_: Any) -> Element:
        group = Element("g", {"class": "limits"})
        for row, (place, value) in enumerate(self.limits.items()):
            x = x_scale.project(place, 0, width)
            SubElement(group, "line", x1=str(x), x2=str(x), y1="0", y2=str(height))
            side = {"text-anchor": "end", "dx": "-4"} if x > 0.8 * width else {"dx": "4"}
            SubElement(group, "text", side, x=str(x), y=str(9 + 12 * row)).text = short(value)
        return group
