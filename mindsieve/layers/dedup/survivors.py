"""Chooses which of the candidates stay. In order of preference, each is compared with the kept ones in its buckets.

A document is never dropped for resembling another dropped one, so chains of small edits do not merge into a cluster.

The comparisons for each document are capped, so a copy can be missed among many documents that are nearly as alike.
"""

from typing import NamedTuple

import numpy as np

from mindsieve.text.kernel import kernel

# Both bound the work for one document, so that a much-used template costs linear time.
MOST_COMPARED = 64  # kept documents that it meets in one bucket
MOST_VERIFIED = 8  # of those, the likeliest whose shingles it is compared with
_INDEX_BITS = 40


class Likeness(NamedTuple):
    """Two documents are copies if enough places of their signatures match, and their shingles are similar enough."""

    min_matches: int
    threshold: float = 1.0
    by_bits: bool = False  # a place is one bit, not 16


class Evidence(NamedTuple):
    """Document i has the sorted, different shingles[bounds[i]:bounds[i + 1]]."""

    signatures: np.ndarray  # uint16
    shingles: np.ndarray
    bounds: np.ndarray


def choose_survivors(
    owners: np.ndarray, buckets: np.ndarray, order: np.ndarray, settled: int, evidence: Evidence, likeness: Likeness
) -> tuple[np.ndarray, np.ndarray]:
    """For each document, the kept one that it copies (or -1), and their Jaccard similarity.

    Entry i puts document owners[i] in buckets[i]; owners rise. Documents take their turn in `order`, and those below
    `settled` are kept as it is.
    """
    count = len(order)
    survivors, similarities = np.full(count, -1), np.zeros(count)
    starts = owners.searchsorted(np.arange(count + 1))
    links = np.full(buckets.max(initial=0) + 1, -1), np.empty_like(owners), np.full(count, -1)
    matches = np.empty(MOST_COMPARED * np.diff(starts).max(initial=0), np.int64)
    _choose(starts, owners, buckets, order, settled, *evidence, *likeness, *links, matches, survivors, similarities)
    return survivors, similarities


@kernel
def _choose(
    starts: np.ndarray,
    owners: np.ndarray,
    buckets: np.ndarray,
    order: np.ndarray,
    settled: int,
    signatures: np.ndarray,
    shingles: np.ndarray,
    bounds: np.ndarray,
    min_matches: int,
    threshold: float,
    by_bits: bool,
    newest: np.ndarray,
    older: np.ndarray,
    compared: np.ndarray,
    matches: np.ndarray,
    survivors: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Fills the last two arrays. `newest` and `older` link each bucket's kept entries, latest first."""
    last_index = (1 << _INDEX_BITS) - 1
    for document in order:
        found = 0
        for entry in range(starts[document], starts[document + 1] if document >= settled else 0):
            link, met = newest[buckets[entry]], 0
            while link >= 0 and met < MOST_COMPARED:
                other = owners[link]
                link, met = older[link], met + 1
                if compared[other] != document:
                    compared[other] = document
                    equal = _matches(signatures, document, other, by_bits)
                    matches[found] = equal << _INDEX_BITS | last_index - other  # highest for the likeliest, then first
                    found += equal >= min_matches
        for _ in range(min(found, MOST_VERIFIED)):
            best = 0
            for at in range(found):
                best = at if matches[at] > matches[best] else best
            other, matches[best] = last_index - (matches[best] & last_index), -1
            similarity = _jaccard(shingles, bounds, document, other, threshold)
            if similarity >= threshold:
                survivors[document], similarities[document] = other, similarity
                break
        if survivors[document] < 0:
            for entry in range(starts[document], starts[document + 1]):
                older[entry], newest[buckets[entry]] = newest[buckets[entry]], entry


@kernel
def _matches(signatures: np.ndarray, one: int, other: int, by_bits: bool) -> int:
    """In how many words, or bits, two signatures agree."""
    equal = 0
    if by_bits:
        for word in range(signatures.shape[1]):
            bits = np.int64(signatures[one, word] ^ signatures[other, word])
            bits -= bits >> 1 & 0x5555
            bits = (bits & 0x3333) + (bits >> 2 & 0x3333)
            equal += 16 - int(((bits + (bits >> 4)) & 0x0F0F) * 0x0101 >> 8 & 0xFF)
    else:
        for word in range(signatures.shape[1]):
            equal += signatures[one, word] == signatures[other, word]
    return equal


@kernel
def _jaccard(shingles: np.ndarray, bounds: np.ndarray, one: int, other: int, threshold: float) -> float:
    """The similarity of two sets: 1 if both are empty, and 0 if their sizes alone rule the threshold out."""
    at, end, other_at, other_end = bounds[one], bounds[one + 1], bounds[other], bounds[other + 1]
    size, other_size, shared = end - at, other_end - other_at, 0
    if size + other_size == 0:
        return 1.0
    if min(size, other_size) / max(size, other_size) < threshold:
        return 0.0
    while at < end and other_at < other_end:
        own, others = shingles[np.uint64(at)], shingles[np.uint64(other_at)]
        shared += own == others
        at += own <= others
        other_at += others <= own
    return shared / (size + other_size - shared)
