"""Experiments that train a small language model to check a corpus before a long training run does.

`mindsieve ablate` compares two corpora: read `corpora.py`, `ablation_data.py` and then `ablation.py`. `mindsieve
sentinel` finds the exported rows that cause loss or gradient spikes: read `sentinel.py`.
"""
