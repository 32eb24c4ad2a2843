"""Slides windows over a document's tokens, so that each token but the first is counted once, with context."""

from typing import NamedTuple

import numpy as np


class Windows(NamedTuple):
    """A window shows the model the tokens from `start` up to `end`, and counts those from `first` on."""

    starts: np.ndarray
    firsts: np.ndarray
    ends: np.ndarray

    def counted(self) -> np.ndarray:
        """The places of the tokens that are counted."""
        counts = self.ends - self.firsts
        return np.arange(counts.sum()) + (self.ends - counts.cumsum()).repeat(counts)


def slide(tokens: int, window: int, stride: int, most: int) -> Windows:
    """Of more than `most` windows, it takes the middle one of each of `most` equal stretches."""
    count = 0 if tokens < 2 else 1 + max(-((window - tokens) // stride), 0)
    starts = stride * (np.arange(count) if count <= most else (2 * np.arange(most) + 1) * count // (2 * most))
    return Windows(starts, np.where(starts, starts + window - stride, 1), np.minimum(starts + window, tokens))
