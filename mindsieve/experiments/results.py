"""Writes a check's results as JSON, and as a page with its curves. The page has no script, and escapes every value."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

import leather
from markupsafe import Markup

from mindsieve.config.errors import WrongCall
from mindsieve.io.atomic import draft_of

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
