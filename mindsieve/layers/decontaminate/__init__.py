"""Overlap with evaluation sets."""
