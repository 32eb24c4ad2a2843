"""The kernels behind the quality scorer, beside plain Python, and the ways of spoiling."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from mindsieve.documents import Documents
from mindsieve.layers.quality import ngram_table as counts
from mindsieve.layers.quality import topics
from mindsieve.layers.quality.tells import FAULTS, SHIFT, learn_tells
from mindsieve.layers.quality.unit_windows import FOLDS, lots_of, windows_of
from mindsieve.layers.quality.window_features import AHEAD, BACK_NEAR, SIGNS, Reference, gather, traits_of
from mindsieve.text.sentences import split_sentences
from mindsieve.training.quality import ad_copy
from mindsieve.training.quality.corpus_sample import Role, Sample
from mindsieve.training.quality.examples import draw_examples, learn_thesauri
from mindsieve.training.quality.metrics import auc
from mindsieve.training.quality.thesaurus import Thesaurus
from tests.support.texts import EN1, EN2, ZH1, prose


def random_texts(seed, count, longest):
    random = Random(seed)
    words = [f"w{number}" for number in range(40)]
    return [" ".join(random.choices(words, k=random.randint(1, longest))) for _ in range(count)]


def reference_of(units):
    table = counts.count([units], len(units.hashes))
    vectors = topics.blank_topics(table)
    topics.learn_topics(vectors, table, [units])
    return Reference(table, vectors, np.zeros((2, FOLDS, len(FAULTS)), np.int8))


def test_an_ngram_is_counted_by_the_other_folds_only():
    texts = ["no context", *random_texts(1, 100, 60)]
    units = Documents.of(texts).units
    table, folds = counts.count([units], len(units.hashes)), lots_of(units) % FOLDS
    words = " ".join(texts).split()
    keys, owners = counts.keys_of(units), folds.repeat(units.counts)
    found = np.empty_like(keys)
    counts.look_up(table, keys, len(words), 3, found)
    for order in range(3):
        grams = [tuple(words[max(at - order, 0) : at + 1]) for at in range(len(words))]
        totals, others = (
            Counter(grams),
            Counter(gram for gram, fold in set(zip(grams, owners, strict=True)) if fold != 3),
        )
        expected = [(0, 1, 2, 4, 6, 8, 13, totals[gram])[others[gram]] for gram in grams]
        assert (found[order] == expected).mean() > 0.995  # fingerprints clash now and then


def test_copies_share_a_lot_and_lots_are_even():
    lots = lots_of(Documents.of([EN1, EN1.upper(), f"{EN1} Reposted.", EN2, ""]).units)
    assert lots[0] == lots[1] == lots[2] != lots[3]
    assert np.bincount(lots_of(Documents.of(random_texts(2, 2000, 300)).units) % FOLDS).min() > 190


def test_links_are_to_the_last_use_of_a_word():
    texts = random_texts(3, 20, 256)
    units = Documents.of(texts).units
    signs = gather(reference_of(units), windows_of(units, 1), 20, 256).signs
    for words, own in zip(map(str.split, texts), signs, strict=True):
        back = [words[:at][::-1].index(word) + 1 if word in words[:at] else 0 for at, word in enumerate(words)]
        expected = [
            [0 < far <= 24, 24 < far <= 64, far > 64, word in words[at + 1 :]]
            for at, (word, far) in enumerate(zip(words, back, strict=True))
        ]
        assert ((own[: len(words), BACK_NEAR : AHEAD + 1] > 0) == expected).all()
        assert not own[len(words) :].any()


def test_evidence_is_finite_and_owes_nothing_to_other_windows():
    units = Documents.of([*random_texts(4, 200, 600), ZH1, "好", "1 " * 500, "。a。" * 300]).units
    reference, windows = reference_of(units), windows_of(units, 3)
    evidence, backwards = gather(reference, windows, len(windows), 256), windows.where(slice(None, None, -1))
    assert all(np.isfinite(values).all() for values in evidence)
    assert (traits_of(reference, backwards)[::-1] == evidence.traits).all()
    assert evidence.traits[:, :SIGNS] == pytest.approx(evidence.signs.sum(1) / windows.lengths[:, None], abs=1e-4)


def test_tells_come_from_the_other_folds():
    units = Documents.of(["plain words", "cheap pills"] * 30).units
    windows = windows_of(units, 1)
    windows.folds[:] = 2
    odds = learn_tells(windows, np.array(["advertised"] * 30))
    plain, pills = counts.keys_of(units)[0, [1, 3]] >> SHIFT & len(odds) - 1
    assert odds[pills, 0, 0] == -odds[plain, 0, 0] == round(16 * np.log(34 / 4))
    assert not odds[:, 2].any() and not odds[:, :, 1:].any()


def test_auc_counts_the_pairs_in_order():
    good, bad = np.random.default_rng(5).integers(0, 9, (2, 50))
    assert auc(good, bad) == pytest.approx(np.mean([(a > b) + (a == b) / 2 for a in good for b in bad]))


def test_splitting_loses_nothing():
    random, thesaurus = Random(6), Thesaurus.learn([ZH1 * 5, EN1 * 5])
    for _ in range(200):
        text = "".join(random.choices(["茶园", "。", "”", "a", "'s", ". ", "\n", " ", "_", "!", "😀"], k=30))
        assert "".join(split_sentences(text)) == "".join(thesaurus.split(text)) == text


@pytest.mark.parametrize("language", ad_copy.LANGUAGES)
def test_held_out_advertising_is_new(language):
    random = Random(7)
    seen, unseen = (
        {line for at in range(500) for line in ad_copy.advert(language, held_out, at % FOLDS, random)}
        for held_out in (False, True)
    )
    assert not seen & unseen


def test_a_table_in_a_good_source_is_a_bad_example():
    table = " ".join(f"Item{row} {row * 7}." for row in range(80))
    texts = [*(prose("en", seed, 10) for seed in range(30)), table]
    material = [Sample(text, Role.GOOD, "en", "", "books", len(text.split()), FOLDS) for text in texts]
    pairs = draw_examples(material, learn_thesauri(material), 200, False, 0).pairs
    assert table in {pair.worse for pair in pairs if pair.kind == "thin"} - {pair.better for pair in pairs}
