"""The n-grams of documents whose n can differ."""

from collections.abc import Iterator

import numpy as np

from mindsieve.text.ngrams import runs


def shingles_by_size(
    hashes: np.ndarray, offsets: np.ndarray, sizes: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each n-gram size: the documents that have it, their shingles, and the offsets of those."""
    counts = np.diff(offsets)
    for size in np.unique(sizes).tolist():
        chosen = sizes == size
        own = hashes if chosen.all() else hashes[chosen.repeat(counts)]
        yield np.flatnonzero(chosen), *runs(own, np.append(0, counts[chosen].cumsum()), size)


def shingle_sets(hashes: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(Each document's different shingles in rising order, how many each has)."""
    tagged = []
    for documents, found, starts in shingles_by_size(hashes, offsets, sizes):
        tagged.append((documents << 32).repeat(np.diff(starts)))
        tagged[-1] |= found
    members = tagged[0] if len(tagged) == 1 else np.concatenate(tagged)
    members.sort()
    is_new = np.append(True, members[1:] != members[:-1])
    starts = members.searchsorted(np.arange(len(sizes)) << 32)
    return members.astype(np.uint32)[is_new], np.add.reduceat(is_new, starts, dtype=np.int64)
