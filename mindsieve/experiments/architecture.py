"""The network that a size stands for. It needs no MindSpore."""

import math

from mindsieve.config.checks import HEAD_WIDTH, Size
from mindsieve.models.decoder_config import DecoderConfig


def architecture(size: Size, vocabulary: int) -> DecoderConfig:
    """Llama's, with tied embeddings."""
    head_width = 2 * HEAD_WIDTH if size.width % (8 * HEAD_WIDTH) == 0 else HEAD_WIDTH
    heads, inner = size.width // head_width, size.width * 11 // 4
    return DecoderConfig("llama", vocabulary, size.layers, size.width, inner, heads, heads, head_width, size.context)


def count_parameters(size: Size, vocabulary: int) -> int:
    return sum(map(math.prod, architecture(size, vocabulary).shapes().values()))
