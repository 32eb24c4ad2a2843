"""The main text of one page: by the fitted model, or by trafilatura where that is unsure or not wanted."""

from typing import NamedTuple

from mindsieve.config.extract import ExtractSettings
from mindsieve.extract.blocks import parse
from mindsieve.extract.features import Outline
from mindsieve.extract.model import load
from mindsieve.extract.writing import Layout, choose, write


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


def main_text(html: str, settings: ExtractSettings) -> str:
    """Depends on nothing but its arguments: not on the page's address, nor on earlier pages."""
    ours = guess(html, settings) if settings.engine == "fast" else None
    if ours and ours.confidence >= settings.min_confidence:
        return ours.text
    from mindsieve.extract.thorough import thorough_text  # slow to import, and many shards never need it

    text = thorough_text(html, settings)
    if ours:
        return text or ours.text
    return guess(html, settings).text if text is None else text
