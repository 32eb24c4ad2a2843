"""The Gopher, C4 and FineWeb rules, as the `fineweb` recipe sets them."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.config.loading import load_recipe
from mindsieve.config.published_rules import PublishedRules
from mindsieve.documents import Documents
from mindsieve.layers.rules.layer import Rules
from mindsieve.layers.rules.published.measures import ngram_chars
from mindsieve.layers.rules.published.word_splitting import split_words
from tests.support.inputs import named, write_jsonl
from tests.support.outputs import documents, megatron_texts
from tests.support.texts import EN1, EN2, ZH1


def words_of(*texts):
    return split_words(pa.array(texts, pa.large_string()), np.zeros(len(texts), bool))


def decide(text, lang="en", **settings):
    """The reason, and the text if it was rewritten."""
    layer = Rules(load_recipe("fineweb", {f"rules.{name}": value for name, value in settings.items()}).rules)
    values = pa.table(dict(layer.measure(Documents.of([text], lang=[lang]))), layer.schema).to_pydict()
    (rewritten,) = values.pop("text")
    hits = layer.decide(Documents.of([text], lang=[lang], **values))
    return next((hit.rule for hit in hits if hit.dropped[0]), None), rewritten


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Well," she said (twice).', '" Well , " she said ( twice ) .'),
        ("It's a well-known fact, isn't it? We'll see...", "It 's a well - known fact , is n't it ? We 'll see ..."),
        ("The U.S. paid $1,200.50 in 1990-91, e.g. at http://a.org/b-c", None),
    ],
)
def test_words(text, expected):
    expected = expected or "The U.S. paid $ 1,200.50 in 1990 - 91 , e.g. at http://a.org/b-c"
    assert words_of(text).lengths.tolist() == [len(word) for word in expected.split()]


@pytest.mark.parametrize("seed", range(3))
def test_words_hold_every_character_but_white_space(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices("aTn t1.'-:/(\n字😀", k=draw.randrange(12))) for _ in range(2000)]
    words = words_of(*texts)
    assert words.total(words.lengths).tolist() == [len("".join(text.split())) for text in texts]


@pytest.mark.parametrize("size", [2, 4, 5, 7])
def test_ngram_characters_equal_plain_python(size):
    def expected(words):
        ngrams = [tuple(words[at : at + size]) for at in range(len(words) - size + 1)]
        if size < 5:
            return sum(count * len(" ".join(ngram)) for ngram, count in Counter(ngrams).most_common(1))
        seen, total, resume = set(), 0, 0
        for at, ngram in enumerate(ngrams):
            if at >= resume and ngram in seen:
                total, resume = total + len("".join(ngram)), at + size
            elif at >= resume:
                seen.add(ngram)
        return total

    draw = random.Random(size)
    texts = [draw.choices(["a", "of", "tide"], k=draw.randrange(150)) for _ in range(100)]
    assert ngram_chars(words_of(*map(" ".join, texts)), size).tolist() == [expected(words) for words in texts]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (EN1, None),
        ("", "gopher_min_words"),
        (f"{EN1}\n\n{EN1}", "gopher_max_repeated_paragraphs"),
        (f"{EN1} {EN1}", "gopher_max_repeated_5grams"),
        (f"{EN1} {' '.join(map(str, range(1900, 1980)))}", "gopher_min_letter_words"),
        (f"{EN1}\nLorem ipsum dolor sit amet.", "c4_max_lorem_ipsum"),
        (f"{EN1}\nif (tide) {{ wait(); }}", "c4_max_curly_brackets"),
        (f"{EN1}\n{{", None),  # the line goes first
        (EN1.replace(".", ";"), "c4_min_sentences"),
        (f"{' '.join(EN1.split())} Read more", "fineweb_min_sentence_lines"),
        (
            f"Share this with a friend.\n{' '.join(EN1.split())}\nShare this with a friend.\n{EN2[:400]}",
            "fineweb_max_repeated_line_chars",
        ),
    ],
    ids=range(11),
)
def test_reasons(text, reason):
    assert decide(text)[0] == reason


def test_c4_removes_lines_and_citations_but_not_from_chinese_or_exempt_text():
    body = " ".join(EN1.split())
    page = (
        f"Home\n  {body}[12]\nPlease enable JavaScript here.\nRead our Privacy Policy.\nA key {'k' * 1001}\nBy Ann Lee"
    )
    assert decide(page) == (None, f"{body}\nBy Ann Lee")
    assert decide(page, c4_end_punctuation=True) == (None, body)
    assert decide(page, overrides=[{"lang": "en", "enabled": False}]) == (None, None)
    assert decide(ZH1, "zh") == (None, None)
    assert decide(ZH1 * 2, "zh")[0] == "gopher_max_repeated_5grams"


def test_only_a_change_to_the_text_measures_again():
    def key(**settings):
        return load_recipe(
            "fineweb", {f"rules.{name}": value for name, value in settings.items()}
        ).rules.measuring_settings()

    assert key() == key(gopher_min_words=20) != key(c4_min_line_words=5)
    for entry, is_read in (({"gopher_min_words": 9}, False), ({"c4_min_line_words": 1}, True)):
        settings = load_recipe("fineweb", {"rules.overrides": [{"domain": "law", **entry}]}).rules
        assert ("domain" in Rules(settings).reads) == is_read
    assert not [name for name in Rules(load_recipe().rules).schema.names if name.startswith(("gopher", "text"))]


def test_the_recipe_has_no_rule_of_mindsieves_own():
    rules = load_recipe("fineweb").rules
    own = set(rules.threshold_names()) - set(PublishedRules.threshold_names()) - {"max_blocked_words"}
    assert [name for name in own if getattr(rules, name) is not None] == []


def test_a_run_exports_the_text_without_the_removed_lines(curate, tmp_path):
    body = " ".join(EN1.split())
    inputs = write_jsonl(
        tmp_path / "in.jsonl", named(a=f"Home\n{body}", copy=f"{body}\nLog in", zh=ZH1, short=EN2[:200])
    )
    curate(inputs, tmp_path / "out", "fineweb", {"export.formats": ["megatron"]})
    assert [each["reason"] for each in documents(tmp_path / "out")] == [
        None,
        "exact.duplicate",
        None,
        "rules.gopher_min_words",
    ]
    assert sorted(megatron_texts(tmp_path / "out")) == [body, ZH1]
