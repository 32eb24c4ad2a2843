"""The kernels behind the quality features, compared with plain Python."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from mindsieve.documents import Documents
from mindsieve.layers.quality.ngram_table import keys_of, look_up
from mindsieve.layers.quality.unit_windows import FOLDS, split_keys, windows_of
from mindsieve.layers.quality.window_features import (
    AHEAD,
    BACK_NEAR,
    FAULTS,
    LOG_ODDS_SHIFT,
    UNIT_FEATURES,
    Reference,
    compute_features,
    window_features,
)
from mindsieve.training.quality.reference_tables import blank_topics, count_ngrams, learn_log_odds, learn_topics
from tests.support.texts import EN1, EN2, ZH1


def random_texts(seed, count, longest):
    random = Random(seed)
    words = [f"w{number}" for number in range(40)]
    return [" ".join(random.choices(words, k=random.randint(1, longest))) for _ in range(count)]


def reference_of(units):
    table = count_ngrams([units], len(units.hashes))
    vectors = blank_topics(table)
    learn_topics(vectors, table, [units])
    return Reference(table, vectors, np.zeros((2, FOLDS, len(FAULTS)), np.int8))


def test_an_ngram_is_counted_by_the_other_folds_only():
    texts = ["no context", *random_texts(1, 100, 60)]
    units = Documents.of(texts).units
    table, folds = count_ngrams([units], len(units.hashes)), split_keys(units) % FOLDS
    words = " ".join(texts).split()
    keys, owners = keys_of(units), folds.repeat(units.counts)
    found = np.empty_like(keys)
    look_up(table, keys, len(words), 3, found)
    for order in range(3):
        grams = [tuple(words[max(at - order, 0) : at + 1]) for at in range(len(words))]
        totals, others = (
            Counter(grams),
            Counter(gram for gram, fold in set(zip(grams, owners, strict=True)) if fold != 3),
        )
        expected = [(0, 1, 2, 4, 6, 8, 13, totals[gram])[others[gram]] for gram in grams]
        assert (found[order] == expected).mean() > 0.995  # fingerprints clash now and then


def test_copies_share_a_split_key_and_folds_are_even():
    keys = split_keys(Documents.of([EN1, EN1.upper(), f"{EN1} Reposted.", EN2, ""]).units)
    assert keys[0] == keys[1] == keys[2] != keys[3]
    assert np.bincount(split_keys(Documents.of(random_texts(2, 2000, 300)).units) % FOLDS).min() > 190


def test_links_are_to_the_last_use_of_a_word():
    texts = random_texts(3, 20, 256)
    units = Documents.of(texts).units
    per_unit = compute_features(reference_of(units), windows_of(units, 1), 20, 256).per_unit
    for words, own in zip(map(str.split, texts), per_unit, strict=True):
        back = [words[:at][::-1].index(word) + 1 if word in words[:at] else 0 for at, word in enumerate(words)]
        expected = [
            [0 < far <= 24, 24 < far <= 64, far > 64, word in words[at + 1 :]]
            for at, (word, far) in enumerate(zip(words, back, strict=True))
        ]
        assert ((own[: len(words), BACK_NEAR : AHEAD + 1] > 0) == expected).all()
        assert not own[len(words) :].any()


def test_features_are_finite_and_owe_nothing_to_other_windows():
    units = Documents.of([*random_texts(4, 200, 600), ZH1, "好", "1 " * 500, "。a。" * 300]).units
    reference, windows = reference_of(units), windows_of(units, 3)
    features, backwards = compute_features(reference, windows, len(windows), 256), windows.where(slice(None, None, -1))
    assert all(np.isfinite(values).all() for values in features)
    assert (window_features(reference, backwards)[::-1] == features.per_window).all()
    assert features.per_window[:, :UNIT_FEATURES] == pytest.approx(
        features.per_unit.sum(1) / windows.lengths[:, None], abs=1e-4
    )


def test_log_odds_come_from_the_other_folds():
    units = Documents.of(["plain words", "cheap pills"] * 30).units
    windows = windows_of(units, 1)
    windows.folds[:] = 2
    odds = learn_log_odds(windows, np.array(["advertised"] * 30))
    plain, pills = keys_of(units)[0, [1, 3]] >> LOG_ODDS_SHIFT & len(odds) - 1
    assert odds[pills, 0, 0] == -odds[plain, 0, 0] == round(16 * np.log(34 / 4))
    assert not odds[:, 2].any() and not odds[:, :, 1:].any()
