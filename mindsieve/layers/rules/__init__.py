"""Heuristic filters: values measured once, and limits applied to them."""
