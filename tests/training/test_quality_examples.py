"""The examples that the quality scorer is trained on, and the metric that it is evaluated by."""

from random import Random

import numpy as np
import pytest

from mindsieve.layers.quality.unit_windows import FOLDS
from mindsieve.text.sentences import split_sentences
from mindsieve.training.quality import ad_copy
from mindsieve.training.quality.corpus_sample import Role, Sample
from mindsieve.training.quality.examples import draw_examples, learn_thesauri
from mindsieve.training.quality.metrics import auc
from mindsieve.training.quality.thesaurus import Thesaurus
from tests.support.texts import EN1, ZH1, prose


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
    samples = [Sample(text, Role.GOOD, "en", "", "books", len(text.split()), FOLDS) for text in texts]
    pairs = draw_examples(samples, learn_thesauri(samples), 200, False, 0).pairs
    assert table in {pair.worse for pair in pairs if pair.kind == "thin"} - {pair.better for pair in pairs}
