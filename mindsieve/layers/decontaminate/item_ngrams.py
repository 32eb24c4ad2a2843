"""Chooses the n-grams by which one file's items are recognised, leaving out the boilerplate that many of them share.

A question that is shorter than an n-gram must occur whole. One that is shorter still, or is a stock question, must be
followed by its choices in order. A short choice or answer alone matches nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.config.decontaminate import DecontaminateSettings
from mindsieve.layers.decontaminate.items import Item, Role
from mindsieve.layers.decontaminate.letters import FIRST_WIDE, Letters

_LEAST_VARIETY = 3  # units that are not numbers or repeats; a row of figures or of one word identifies no item
_PASSAGE_NGRAMS = 3  # a text this long that a few items share is a passage, whatever its field is called
_MOST_LETTERS = 4096  # of one n-gram
BATCH_CHARACTERS = 100_000  # working on a character takes up to 200 bytes


class Ngrams(NamedTuple):
    anchors: np.ndarray
    lengths: np.ndarray  # in letters
    hashes: np.ndarray
    items: np.ndarray

    @classmethod
    def joined(cls, several: Sequence["Ngrams"]) -> "Ngrams":
        return cls(*map(np.concatenate, zip(*several, strict=True)))


class _Text(NamedTuple):
    """A text of an item. A text that several items have is listed once."""

    text: str
    role: Role
    owner: int  # the first item that has it
    repeats: int  # how many do


class _Batch:
    """The texts of some items, as units. A span is a pair of places among the units of all of them."""

    def __init__(self, texts: Sequence[_Text], all_items: int, settings: DecontaminateSettings) -> None:
        strings, *numbers = zip(*texts, strict=True)
        self.roles, self.owners, self.repeats = np.array(numbers, np.int32)
        self.settings, self.full = settings, settings.ngram_words * settings.ngram_hanzi  # the weight of an n-gram
        self.letters = letters = Letters.of(pa.array(strings, pa.large_string()))
        self.starts = np.append(np.flatnonzero(letters.opens), len(letters.opens))  # each unit's letter, then the end
        self.offsets = self.starts.searchsorted(letters.offsets)  # each text's first unit, then the end
        self.text_of = np.arange(len(texts)).repeat(np.diff(self.offsets))
        is_hanzi = (letters.codes[self.starts[:-1]] >= FIRST_WIDE) & (np.diff(self.starts) == 1)
        self.weights = _before_each(np.where(is_hanzi, settings.ngram_words, settings.ngram_hanzi))
        self.sizes = np.diff(self.weights[self.offsets])

        # Several questions on one passage, or one question with several sets of choices, do not make it boilerplate.
        is_long = self.sizes >= np.where(self.roles == Role.QUESTION, 1, _PASSAGE_NGRAMS) * self.full
        is_content = is_long & (2 * self.repeats <= all_items) & (self.roles != Role.INSTRUCTION)
        self.repeats[(self.roles == Role.PASSAGE) | is_content] = 1

        # The spans of all n-grams of full length.
        reach = self.weights.searchsorted(self.weights[:-1] + self.full)
        fits = (reach <= self.offsets[self.text_of + 1]) & (self.roles[self.text_of] != Role.WITH_CHOICES)
        self.first, self.end = np.flatnonzero(fits), reach[fits]

    def uses(self) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram's hash and the number of items that have it. An n-gram that its own item repeats counts once."""
        texts, hashes = self.text_of[self.first], self._hashes(self.first, self.end)
        order = np.lexsort((-self.repeats[texts], self.owners[texts], hashes))
        once = order[changes(hashes[order]) | changes(self.owners[texts[order]])]
        return hashes[once], self.repeats[texts[once]]

    def ngrams(self, boilerplate: np.ndarray) -> Ngrams:
        """The n-grams to look for. `boilerplate` has the sorted hashes of those that too many items share."""
        is_own = self._own_units(boilerplate)
        own_before, asks = _before_each(is_own), np.isin(self.roles, (Role.QUESTION, Role.INSTRUCTION))
        least = self.settings.min_words * self.settings.ngram_hanzi
        all_own = own_before[self.end] - own_before[self.first] == self.end - self.first
        first, end = self.first[all_own], self.end[all_own]

        # What boilerplate leaves of a question, or a question that is short anyway, has to occur whole.
        run_first, run_end = self._runs(is_own)
        run_sizes = self.weights[run_end] - self.weights[run_first]
        short = asks[self.text_of[run_first]] & (least <= run_sizes) & (run_sizes < self.full)
        first, end = np.append(first, run_first[short]), np.append(end, run_end[short])

        # A question that has no such n-gram can still be recognised together with its boilerplate or its choices.
        texts = self.text_of[first]
        is_found = np.isin(self.owners, self.owners[texts[asks[texts]]])
        last_resort = (asks | (self.roles == Role.WITH_CHOICES)) & ~is_found & (self.sizes >= least)
        whole = np.flatnonzero(last_resort & (np.diff(own_before[self.offsets]) > 0))
        first, end = np.append(first, self.offsets[whole]), np.append(end, self.offsets[whole + 1])

        usable = self._can_match(first, end)
        first, end = first[usable], end[usable]
        anchors, lengths = self.letters.anchors[self.starts[first]], self.starts[end] - self.starts[first]
        return Ngrams(anchors, lengths.astype(np.uint16), self._hashes(first, end), self.owners[self.text_of[first]])

    def _own_units(self, boilerplate: np.ndarray) -> np.ndarray:
        """Which units are not boilerplate, that is, in no n-gram and no text that too many items have."""
        hashes, size = self._hashes(self.first, self.end), len(self.starts)
        shared = boilerplate.searchsorted(hashes, "right") > boilerplate.searchsorted(hashes)
        edges = np.bincount(self.first[shared], minlength=size) - np.bincount(self.end[shared], minlength=size)
        return (edges.cumsum()[:-1] == 0) & (self.repeats[self.text_of] <= self.settings.max_items)

    def _runs(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spans of the longest runs of chosen units within a text."""
        first = np.flatnonzero(changes(chosen) | changes(self.text_of))
        end = np.append(first, len(chosen))[1:]
        return first[chosen[first]], end[chosen[first]]

    def _hashes(self, first: np.ndarray, end: np.ndarray) -> np.ndarray:
        return self.letters.hashes(self.starts[first], self.starts[end])

    def _can_match(self, first: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Which spans are varied enough, long enough to hold an anchor, and short enough for the index."""
        places = np.arange(len(self.text_of))
        words, is_new = self._hashes(places, places + 1), self.letters.codes[self.starts[:-1]] > ord("9")
        for back in (1, 2):
            is_new[back:] &= (words[back:] != words[:-back]) | (self.text_of[back:] != self.text_of[:-back])
        variety, lengths = _before_each(is_new), self.starts[end] - self.starts[first]
        holds_anchor = self.letters.hold_an_anchor(self.starts[first], self.starts[end])
        return (variety[end] - variety[first] >= _LEAST_VARIETY) & holds_anchor & (lengths <= _MOST_LETTERS)


def choose_ngrams(items: Sequence[Item], settings: DecontaminateSettings) -> Ngrams:
    """The `items` must be distinct. They are read twice in batches: first to find the boilerplate, then to choose."""
    batches = list(_batches(items))
    boilerplate = _too_common((_Batch(texts, len(items), settings).uses() for texts in batches), settings.max_items)
    return Ngrams.joined([_Batch(texts, len(items), settings).ngrams(boilerplate) for texts in batches])


def changes(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before them. The first always does."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def _batches(items: Sequence[Item]) -> Iterator[list[_Text]]:
    """Groups the distinct texts into batches, keeping an item's texts together."""
    unseen = Counter(text for item in items for text in set(item.texts))
    batch, size = list[_Text](), 0
    for number, item in enumerate(items):
        for role, text in item.texts:
            if repeats := unseen.pop((role, text), 0):
                batch.append(_Text(text, role, number, repeats))
                size += len(text)
        if batch and (size >= BATCH_CHARACTERS or number == len(items) - 1):
            yield batch
            batch, size = [], 0


def _too_common(uses: Iterator[tuple[np.ndarray, np.ndarray]], most: int) -> np.ndarray:
    """The sorted hashes whose uses add up to more than `most`."""
    hashes, counts = map(np.concatenate, zip(*uses, strict=True))
    counts = counts[hashes.argsort()]
    hashes.sort()
    first = np.flatnonzero(changes(hashes))
    return hashes[first[np.add.reduceat(counts, first, dtype=counts.dtype) > most]]


def _before_each(values: np.ndarray) -> np.ndarray:
    """The sum of the values before each, and then of all."""
    return np.append(0, values.cumsum())
