"""What tells written sentences from assembled ones: how hanzi and n-grams recur, and how stop words are spread."""

from functools import cache

import numpy as np

from mindsieve.layers.language import words
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import AFTER_STOP, Units, unit_hashes

STRETCH = 400  # hanzi
LONGEST_PHRASE, WORD = 24, 3  # in hanzi, of which a word weighs as much as this many
TOP_NGRAMS, NGRAM = 5, 3
_SLOTS = 1 << 16
_COMMON_HAN, _RARE_HAN = int(Kind.COMMON_HAN), int(Kind.RARE_HAN)


def hanzi_variety(units: Units) -> np.ndarray:
    """The mean share of distinct hanzi in stretches of STRETCH. It is 0 for a shorter text.

    A text on one subject keeps using that subject's characters. Sentences from unrelated pages do not.
    """
    variety = np.zeros(len(units.characters), np.float32)
    documents = np.flatnonzero((units.counts >= STRETCH) & units.characters[:, [_COMMON_HAN, _RARE_HAN]].any(axis=1))
    scratch = np.empty(STRETCH, np.uint16), np.zeros(_SLOTS, np.int16)
    _variety(units.hashes, units.kinds, units.offsets, documents, *scratch, variety)
    return variety


def unjoined_units(units: Units) -> np.ndarray:
    """How many units are in runs that have no stop word and no full stop, and are too long for a phrase."""
    counts = np.zeros(len(units.characters), np.int64)
    _unjoined(units.hashes, units.kinds, units.gaps, units.offsets, _stop_words(), counts)
    return counts


def top_ngram_share(units: Units) -> np.ndarray:
    """The share of a document's n-grams that are one of its commonest, if those occur more than once."""
    grams, offsets = shingles(units, NGRAM)
    top = np.zeros((len(units.characters), TOP_NGRAMS), np.int32)
    _top_counts(grams, offsets, np.zeros(_SLOTS, np.int32), top)
    return (top.sum(axis=1) / np.diff(offsets)).astype(np.float32)


@cache
def _stop_words() -> np.ndarray:
    hashes = unit_hashes([words.ENGLISH_STOP_WORDS, words.AMBIGUOUS_STOP_WORDS, words.CHINESE_STOP_WORDS])
    table = np.zeros(_SLOTS, bool)
    table[hashes % _SLOTS] = True
    return table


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


@kernel
def _unjoined(
    units: np.ndarray, kinds: np.ndarray, gaps: np.ndarray, offsets: np.ndarray, stop_words: np.ndarray, out: np.ndarray
) -> None:
    """Without branches, since stop words come at random."""
    for document in range(len(offsets) - 1):
        weight, run, total = 0, 0, 0
        for at in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
            goes_on = int(not stop_words[np.uint16(units[at])])
            joined = goes_on & int(gaps[at] & AFTER_STOP == 0)
            total += run * ((weight > LONGEST_PHRASE) & (1 - joined))
            weight = weight * joined + goes_on * (1 if kinds[at] >= _COMMON_HAN else WORD)
            run = run * joined + goes_on
        out[document] = total + run * (weight > LONGEST_PHRASE)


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
