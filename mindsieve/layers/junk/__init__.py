"""The `junk` layer, which drops spam, word salad, empty pages and indexes. Start at `layer.py`.

`pages.py` gathers what is known of each document, and `features.py` describes it, with the help of `terms.py`,
`shape.py`, `repeats.py` and `cohesion.py`. `model.py` gives a score and a kind, and `evidence.py` says in words why.
"""

from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).with_name("weights.npz")  # written by benchmarks/fit_junk.py
OWN_WEIGHTS = "junk.npz"  # in the folder that `mindsieve train junk` writes
KINDS = ("spam", "salad", "empty", "index")
SCORE, KIND, EVIDENCE = "junk_score", "junk_kind", "junk_evidence"  # its columns
TITLES, RESTS = ("page_title", "boilerplate_title"), ("page_rest", "boilerplate_removed")
PAGE_COLUMNS = (*TITLES, *RESTS, "link_share")  # those of other layers that it reads

UNKNOWN = -1  # the value of a feature of the URL or the HTML, where there is none
Features = dict[str, np.ndarray]  # each has a value for every page
