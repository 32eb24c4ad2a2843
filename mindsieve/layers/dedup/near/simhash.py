"""SimHash signatures, whose bits agree by the angle between two sets, and bands of sampled bits.

A signature is smaller than MinHash's, but it has more keys, and at low thresholds unrelated documents share them.
"""

import math

import numpy as np

from mindsieve.text.kernel import kernel
from mindsieve.text.minhash import MIN_RECALL
from mindsieve.workspace.sorted_keys import scramble

WORDS = 16
BITS = 32 * WORDS
BANDS = 64
_WIDEST_BAND = 64  # bits


def agreement(threshold: float) -> float:
    """The least chance that a bit agrees, for sets of that Jaccard similarity: it is that of two equally large ones."""
    return 1 - math.acos(2 * threshold / (1 + threshold)) / math.pi


def band_bits(threshold: float, bands: int) -> np.ndarray:
    """Which bits each band samples: as many as still let a pair at the threshold meet often enough."""
    chance = agreement(threshold)
    equal = np.arange(BITS + 1)
    weights = np.array([float(math.comb(BITS, count)) for count in range(BITS + 1)])
    weights *= chance**equal * (1 - chance) ** (BITS - equal)
    widths = range(_WIDEST_BAND, 1, -1)
    width = next((width for width in widths if weights @ (1 - (equal / BITS) ** width) ** bands <= 1 - MIN_RECALL), 1)
    return (scramble(np.arange(1, bands * width + 1, dtype=np.uint64)) % BITS).astype(np.int64).reshape(bands, width)


def sample_bits(signatures: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """A uint64 for each signature and band."""
    values = np.zeros((len(signatures), len(chosen)), np.uint64)
    for bits in chosen.T:
        values = values << 1 | signatures[:, bits // 32] >> (bits % 32).astype(np.uint32) & 1
    return values + scramble(np.arange(1, len(chosen) + 1, dtype=np.uint64))


def sign(members: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A signature for each set. Set i is the next counts[i] members, which all differ."""
    signatures = np.zeros((len(counts), WORDS), np.uint32)
    offsets, votes = np.append(0, counts.cumsum()), np.empty(64, np.int64)
    for pair in range(WORDS // 2):
        hashes = scramble(members.astype(np.uint64) | np.uint64(pair + 1 << 32))
        _majorities(hashes.view(np.int64), offsets, votes, signatures.view(np.int64)[:, pair])
    return signatures


@kernel
def _majorities(hashes: np.ndarray, offsets: np.ndarray, votes: np.ndarray, found: np.ndarray) -> None:
    """found[d] has the bits that most hashes of document d have. Its lowest member breaks a tie."""
    for document in range(len(found)):
        first, end = offsets[document], offsets[document + 1]
        for bit in range(64):
            votes[bit] = hashes[first] >> bit & 1
        for at in range(first, end):
            value = hashes[at]
            for bit in range(64):
                votes[bit] += 2 * (value >> bit & 1)
        for bit in range(64):
            found[document] |= int(votes[bit] > end - first) << bit
