"""Web pages to their main text."""

from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.npz")  # written by benchmarks/fit_extractor.py
