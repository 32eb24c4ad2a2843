"""Finds the built-in terms of spam, boilerplate and classical Chinese in one pass, and scores the spam.

Spam is recognised by its advertising phrases and not by its subject, so that news, law and medical texts about gambling
or sex pass. Chinese has no spaces, so a term can also turn up inside or across innocent words. Hence a match is ignored
if an everyday word overlaps it or white space parts it, and an ambiguous term counts only beside a sure one.
"""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import opencc

from mindsieve.text import spam_terms
from mindsieve.text.kernel import kernel
from mindsieve.text.phrases import Found, Phrases
from mindsieve.text.units import AFTER_NEWLINE, AFTER_SPACE, AFTER_STOP, Units, unit_flags

TITLE = 30  # units at a document's start, where spam puts the term that it wants to be found by
NEARBY = 20  # units
MOST_REPEATS = 3  # of one term that count, in 1,000 units
SENTENCE_REACH = 8  # units on each side of a term
LEAST_EXPLICIT = 4  # different terms
_BY_SENTENCE_WORDS = np.array([1, 0.5, 0.125])  # a term's weight with none, one or more of them in reach


class Terms(IntEnum):
    GAMBLING_PITCH = 0
    GAMBLING_SUBJECT = 1
    ADULT_PITCH = 2
    ADULT_SUBJECT = 3
    REPORTING = 4
    BOILERPLATE = 5
    CLASSICAL = 6
    MODERN = 7
    INNOCENT = 8


class _Table(NamedTuple):
    """The arrays have a value for each term."""

    terms: list[str]
    groups: np.ndarray
    is_sure: np.ndarray  # False for an ambiguous term
    is_chinese: np.ndarray
    is_explicit: np.ndarray
    phrases: Phrases


class FoundTerms:
    """The listed terms in a batch of documents."""

    def __init__(self, units: Units) -> None:
        self._table = table = _table()
        found, self._units = table.phrases.longest(units), units
        groups, cells = table.groups.take(found.phrases), len(units.characters) * len(Terms)
        sizes = np.bincount(found.documents * len(Terms) + groups, table.phrases.sizes.take(found.phrases), cells)
        self._sizes = sizes.reshape(-1, len(Terms))
        of_spam = np.flatnonzero(groups <= Terms.REPORTING.value)
        self._found, self._groups = Found(*np.array(found.where(of_spam), np.int64)), groups[of_spam]

    def units_in(self, group: Terms) -> np.ndarray:
        return self._sizes[:, group]

    def spam(self, pitch: Terms, subject: Terms) -> tuple[np.ndarray, np.ndarray]:
        """Each document's points per 1,000 units, and the first term that gave some.

        An advertising term (`pitch`) gives points, and fewer inside a sentence. The subject's plain names can double
        them, but a lone term that is seldom repeated gets half. The words of reporting take some away.
        """
        table, thousands = self._table, np.maximum(self._units.counts / 1000, 1)
        (found, weights), reporting = self._pitches(pitch), self._of(Terms.REPORTING)
        _, term, repeats = np.unique(found.documents << 32 | found.phrases, return_inverse=True, return_counts=True)
        # A term that stands near a word such as `police` or `refers to`, once in five times, is being written about.
        discussed = 5 * np.bincount(term, _near(found, reporting), len(repeats)) >= repeats
        weights *= ~discussed[term]
        weights *= self._sum(found, weights * table.is_sure[found.phrases])[found.documents] > 0
        is_varied = self._sum(found, (weights > 0) / repeats[term]) > 1.5
        is_backed = is_varied | (self._sum(found, weights) >= MOST_REPEATS)
        weights *= np.minimum(MOST_REPEATS * thousands[found.documents] / repeats[term], 1)
        # The English terms are ordinary words more often than the Chinese ones.
        worth = np.where(table.is_chinese[found.phrases], np.where(found.places < TITLE, 4, 2), 1)
        points = self._sum(found, weights * worth)
        points = np.where(is_backed, points + np.minimum(self._sum(self._of(subject)) / 2, points), points / 2)
        points -= self._sum(reporting) / 4
        terms = found.where(weights > 0).firsts(table.terms, len(points))
        return (np.maximum(points, 0) / thousands).astype(np.float32), terms

    def explicit(self) -> tuple[np.ndarray, np.ndarray]:
        """Likewise for the slang of explicit stories, which is at home in sentences. Each use gives a point."""
        found = self._found.where(self._table.is_explicit[self._found.phrases])
        _, term, repeats = np.unique(found.documents << 32 | found.phrases, return_inverse=True, return_counts=True)
        is_varied = self._sum(found, 1 / repeats[term]) > LEAST_EXPLICIT - 0.5
        points = is_varied * np.maximum(self._sum(found) - self._sum(self._of(Terms.REPORTING)) / 4, 0)
        terms = found.where(points[found.documents] > 0).firsts(self._table.terms, len(points))
        return (points / np.maximum(self._units.counts / 1000, 1)).astype(np.float32), terms

    def _pitches(self, group: Terms) -> tuple[Found, np.ndarray]:
        """The matches that are in one piece, and the weight that their sentences leave them."""
        found, units, table = self._of(group), self._units, self._table
        starts = units.offsets[found.documents] + found.places
        spans = np.stack([starts, starts + table.phrases.sizes[found.phrases]], axis=1)
        bounds = units.offsets[found.documents[:, None] + [0, 1]]
        inner_gaps, words = np.zeros((2, len(starts)), np.int64)
        _surroundings(units.hashes, units.gaps, spans, bounds, unit_flags(spam_terms.SENTENCE_WORDS), inner_gaps, words)
        whole = inner_gaps & np.where(table.is_chinese[found.phrases], AFTER_NEWLINE | AFTER_SPACE, AFTER_NEWLINE) == 0
        return found.where(whole), _BY_SENTENCE_WORDS.take(words[whole], mode="clip")

    def _of(self, group: Terms) -> Found:
        return self._found.where(np.flatnonzero(self._groups == group.value))

    def _sum(self, found: Found, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(found.documents, weights, len(self._units.characters)).astype(float)


def _near(found: Found, others: Found) -> np.ndarray:
    places, other_places = (some.documents << 40 | some.places for some in (found, others))
    return np.searchsorted(other_places, places - NEARBY) < np.searchsorted(other_places, places + NEARBY, "right")


@kernel
def _surroundings(
    units: np.ndarray,
    gaps: np.ndarray,
    spans: np.ndarray,
    bounds: np.ndarray,
    flags: np.ndarray,
    inner_gaps: np.ndarray,
    words: np.ndarray,
) -> None:
    """Fills in each span's `Units.gaps` bits, and how many flagged units of its sentence are within reach."""
    for match in range(len(spans)):
        start, end = spans[match, 0], spans[match, 1]
        for at in range(start + 1, end):
            inner_gaps[match] |= gaps[at]
        for at in range(start, max(start - SENTENCE_REACH, bounds[match, 0]), -1):
            if gaps[at] & (AFTER_STOP | AFTER_NEWLINE):
                break
            words[match] += flags[np.uint16(units[at - 1])]
        for at in range(end, min(end + SENTENCE_REACH, bounds[match, 1])):
            if gaps[at] & (AFTER_STOP | AFTER_NEWLINE):
                break
            words[match] += flags[np.uint16(units[at])]


@cache
def _table() -> _Table:
    lists = (
        (Terms.GAMBLING_PITCH, spam_terms.GAMBLING_PITCH, True),
        (Terms.GAMBLING_PITCH, spam_terms.GAMBLING_AMBIGUOUS, False),
        (Terms.GAMBLING_SUBJECT, spam_terms.GAMBLING_SUBJECT, False),
        (Terms.ADULT_PITCH, spam_terms.ADULT_PITCH, True),
        (Terms.ADULT_PITCH, spam_terms.ADULT_AMBIGUOUS, False),
        (Terms.ADULT_SUBJECT, spam_terms.ADULT_SUBJECT, False),
        (Terms.REPORTING, spam_terms.REPORTING, False),
        (Terms.BOILERPLATE, spam_terms.BOILERPLATE, False),
        (Terms.CLASSICAL, ",".join("之曰矣焉乎哉兮乃亦"), False),
        (Terms.MODERN, ",".join("的了们这嘅咗"), False),
        (Terms.INNOCENT, spam_terms.INNOCENT, False),
    )
    traditional = opencc.OpenCC("s2tw").convert
    rows = [
        (term.strip(), group, is_sure)
        for group, text, is_sure in lists
        for term in f"{text},{traditional(text)}".split(",")
    ]
    explicit = [term.strip() for term in f"{spam_terms.EXPLICIT},{traditional(spam_terms.EXPLICIT)}".split(",")]
    rows += [(term, Terms.ADULT_SUBJECT, False) for term in sorted({*explicit} - {term for term, *_ in rows})]
    terms, groups, is_sure = map(list, zip(*rows, strict=True))
    is_chinese = np.array([not term.isascii() for term in terms])
    flags = np.array(is_sure), is_chinese, np.isin(terms, explicit)
    return _Table(terms, np.array(groups, np.int8), *flags, Phrases.of(terms))
