import numpy as np
import pytest

from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.engine.groups import thresholds
from mindsieve.layers.dedup.signer import source_ranks
from mindsieve.models.buckets import bucketed
from mindsieve.pipeline import Pipeline
from mindsieve.report.reporting import note_absent_sources
from mindsieve.workspace.state import Dataset
from tests.support.direct import run_directly
from tests.support.inputs import write_jsonl


def test_later_overrides_win_and_can_exempt():
    overrides = [
        {"lang": "zho", "quantile": 0.8},
        {"lang": "zh", "domain": ["law", "classical"], "quantile": None},
        {"source": 2024, "enabled": "off"},
        {"source": "2024", "lang": "zh", "enabled": True},
    ]
    settings = load_recipe(overrides={"ppl.quantile": 0.9, "ppl.overrides": overrides}).ppl
    documents = Documents.of(
        [""] * 5,
        lang=["en", "zh", "zh", "en", "zh"],
        domain=["law", None, "law", "news", "news"],
        source=["a", "a", "a", "2024", "2024"],
    )
    np.testing.assert_equal(thresholds(settings, "quantile", documents), [0.9, 0.8, np.nan, np.nan, 0.8])


@pytest.mark.parametrize(
    ("selectors", "chosen"),
    [
        ({"source": "week*"}, "ab"),
        ({"source": ["week?", "Books"]}, "a"),
        ({"source": "news[2]"}, "cd"),
        ({"source": "[z-a"}, ""),
        ({"input": "page"}, "a"),
        ({"input": ["pdf", "code"]}, "cd"),
        ({"input": "text"}, "be"),
        ({"input": "web"}, "abc"),
        ({"input": "text", "source": "week*"}, "b"),
    ],
)
def test_an_override_matches_patterns_and_kinds_of_input(selectors, chosen):
    documents = Documents.of(
        list("abcde"),
        source=["week1", "week10", "news[2]", "news2", "books"],
        url=[None, "https://a.org/", "https://a.org/c.pdf", None, ""],
        is_page=[True, False, False, False, False],
        pdf=[None, None, b"%PDF", None, None],
        is_code=[False, False, False, True, False],
    )
    settings = load_recipe(overrides={"rules.overrides": [{**selectors, "min_chars": 9}]}).rules
    assert "".join(documents.values("text")[thresholds(settings, "min_chars", documents) == 9]) == chosen


def test_a_source_ranks_by_its_own_name_or_else_by_the_longest_pattern():
    documents = Documents.of([""] * 4, source=["week1", "week2", "wiki", "books"])
    assert source_ranks(documents, ["w*", "week*", "week2"]).tolist() == [1, 2, 0, 3]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"lang": "zh", "quantil": 0.5}, "did you mean quantile"),
        ({"language": "zh", "quantile": 0.5}, "did you mean lang"),
        ({"lang": "zh", "pool": "x"}, "pool is no threshold"),
        ({"lang": "zh", "quantile": 90}, "entry 1 of overrides: quantile: .*less than or equal to 1"),
        ({"lang": "zh", "enabled": "never"}, "enabled: .*boolean"),
        ({"lang": "zh-CN", "quantile": 0.5}, "ppl.overrides: lang: 'zh-CN' is not a language code"),
        ({"lang": "lzh", "quantile": 0.5}, "not told apart"),
        ({"input": "html", "quantile": 0.5}, "input is one of page, pdf, code, text, web, not html"),
        ({"quantile": 0.5}, "needs a lang, domain or source"),
        ({"lang": None, "quantile": 0.5}, "needs a lang, domain or source"),
    ],
)
def test_a_wrong_override_is_named(entry, message):
    with pytest.raises(WrongCall, match=message):
        Pipeline.build(load_recipe(overrides={"ppl.overrides": [entry]}))


def test_a_source_that_no_document_has_gets_a_note(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": name, "source": name} for name in ("handbook", "news")])
    runner = run_directly([path], tmp_path / "out", {})
    overrides = [{"source": ["handbok", "news", "xyz"], "enabled": False}]
    recipe = load_recipe(overrides={"rules.overrides": overrides})
    note_absent_sources(runner, recipe, Dataset.load(runner.workspace).shards)
    assert runner.record.notes == [
        "rules.overrides names the source 'handbok', which no document has. Did you mean 'handbook'?",
        "rules.overrides names the source 'xyz', which no document has.",
    ]


def test_buckets_hold_each_sequence_once_in_a_few_shapes():
    chosen = np.random.default_rng(0)
    sequences = [chosen.integers(1, 99, length) for length in chosen.integers(1, 33, 100)]
    batches = list(bucketed(sequences, [8, 16, 32], 64))
    assert {batch.ids.shape for batch in batches} == {(8, 8), (4, 16), (2, 32)}
    assert sorted(np.concatenate([batch.members for batch in batches])) == list(range(100))
    for batch in batches:
        found = [list(row[:length]) for row, length in zip(batch.ids, batch.lengths, strict=True) if length]
        assert found == [list(sequences[member]) for member in batch.members]
        assert np.count_nonzero(batch.ids) == batch.lengths.sum()
