"""Measures how much a text repeats itself: its recent n-grams, its commonest n-grams, and its hanzi.

Repeated n-grams are counted within a window, so that their share does not grow with the length of a document.
"""

import numpy as np

from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import Units

_MULTIPLIER = 0x2545F4914F6CDD1D
_SLOTS, _RING = 1 << 15, 1 << 10
WIDEST_WINDOW = _RING - 1
STRETCH = 400  # hanzi
TOP_NGRAMS, NGRAM = 5, 3
_COUNTERS = 1 << 16
_COMMON_HAN, _RARE_HAN = int(Kind.COMMON_HAN), int(Kind.RARE_HAN)


def repeats(keys: np.ndarray, offsets: np.ndarray, n: int, window: int) -> np.ndarray:
    """For each key, how often the n-gram that ends there has occurred before, up to 255.

    The count starts again in each document, and wherever two occurrences are more than `window` keys apart. Without a
    window, the share of repeats would grow with a text's length until a code of law looked like a loop. A window's
    table also stays in the processor's cache.
    """
    if not 0 < window <= WIDEST_WINDOW:
        raise ValueError(f"a window holds 1 to {WIDEST_WINDOW} keys")
    times = np.zeros(len(keys), np.uint8)
    latest, (earlier, grams) = np.full(_SLOTS, -1, np.int64), np.empty((2, _RING), np.int64)
    oldest_factor = np.uint64(pow(_MULTIPLIER, n + 1, 1 << 64)).view(np.int64)
    _count(keys, offsets, n, window, oldest_factor, latest, earlier, grams, times)
    return times


def top_ngram_share(units: Units) -> np.ndarray:
    """The share of a document's n-grams that are one of its commonest, if those occur more than once."""
    grams, offsets = shingles(units, NGRAM)
    top = np.zeros((len(units.characters), TOP_NGRAMS), np.int32)
    _top_counts(grams, offsets, np.zeros(_COUNTERS, np.int32), top)
    return (top.sum(axis=1) / np.diff(offsets)).astype(np.float32)


def hanzi_variety(units: Units) -> np.ndarray:
    """The mean share of distinct hanzi in stretches of STRETCH. It is 0 for a shorter text.

    A text on one subject keeps using that subject's characters. Sentences from unrelated pages do not.
    """
    variety = np.zeros(len(units.characters), np.float32)
    documents = np.flatnonzero((units.counts >= STRETCH) & units.characters[:, [_COMMON_HAN, _RARE_HAN]].any(axis=1))
    scratch = np.empty(STRETCH, np.uint16), np.zeros(_COUNTERS, np.int16)
    _variety(units.hashes, units.kinds, units.offsets, documents, *scratch, variety)
    return variety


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


@kernel
def _top_counts(grams: np.ndarray, offsets: np.ndarray, counts: np.ndarray, top: np.ndarray) -> None:
    """Fills each row of `top` in rising order. N-grams that share a slot count as one, which adds next to nothing."""
    for document in range(len(offsets) - 1):
        start, end, best = np.uint64(offsets[document]), np.uint64(offsets[document + 1]), top[document]
        for at in range(start, end):
            counts[np.uint16(grams[at])] += 1
        least = 1
        for at in range(start, end):
            count, counts[np.uint16(grams[at])] = counts[np.uint16(grams[at])], 0
            if count > least:
                place = 0
                while place + 1 < TOP_NGRAMS and best[place + 1] < count:
                    best[place] = best[place + 1]
                    place += 1
                best[place] = count
                least = max(best[0], 1)


@kernel
def _variety(
    units: np.ndarray,
    kinds: np.ndarray,
    offsets: np.ndarray,
    documents: np.ndarray,
    ring: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Slides a window over the hanzi: `ring` holds its slots, and `counts` how often each is in it."""
    for document in documents:
        seen, place, distinct, total = 0, 0, 0, 0
        for at in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
            if kinds[at] != _COMMON_HAN and kinds[at] != _RARE_HAN:
                continue
            if seen >= STRETCH:
                oldest = ring[np.uint64(place)]
                counts[oldest] -= 1
                distinct -= counts[oldest] == 0
            newest = np.uint16(units[at])
            distinct += counts[newest] == 0
            counts[newest] += 1
            ring[np.uint64(place)] = newest
            seen, place = seen + 1, place + 1 if place + 1 < STRETCH else 0
            total += distinct * (seen >= STRETCH)
        for place in range(min(seen, STRETCH)):
            counts[ring[place]] = 0
        out[document] = total / (max(seen - STRETCH + 1, 1) * STRETCH)
