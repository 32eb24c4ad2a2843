import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

import mindsieve
from mindsieve.documents import Documents
from mindsieve.layers.ppl import bigrams
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

ONLY_PPL = {"language.enabled": True, "ppl.enabled": True}


def good(language, count, first=0):
    return [prose(language, seed, sentences=30) for seed in range(first, first + count)]


def shuffled(text, seed=0):
    parts = text.split() if text.isascii() else list(text)
    random.Random(seed).shuffle(parts)
    return (" " if text.isascii() else "").join(parts)


def fitted(texts, folder):
    bigrams.fit(pa.array(texts, pa.large_string()), folder / "model")
    return bigrams.load(folder / "model")


def records(**texts):
    return [{"id": name, "text": text} for name, text in texts.items()]


def fates(out):
    return mindsieve.open(out).to_pandas().set_index("id")


@pytest.fixture(scope="module")
def background():
    return good("en", 400) + good("zh", 400)


@pytest.mark.parametrize("seed", range(5))
def test_scores_are_those_of_a_plain_bigram_model_fitted_on_the_other_half(seed, tmp_path):
    rng = random.Random(seed)
    texts = [" ".join(f"w{int(rng.paretovariate(0.7))}" for _ in range(rng.randint(1, 60))) for _ in range(80)]
    texts.append(" ".join(texts[:20]))  # longer than the stretch that is looked up at once
    units = Documents.of(texts).units
    halves, found = bigrams.half_of(units), bigrams.score(fitted(texts, tmp_path), units)
    assert set(halves) == {0, 1}
    for index, text in enumerate(texts):
        seen = [other.split() for other, half in zip(texts, halves, strict=True) if half != halves[index]]
        words, pairs = Counter(word for each in seen for word in each), Counter(p for e in seen for p in pairwise(e))
        alone = [(words[word] or 0.1) / (words.total() + len(words) + 1) for word in text.split()]
        following = alone[:1]
        for (before, word), unigram in zip(pairwise(text.split()), alone[1:], strict=True):
            counts = [count for (first, _), count in pairs.items() if first == before]
            discounted = max(pairs[before, word] - 0.75, 0) + 0.75 * len(counts) * unigram
            following.append(discounted / sum(counts) if counts else unigram)
        assert found.perplexity[index] == pytest.approx(math.exp(-np.log(following).mean()), rel=1e-4)
        assert found.gain[index] == pytest.approx(np.log(following).mean() - np.log(alone).mean(), abs=1e-4)


def test_a_document_scores_the_same_whether_or_not_the_sample_held_it(tmp_path_factory):
    texts, units = good("en", 60), Documents.of([EN1]).units
    without, holding = (fitted(sample, tmp_path_factory.mktemp("m")) for sample in (texts, [*texts, EN1, EN1]))
    assert bigrams.score(holding, units).perplexity == bigrams.score(without, units).perplexity


def test_scores_do_not_depend_on_neighbours_and_wordless_text_has_none(tmp_path):
    model = fitted(good("en", 100), tmp_path)
    texts = [shuffled(good("en", 1, 500)[0]), "", EN1, "!!!", "one", shuffled(good("en", 1, 501)[0]), ""]
    together = np.array(bigrams.score(model, Documents.of(texts).units))
    alone = np.hstack([np.array(bigrams.score(model, Documents.of([text]).units)) for text in texts])
    np.testing.assert_array_equal(together, alone)
    assert np.isfinite(together[0]).tolist() == [True, False, True, False, True, True, False]
    assert np.isfinite(together[2, [0, 5]]).all()


def test_the_default_drops_word_salad_and_spares_ordered_text_of_an_unfamiliar_kind(curate, background, tmp_path):
    rng = random.Random(0)
    known = sorted(set(" ".join(background[:50]).split()))
    idioms = [" ".join(rng.sample(known, 4)) for _ in range(30)]  # known words, in pairs that the model never saw
    odd = {"jargon": "the " + " ".join(rng.choices(idioms, k=120))}
    salad = {f"salad-{language}": shuffled(good(language, 1, 900)[0]) for language in ("en", "zh")}
    write_jsonl(tmp_path / "a.jsonl", [*background, *records(**odd, **salad)])
    stats = curate(tmp_path / "a.jsonl", tmp_path / "out", "bare", ONLY_PPL)
    assert stats["dropped"] == {"ppl.min_gain": 2}
    found = mindsieve.open(tmp_path / "out").to_pandas(columns=["id", "kept", "ppl", "ppl_gain"]).set_index("id")
    assert list(found[~found.kept].index) == list(salad)
    assert found.ppl_gain["jargon"] < -0.3
    assert np.isfinite(found.ppl).all()


def test_perplexity_scale(curate, background, tmp_path):
    settings = ONLY_PPL | {"ppl.quantile": 0.9, "ppl.min_gain": None}
    curate(write_jsonl(tmp_path / "other.jsonl", background), tmp_path / "out", "bare", settings)
    texts = [*good("en", 50, 1000), *good("zh", 50, 1000), *records(salad=shuffled(ZH1), short="订单已发出")]
    curate(write_jsonl(tmp_path / "case.jsonl", texts), tmp_path / "out", "bare", settings)
    found = fates(tmp_path / "out").tail(102)
    assert np.isfinite(found.ppl).all()
    assert found.reason["salad"] == "ppl.quantile"
    assert found[~found.kept].lang.value_counts().to_dict() == {"zh": 6, "en": 5}


def test_quantiles_are_per_domain_and_changing_one_scores_nothing_again(curate, background, tmp_path):
    hard = [{"text": shuffled(text), "domain": "hard"} for text in good("en", 40, 2000)]
    path = write_jsonl(tmp_path / "a.jsonl", [*({"text": text, "domain": "easy"} for text in background[:400]), *hard])
    curate(path, tmp_path / "out", "bare", ONLY_PPL)
    stats = curate(path, tmp_path / "out", "bare", ONLY_PPL | {"ppl.quantile": 0.9, "ppl.min_gain": None})
    kept = fates(tmp_path / "out").kept
    assert (kept.head(400).sum(), kept.tail(40).sum()) == (360, 36)
    assert stats["measured"]["ppl"] == 0


def test_with_too_little_text_nothing_is_dropped_and_the_run_says_so(curate, background, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [*background[:400], *records(salad=shuffled(ZH1))])
    stats = curate(path, tmp_path / "out", "bare", ONLY_PPL)
    assert stats["dropped"] == {}
    assert any("too little text" in note and "(zh)" in note for note in stats["notes"])
    assert fates(tmp_path / "out").ppl.isna().tolist() == [False] * 400 + [True]


def test_a_provisional_model_gives_way_to_enough_text_and_then_stays(curate, tmp_path):
    scores, notes = [], []
    for number, count in enumerate([300, 20, 1000, 300]):
        path = write_jsonl(tmp_path / f"{number}.jsonl", good("en", count, 10_000 * number))
        notes.append(any("replaced" in note for note in curate(path, tmp_path / "out", "bare", ONLY_PPL)["notes"]))
        scores.append(fates(tmp_path / "out").ppl.head(300).tolist())
    assert notes == [False, False, True, False]
    assert scores[0] == scores[1] != scores[2] == scores[3]


def test_when_a_survivor_is_dropped_the_next_copy_takes_its_place(curate, background, tmp_path):
    text = prose("en", 7000, sentences=80)
    spoiled = f"{text} {' '.join(f'zq{number}x' for number in range(60))}"
    junk = shuffled(prose("en", 7001, sentences=40))
    cluster = records(spoiled=spoiled, spoiled_copy=spoiled, sound=text, sound_copy=text, junk=junk, junk_copy=junk)
    settings = ONLY_PPL | {"exact.enabled": True, "near.enabled": True, "ppl.quantile": 0.99, "ingest.shard_mb": 0.3}
    path = write_jsonl(tmp_path / "a.jsonl", [*cluster[:2], *background[:400], *cluster[2:]])
    curate(path, tmp_path / "out", "bare", settings)
    later = write_jsonl(tmp_path / "b.jsonl", records(later=text, later_junk=junk))
    curate(later, tmp_path / "out", "bare", settings)
    found = fates(tmp_path / "out")
    assert found.reason.dropna().filter(regex="^[a-z_]+$").to_dict() == {
        "spoiled": "ppl.quantile",
        "spoiled_copy": "ppl.quantile",
        "sound_copy": "exact.duplicate",
        "junk": "ppl.min_gain",
        "junk_copy": "ppl.min_gain",
        "later": "exact.duplicate",
        "later_junk": "ppl.min_gain",
    }
    assert found.duplicate_of.dropna().to_dict() == {"sound_copy": "sound", "later": "sound"}
