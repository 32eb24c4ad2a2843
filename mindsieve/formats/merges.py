"""Learns the merges of a byte-level BPE. Its time grows with the bytes of the distinct words, however many counts tie.

All words lie end to end in one array, as doubly linked lists of symbols. Each pair of symbols has a count and a list of
the positions where it has occurred. A merge takes the most frequent pair from a heap, and visits only those positions.
"""

import heapq
from collections.abc import Mapping
from typing import Any

import numpy as np

from mindsieve.text.kernel import kernel

# The columns of `places`: a symbol, its neighbours' places, the pair that starts here, and its word's frequency.
_SYMBOL, _BEFORE, _AFTER, _PAIR, _WEIGHT = range(5)
# The columns of `pairs`: the two symbols, their count, and the first and last link of their list of places.
_LEFT, _RIGHT, _COUNT, _FIRST, _LAST = range(5)
_NONE, _BYTE_PAIRS = -1, 1 << 16
_wide: Any = np.int64  # or numba would compile a callee again for each kind of integer


def learn_merges(words: Mapping[bytes, int], most: int, alphabet: list[int], longest: int) -> list[tuple[bytes, bytes]]:
    """Up to `most` merges, the most frequent pair first. A pair of more than `longest` bytes is never merged.

    A tie goes to the pair with the earlier symbols, where bytes are in the order of `alphabet`.
    """
    sizes, counts = (np.fromiter(each, np.int64, len(words)) for each in (map(len, words), words.values()))
    kind = np.int32 if 4 * (sizes * counts).sum() < 1 << 31 else np.int64
    ends, size = sizes.cumsum(), sizes.sum()
    places = np.empty((size, 5), kind)
    places[:, _SYMBOL] = np.argsort(alphabet).astype(np.uint8)[np.frombuffer(b"".join(words), np.uint8)]
    places[:, _WEIGHT] = counts.astype(kind).repeat(sizes)
    # Joining two symbols makes at most two pairs. Pages that are never written cost nothing.
    pairs, links = np.empty((2 * size + _BYTE_PAIRS, 5), kind), np.empty((3 * size, 2), kind)
    beside, merges = np.zeros((256 + most, 2), np.int64), np.empty((most, 2), np.int64)
    count = _learn(ends, places, pairs, links, beside, merges, np.ones(256 + most, np.int64), longest)
    tokens, spelled = [bytes([byte]) for byte in alphabet], []
    for left, right in merges[:count].tolist():
        spelled.append((tokens[left], tokens[right]))
        tokens.append(tokens[left] + tokens[right])
    return spelled


@kernel
def _learn(
    ends: np.ndarray,
    places: np.ndarray,
    pairs: np.ndarray,
    links: np.ndarray,
    beside: np.ndarray,
    merges: np.ndarray,
    lengths: np.ndarray,
    longest: int,
) -> int:
    """Fills in `merges` and each symbol's `lengths`, and returns how many merges there are.

    Each pair that a merge creates holds the new symbol, so `beside` can find it by the other symbol, with no hashing.
    """
    linked = start = queued = _wide(0)
    known = _wide(_BYTE_PAIRS)
    for pair in range(known):
        _start_pair(pairs, pair, pair >> 8, pair & 0xFF)
    for end in ends:
        for at in range(start, end):
            places[at, _BEFORE], places[at, _AFTER], places[at, _PAIR] = at - 1 if at > start else _NONE, _NONE, _NONE
            if at + 1 < end:
                places[at, _AFTER] = at + 1
                linked = _enter(places, pairs, links, linked, at, places[at, _SYMBOL] << 8 | places[at + 1, _SYMBOL])
        start = end

    queue = [(known, known, known) for _ in range(0)]  # (-count when it was queued, both symbols, pair)
    for merge in range(len(merges)):
        for pair in range(queued, known):
            if pairs[pair, _COUNT] and lengths[pairs[pair, _LEFT]] + lengths[pairs[pair, _RIGHT]] <= longest:
                heapq.heappush(
                    queue, (-_wide(pairs[pair, _COUNT]), pairs[pair, _LEFT] << 32 | pairs[pair, _RIGHT], pair)
                )
        queued, best = known, _NONE
        while queue and best == _NONE:
            count, symbols, pair = heapq.heappop(queue)
            if -count == pairs[pair, _COUNT]:
                best = pair
            elif pairs[pair, _COUNT]:  # a stale entry; counts only fall, so it is enough to queue it again
                heapq.heappush(queue, (-_wide(pairs[pair, _COUNT]), symbols, pair))
        if best == _NONE:
            return merge
        merges[merge, 0], merges[merge, 1] = pairs[best, _LEFT], pairs[best, _RIGHT]
        lengths[256 + merge] = lengths[merges[merge, 0]] + lengths[merges[merge, 1]]
        link = pairs[best, _FIRST]
        while link != _NONE:
            at, link = _wide(links[link, 0]), links[link, 1]
            if places[at, _PAIR] != best:
                continue
            before, gone = _wide(places[at, _BEFORE]), _wide(places[at, _AFTER])
            after = places[gone, _AFTER]
            for place in (before, at, gone):
                if place != _NONE and places[place, _PAIR] != _NONE:
                    pairs[places[place, _PAIR], _COUNT] -= places[at, _WEIGHT]
                    places[place, _PAIR] = _NONE
            places[at, _SYMBOL], places[at, _AFTER] = 256 + merge, after
            if after != _NONE:
                places[after, _BEFORE] = at
            for side, place in enumerate((before, at)):
                if place != _NONE and places[place, _AFTER] != _NONE:
                    left, right = _wide(places[place, _SYMBOL]), _wide(places[places[place, _AFTER], _SYMBOL])
                    other = right if side else left
                    if beside[other, side] < queued:  # left by an earlier merge
                        _start_pair(pairs, known, left, right)
                        beside[other, side], known = known, known + 1
                    linked = _enter(places, pairs, links, linked, place, beside[other, side])
    return len(merges)


@kernel
def _start_pair(pairs: np.ndarray, pair: int, left: int, right: int) -> None:
    pairs[pair, _LEFT], pairs[pair, _RIGHT], pairs[pair, _COUNT], pairs[pair, _FIRST] = left, right, 0, _NONE


@kernel
def _enter(places: np.ndarray, pairs: np.ndarray, links: np.ndarray, link: int, at: int, pair: int) -> int:
    """Counts the pair at a place, and returns the next free link. Appending makes `aaa` merge from the left."""
    places[at, _PAIR] = pair
    pairs[pair, _COUNT] += places[at, _WEIGHT]
    links[link, 0], links[link, 1] = at, _NONE
    if pairs[pair, _FIRST] == _NONE:
        pairs[pair, _FIRST] = link
    else:
        links[pairs[pair, _LAST], 1] = link
    pairs[pair, _LAST] = link
    return link + 1
