"""The architecture of the experiments' model, and the fixed shape of its input. Neither needs MindSpore."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mindsieve.config.options import HEAD_WIDTH, Size
from mindsieve.models.decoder_files import DecoderConfig


def architecture(size: Size, vocabulary: int) -> DecoderConfig:
    """A Llama network with tied embeddings."""
    head_width = 2 * HEAD_WIDTH if size.width % (8 * HEAD_WIDTH) == 0 else HEAD_WIDTH
    heads, inner = size.width // head_width, size.width * 11 // 4
    return DecoderConfig("llama", vocabulary, size.layers, size.width, inner, heads, heads, head_width, size.context)


def count_parameters(size: Size, vocabulary: int) -> int:
    return sum(map(math.prod, architecture(size, vocabulary).shapes().values()))


class Windows(NamedTuple):
    """Token ids as the compiled graphs take them. Each array has the shape [windows, context]."""

    ids: np.ndarray
    targets: np.ndarray
    scored: np.ndarray  # whether the target counts towards the loss

    @classmethod
    def cut(cls, ids: np.ndarray, targets: np.ndarray, scored: np.ndarray, context: int) -> "Windows":
        """Cuts one sequence of tokens into windows, and pads the last."""
        columns = ids.astype(np.int32), targets.astype(np.int32), scored.astype(bool)
        return cls(*(np.pad(column, (0, -len(ids) % context)).reshape(-1, context) for column in columns))

    @classmethod
    def joined(cls, several: Sequence["Windows"]) -> "Windows":
        return cls(*map(np.concatenate, zip(*several, strict=True)))

    def passes(self, size: int) -> Iterator["Windows"]:
        """Yields `size` windows at a time. The last pass is padded with windows that score nothing."""
        for first in range(0, len(self.ids), size):
            padding = (0, max(first + size - len(self.ids), 0)), (0, 0)
            yield Windows(*(np.pad(column[first : first + size], padding) for column in self))
