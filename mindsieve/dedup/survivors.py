"""Decides which documents of the colliding ones stay: each is compared with the kept ones that came before it."""

import numpy as np

from mindsieve.text.kernel import kernel

# A document meets at most this many kept ones in a bucket, so that a much-used template costs linear time.
MOST_RIVALS = 64


def choose_survivors(
    owners: np.ndarray, buckets: np.ndarray, fingerprints: np.ndarray, settled: int, min_matches: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each fingerprint, the kept one that it copies (or -1), and how many of their words match.

    Entry i puts fingerprint owners[i] in buckets[i]; owners rise. The first `settled` fingerprints are kept as it is.
    """
    count = len(fingerprints)
    survivors, matches = np.full(count, -1), np.zeros(count, np.int64)
    starts = owners.searchsorted(np.arange(count + 1))
    newest, older, compared = np.full(buckets.max(initial=0) + 1, -1), np.empty_like(owners), np.full(count, -1)
    _choose(starts, owners, buckets, fingerprints, settled, min_matches, newest, older, compared, survivors, matches)
    return survivors, matches


@kernel
def _choose(
    starts: np.ndarray,
    owners: np.ndarray,
    buckets: np.ndarray,
    fingerprints: np.ndarray,
    settled: int,
    min_matches: int,
    newest: np.ndarray,
    older: np.ndarray,
    compared: np.ndarray,
    survivors: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Fills `survivors` and `matches`. `newest` and `older` link each bucket's kept entries, latest first."""
    for document in range(len(fingerprints)):
        for entry in range(starts[document], starts[document + 1] if document >= settled else 0):
            link, met = newest[buckets[entry]], 0
            while link >= 0 and met < MOST_RIVALS:
                rival = owners[link]
                link, met = older[link], met + 1
                if compared[rival] == document:
                    continue
                compared[rival], equal = document, 0
                for word in range(fingerprints.shape[1]):
                    equal += fingerprints[document, word] == fingerprints[rival, word]
                tie = equal == matches[document] and rival < survivors[document]
                if equal >= min_matches and (equal > matches[document] or tie):
                    survivors[document], matches[document] = rival, equal
        if survivors[document] < 0:
            for entry in range(starts[document], starts[document + 1]):
                older[entry], newest[buckets[entry]] = newest[buckets[entry]], entry
