"""The `extract` layer, which turns web pages and PDF files into text. Start at `layer.py`.

`main_text.py` outlines how a page is handled. `pdf_pass.py` does the same for PDF files, with `repair/`.
"""

from pathlib import Path
from typing import NamedTuple

WEIGHTS = Path(__file__).with_name("weights.npz")  # written by benchmarks/fit_extractor.py


class MainText(NamedTuple):
    """Only the fast engine gives more than the text. `junk` reads the last three fields."""

    text: str
    confidence: float = 0.0  # the F1 score that the model expects for its choice of blocks
    title: str | None = None
    rest: bytes | None = None  # the first of the blocks that were left out, as lines of UTF-8
    link_share: float | None = None  # of the chosen blocks
