"""MinHash signatures that equal datasketch's bit for bit, and the bands that suit a threshold."""

import numpy as np

from mindsieve.text.kernel import kernel

MIN_RECALL = 0.96  # of the bands alone; the 94% that is promised leaves room for what the later steps miss


def datasketch_permutations(count: int) -> np.ndarray:
    """The multipliers and addends of datasketch's default MinHash, so that signatures work with its indexes.

    Importing datasketch for them would add 0.4 seconds to every run. NumPy never changes what `RandomState` draws.
    """
    random = np.random.RandomState(1)
    halves, addends = (random.randint(0, 1 << bits, count, np.uint32) for bits in (31, 32))
    return np.array([2 * halves + 1, addends])


def bands_for(threshold: float, permutations: int) -> int:
    """The fewest, and so the longest, bands in which a pair at the threshold is still found often enough."""
    counts = (permutations // words for words in range(permutations, 0, -1))
    return next(bands for bands in counts if 1 - (1 - threshold ** (permutations // bands)) ** bands >= MIN_RECALL)


def sign(shingles: np.ndarray, offsets: np.ndarray, permutations: np.ndarray) -> np.ndarray:
    """A uint32 signature for each document, whose shingle hashes are shingles[offsets[i]:offsets[i + 1]]."""
    mixed = shingles ^ shingles >> 16  # MurmurHash3's finaliser
    mixed *= np.uint32(0x85EBCA6B)
    mixed ^= mixed >> 13
    mixed *= np.uint32(0xC2B2AE35)
    mixed ^= mixed >> 16
    signatures = np.empty((len(offsets) - 1, permutations.shape[1]), np.uint32)
    _minima(mixed, offsets, permutations, signatures)
    return signatures


def shorten(signatures: np.ndarray) -> np.ndarray:
    """Hashes each value to 16 bits.

    Its own low bits would not do: two shingles share them in all permutations or none.
    """
    return (signatures * np.uint32(0x9E3779B1) >> 16).astype(np.uint16)


@kernel
def _minima(hashes: np.ndarray, offsets: np.ndarray, permutations: np.ndarray, signatures: np.ndarray) -> None:
    """signatures[d, p] = the least of a[p] * h + b[p] modulo 2^32, over the hashes h of document d."""
    multipliers, addends = permutations[0], permutations[1]
    for document in range(len(signatures)):
        least, last = signatures[document], offsets[document + 1] - 1
        least[:] = 0xFFFFFFFF
        # Eight hashes stay in registers while the loop over permutations is vectorised, however short the document.
        for at in range(offsets[document], last + 1, 8):
            h0, h1, h2, h3 = hashes[at], hashes[min(at + 1, last)], hashes[min(at + 2, last)], hashes[min(at + 3, last)]
            h4, h5 = hashes[min(at + 4, last)], hashes[min(at + 5, last)]
            h6, h7 = hashes[min(at + 6, last)], hashes[min(at + 7, last)]
            for p in range(len(least)):
                a, b = multipliers[p], addends[p]
                low = min(np.uint32(a * h0 + b), np.uint32(a * h1 + b), np.uint32(a * h2 + b), np.uint32(a * h3 + b))
                high = min(np.uint32(a * h4 + b), np.uint32(a * h5 + b), np.uint32(a * h6 + b), np.uint32(a * h7 + b))
                least[p] = min(least[p], low, high)
