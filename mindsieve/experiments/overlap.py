"""Keeps the text that models are judged on apart from the text that they train on, by runs of 13 units."""

from collections.abc import Sequence

import numpy as np

from mindsieve.documents import Documents
from mindsieve.text.ngrams import shingles

_RUN_UNITS = 13
_MOST_SHARED = 0.2  # of a text's runs; a copy with one word in twelve changed still shares a third


class Overlap:
    def __init__(self, held_out: Sequence[str], asked: Sequence[str]) -> None:
        """Training text that resembles `held_out` is barred. `asked` is only watched for."""
        barred = _runs(Documents.of(held_out))[0]
        self._keys = np.unique(np.concatenate([barred, _runs(Documents.of(asked))[0]]))
        self._is_barred = np.isin(self._keys, barred)
        self._is_seen = np.zeros(len(self._keys), bool)

    def admit(self, documents: Documents) -> np.ndarray:
        """Which of them may be trained on. What those hold counts as seen from now on."""
        places, found, offsets = self._find(documents)
        admitted = _shares(found & self._is_barred[places], offsets) <= _MOST_SHARED
        self._is_seen[places[found & admitted.repeat(np.diff(offsets))]] = True
        return admitted

    def unseen(self, texts: Sequence[str]) -> np.ndarray:
        """Which of the held-out or asked texts, or of their beginnings, the admitted documents hold little of."""
        places, found, offsets = self._find(Documents.of(texts))
        return _shares(found & self._is_seen[places], offsets) <= _MOST_SHARED

    def _find(self, documents: Documents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys, offsets = _runs(documents)
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return places, self._keys[places] == keys, offsets


def _runs(documents: Documents) -> tuple[np.ndarray, np.ndarray]:
    """Keys and their offsets. A key is two neighbouring hashes, since 500M tokens would hit a ninth of 32-bit ones."""
    hashes, offsets = shingles(documents.units, _RUN_UNITS - 1)
    following = np.roll(hashes, -1)
    following[offsets[1:] - 1] = hashes[offsets[1:] - 1]
    return hashes.astype(np.uint64) << np.uint64(32) | following, offsets


def _shares(hits: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.diff(np.append(0, hits.cumsum())[offsets]) / np.diff(offsets)
