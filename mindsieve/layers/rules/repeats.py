"""Finds n-grams that occurred shortly before.

Only a window is searched. Over a whole text the share of repeats grows with its length, until a code of law looks like
a loop; and a window's table stays in the processor's cache.
"""

import numpy as np

from mindsieve.text.kernel import kernel

_MULTIPLIER = 0x2545F4914F6CDD1D
_SLOTS, _RING = 1 << 15, 1 << 10
WIDEST_WINDOW = _RING - 1


def repeats(keys: np.ndarray, offsets: np.ndarray, n: int, window: int) -> np.ndarray:
    """For each key, how often the n-gram that ends there has occurred before, up to 255.

    The count starts again in each document, and wherever two occurrences are more than `window` keys apart.
    """
    if not 0 < window <= WIDEST_WINDOW:
        raise ValueError(f"a window holds 1 to {WIDEST_WINDOW} keys")
    times = np.zeros(len(keys), np.uint8)
    latest, (earlier, grams) = np.full(_SLOTS, -1, np.int64), np.empty((2, _RING), np.int64)
    oldest_factor = np.uint64(pow(_MULTIPLIER, n + 1, 1 << 64)).view(np.int64)
    _count(keys, offsets, n, window, oldest_factor, latest, earlier, grams, times)
    return times


@kernel
def _count(
    keys: np.ndarray,
    offsets: np.ndarray,
    n: int,
    window: int,
    oldest_factor: int,
    latest: np.ndarray,
    earlier: np.ndarray,
    grams: np.ndarray,
    times: np.ndarray,
) -> None:
    """Fills `times`, with a rolling hash and chains as in LZ77: `latest` by slot, `earlier` and `grams` by position."""
    for document in range(len(offsets) - 1):
        start, gram = offsets[document], 0
        for at in range(start, offsets[document + 1]):
            gram = (gram + keys[np.uint64(at)]) * _MULTIPLIER
            if at - n >= start:
                gram -= keys[np.uint64(at - n)] * oldest_factor
            slot, here = np.uint64(gram >> 40 & _SLOTS - 1), np.uint64(at & _RING - 1)
            seen, horizon = latest[slot], max(start, at - window)
            latest[slot], earlier[here], grams[here] = at, seen, gram
            while seen >= horizon:
                there = np.uint64(seen & _RING - 1)
                if grams[there] == gram:
                    times[np.uint64(at)] = min(times[np.uint64(seen)] + 1, 255)
                    break
                seen = earlier[there]
