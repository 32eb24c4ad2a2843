"""Whole runs whose recipes choose documents by a pattern or by their kind of input, or have an ineffective setting."""

import numpy as np
import pytest

from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.layers.ppl.neural_scorer import NeuralScorer
from mindsieve.layers.ppl.ngram_scorer import LanguageModel
from mindsieve.query.corpus import Corpus
from mindsieve.query.why import traces
from mindsieve.tuning.outcomes import Outcomes
from mindsieve.tuning.what_if import WhatIf
from tests.support.direct import rerun
from tests.support.inputs import write_jsonl
from tests.support.outputs import documents, kept

TEXT = "The harbour office posts the tides each Monday, and the pilots read them before they go out to the ships."
RULES = {"rules.enabled": True}


@pytest.fixture
def crawl(tmp_path):
    records = [
        {"id": "page", "source": "week1", "html": f"<html><body><p>{TEXT}</p></body></html>"},
        {"id": "wet", "source": "week2", "text": f"Menu\n{TEXT}", "url": "https://example.org/"},
        {"id": "book", "source": "books", "text": TEXT},
    ]
    return write_jsonl(tmp_path / "crawl.jsonl", records)


def ids(out):
    return sorted(kept(out))


@pytest.mark.parametrize(
    ("selectors", "left"),
    [({"source": "week*"}, ["book"]), ({"input": "page"}, ["book", "wet"]), ({"input": "text"}, ["page"])],
)
def test_tune_run_and_why_agree_on_an_override(crawl, tmp_path, selectors, left):
    out, stricter = tmp_path / "out", {"rules.overrides": [{**selectors, "min_chars": 200}]}
    rerun(out, RULES, [crawl], "bare")
    assert WhatIf(Outcomes(Corpus(out)), stricter).summary(examples=0)["kept"] == len(left)
    rerun(out, RULES | stricter, [], "bare")
    assert ids(out) == left
    (trace,) = traces(Corpus(out), min({"page", "wet"} - set(left)))
    assert (trace.document["reason"], trace.document["limit"]) == ("rules.min_chars", 200)


def test_removed_lines_follow_the_input_that_an_override_names(crawl, tmp_path):
    for kind, has_menu in (("page", True), ("web", False), ("page", True)):
        rerun(tmp_path / "out", RULES | {"rules.overrides": [{"input": kind, "c4_min_line_words": 3}]}, [crawl], "bare")
        assert any("Menu" in each["text"] for each in documents(tmp_path / "out")) == has_menu


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"exact.enabled": True, "exact.source_priority": ["b*"]}, ["book", "wet"]),
        ({"mix.by": "source", "mix.shares": {"week*": 0}}, ["book"]),
        (RULES | {"rules.overrides": [{"source": "b*", "min_chars": 200}]}, ["page", "wet"]),
        (
            RULES
            | {"language.enabled": True, "language.domains": {"source": {"week*": "crawl", "week2": "news"}}}
            | {"rules.overrides": [{"domain": "crawl", "min_chars": 200}]},
            ["book", "wet"],
        ),
    ],
)
def test_patterns_hold_over_results_that_took_them_for_names(crawl, tmp_path, monkeypatch, settings, left):
    (recipe := tmp_path / "recipe.yaml").write_text(load_recipe("bare", settings).model_dump_json())
    with monkeypatch.context() as as_before:
        as_before.setattr("mindsieve.engine.groups.is_pattern", lambda name: False)
        as_before.setattr("mindsieve.config.sources.is_pattern", lambda name: False)
        rerun(tmp_path / "out", {}, [crawl], recipe)
    assert ids(tmp_path / "out") != left
    rerun(tmp_path / "out", {}, [], recipe)
    assert ids(tmp_path / "out") == left


def test_the_neural_model_is_chosen_by_pattern_and_input():
    settings = {"ppl.model": "m", "ppl.sources": ["week*"], "ppl.overrides": [{"input": "pdf", "doubtful": 0.5}]}
    layer = NeuralScorer(load_recipe("default", settings).ppl, {"any": LanguageModel("m", "")})
    assert layer.settings.overrides == [{"input": ["pdf"], "doubtful": 0.5}]
    np.testing.assert_equal(layer.wanted(Documents.of(["", ""], source=["week1", "books"])), [True, False])


@pytest.mark.parametrize(
    "settings",
    [
        {"quality.top_share": 0.5},
        {"near.threshold": 0.9},
        RULES | {"rules.block_hosts": ["example.org"]},
        RULES | {"rules.overrides": [{"source": "boks", "min_chars": 9}]},
    ],
)
def test_a_run_with_an_ineffective_setting_publishes_nothing(tmp_path, settings):
    books = write_jsonl(tmp_path / "books.jsonl", [{"text": TEXT}])
    with pytest.raises(WrongCall, match=list(settings)[-1]):
        rerun(tmp_path / "out", settings, [books], "bare")
    assert not (tmp_path / "out" / "latest").exists()


def test_tune_refuses_an_ineffective_setting_too(crawl, tmp_path):
    rerun(tmp_path / "out", RULES, [crawl], "bare")
    for settings in ({"export.ranks": 8}, {"rules.overrides": [{"input": "pdf", "min_chars": 9}]}):
        with pytest.raises(WrongCall, match="would do nothing"):
            WhatIf(Outcomes(Corpus(tmp_path / "out")), settings)
