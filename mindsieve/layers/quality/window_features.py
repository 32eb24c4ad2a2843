"""Computes the features that the trained quality models read, for each unit of a window and for the whole window.

They say how familiar the word order is (n-gram counts), how well the parts hang together (repeated terms and topic
vectors), and how typical the words are of bad text (log-odds). From token ids alone, a network would need billions of
tokens to learn as much. Line breaks count as spaces, since they say more about a text's source than its quality.
"""

from typing import NamedTuple

import numpy as np

from mindsieve.layers.quality.ngram_table import LEVELS, MOST_COUNTED, RARITY, TERM, fill_keys, look_up
from mindsieve.layers.quality.unit_windows import WIDTH, Windows
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_NEWLINE, AFTER_PUNCTUATION, AFTER_SPACE, AFTER_STOP, AFTER_SYMBOL

IDS = 1 << 13  # the number of embedding ids, to which common units are hashed
UNIT_FEATURES = 40  # how many features each unit has
WINDOW_FEATURES = UNIT_FEATURES + 16  # the means of the unit features, and then 16 of the window's own
LENGTH = UNIT_FEATURES  # the column of the first of those 16

# The columns of the unit features. A number in a name is the order of an n-gram.
HAN, NUMBER, STOP, PUNCTUATION, SYMBOL, SPACE = range(6)
LEVEL_1, LEVEL_2, LEVEL_3, SURPLUS_2, SURPLUS_3, DEFICIT_2, DEFICIT_3 = range(6, 13)
UNSEEN_1, UNSEEN_2, UNSEEN_3, STRANGE_2, STRANGE_3, FUNCTION_WORD, RARE = range(13, 20)
BACK_NEAR, BACK_MIDDLE, BACK_FAR, AHEAD, UNIT_AGAIN, TRIPLE_AGAIN, SPANNED = range(20, 27)
ADVERT_1, TRANSLATED_1, SPUN_1, REJECTED_1, ADVERT_2, TRANSLATED_2, SPUN_2, REJECTED_2 = range(27, 35)
ON_TOPIC, OFF_TOPIC, SENTENCE_FIT, SEAM_NEAR, SEAM_FAR = range(35, 40)

# The kinds of bad example that have log-odds of their own.
FAULTS = (("advertised",), ("translated", "machine_translated"), ("spun",), ("rejected", "faulted"))
LOG_ODDS_SCALE = 16  # the table's steps in one nat
LOG_ODDS_SHIFT, TOPIC_SHIFT = 32, 36  # a key's bits from here up are its row in each table
TOPIC_DIMENSIONS = 64
LEAST_TOPIC_COUNT = 13  # a rarer term's vector would only recall the few documents that it came from

_COMMON = 256  # the count from which a unit has an id
_SEEN_SLOTS = 1 << 12
_DIGIT, _COMMON_HAN, _RARE_HAN = int(Kind.DIGIT), int(Kind.COMMON_HAN), int(Kind.RARE_HAN)
_LOG_ODDS_STEP = np.float32(1 / LOG_ODDS_SCALE)


class Reference(NamedTuple):
    """The tables that were built from the training text, and that features are looked up in."""

    counts: np.ndarray  # see ngram_table.py
    topics: np.ndarray  # int8 [rows, TOPIC_DIMENSIONS]
    log_odds: np.ndarray  # int8 [rows, FOLDS, FAULTS]


class Features(NamedTuple):
    """The Transformer's input. Each window has a row, which is padded with zeros."""

    ids: np.ndarray  # int32 [rows, width]
    per_unit: np.ndarray  # float32 [rows, width, UNIT_FEATURES]
    per_window: np.ndarray  # float32 [rows, WINDOW_FEATURES]
    mask: np.ndarray  # float32 [rows, width]

    @classmethod
    def blank(cls, rows: int, width: int) -> "Features":
        shapes = [(rows, width, UNIT_FEATURES), (rows, WINDOW_FEATURES), (rows, width)]
        return cls(np.zeros((rows, width), np.int32), *(np.zeros(shape, np.float32) for shape in shapes))


def compute_features(reference: Reference, windows: Windows, rows: int, width: int) -> Features:
    """All features of the windows, padded to a batch of `rows` by `width`."""
    features = Features.blank(rows, width)
    _fill(reference, windows, features.ids, features.per_unit, features.per_window)
    features.mask[: len(windows)] = np.arange(width) < windows.lengths[:, None]
    return features


def window_features(reference: Reference, windows: Windows) -> np.ndarray:
    """Only the window features. One buffer holds each window's unit features in turn, so it stays in the CPU cache."""
    one, per_window = Features.blank(1, WIDTH), np.zeros((len(windows), WINDOW_FEATURES), np.float32)
    _fill(reference, windows, one.ids, one.per_unit, per_window)
    return per_window


def _fill(reference: Reference, windows: Windows, *arrays: np.ndarray) -> None:
    units, places = windows.units, map(np.ascontiguousarray, (windows.starts, windows.lengths, windows.folds))
    scratch = (
        *np.empty((2, TERM + 1, WIDTH), np.int64),
        np.zeros((TERM + 1, _SEEN_SLOTS), np.int16),
        np.zeros((WIDTH + 1, TOPIC_DIMENSIONS), np.int32),
    )
    _compute(tuple(reference), (units.hashes, units.kinds, units.gaps), tuple(places), scratch, *arrays)


@kernel
def _compute(
    reference: tuple[np.ndarray, ...],
    units: tuple[np.ndarray, ...],
    windows: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    all_ids: np.ndarray,
    all_per_unit: np.ndarray,
    per_window: np.ndarray,
) -> None:
    (table, vectors, odds), (hashes, kinds, gaps), (starts, lengths, folds) = reference, units, windows
    keys, counts, seen, sums = scratch
    total = np.float32(np.log(len(table)))  # stands in for the log count of all units together
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + lengths[row]
        ids, per_unit = all_ids[row % len(all_ids)], all_per_unit[row % len(all_ids), : end - start]
        fill_keys(hashes[start:end], kinds[start:end], gaps[start:end], keys)
        look_up(table, keys, end - start, folds[row], counts)
        _surface(kinds[start:end], gaps[start:end], keys, counts, ids, per_unit)
        _familiarity(counts, total, per_unit)
        _links(keys, counts, seen, per_unit)
        _log_odds(odds, folds[row], keys, per_unit)
        _topics(vectors, keys, counts, sums, per_unit, per_window[row])
        _sum_up(per_unit, per_window[row])


@kernel
def _surface(
    kinds: np.ndarray, gaps: np.ndarray, keys: np.ndarray, counts: np.ndarray, ids: np.ndarray, per_unit: np.ndarray
) -> None:
    """Each unit's id and script, and the kind of gap before it."""
    for at in range(len(per_unit)):
        gap = gaps[at] if at else 0
        ids[at] = (keys[0, at] >> 32 & IDS - 1) * (counts[0, at] >= _COMMON)
        per_unit[at, HAN] = (kinds[at] == _COMMON_HAN) | (kinds[at] == _RARE_HAN)
        per_unit[at, NUMBER] = kinds[at] == _DIGIT
        per_unit[at, STOP] = gap & AFTER_STOP != 0
        per_unit[at, PUNCTUATION] = gap & AFTER_PUNCTUATION != 0
        per_unit[at, SYMBOL] = gap & AFTER_SYMBOL != 0
        per_unit[at, SPACE] = (gap != 0) & (gap & ~(AFTER_SPACE | AFTER_NEWLINE) == 0)


@kernel
def _familiarity(counts: np.ndarray, total: float, per_unit: np.ndarray) -> None:
    """The log counts of the n-grams that end at each unit, and how far they are from what their parts predict."""
    last_one = last_two = zero = np.float32(0)
    for at in range(len(per_unit)):
        one, two, three = LEVELS[counts[0, at]], LEVELS[counts[1, at]], LEVELS[counts[2, at]]
        two, three = two if at > 0 else zero, three if at > 1 else zero
        pair_surplus = two - max(last_one + one - total, zero)
        triple_surplus = three - max(last_two + two - last_one, zero) if at > 1 else zero
        per_unit[at, LEVEL_1], per_unit[at, LEVEL_2], per_unit[at, LEVEL_3] = one / 8, two / 8, three / 8
        per_unit[at, SURPLUS_2], per_unit[at, SURPLUS_3] = max(pair_surplus, zero) / 4, max(triple_surplus, zero) / 4
        per_unit[at, DEFICIT_2], per_unit[at, DEFICIT_3] = max(-pair_surplus, zero), max(-triple_surplus, zero)
        per_unit[at, UNSEEN_1], per_unit[at, UNSEEN_2], per_unit[at, UNSEEN_3] = one == 0, two == 0, three == 0
        per_unit[at, STRANGE_2] = (two == 0) & (min(one, last_one) > 6)  # common units that never meet
        per_unit[at, STRANGE_3] = (three == 0) & (min(two, last_two) > 4)
        per_unit[at, FUNCTION_WORD] = counts[0, at] == MOST_COUNTED
        per_unit[at, RARE] = RARITY[counts[TERM, at]]
        last_one, last_two = one, two


@kernel
def _distance_back(keys: np.ndarray, order: int, at: int, seen: np.ndarray) -> int:
    """The distance to the last place with the same key, or 0. A rare collision in the table `seen` loses one."""
    slot = np.uint64(keys[order, at] >> 40 & _SEEN_SLOTS - 1)
    before, seen[order, slot] = seen[order, slot], at
    return (at - before) * ((before < at) & (keys[order, np.uint64(before)] == keys[order, at]))


@kernel
def _links(keys: np.ndarray, counts: np.ndarray, seen: np.ndarray, per_unit: np.ndarray) -> None:
    """Which terms are repeated, weighted by their rarity, and how many such repeats span each place."""
    for at in range(len(per_unit)):
        rarity, back = 4 * per_unit[at, RARE], _distance_back(keys, TERM, at, seen)
        per_unit[at, BACK_NEAR] = rarity * ((back > 0) & (back <= 24))
        per_unit[at, BACK_MIDDLE] = rarity * ((back > 24) & (back <= 64))
        per_unit[at, BACK_FAR], per_unit[at, AHEAD] = rarity * (back > 64), 0
        per_unit[at - back, AHEAD] = rarity * (back > 0)
        per_unit[at, UNIT_AGAIN] = 8 * RARITY[counts[0, at]] * (_distance_back(keys, 0, at, seen) > 24)
        per_unit[at, TRIPLE_AGAIN] = _distance_back(keys, 2, at, seen) > 0
    spanning = 0.0
    for at in range(len(per_unit)):
        per_unit[at, SPANNED] = np.sqrt(max(spanning, 0) * 4 / (min(at, len(per_unit) - at, 64) + 8))
        spanning += per_unit[at, AHEAD] - per_unit[at, BACK_NEAR] - per_unit[at, BACK_MIDDLE] - per_unit[at, BACK_FAR]


@kernel
def _log_odds(odds: np.ndarray, fold: int, keys: np.ndarray, per_unit: np.ndarray) -> None:
    """The log-odds of each kind of bad text, for each unit and for the bigram that ends at it."""
    for at in range(len(per_unit)):
        for order in range(2):
            row = np.uint64(keys[order, at] >> LOG_ODDS_SHIFT & len(odds) - 1)
            for fault in range(4):
                per_unit[at, ADVERT_1 + 4 * order + fault] = odds[row, fold, fault] * _LOG_ODDS_STEP


@kernel
def _cosine(sums: np.ndarray, start: int, end: int, first: int, last: int) -> float:
    """The cosine between the topics of the units start:end, and of the others in first:last."""
    product = inner = outer = np.int64(0)  # whole numbers, whose sums the compiler may vectorise
    for dimension in range(sums.shape[1]):
        own = np.int32(sums[end, dimension] - sums[start, dimension])
        rest = np.int32(sums[last, dimension] - sums[first, dimension] - own)
        product, inner, outer = product + own * rest, inner + own * own, outer + rest * rest
    return product / np.sqrt((inner + 1.0) * (outer + 1.0))


@kernel
def _topics(
    vectors: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    per_unit: np.ndarray,
    per_window: np.ndarray,
) -> None:
    """How well each term and each sentence fit the rest of the window, and how much the topic shifts at a sentence."""
    length = len(per_unit)
    for at in range(length):
        weight = per_unit[at, RARE] * np.float32(counts[TERM, at] >= LEAST_TOPIC_COUNT)
        row = np.uint64((keys[TERM, at] >> TOPIC_SHIFT & len(vectors) - 1) * (weight > 0))
        steps, before, after, vector = np.int32(64 * weight), sums[at], sums[at + 1], vectors[row]
        for dimension in range(len(vector)):
            after[dimension] = before[dimension] + steps * vector[dimension]
        per_unit[at, ON_TOPIC] = weight
    start, sentences, lowest_fit, lowest_near, lowest_far = 0, 0, 1.0, 1.0, 1.0
    for at in range(length):
        fit = _cosine(sums, at, at + 1, 0, length) if per_unit[at, ON_TOPIC] else 0
        per_unit[at, OFF_TOPIC] = 4 * per_unit[at, ON_TOPIC] * (fit < 0.1)
        per_unit[at, ON_TOPIC] = 4 * per_unit[at, ON_TOPIC] * fit
        if at + 1 == length or (per_unit[at + 1, STOP] and at - start >= 7 and length - at > 8) or at - start >= 63:
            fit = _cosine(sums, start, at + 1, 0, length)
            near = _cosine(sums, start, at + 1, max(start - 32, 0), at + 1) if start else fit
            far = _cosine(sums, start, length, 0, length) if start else fit
            for member in range(start, at + 1):
                per_unit[member, SENTENCE_FIT], per_unit[member, SEAM_NEAR], per_unit[member, SEAM_FAR] = fit, near, far
            lowest_fit, lowest_near, lowest_far = min(lowest_fit, fit), min(lowest_near, near), min(lowest_far, far)
            start, sentences = at + 1, sentences + 1
    per_window[LENGTH + 1], per_window[LENGTH + 2], per_window[LENGTH + 3] = lowest_fit, lowest_near, lowest_far
    per_window[LENGTH + 4] = sentences / 16


@kernel
def _sum_up(per_unit: np.ndarray, per_window: np.ndarray) -> None:
    """The window features: the unit features' means, the length, the weakest join, and several worst stretches."""
    length = len(per_unit)
    for at in range(length):
        for column in range(per_unit.shape[1]):
            per_window[column] += per_unit[at, column]
    for column in range(UNIT_FEATURES):
        per_window[column] /= length
    unlinked = unpunctuated = strange = by_units = by_pairs = foreign = aside = 0.0
    weakest, seams, loose = 2.0, 0, 0
    for at in range(length):
        own = per_unit[at]
        unlinked = (unlinked + 1 / length) * (own[BACK_NEAR] + own[BACK_MIDDLE] + own[BACK_FAR] + own[AHEAD] < 0.6)
        unpunctuated = (unpunctuated + 1 / WIDTH) * (own[STOP] + own[PUNCTUATION] == 0)
        strange += (own[STRANGE_2] + own[STRANGE_3] - strange) / 16
        # Running sums, which rise along a stretch of advertising: by its words, and by its standing apart.
        by_units = max(by_units + own[ADVERT_1] / 16 - 0.008, 0)
        by_pairs = max(by_pairs + own[ADVERT_2] / 16 - 0.004, 0)
        selling, ties = own[ADVERT_1] + own[ADVERT_2], own[BACK_FAR] + own[BACK_MIDDLE] + own[AHEAD] + own[ON_TOPIC]
        foreign += (selling - foreign) / 16
        aside = max(aside + selling / 16 - ties / 32 - 0.004, 0)
        for place, value in enumerate((unlinked, unpunctuated, strange, by_units, by_pairs, foreign, aside)):
            per_window[LENGTH + 5 + place] = max(per_window[LENGTH + 5 + place], value)
        if own[STOP] and 16 <= at <= length - 16:
            weakest, seams, loose = min(weakest, own[SPANNED]), seams + 1, loose + (own[SPANNED] < 0.4)
    per_window[LENGTH], per_window[LENGTH + 12], per_window[LENGTH + 13] = length / WIDTH, weakest, loose / (seams + 1)
    per_window[LENGTH + 14] = per_window[TRANSLATED_1] + per_window[TRANSLATED_2]
    per_window[LENGTH + 15] = per_window[SPUN_1] + per_window[SPUN_2]
