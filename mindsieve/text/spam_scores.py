"""Finds the built-in terms of spam, boilerplate and classical Chinese in one pass, and scores the spam.

Spam is recognised by its advertising phrases and not by its subject, so that news, law and medical texts about gambling
or sex pass.
"""

from enum import IntEnum
from functools import cache

import numpy as np
import opencc

from mindsieve.text import spam_terms
from mindsieve.text.phrases import Found, Phrases
from mindsieve.text.units import Units

TITLE = 30  # units at a document's start, where spam puts the term that it wants to be found by
NEARBY = 20  # units
MOST_REPEATS = 3  # of one term that count, in 1,000 units


class Terms(IntEnum):
    GAMBLING_PITCH = 0
    GAMBLING_SUBJECT = 1
    ADULT_PITCH = 2
    ADULT_SUBJECT = 3
    REPORTING = 4
    BOILERPLATE = 5
    CLASSICAL = 6
    MODERN = 7


_LISTS = (
    *(spam_terms.GAMBLING_PITCH, spam_terms.GAMBLING_SUBJECT, spam_terms.ADULT_PITCH, spam_terms.ADULT_SUBJECT),
    *(spam_terms.REPORTING, spam_terms.BOILERPLATE, ",".join("之曰矣焉乎哉兮乃亦"), ",".join("的了们这嘅咗")),
)


class FoundTerms:
    """The listed terms in a batch of documents."""

    def __init__(self, units: Units) -> None:
        self._terms, groups, phrases = _table()
        found, self._units = phrases.longest(units), units
        groups, cells = groups.take(found.phrases), len(units.characters) * len(Terms)
        sizes = np.bincount(found.documents * len(Terms) + groups, phrases.sizes.take(found.phrases), cells)
        self._sizes = sizes.reshape(-1, len(Terms))
        of_spam = np.flatnonzero(groups <= Terms.REPORTING.value)
        self._found, self._groups = Found(*np.array(found.where(of_spam), np.int64)), groups[of_spam]

    def units_in(self, group: Terms) -> np.ndarray:
        return self._sizes[:, group]

    def spam(self, pitch: Terms, subject: Terms) -> tuple[np.ndarray, np.ndarray]:
        """Each document's points per 1,000 units, and the first term that gave some.

        An advertising term (`pitch`) gives points. The subject's plain names can double them, and the words of
        reporting take some away.
        """
        thousands = np.maximum(self._units.counts / 1000, 1)
        found, reporting = self._of(pitch), self._of(Terms.REPORTING)
        _, term, repeats = np.unique(found.documents << 32 | found.phrases, return_inverse=True, return_counts=True)
        # A term that stands near a word such as `police` or `refers to`, even once, is being written about.
        discussed = np.bincount(term, _near(found, reporting), len(repeats)) > 0
        weights = np.minimum(MOST_REPEATS * thousands[found.documents] / repeats[term], 1) * ~discussed[term]
        # The English terms are ordinary words more often than the Chinese ones.
        is_chinese = np.array([not self._terms[phrase].isascii() for phrase in found.phrases.tolist()], bool)
        points = self._sum(found, weights * np.where(is_chinese, np.where(found.places < TITLE, 4, 2), 1))
        points += np.minimum(self._sum(self._of(subject)) / 2, points) - self._sum(reporting) / 4
        terms = found.where(weights > 0).firsts(self._terms, len(points))
        return (np.maximum(points, 0) / thousands).astype(np.float32), terms

    def _of(self, group: Terms) -> Found:
        return self._found.where(np.flatnonzero(self._groups == group.value))

    def _sum(self, found: Found, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(found.documents, weights, len(self._units.characters)).astype(float)


def _near(found: Found, others: Found) -> np.ndarray:
    places, other_places = (some.documents << 40 | some.places for some in (found, others))
    return np.searchsorted(other_places, places - NEARBY) < np.searchsorted(other_places, places + NEARBY, "right")


@cache
def _table() -> tuple[list[str], np.ndarray, Phrases]:
    traditional = opencc.OpenCC("s2tw").convert
    lists = [[term.strip() for term in f"{text},{traditional(text)}".split(",")] for text in _LISTS]
    terms = [term for some in lists for term in some]
    return terms, np.repeat(np.arange(len(lists), dtype=np.int8), [len(some) for some in lists]), Phrases.of(terms)
