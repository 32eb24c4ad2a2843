"""The main text of one page: by the fitted model, or by trafilatura where that is unsure or not wanted."""

from typing import NamedTuple

import pyarrow as pa

from mindsieve.config.extract import ExtractSettings
from mindsieve.layers.extract.blocks import parse
from mindsieve.layers.extract.features import Outline
from mindsieve.layers.extract.model import load
from mindsieve.layers.extract.writing import Layout, choose, write


class Guess(NamedTuple):
    text: str
    confidence: float  # the F1 that the model expects of its own choice


def guess(html: str, settings: ExtractSettings) -> Guess:
    page = parse(html)
    if not len(page.blocks):
        return Guess("", 0.0)
    outline, layout = Outline(page), Layout(page)
    chances = load().chances(outline)
    kept = choose(outline, layout, chances, settings)
    likely, expected = chances > 0.5 * chances.max(), chances * outline.length
    confidence = 2 * expected[likely].sum() / (outline.length[likely].sum() + expected.sum() + 1e-9)
    return Guess(write(page, layout, kept), confidence)


def main_text(page: pa.LargeStringScalar, markup: str, settings: ExtractSettings) -> str:
    """`markup` is from `size_up`. The text depends neither on the page's address nor on earlier pages."""
    ours = guess(markup, settings) if settings.engine == "fast" else None
    if ours and ours.confidence >= settings.min_confidence:
        return ours.text
    from mindsieve.layers.extract.thorough import thorough_text  # slow to import, and many shards never need it

    text = thorough_text(page.as_py(), settings)  # with its scripts, since one may hold the article as JSON
    if ours:
        return text or ours.text
    return guess(markup, settings).text if text is None else text
