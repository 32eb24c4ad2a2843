"""The MinHash index against a comparison of all pairs."""

import numpy as np

from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import MinHashIndex, signatures_of, within_bucket_limit


def words(seed, count):
    return " ".join(f"w{number}" for number in np.random.default_rng(seed).integers(0, 10_000, count))


def test_it_finds_the_pairs_that_brute_force_finds():
    texts = [words(seed, 200) for seed in range(40)]
    edited = [" ".join([*text.split()[: 120 + 2 * at], words(99 + at, 80 - 2 * at)]) for at, text in enumerate(texts)]
    held, asked = (signatures_of(Documents.of(some).units) for some in (texts, edited))
    batches = MinHashIndex.of(np.arange(40), held).pairs(asked, 0.7)
    found = {pair for first, second, _ in batches for pair in zip(first, second, strict=True)}
    assert found == set(map(tuple, np.argwhere((asked[:, None] == held).mean(axis=2) >= 0.7)))
    assert 5 < len(found) < 35
    assert np.flatnonzero(~within_bucket_limit(held[[0] * 66 + [1]])).tolist() == [64, 65]
