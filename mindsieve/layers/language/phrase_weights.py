"""Sums the weights of the listed phrases that each document has, in a bounded sample of its units."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.phrases import Phrases
from mindsieve.text.units import AFTER_NEWLINE, AFTER_STOP, Units, split_units

_NUMBER = 1  # stands for the hash of every unit that starts with a digit


def numbers_alike(units: Units) -> Units:
    """The units with one hash for all numbers, so that a phrase's `0` matches any number."""
    hashes = units.hashes.copy()
    hashes[np.flatnonzero(units.kinds == Kind.DIGIT.value)] = _NUMBER
    return units._replace(hashes=hashes)


class Weights:
    def __init__(self, entries: Iterable[tuple[str, int, float]], columns: int) -> None:
        """An entry is a phrase, a column and a weight. A phrase is found only within a sentence."""
        phrases, targets, given = zip(*entries, strict=True)
        listed = numbers_alike(split_units(pa.array(phrases, pa.large_string())))
        self._phrases = Phrases(listed, AFTER_NEWLINE | AFTER_STOP)
        self._weights = np.zeros((len(phrases), columns), np.float32)
        self._weights[self._phrases.found_as, targets] = given

    def weigh(self, units: Units, chosen: np.ndarray, excerpts: int, length: int) -> np.ndarray:
        """[document, column] sums of weight * sqrt(occurrences), in evenly spread excerpts of `length` units.

        The root keeps one repeated word from outweighing many different ones. Documents not chosen have zeros.
        """
        found = self._phrases.every(units, np.flatnonzero(chosen), excerpts, length)
        sums = np.zeros((len(chosen), self._weights.shape[1]), np.float32)
        _sum(found.documents, found.phrases, self._weights, *np.zeros((2, len(self._weights) + 1), np.uint32), sums)
        return sums


@kernel
def _sum(
    documents: np.ndarray, phrases: np.ndarray, weights: np.ndarray, seen: np.ndarray, met: np.ndarray, sums: np.ndarray
) -> None:
    """Fills `sums`. For the document at hand, `met` lists the distinct phrases and `seen` counts each."""
    distinct = 0
    for at in range(len(phrases)):
        met[np.uint64(distinct)] = phrase = np.uint32(phrases[at])
        distinct += seen[phrase] == 0
        seen[phrase] += 1
        if at + 1 == len(phrases) or documents[at + 1] != documents[at]:
            for index in range(distinct):
                root, seen[met[index]] = np.sqrt(np.float32(seen[met[index]])), 0
                for column in range(weights.shape[1]):
                    sums[np.uint32(documents[at]), column] += root * weights[met[index], column]
            distinct = 0
