"""The `boilerplate` layer, which removes menus and footers from text that comes without its HTML.

Start at `layer.py`. `model.py` decides which texts are whole pages and which of their lines stay, from the features in
`ends.py` and `line_features.py`.
"""

from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.npz")  # written by benchmarks/fit_boilerplate.py
SHARE, REMOVED, TITLE = "boilerplate_share", "boilerplate_removed", "boilerplate_title"  # its columns
