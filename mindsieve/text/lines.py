"""Splits a batch of texts into lines without copying it, and joins chosen lines again."""

import numpy as np
import pyarrow as pa

from mindsieve.text.byte_search import locate
from mindsieve.text.utf8 import buffers, strings


class TextLines:
    """Every text has at least one line."""

    def __init__(self, text: pa.LargeStringArray) -> None:
        data, borders = buffers(text)
        breaks = locate(data, "0a")
        before = breaks.searchsorted(borders)
        bounds = np.insert(breaks + 1, before, borders)
        self.text, self.sizes = strings(data, bounds), np.diff(bounds)  # each line with its line break
        self.offsets = before + np.arange(len(borders))  # text i has the lines offsets[i]:offsets[i + 1]
        self.page = np.repeat(np.arange(len(text)), np.diff(self.offsets))  # each line's text

    def joined(self, kept: np.ndarray) -> pa.LargeStringArray:
        """The texts, with only those lines."""
        data, offsets = buffers(self.text.filter(kept))
        return strings(data, offsets[np.append(0, np.cumsum(kept))[self.offsets]])
