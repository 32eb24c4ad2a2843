"""Features of how well a text hangs together. Stitched passages share no rare words, and spun ones have odd pairs."""

from collections.abc import Sequence

import numpy as np

from mindsieve.layers.junk import Features
from mindsieve.layers.junk.terms import FREQUENCY, Terms
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_MARK, AFTER_NEWLINE, AFTER_STOP

_SLOTS = 1 << 13
_HAN = int(Kind.COMMON_HAN)
_PASSAGE = 35  # its fewest units
_UNKNOWN = 3  # a lower FREQUENCY can come from other terms in the same row
_RARE = 7  # a term of a lower FREQUENCY says what a text is about


def cohesion(parts: Sequence[Terms], rows: Sequence[np.ndarray]) -> Features:
    """Of the texts and the titles, each with its terms' rows of the table."""
    units = parts[0].units.counts
    counts = np.zeros((13, len(units)), np.int64)
    text, title = (
        (each.ids, each.is_new, own, each.units.kinds, each.units.gaps, each.units.offsets)
        for each, own in zip(parts, rows, strict=True)
    )
    _count_links(text, title, np.full((_SLOTS, 2), -1), counts)
    passages, adrift, longest, rare, near, far, unknown, frequency, pairs, at_breaks, distinct, asked, found = counts
    return {
        "passages": passages,
        "adrift_share": adrift / (passages + 1),
        "longest_adrift": longest,
        "near_links": near / (rare + 10),
        "far_links": far / (near + far + 3),
        "title_found": (found + 0.5) / (asked + 1),
        "rare_share": rare / (units + 10),
        "unknown_pairs": unknown / (pairs + 10),
        "pair_frequency": frequency / (pairs + 1),
        "break_frequency": at_breaks / (units - pairs + 10),
        "distinct_share": distinct / (units + 10),
    }


@kernel
def _count_links(text: tuple, title: tuple, seen: np.ndarray, out: np.ndarray) -> None:
    """Fills the rows that `cohesion` names. A link is a rare word or pair of hanzi that an earlier passage has too.

    It is near if that is one of the two before, and a passage without a near link is adrift. The last two rows count
    the title's rare terms, and those of them that come back after the first passage.
    """
    for page in range(out.shape[1]):
        ids, is_new, rows, kinds, gaps, offsets = text
        stamp, start = page << 32, offsets[page]
        passage = links = adrift = run = longest = rare = near = far = 0
        unknown = frequency = pairs = at_breaks = distinct = 0
        for at in range(offsets[page], offsets[page + 1]):
            here = np.uint64(at)
            if at - start >= _PASSAGE and gaps[here] & (AFTER_STOP | AFTER_NEWLINE):
                is_adrift = links == 0 and passage > 0
                run = (run + 1) * is_adrift
                start, passage, adrift, links, longest = at, passage + 1, adrift + is_adrift, 0, max(longest, run)
            is_joined, is_han = gaps[here] & (AFTER_MARK | AFTER_NEWLINE) == 0, kinds[here] >= _HAN
            of_unit, of_pair = np.int64(rows[here, 0, FREQUENCY]), np.int64(rows[here, 1, FREQUENCY])
            unknown, frequency = unknown + (is_joined & (of_pair < _UNKNOWN)), frequency + of_pair * is_joined
            pairs, at_breaks = pairs + is_joined, at_breaks + (of_unit + of_pair) * ~is_joined
            term, distinct = ids[here, np.uint64(is_han)], distinct + is_new[here, 0]
            is_rare = (rows[here, np.uint64(is_han), FREQUENCY] < _RARE) & (is_joined | ~is_han)
            slot, key = np.uint64(term & (_SLOTS - 1)), stamp | term
            distance = (passage - seen[slot, 1]) * (seen[slot, 0] == key) * is_rare
            is_near = (distance > 0) & (distance <= 2)
            rare, near, links, far = rare + is_rare, near + is_near, links + is_near, far + (distance > 2)
            seen[slot, 0], seen[slot, 1] = key, passage
        ids, is_new, rows, kinds, gaps, offsets = title
        asked = found = 0
        for at in range(offsets[page], offsets[page + 1]):
            side = np.int64(kinds[at] >= _HAN)
            if rows[at, side, FREQUENCY] < _RARE:
                term, place = ids[at, side], ids[at, side] & (_SLOTS - 1)
                asked, found = asked + 1, found + (seen[place, 0] == stamp | term and seen[place, 1] > 0)
        own = out[:, page]
        own[0], own[1], own[2], own[3], own[4], own[5], own[6] = passage, adrift, longest, rare, near, far, unknown
        own[7], own[8], own[9], own[10], own[11], own[12] = frequency, pairs, at_breaks, distinct, asked, found
