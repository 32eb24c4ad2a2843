"""Sampling to target shares, and the validation split."""
