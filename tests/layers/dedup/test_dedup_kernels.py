"""The kernels of dedup, against datasketch and plain Python, on seeded random input."""

import random
import re
import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash

from mindsieve.config.near import NearSettings
from mindsieve.documents import Documents
from mindsieve.engine.history import look_up, write_index
from mindsieve.layers.dedup.exact import bloom
from mindsieve.layers.dedup.near import simhash
from mindsieve.layers.dedup.near.layer import NearSigner
from mindsieve.layers.dedup.survivors import MOST_COMPARED, MOST_VERIFIED, Evidence, Likeness, choose_survivors
from mindsieve.text.folding import fold_text
from mindsieve.text.minhash import bands_for, datasketch_permutations, shorten, sign
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import split_units
from mindsieve.workspace import sorted_keys
from mindsieve.workspace.folder import Workspace


def folded(texts):
    codes, offsets = fold_text(pa.array(texts, pa.large_string()))
    return ["".join(map(chr, codes[start:stop])) for start, stop in pairwise(offsets)]


def test_signatures_equal_datasketchs_bit_for_bit():
    chance = np.random.default_rng(0)
    offsets = np.cumsum([0, 2, 0, 1, *chance.integers(1, 300, 40)])
    hashes = chance.integers(0, 1 << 32, offsets[-1], np.uint32)
    hashes[:2] = 0, 0xFFFFFFFF
    signatures = sign(hashes, offsets, datasketch_permutations(128))
    for signature, (start, stop) in zip(signatures, pairwise(offsets), strict=True):
        reference = MinHash(num_perm=128, hashfunc=int, scheme="affine32")
        for value in hashes[start:stop]:
            reference.update(value)
        assert signature.tolist() == reference.hashvalues.tolist()


@pytest.mark.parametrize("permutations", [16, 100, 128, 1024])
def test_bands_follow_the_threshold(permutations):
    for threshold in np.linspace(0.3, 1, 36):
        bands = bands_for(threshold, permutations)
        assert 1 - (1 - threshold ** (permutations // bands)) ** bands >= 0.94
    assert bands_for(0.8, 128) == 18


def test_simhash_equals_plain_python():
    chance = np.random.default_rng(0)
    sets = [np.unique(chance.integers(0, 1 << 32, size, np.uint32)) for size in (1, 2, 3, 8, 61)]
    signatures = simhash.sign(np.concatenate(sets), np.array([len(each) for each in sets]))
    for members, signature in zip(sets, signatures, strict=True):
        for pair, found in enumerate(signature.view(np.uint64).tolist(), 1):
            hashes = sorted_keys.scramble(members.astype(np.uint64) | np.uint64(pair << 32)).tolist()
            votes = [[value >> bit & 1 for value in hashes] for bit in range(64)]
            bits = [each[0] if 2 * sum(each) == len(each) else 2 * sum(each) > len(each) for each in votes]
            assert found == sum(value << bit for bit, value in enumerate(bits))


def test_a_text_is_verified_by_its_languages_own_ngrams():
    chance = random.Random(0)
    texts = [chance.choices(["ox", "hen", "好"], k=chance.choice([1, 2, 3, 6, 40])) for _ in range(200)]
    languages = chance.choices(["zh", "en", None], k=len(texts))
    layer = NearSigner(NearSettings(ngram=3, ngram_by_language={"zh": 6, "eng": 1}))
    joined = [" ".join(text) for text in texts]
    ((members, counts, _),) = layer.contents(
        Documents.of(joined, **layer.measure(Documents.of(joined, lang=languages)))
    )
    for text, language, found in zip(texts, languages, np.split(members, counts.cumsum()), strict=False):
        size = {"zh": 6, "en": 1, None: 3}[language]
        assert len(found) == len({tuple(text[at : at + size]) for at in range(max(len(text) - size + 1, 1))})
        assert found.tolist() == sorted(set(found))


def test_shortened_signatures_of_two_shingles_agree_only_by_chance():
    hashes = np.arange(3000, dtype=np.uint32)
    signatures = shorten(sign(hashes, np.arange(len(hashes) + 1), datasketch_permutations(128)))
    assert len(np.unique(signatures[:, 0])) < len(hashes) == len(np.unique(signatures[:, :3], axis=0))


@pytest.mark.parametrize("error_rate", [0.1, 1e-3])
def test_a_bloom_filter_misses_nothing_and_errs_at_its_rate(error_rate):
    keys, others = np.split(sorted_keys.scramble(np.arange(1, 420_001, dtype=np.uint64)), [20_000])
    seen = bloom.new_filter(len(keys), error_rate)
    assert bloom.add(seen, keys).mean() < error_rate
    assert bloom.holds(seen, keys).all()
    assert bloom.holds(seen, others).mean() == pytest.approx(error_rate, rel=0.15)
    assert 8 * seen.nbytes / len(keys) < 1.5 * -np.log2(error_rate)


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
    count, bands, by_bits = MOST_COMPARED, 3, bool(seed % 2)
    fingerprints = chance.integers(0, 1 << 16 if by_bits else 2, (count, 8), np.uint16)
    places = np.unpackbits(fingerprints.view(np.uint8), axis=1) if by_bits else fingerprints
    buckets = chance.integers(0, 6, (count, bands)) + 6 * np.arange(bands)
    sets = [set(chance.integers(0, 12, chance.integers(1, 16)).tolist()) for _ in range(count)]
    settled, likeness = int(chance.integers(0, 10)), Likeness(places.shape[1] // 2, chance.uniform(0.4, 0.9), by_bits)
    order = np.append(np.arange(settled), chance.permutation(np.arange(settled, count)))

    expected, staying = {}, set()
    for document in order:
        met = [rival for rival in staying if document >= settled and set(buckets[rival]) & set(buckets[document])]
        matches = {rival: int((places[rival] == places[document]).sum()) for rival in sorted(met)}
        likely = [rival for rival in matches if matches[rival] >= likeness.min_matches]
        likely = sorted(likely, key=matches.get, reverse=True)[:MOST_VERIFIED]
        pairs = [(rival, len(sets[rival] & sets[document]) / len(sets[rival] | sets[document])) for rival in likely]
        expected[document] = next((pair for pair in pairs if pair[1] >= likeness.threshold), (-1, 0))
        if expected[document][0] < 0:
            staying.add(document)

    members = np.array([member for each in sets for member in sorted(each)], np.uint32)
    evidence = Evidence(fingerprints, members, np.cumsum([0, *map(len, sets)]))
    found = choose_survivors(np.arange(count).repeat(bands), buckets.ravel(), order, settled, evidence, likeness)
    assert list(zip(*found, strict=True)) == [expected[document] for document in range(count)]


@pytest.mark.parametrize("count", [1, 2, 3, 7, 1000])
def test_partitions_hold_every_key_once(count):
    parts = sorted_keys.partitions(count * sorted_keys.KEYS_A_PARTITION)
    edges = {edge + step for part in parts for edge in (part.first, part.last) for step in (-1, 0, 1)}
    keys = np.array(sorted(edges - {-1, 1 << 64} | {0, (1 << 64) - 1}), np.uint64)
    assert len(parts) == count
    assert np.concatenate([keys[part.within(keys)] for part in parts]).tolist() == keys.tolist()
    for wanted in sorted_keys.partitions(6 * sorted_keys.KEYS_A_PARTITION):
        reached = [part for part in parts if part.first <= wanted.last and part.last >= wanted.first]
        assert sorted_keys.overlapping(parts, wanted) == reached


@pytest.mark.parametrize("spare", [0, sorted_keys.SPARE])
@pytest.mark.parametrize("most_owner", [1 << 16, 1 << 20, 1 << 62])
def test_stored_keys_are_found_by_range_and_by_search(tmp_path, spare, most_owner):
    chance, workspace = np.random.default_rng(0), Workspace.create(tmp_path)
    parts = sorted_keys.partitions(7 * sorted_keys.KEYS_A_PARTITION)
    different = np.append(chance.integers(0, 1 << 64, 2000, np.uint64), np.array([part.last for part in parts], "u8"))
    keys = np.append(different, different[:10].repeat(300)) & ~np.uint64(spare)
    owners = chance.integers(0, most_owner, len(keys))
    write_index(workspace.store, keys, owners)

    def pairs(keys, owners):
        return sorted(zip(keys.tolist(), owners.tolist(), strict=True))

    for part in parts:
        within = (keys >= part.first) & (keys <= part.last)
        assert pairs(*sorted_keys.read_range(workspace, [""], part)) == pairs(keys[within], owners[within])
    wanted = np.unique(np.append(keys[:2000:2], keys[:2000] + np.uint64(1)))
    present = np.isin(keys, wanted)
    assert pairs(*look_up(workspace, [""], wanted)) == pairs(keys[present], owners[present])
