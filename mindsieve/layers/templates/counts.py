"""Counts the different articles that hold a key. Only a key's smallest article numbers are kept, so a footer on a
million pages costs what one on a few hundred does, and any split into shards gives the same count."""

import numpy as np

from mindsieve.config.templates import MOST_COUNTED


def smallest(keys: np.ndarray, articles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different pairs in order, up to MOST_COUNTED for a key."""
    order = np.argsort(keys)
    keys, articles = keys[order], articles[order]
    same = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))  # most keys stand alone
    articles[tied] = articles[tied][np.lexsort((articles[tied], keys[tied]))]
    new = np.ones(len(keys), bool)
    new[1:] = ~same | (articles[1:] != articles[:-1])
    keys, articles = keys[new], articles[new]
    early = np.ones(len(keys), bool)
    early[MOST_COUNTED:] = keys[MOST_COUNTED:] != keys[:-MOST_COUNTED]
    return keys[early], articles[early]


def count(keys: np.ndarray, articles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different keys, and their articles: exact below MOST_COUNTED, and above it within about 6%."""
    keys, articles = smallest(keys, articles)
    starts = first_places(keys)
    counts = np.diff(starts, append=len(keys))
    full = counts == MOST_COUNTED
    reach = (articles[starts[full] + MOST_COUNTED - 1] + 1.0) / 2.0**63  # the numbers are uniform over 63 bits
    counts[full] = np.maximum((MOST_COUNTED - 1) / reach, MOST_COUNTED)
    return keys[starts], counts


def first_places(keys: np.ndarray) -> np.ndarray:
    """Where each of the sorted keys first stands."""
    return np.flatnonzero(np.diff(keys, prepend=~keys[:1]))
