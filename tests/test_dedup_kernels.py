"""The kernels of dedup, against datasketch and plain Python, on seeded random input."""

import random
import re
import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash

from mindsieve.dedup.survivors import MOST_RIVALS, choose_survivors
from mindsieve.exact.folding import fold_text
from mindsieve.near.minhash import band_shape, datasketch_permutations, sign
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import split_units
from mindsieve.workspace import sorted_keys


def folded(texts):
    codes, offsets = fold_text(pa.array(texts, pa.large_string()))
    return ["".join(map(chr, codes[start:stop])) for start, stop in pairwise(offsets)]


def test_signatures_equal_datasketchs_bit_for_bit():
    chance = np.random.default_rng(0)
    offsets = np.cumsum([0, 2, 0, 1, *chance.integers(1, 300, 40)])
    hashes = chance.integers(0, 1 << 32, offsets[-1], np.uint32)
    hashes[:2] = 0, 0xFFFFFFFF
    signatures = sign(hashes, offsets, datasketch_permutations())
    for signature, (start, stop) in zip(signatures, pairwise(offsets), strict=True):
        reference = MinHash(num_perm=128, hashfunc=int, scheme="affine32")
        for value in hashes[start:stop]:
            reference.update(value)
        assert signature.tolist() == reference.hashvalues.tolist()


def test_the_default_threshold_has_16_bands_of_8():
    assert band_shape(0.8) == (16, 8)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_shingles_are_equal_just_where_the_runs_of_units_are(size):
    chance = random.Random(size)
    texts = [chance.choices(["ox", "hen", "好"], k=chance.choice([0, 1, 4, 5, 6, 40])) for _ in range(300)]
    hashes, offsets = shingles(split_units(pa.array([" ".join(text) for text in texts], pa.large_string())), size)
    runs = [[tuple(text[at : at + size]) for at in range(max(len(text) - size + 1, 1))] for text in texts]
    assert np.diff(offsets).tolist() == [len(each) for each in runs]
    flat = [run for each in runs for run in each]
    assert len(set(flat)) == len(set(hashes)) == len(set(zip(flat, hashes, strict=True)))


def test_folding_equals_plain_python():
    def plain(text):
        text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        text = " ".join(text.replace("\u200b", "").split())
        return re.sub(r"(?<![a-z0-9σ\u0301]) | (?![a-z0-9σ])", "", text)

    chance = random.Random(0)
    alphabet = [*"aZ7ßﬁＡ²éΣς好行。，+-.…", "e\u0301", *" \n\t\u3000\u00a0\u200b"]
    texts = ["".join(chance.choices(alphabet, k=chance.randrange(12))) for _ in range(3000)]
    assert folded(texts) == [plain(text) for text in texts]


def test_folding_has_room_for_the_longest_expansion():
    assert folded(["ﷺ" * 1000, "end"]) == [unicodedata.normalize("NFKD", "ﷺ") * 1000, "end"]


@pytest.mark.parametrize("seed", range(20))
def test_survivors_equal_plain_python(seed):
    chance = np.random.default_rng(seed)
    count, bands = MOST_RIVALS, 3
    fingerprints = chance.integers(0, 2, (count, 8), np.uint32)
    buckets = chance.integers(0, 6, (count, bands)) + 6 * np.arange(bands)
    settled, min_matches = int(chance.integers(0, 10)), int(chance.integers(5, 9))

    expected, staying = [], []
    for document in range(count):
        met = [rival for rival in staying if document >= settled and set(buckets[rival]) & set(buckets[document])]
        matches = {rival: int((fingerprints[rival] == fingerprints[document]).sum()) for rival in met}
        best = max(matches, key=matches.get, default=None)
        if best is not None and matches[best] >= min_matches:
            expected.append((best, matches[best]))
        else:
            expected.append((-1, 0))
            staying.append(document)

    found = choose_survivors(np.arange(count).repeat(bands), buckets.ravel(), fingerprints, settled, min_matches)
    assert list(zip(*found, strict=True)) == expected


@pytest.mark.parametrize("count", [1, 2, 3, 7, 1000])
def test_partitions_hold_every_key_once(count):
    parts = sorted_keys.partitions(count * sorted_keys.KEYS_A_PARTITION)
    edges = {edge + step for part in parts for edge in (part.first, part.last) for step in (-1, 0, 1)}
    keys = np.array(sorted(edges - {-1, 1 << 64} | {0, (1 << 64) - 1}), np.uint64)
    assert len(parts) == count
    assert np.concatenate([keys[part.within(keys)] for part in parts]).tolist() == keys.tolist()
