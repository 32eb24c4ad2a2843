"""The `extract` layer, which turns web pages and PDF files into text. Start at `layer.py`.

`main_text.py` outlines how a page is handled. `pdf_pass.py` does the same for PDF files, with `repair/`.
"""

from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.npz")  # written by benchmarks/fit_extractor.py
