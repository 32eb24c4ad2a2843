"""A Bloom filter of 64-bit keys whose bits are already well mixed."""

import math

import numpy as np

from mindsieve.text.kernel import kernel

_HEADER = 1  # word, which holds the number of probes


def new_filter(keys: int, error_rate: float) -> np.ndarray:
    """With that many keys in it, it claims another with at most that chance."""
    probes = math.ceil(-math.log2(error_rate))
    bits = -probes * keys / math.log(1 - error_rate ** (1 / probes))
    bloom = np.zeros(_HEADER + int(bits) // 64 + 2, np.uint64)
    bloom[0] = probes
    return bloom


def add(bloom: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Adds the keys in turn, and tells for each whether it seemed to be there already."""
    return _seen(bloom, keys, True)


def holds(bloom: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return _seen(bloom, keys, False)


def _seen(bloom: np.ndarray, keys: np.ndarray, adding: bool) -> np.ndarray:
    seen = np.ones(len(keys), bool)
    _probe(bloom[_HEADER:].view(np.int64), int(bloom[0]), keys.view(np.int64), adding, seen)
    return seen


@kernel
def _probe(words: np.ndarray, probes: int, keys: np.ndarray, adding: bool, seen: np.ndarray) -> None:
    """Clears `seen` for each key that has a bit which is not set, and sets those bits if `adding`."""
    for index in range(len(keys)):
        state = keys[index]
        for _ in range(probes):
            state = state * 0x5851F42D4C957F2D + 0x14057B7EF767814F
            mixed = (state ^ state >> 32 & 0xFFFFFFFF) * 0x2545F4914F6CDD1D
            word, bit = (mixed >> 32 & 0xFFFFFFFF) * len(words) >> 32, 1 << (mixed >> 26 & 63)
            if not words[word] & bit:
                seen[index] = False
                if not adding:
                    break
                words[word] |= bit
