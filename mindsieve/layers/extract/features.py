"""Computes the features of each block from its text, its neighbours and its ancestors in the DOM.

A matrix here has a row for each feature and a column for each block. A cue is a hashed class name, word or short line,
and has a trained score. The first model sees `Outline.features`. The second also sees `Outline.context`, which
summarises the first model's output for the blocks nearby. After any change here, the models must be trained again with
benchmarks/fit_extractor.py.
"""

import numpy as np
import pyarrow as pa

from mindsieve.layers.extract import blocks as columns
from mindsieve.layers.extract.blocks import (
    BOX,
    DEPTH,
    FIRST,
    HIDDEN,
    HOLDER,
    NAMES_START,
    PARENT,
    STOP,
    STYLE,
    TAG,
    Page,
)
from mindsieve.layers.extract.hints import HINTS, TAG_HINTS, hint_of
from mindsieve.layers.extract.tags import NAMES, wide
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import split_units

CUES = 1 << 18  # class names, words and short lines share one hashed table of fitted scores
LEVELS = 4
_SHORT = 14  # units; a word means something else in a label than in a sentence
_SHARES = np.array([0.03, 0.12, 0.4])
_HINT_COUNT = len(HINTS)
_BOXES = ["p", "pre", "blockquote", "h3 h4 h5 h6", "h2", "h1", "td th", "dd dt", "li", "div", "figcaption caption"]
_BOX_KIND = np.array([next((i for i, box in enumerate(_BOXES) if name in box.split()), len(_BOXES)) for name in NAMES])
_MINOR_HEADING, _TOP_HEADING = _BOXES.index("h3 h4 h5 h6"), _BOXES.index("h1")
_HAN = int(Kind.COMMON_HAN)
_DISCUSSION = [[1 << HINTS.index("comment")], [1 << HINTS.index("reply")]]
_SEEN_BITS = (1 << 14) - 1


class Outline:
    """A page, with everything about its blocks that does not depend on the trained weights."""

    def __init__(self, page: Page) -> None:
        self.page, count = page, len(page.blocks)
        elements, holder = page.elements, page.blocks[:, HOLDER].astype(np.int64)
        self.units = units = split_units(page.text)
        self.length = (units.counts * 0.5 + page.sizes / 12).astype(np.float64)  # about a word, in any script
        self.linked = np.minimum(page.blocks[:, columns.LINKED] / page.sizes, 1)
        self.name_cues = (page.names.astype(np.int64) * 0x9E3779B1 >> 20) % CUES
        self.word_cues = np.empty(len(units.hashes), np.int64)
        head = split_units(pa.array([page.title[:500], page.description[:1000]], pa.large_string()))
        seen = np.zeros(_SEEN_BITS + 1, np.uint8)
        seen[head.hashes[: head.offsets[1]] & _SEEN_BITS] = 1
        seen[head.hashes[head.offsets[1] :] & _SEEN_BITS] |= 2
        self._overlaps, lines = np.zeros((2, count)), np.empty(count, np.int64)
        _read_words(units.hashes, units.kinds, units.offsets, seen, self.word_cues, lines, self._overlaps)
        self._title_units = head.offsets[1]
        self.line_cues = (lines >> 20) % CUES

        self._sums = np.zeros(count + 1)
        np.cumsum(self.length, out=self._sums[1:])
        self.share = (self._sums[elements[:, STOP]] - self._sums[elements[:, FIRST]]) / self._sums[-1]
        self._holder, self._hint_bits = holder, TAG_HINTS[elements[:, TAG]]
        self._near = np.empty((len(elements), _HINT_COUNT + len(_SHARES)), np.int32)
        self._up, paths = np.zeros(len(elements), np.int64), np.zeros((2, len(elements)), np.int64)
        _climb(elements, page.names, self.share, self._hint_bits, self._near, self._up, paths)
        self._near = self._near[holder].T
        # The ancestors that each hold more blocks than the last, then the nearest with a given share of the text.
        levels = [np.where(elements[holder, STOP] - elements[holder, FIRST] > 1, holder, self._up[holder])]
        for _ in range(LEVELS - 1):
            levels.append(self._up[levels[-1]])
        self._ancestors = np.vstack([*levels, self._near[_HINT_COUNT:]])
        self._first, self._stop = elements[self._ancestors, FIRST], elements[self._ancestors, STOP]
        self._kind = _BOX_KIND[elements[page.blocks[:, BOX], TAG]]
        self._number = np.arange(count)
        is_heading = (self._kind >= _MINOR_HEADING) & (self._kind <= _TOP_HEADING)
        self._heading = np.maximum.accumulate(np.where(is_heading, self._number, 0))
        # Copies of a line, blocks that the template made alike, and those whose surroundings it made alike.
        alike = np.empty((3, count), np.int64)
        _find_alike(np.vstack([lines, paths[:, holder]]), np.empty(2 << count.bit_length(), np.int64), alike)
        self._copy_of, self._peers = alike[0], alike[1:]
        self._spans = self._ranges(is_heading)

    def inside(self, hint: str) -> np.ndarray:
        """For each block, the nearest element around it that has this hint, or 0."""
        return self._near[HINTS.index(hint)]

    def features(self, scores: np.ndarray) -> np.ndarray:
        """`scores` says for each cue how much more often than usual it marks main text."""
        page, units, length, count = self.page, self.units, self.length, len(self.length)
        elements, characters = page.elements, units.characters.T
        total = characters.sum(axis=0)
        stops = characters[Kind.STOP]
        words, names = np.zeros((3, count)), np.zeros((4, len(elements)))
        _score_words(scores, self.word_cues, units.offsets, words)
        _score_names(scores, self.name_cues, elements, self.share, names)
        line = scores[self.line_cues]
        copies = np.bincount(self._copy_of)[self._copy_of]
        prose = length * (1 - self.linked) * np.minimum(length / 20, 1) * np.where(stops > 0, 1, 0.3)
        last = page.data[page.offsets[1:] - 1]
        own = np.vstack([length, self.linked, self._kind, words[0], last, page.blocks[:, columns.GAP]])
        like_title = self._overlaps[0] ** 2 / (units.counts + 1)
        headline = np.argmax(like_title * (1 + (self._kind == _TOP_HEADING)) * (1.1 - self.linked))
        prose_sums = np.cumsum(prose)
        prose_total = prose_sums[-1] + 1e-9
        values = np.vstack([prose, length * self.linked, length * words[0]])
        shares = np.append(2.0, self.share[1:])[self._near[:_HINT_COUNT]]
        page_wide = [self._sums[-1], count, prose_total, *np.count_nonzero(self._hint_bits & _DISCUSSION, axis=1)]
        rows = [
            own,
            own[:, np.maximum(self._number - 1, 0)],
            own[:, np.minimum(self._number + 1, count - 1)],
            page.blocks[:, columns.LINKS :].T,
            page.blocks[:, columns.BOLDED : columns.SLANTED + 1].T / page.sizes,
            characters[[Kind.STOP, Kind.PUNCTUATION, Kind.SYMBOL, Kind.DIGIT, Kind.COMMON_HAN]] / total,
            stops,
            page.data[page.offsets[:-1]],
            words[1:],
            line,
            names[:, self._holder],
            names[0, self._ancestors[:2]],
            self._overlaps / (units.counts + 1),
            self._overlaps[0] / (self._title_units + 1),
            copies,
            self._copy_of < self._number,
            elements[self._holder, STYLE] & HIDDEN,
            elements[self._holder, DEPTH] - np.average(elements[self._holder, DEPTH], weights=prose + 1e-9),
            shares,
            self._sums[:-1] / self._sums[-1],
            (prose_sums - prose) / prose_total,
            1 - prose_sums / prose_total,
            self._number - headline,
            (prose_sums - prose_sums[headline]) / prose_total,
            self._number - self._heading,
            (words[0] + line)[self._heading],
            self.linked[self._heading],
            self.share[self._ancestors],
            (self._stop - self._first)[:LEVELS],
            ((self._number - self._first + 0.5) / (self._stop - self._first))[[0, 1, -2]],
            (self._first <= headline) & (headline < self._stop),
            *(self._around(row, with_shares=number == 0) for number, row in enumerate(values)),
            *(np.bincount(peers)[peers] for peers in self._peers),
            *(np.full(count, value) for value in page_wide),
        ]
        return np.vstack(rows, dtype=np.float32, casting="unsafe")

    def context(self, probabilities: np.ndarray) -> np.ndarray:
        """Features from the first model's probability that each block is main text."""
        mass, count = probabilities * self.length, len(probabilities)
        sums = np.cumsum(mass)
        total = sums[-1] + 1e-9
        likely = probabilities > 0.5
        before = np.maximum.accumulate(np.where(likely, self._number, -count))
        after = np.minimum.accumulate(np.where(likely, self._number, 2 * count)[::-1])[::-1]
        padded = np.concatenate([[0, 0], probabilities, [0, 0]])
        rows = [
            *(padded[shift : shift + count] for shift in range(5)),
            probabilities / (probabilities.max() + 1e-9),
            probabilities[self._heading],
            self._number - np.append(-count, before[:-1]),
            np.append(after[1:], 2 * count) - self._number,
            (sums - mass) / total,
            1 - sums / total,
            self._around(mass, with_shares=True),
            np.bincount(self._copy_of, probabilities)[self._copy_of] - probabilities,
            np.full(count, total),
            np.full(count, (mass * probabilities).sum() / total),
        ]
        return np.vstack(rows, dtype=np.float32, casting="unsafe")

    def _ranges(self, is_heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where runs of blocks around each block start and stop: its ancestors, its section, and windows."""
        number, count = self._number, len(self._number)
        section_end = np.minimum.accumulate(np.append(np.where(is_heading, number, count)[1:], count)[::-1])[::-1]
        first = np.maximum(np.vstack([self._first, self._heading, number - 3, number - 12, number + 1, number + 1]), 0)
        stop = np.minimum(np.vstack([self._stop, section_end, number, number, number + 4, number + 13]), count)
        return first, stop

    def _around(self, values: np.ndarray, with_shares: bool) -> np.ndarray:
        """The density of `values` in each run around a block and among its peers, and their share of the page's."""
        first, stop = self._spans
        shared = len(self._ancestors) if with_shares else 0
        found = np.empty((len(first) + shared + (4 if with_shares else 2), len(values)), np.float32)
        _spread(
            values, self.length, self._sums, first, stop, self._peers, shared, np.zeros((3, len(values) + 1)), found
        )
        return found


@kernel
def _read_words(
    hashes: np.ndarray,
    kinds: np.ndarray,
    offsets: np.ndarray,
    seen: np.ndarray,
    cues: np.ndarray,
    lines: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Fills in each unit's cue, and each block's hash and its counts of units from the title and the description."""
    for block in range(len(lines)):
        short, state, before = offsets[block + 1] - offsets[block] <= _SHORT, 1, 0
        for unit in range(offsets[block], offsets[block + 1]):
            word = wide(hashes[unit])
            state = (state ^ word) * 0x2545F4914F6CDD1D
            cues[unit] = (word + short + (before * 31 if kinds[unit] == _HAN else 0)) & CUES - 1
            overlaps[0, block] += seen[word & _SEEN_BITS] & 1
            overlaps[1, block] += seen[word & _SEEN_BITS] >> 1
            before = word
        lines[block] = state


@kernel
def _find_alike(keys: np.ndarray, slots: np.ndarray, found: np.ndarray) -> None:
    """Fills in each key's first place in its row. `slots` is a hash table whose size is a power of two."""
    for row in range(len(keys)):
        for slot in range(len(slots)):
            slots[slot] = -1
        for at in range(keys.shape[1]):
            slot = keys[row, at] * 0x2545F4914F6CDD1D >> 32 & len(slots) - 1
            while slots[slot] >= 0 and keys[row, slots[slot]] != keys[row, at]:
                slot = slot + 1 & len(slots) - 1
            if slots[slot] < 0:
                slots[slot] = at
            found[row, at] = slots[slot]


@kernel
def _spread(
    values: np.ndarray,
    length: np.ndarray,
    lengths_before: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    peers: np.ndarray,
    shared: int,
    sums: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fills in the rows of `Outline._around`. With `shared` runs, the shares of those and of the peers follow."""
    runs, count = first.shape
    for block in range(count):
        sums[0, block + 1] = sums[0, block] + values[block]
    total = sums[0, count] + 1e-9
    for run in range(runs):
        for block in range(count):
            start, end = np.uint64(first[run, block]), np.uint64(stop[run, block])
            within = sums[0, end] - sums[0, start]
            found[run, block] = within / (lengths_before[end] - lengths_before[start] + 1e-9)
            if run < shared:
                found[runs + len(peers) + run, block] = within / total
    for kind in range(len(peers)):
        for block in range(count):
            sums[1, block] = sums[2, block] = 0
            sums[1, peers[kind, block]] += values[block]  # the first of its peers is no later than a block
            sums[2, peers[kind, block]] += length[block]
        for block in range(count):
            found[runs + kind, block] = sums[1, peers[kind, block]] / sums[2, peers[kind, block]]
            if shared:
                found[runs + len(peers) + shared + kind, block] = sums[1, peers[kind, block]] / total


@kernel
def _climb(
    elements: np.ndarray,
    names: np.ndarray,
    share: np.ndarray,
    hints: np.ndarray,
    near: np.ndarray,
    up: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Adds the names' hints to `hints`, and fills in for each element what it inherits.

    `near` is the nearest element, itself included, with each hint and each of _SHARES; `up` the nearest ancestor with
    more blocks; `paths` a hash of the tags above it, and one of its own and its parent's tag and first name.
    """
    for column in range(near.shape[1]):
        near[0, column] = 0
    for node in range(1, len(elements)):
        parent, start = elements[node, PARENT], elements[node, NAMES_START]
        if not elements[node, STOP]:
            continue
        stop = elements[node + 1, NAMES_START] if node + 1 < len(elements) else len(names)
        for name in range(start, stop):
            hints[node] |= hint_of(wide(names[name]))
        for column in range(_HINT_COUNT):
            near[node, column] = node if hints[node] >> column & 1 else near[parent, column]
        for step in range(len(_SHARES)):
            large = share[node] >= _SHARES[step] and elements[node, STOP] - elements[node, FIRST] > 1
            near[node, _HINT_COUNT + step] = node if large else near[parent, _HINT_COUNT + step]
        same = elements[node, FIRST] == elements[parent, FIRST] and elements[node, STOP] == elements[parent, STOP]
        up[node] = up[parent] if same else parent
        paths[0, node] = paths[0, parent] * 1_000_003 + elements[node, TAG] + 1
        named = paths[0, node] * 31 + (names[start] + names[min(start + 1, stop - 1)] if stop > start else 0)
        paths[1, node] = named if stop > start else paths[1, parent]


@kernel
def _score_words(scores: np.ndarray, cues: np.ndarray, offsets: np.ndarray, found: np.ndarray) -> None:
    """Fills in each block's mean, lowest and first word score."""
    for block in range(len(offsets) - 1):
        for unit in range(offsets[block], offsets[block + 1]):
            score = scores[cues[unit]]
            found[0, block] += score / (offsets[block + 1] - offsets[block])
            found[1, block] = min(found[1, block], score)
            found[2, block] += score if unit < offsets[block] + 2 else 0


@kernel
def _score_names(
    scores: np.ndarray, cues: np.ndarray, elements: np.ndarray, share: np.ndarray, found: np.ndarray
) -> None:
    """Fills in the name scores of each element and its ancestors: the nearest mean, a fading sum, lowest and highest.

    An element counts less as it holds more of the page, since a class such as `has-sidebar` then says little.
    """
    for node in range(1, len(elements)):
        parent, start = elements[node, PARENT], elements[node, NAMES_START]
        stop = elements[node + 1, NAMES_START] if node + 1 < len(elements) else len(cues)
        mean, lowest, highest = 0.0, found[2, parent], found[3, parent]
        for name in range(start, stop):
            mean += scores[cues[name]] / (stop - start)
            lowest = min(lowest, scores[cues[name]] * (1 - share[node]))
            highest = max(highest, scores[cues[name]] * (1 - share[node] / 2))
        found[0, node] = mean if stop > start else found[0, parent]
        found[1, node] = found[1, parent] * 0.8 + mean if stop > start else found[1, parent]
        found[2, node], found[3, node] = lowest, highest
