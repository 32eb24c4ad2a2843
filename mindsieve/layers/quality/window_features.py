"""What the classifiers see of a window: how familiar its word order is, how its parts hang together, and its tells.

From ids alone, a network would need billions of tokens to learn as much. Line breaks count as spaces, since they say
more about a text's source than about its quality.
"""

from typing import NamedTuple

import numpy as np

from mindsieve.layers.quality import tells, topics
from mindsieve.layers.quality.ngram_table import LEVELS, MOST_COUNTED, RARITY, TERM, fill_keys, look_up
from mindsieve.layers.quality.unit_windows import WIDTH, Windows
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_NEWLINE, AFTER_PUNCTUATION, AFTER_SPACE, AFTER_STOP, AFTER_SYMBOL

IDS = 1 << 13  # common units are hashed to so many
SIGNS = 40  # numbers about each unit
TRAITS = SIGNS + 16  # numbers about each window: the signs' means, and more
LENGTH = SIGNS  # the first of those others

# The signs' columns. A number is the order of an n-gram.
HAN, NUMBER, STOP, PUNCTUATION, SYMBOL, SPACE = range(6)
LEVEL_1, LEVEL_2, LEVEL_3, SURPLUS_2, SURPLUS_3, DEFICIT_2, DEFICIT_3 = range(6, 13)
UNSEEN_1, UNSEEN_2, UNSEEN_3, STRANGE_2, STRANGE_3, FUNCTION_WORD, RARE = range(13, 20)
BACK_NEAR, BACK_MIDDLE, BACK_FAR, AHEAD, UNIT_AGAIN, TRIPLE_AGAIN, SPANNED = range(20, 27)
ADVERT_1, TRANSLATED_1, SPUN_1, FAULTED_1, ADVERT_2, TRANSLATED_2, SPUN_2, FAULTED_2 = range(27, 35)
ON_TOPIC, OFF_TOPIC, SENTENCE_FIT, SEAM_NEAR, SEAM_FAR = range(35, 40)

_COMMON = 256  # the count from which a unit has an id
_SEEN_SLOTS = 1 << 12
_DIGIT, _COMMON_HAN, _RARE_HAN = int(Kind.DIGIT), int(Kind.COMMON_HAN), int(Kind.RARE_HAN)
_TELL_SHIFT, _TELL_STEP = tells.SHIFT, np.float32(1 / tells.SCALE)
_TOPIC_SHIFT, _LEAST_TOPICAL = topics.SHIFT, topics.LEAST_COUNT


class Reference(NamedTuple):
    """What was counted in the training text."""

    counts: np.ndarray
    topics: np.ndarray
    tells: np.ndarray


class Evidence(NamedTuple):
    """A row a window, and zeros beyond its length."""

    ids: np.ndarray  # int32 [rows, width]
    signs: np.ndarray  # float32 [rows, width, SIGNS]
    traits: np.ndarray  # float32 [rows, TRAITS]
    mask: np.ndarray  # float32 [rows, width]

    @classmethod
    def blank(cls, rows: int, width: int) -> "Evidence":
        shapes = [(rows, width, SIGNS), (rows, TRAITS), (rows, width)]
        return cls(np.zeros((rows, width), np.int32), *(np.zeros(shape, np.float32) for shape in shapes))


def gather(reference: Reference, windows: Windows, rows: int, width: int) -> Evidence:
    evidence = Evidence.blank(rows, width)
    _fill(reference, windows, evidence.ids, evidence.signs, evidence.traits)
    evidence.mask[: len(windows)] = np.arange(width) < windows.lengths[:, None]
    return evidence


def traits_of(reference: Reference, windows: Windows) -> np.ndarray:
    """Each window's signs overwrite the last one's, so that they stay in the processor's cache."""
    one, traits = Evidence.blank(1, WIDTH), np.zeros((len(windows), TRAITS), np.float32)
    _fill(reference, windows, one.ids, one.signs, traits)
    return traits


def _fill(reference: Reference, windows: Windows, *arrays: np.ndarray) -> None:
    units, places = windows.units, map(np.ascontiguousarray, (windows.starts, windows.lengths, windows.folds))
    scratch = (
        *np.empty((2, TERM + 1, WIDTH), np.int64),
        np.zeros((TERM + 1, _SEEN_SLOTS), np.int16),
        np.zeros((WIDTH + 1, topics.DIMENSIONS), np.int32),
    )
    _gather(tuple(reference), (units.hashes, units.kinds, units.gaps), tuple(places), scratch, *arrays)


@kernel
def _gather(
    reference: tuple[np.ndarray, ...],
    units: tuple[np.ndarray, ...],
    windows: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    all_ids: np.ndarray,
    all_signs: np.ndarray,
    traits: np.ndarray,
) -> None:
    (table, vectors, odds), (hashes, kinds, gaps), (starts, lengths, folds) = reference, units, windows
    keys, counts, seen, sums = scratch
    total = np.float32(np.log(len(table)))  # stands for the level of all units together
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + lengths[row]
        ids, signs = all_ids[row % len(all_ids)], all_signs[row % len(all_ids), : end - start]
        fill_keys(hashes[start:end], kinds[start:end], gaps[start:end], keys)
        look_up(table, keys, end - start, folds[row], counts)
        _shapes(kinds[start:end], gaps[start:end], keys, counts, ids, signs)
        _familiarity(counts, total, signs)
        _links(keys, counts, seen, signs)
        _tells(odds, folds[row], keys, signs)
        _topics(vectors, keys, counts, sums, signs, traits[row])
        _sum_up(signs, traits[row])


@kernel
def _shapes(
    kinds: np.ndarray, gaps: np.ndarray, keys: np.ndarray, counts: np.ndarray, ids: np.ndarray, signs: np.ndarray
) -> None:
    """The unit's id and script, and what stands before it."""
    for at in range(len(signs)):
        gap = gaps[at] if at else 0
        ids[at] = (keys[0, at] >> 32 & IDS - 1) * (counts[0, at] >= _COMMON)
        signs[at, HAN] = (kinds[at] == _COMMON_HAN) | (kinds[at] == _RARE_HAN)
        signs[at, NUMBER] = kinds[at] == _DIGIT
        signs[at, STOP] = gap & AFTER_STOP != 0
        signs[at, PUNCTUATION] = gap & AFTER_PUNCTUATION != 0
        signs[at, SYMBOL] = gap & AFTER_SYMBOL != 0
        signs[at, SPACE] = (gap != 0) & (gap & ~(AFTER_SPACE | AFTER_NEWLINE) == 0)


@kernel
def _familiarity(counts: np.ndarray, total: float, signs: np.ndarray) -> None:
    """How often the n-grams that end here were seen, and how often their parts lead one to expect."""
    last_one = last_two = zero = np.float32(0)
    for at in range(len(signs)):
        one, two, three = LEVELS[counts[0, at]], LEVELS[counts[1, at]], LEVELS[counts[2, at]]
        two, three = two if at > 0 else zero, three if at > 1 else zero
        pair_surplus = two - max(last_one + one - total, zero)
        triple_surplus = three - max(last_two + two - last_one, zero) if at > 1 else zero
        signs[at, LEVEL_1], signs[at, LEVEL_2], signs[at, LEVEL_3] = one / 8, two / 8, three / 8
        signs[at, SURPLUS_2], signs[at, SURPLUS_3] = max(pair_surplus, zero) / 4, max(triple_surplus, zero) / 4
        signs[at, DEFICIT_2], signs[at, DEFICIT_3] = max(-pair_surplus, zero), max(-triple_surplus, zero)
        signs[at, UNSEEN_1], signs[at, UNSEEN_2], signs[at, UNSEEN_3] = one == 0, two == 0, three == 0
        signs[at, STRANGE_2] = (two == 0) & (min(one, last_one) > 6)  # common units that never meet
        signs[at, STRANGE_3] = (three == 0) & (min(two, last_two) > 4)
        signs[at, FUNCTION_WORD] = counts[0, at] == MOST_COUNTED
        signs[at, RARE] = RARITY[counts[TERM, at]]
        last_one, last_two = one, two


@kernel
def _distance_back(keys: np.ndarray, order: int, at: int, seen: np.ndarray) -> int:
    """To the last place with the same key, or 0. `seen` is a cache, in which a rare clash forgets one."""
    slot = np.uint64(keys[order, at] >> 40 & _SEEN_SLOTS - 1)
    before, seen[order, slot] = seen[order, slot], at
    return (at - before) * ((before < at) & (keys[order, np.uint64(before)] == keys[order, at]))


@kernel
def _links(keys: np.ndarray, counts: np.ndarray, seen: np.ndarray, signs: np.ndarray) -> None:
    """Which terms come again, weighted by their rarity, and how many such links span each place."""
    for at in range(len(signs)):
        rarity, back = 4 * signs[at, RARE], _distance_back(keys, TERM, at, seen)
        signs[at, BACK_NEAR] = rarity * ((back > 0) & (back <= 24))
        signs[at, BACK_MIDDLE] = rarity * ((back > 24) & (back <= 64))
        signs[at, BACK_FAR], signs[at, AHEAD] = rarity * (back > 64), 0
        signs[at - back, AHEAD] = rarity * (back > 0)
        signs[at, UNIT_AGAIN] = 8 * RARITY[counts[0, at]] * (_distance_back(keys, 0, at, seen) > 24)
        signs[at, TRIPLE_AGAIN] = _distance_back(keys, 2, at, seen) > 0
    spanning = 0.0
    for at in range(len(signs)):
        signs[at, SPANNED] = np.sqrt(max(spanning, 0) * 4 / (min(at, len(signs) - at, 64) + 8))
        spanning += signs[at, AHEAD] - signs[at, BACK_NEAR] - signs[at, BACK_MIDDLE] - signs[at, BACK_FAR]


@kernel
def _tells(odds: np.ndarray, fold: int, keys: np.ndarray, signs: np.ndarray) -> None:
    """The log-odds of each fault, by the unit and by the pair that it ends."""
    for at in range(len(signs)):
        for order in range(2):
            row = np.uint64(keys[order, at] >> _TELL_SHIFT & len(odds) - 1)
            for fault in range(4):
                signs[at, ADVERT_1 + 4 * order + fault] = odds[row, fold, fault] * _TELL_STEP


@kernel
def _likeness(sums: np.ndarray, start: int, end: int, first: int, last: int) -> float:
    """The cosine between the topics of the units start:end, and of the others in first:last."""
    product = inner = outer = np.int64(0)  # whole numbers, whose sums the compiler may vectorise
    for dimension in range(sums.shape[1]):
        own = np.int32(sums[end, dimension] - sums[start, dimension])
        rest = np.int32(sums[last, dimension] - sums[first, dimension] - own)
        product, inner, outer = product + own * rest, inner + own * own, outer + rest * rest
    return product / np.sqrt((inner + 1.0) * (outer + 1.0))


@kernel
def _topics(
    vectors: np.ndarray, keys: np.ndarray, counts: np.ndarray, sums: np.ndarray, signs: np.ndarray, traits: np.ndarray
) -> None:
    """How a term and its sentence fit the rest of the window, and a sentence's start its two sides."""
    length = len(signs)
    for at in range(length):
        weight = signs[at, RARE] * np.float32(counts[TERM, at] >= _LEAST_TOPICAL)
        row = np.uint64((keys[TERM, at] >> _TOPIC_SHIFT & len(vectors) - 1) * (weight > 0))
        steps, before, after, vector = np.int32(64 * weight), sums[at], sums[at + 1], vectors[row]
        for dimension in range(len(vector)):
            after[dimension] = before[dimension] + steps * vector[dimension]
        signs[at, ON_TOPIC] = weight
    start, sentences, lowest_fit, lowest_near, lowest_far = 0, 0, 1.0, 1.0, 1.0
    for at in range(length):
        fit = _likeness(sums, at, at + 1, 0, length) if signs[at, ON_TOPIC] else 0
        signs[at, ON_TOPIC], signs[at, OFF_TOPIC] = 4 * signs[at, ON_TOPIC] * fit, 4 * signs[at, ON_TOPIC] * (fit < 0.1)
        if at + 1 == length or (signs[at + 1, STOP] and at - start >= 7 and length - at > 8) or at - start >= 63:
            fit = _likeness(sums, start, at + 1, 0, length)
            near = _likeness(sums, start, at + 1, max(start - 32, 0), at + 1) if start else fit
            far = _likeness(sums, start, length, 0, length) if start else fit
            for member in range(start, at + 1):
                signs[member, SENTENCE_FIT], signs[member, SEAM_NEAR], signs[member, SEAM_FAR] = fit, near, far
            lowest_fit, lowest_near, lowest_far = min(lowest_fit, fit), min(lowest_near, near), min(lowest_far, far)
            start, sentences = at + 1, sentences + 1
    traits[LENGTH + 1], traits[LENGTH + 2], traits[LENGTH + 3] = lowest_fit, lowest_near, lowest_far
    traits[LENGTH + 4] = sentences / 16


@kernel
def _sum_up(signs: np.ndarray, traits: np.ndarray) -> None:
    """The signs' means, the length, the weakest seam, and the worst stretch by each of several measures."""
    length = len(signs)
    for at in range(length):
        for sign in range(signs.shape[1]):
            traits[sign] += signs[at, sign]
    for sign in range(SIGNS):
        traits[sign] /= length
    unlinked = unpunctuated = strange = by_units = by_pairs = foreign = aside = 0.0
    weakest, seams, loose = 2.0, 0, 0
    for at in range(length):
        own = signs[at]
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
            traits[LENGTH + 5 + place] = max(traits[LENGTH + 5 + place], value)
        if own[STOP] and 16 <= at <= length - 16:
            weakest, seams, loose = min(weakest, own[SPANNED]), seams + 1, loose + (own[SPANNED] < 0.4)
    traits[LENGTH], traits[LENGTH + 12], traits[LENGTH + 13] = length / WIDTH, weakest, loose / (seams + 1)
    traits[LENGTH + 14] = traits[TRANSLATED_1] + traits[TRANSLATED_2]
    traits[LENGTH + 15] = traits[SPUN_1] + traits[SPUN_2]
