"""The kernels of `junk`, against plain Python and on random text."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.config.junk import JunkSettings
from mindsieve.documents import Documents
from mindsieve.layers.junk.features import Description
from mindsieve.layers.junk.layer import Junk
from mindsieve.layers.junk.model import as_matrix, load
from mindsieve.layers.junk.pages import Pages, excerpts
from mindsieve.layers.junk.shape import character_mix, line_shape, url_shape
from mindsieve.layers.junk.terms import FREQUENCY, SCALE, TERMS, WIDTH, Terms
from mindsieve.text.units import split_units
from mindsieve.training.term_models import fit_term_weights, term_matrix
from tests.support.texts import EN1, ZH1

PIECES = [*EN1.split()[:40], *ZH1[:40], *"\n\n  ，。…😀é", "...", ". ", "2024", "彩票"]


def strings(texts):
    return pa.array(texts, pa.large_string())


def random_texts(seed, count=120, most=400):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.choice([0, 1, 3, chance.randrange(most)]))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_excerpts_are_whole_characters_of_the_start_middle_and_end(seed):
    texts = [text.replace("\n", " ") for text in random_texts(seed)]
    (found := excerpts(strings(texts), 50)).validate(full=True)
    for text, excerpt in zip(texts, found.to_pylist(), strict=True):
        if len(text.encode()) <= 150:
            assert excerpt == text
            continue
        start, middle, end = pieces = excerpt.split("\n")
        assert text.startswith(start) and middle in text and text.endswith(end)
        assert all(43 <= len(piece.encode()) < 50 for piece in pieces)


def test_scores_are_the_sums_that_training_fits():
    terms = Terms(strings(random_texts(0)))
    table = np.random.default_rng(0).integers(-127, 128, (TERMS, WIDTH), np.int8)
    expected = term_matrix(terms) @ (table[:, :FREQUENCY] / SCALE)
    np.testing.assert_allclose(terms.scores(terms.rows(table))[:FREQUENCY], expected.T, atol=1e-3)


def test_fitted_weights_tell_apart_texts_by_their_words():
    texts = [f"{text} {'lottery' if at % 2 else 'harbour'} news" for at, text in enumerate(random_texts(1, 200, 30))]
    matrix, labels = term_matrix(Terms(strings(texts))), np.arange(200)[:, None] % 2 * 1.0
    weights, intercepts = fit_term_weights(matrix[:150], labels[:150], np.ones((150, 1)), 0.1, 2)
    assert np.array_equal(matrix[150:] @ (weights / SCALE) + intercepts > 0, labels[150:])


def test_ellipses_and_lines_are_counted_as_plain_python_counts_them():
    text = strings(texts := random_texts(2))
    units = split_units(text)
    ellipses = character_mix(text, units)["ellipses"] * (units.counts + 50)
    assert ellipses.round().tolist() == [len(re.findall(r"\.\.\.(?=[^.])|…(?=[^…])", each)) for each in texts]
    longest = [split_units(strings(each.split("\n"))).counts.max() for each in texts]
    assert line_shape(units)["longest_line"].tolist() == longest


def test_a_url_has_a_shape_and_anything_else_has_none():
    found = url_shape(strings(["http://www.a88.example:8080/x/1.html?id=7", "", "no address"]))
    assert [found[name][0] for name in ("host_size", "host_digits", "port", "path_size", "query_size")] == [
        11,
        2,
        5,
        9,
        5,
    ]
    assert all(values[1:].tolist() == [-1, -1] for values in found.values())


@pytest.mark.parametrize("seed", range(2))
def test_a_document_has_finite_features_and_one_result_in_any_batch(seed):
    texts, titles, rests = (random_texts(3 * seed + at, 60, most) for at, most in enumerate([5000, 20, 300]))
    documents = Documents.of(texts, page_title=titles, page_rest=rests, lang=["zh"] * 60)
    junk = Junk(JunkSettings())

    def results(some):
        features = as_matrix(Description(Pages.of(some)).features(load().table)[0])
        assert np.isfinite(features).all()
        return list(zip(features.T.tolist(), pa.table(dict(junk.measure(some))).to_pylist(), strict=True))

    assert results(documents) == [results(documents.where(slice(at, at + 1)))[0] for at in range(60)]
