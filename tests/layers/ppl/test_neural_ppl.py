import json
import random

import numpy as np
import pyarrow as pa
import pytest

import mindsieve
from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import filter_job
from mindsieve.engine.isolation import Attempt, run_attempt
from mindsieve.layers.ppl.limits import PASSAGE_TYPE, Limits, without
from mindsieve.layers.ppl.neural_scorer import (
    MOST_FRAGMENTS,
    NeuralScorer,
    fragment_share,
    load_tokenizer,
    neural_models,
    slide,
)
from mindsieve.workspace.shard import Shard
from tests.layers.quality.test_quality import SPAM, train_classifier
from tests.support.decoders import byte_tokenizer, plain_losses, tiny_checkpoint
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

SMALL = {"window": 32, "stride": 16}


def layer_of(folder, **settings):
    settings = PplSettings(model=str(folder), **SMALL | settings)
    return NeuralScorer(settings, neural_models(settings, ["any"]))


def scored(layer, texts):
    windows = pa.array(layer.measure(Documents.of(texts))["scored_windows"], pa.list_(PASSAGE_TYPE))
    return layer.derive(Documents.of(texts, scored_windows=windows, ppl_ngram=[1.0] * len(texts))).to_pylist()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return folder, tiny_checkpoint(folder)


@pytest.mark.parametrize("seed", range(5))
def test_windows_count_each_token_but_the_first_once_and_a_cap_spreads_them(seed):
    rng = random.Random(seed)
    for tokens in [0, 1, 2, *rng.sample(range(3, 400), 60)]:
        window = rng.randint(2, 40)
        stride = rng.randint(1, window - 1)
        whole, capped = slide(tokens, window, stride, 999), slide(tokens, window, stride, 4)
        assert whole.counted().tolist() == list(range(1, tokens))
        assert ((whole.starts < whole.firsts) & (whole.firsts < whole.ends)).all()
        assert (whole.ends - whole.starts <= window).all()
        assert len(set(capped.starts) & set(whole.starts)) == min(4, len(whole.starts))
    assert slide(100_000, 512, 256, 2).starts.tolist() == [24832, 74752]


def test_perplexity_is_that_of_a_plain_loop_over_windows_whatever_the_neighbours(model):
    (folder, tensors), texts = model, [EN1[:150], "", "a", "Hi", EN1[:32], EN1[:33], "Quote <|endoftext|> as text. 好"]
    found = scored(layer_of(folder), texts)
    for text, row in zip(texts, found, strict=True):
        ids, losses = np.array(list(text.encode())), []
        for start in range(0, len(ids) - 1, 16):
            if len(losses) < len(ids) - 1:
                losses += plain_losses(tensors, ids[start : start + 32])[len(losses) - start :].tolist()
        assert row["ppl_tokens"] == (len(losses) or None)
        assert row["ppl"] == (pytest.approx(np.exp(np.mean(losses)), rel=1e-4) if losses else None)
    assert [scored(layer_of(folder), [text])[0] for text in texts] == found
    passages = [(each["start"], each["end"], each["tokens"]) for each in found[5]["ppl_windows"]]
    assert passages == [(0, 16, 15), (16, 32, 16), (32, 33, 1)]


def test_a_chinese_gpt2_with_berts_vocabulary_is_scored_and_its_passages_are_placed(tmp_path):
    tensors = tiny_checkpoint(tmp_path, "gpt2")
    (tmp_path / "tokenizer.json").unlink()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "港", "务", "harbour", "##master"]
    (tmp_path / "vocab.txt").write_text("\n".join(tokens), "utf-8")
    first, second = "港务龘港" * 4, " Harbourmaster" * 8
    (row,) = scored(layer_of(tmp_path), [first + second])
    assert row["ppl"] == pytest.approx(np.exp(plain_losses(tensors, [4, 5, 1, 4] * 4 + [6, 7] * 8).mean()), rel=1e-4)
    assert [(each["start"], each["end"]) for each in row["ppl_windows"]] == [(0, 16), (16, len(first + second))]
    assert fragment_share(load_tokenizer(layer_of(tmp_path).by_language["any"]), [first]) == 0.25


def test_a_cap_bounds_the_tokens_of_a_book(model):
    (row,) = scored(layer_of(model[0], max_windows=2), ["word " * 20_000])
    assert row["ppl_tokens"] == 32
    assert [(each["start"], each["end"]) for each in row["ppl_windows"]] == [(25008, 25024), (74992, 75008)]


def test_a_score_that_is_not_finite_fails_the_shard_and_no_document_is_blamed(tmp_path):
    tiny_checkpoint(tmp_path, change=lambda tensors: tensors["model.norm.weight"].fill(np.nan))
    attempt = Attempt(tmp_path / "beat")
    attempt.heartbeat.write_text("[0]")
    with pytest.raises(RunFailed, match="not finite"):
        run_attempt(attempt, lambda: layer_of(tmp_path).measure(Documents.of(["Some words."])))
    assert attempt.heartbeat.read_text() == "[] "  # a sign of life since the logits were compiled


def test_only_listed_sources_show_a_score_and_other_languages_keep_the_bigram_model_s(model):
    settings = PplSettings(model={"eng": str(model[0]), "ja": "never/fetched"}, sources="web", **SMALL)
    layer = NeuralScorer(settings, neural_models(settings, ["en", "zh"]))
    windows = pa.array([[{"start": 0, "end": 9, "tokens": 8, "ppl": 5.0}]] * 3, pa.list_(PASSAGE_TYPE))
    columns = {"lang": ["en", "en", "zh"], "source": ["web", "wiki", "web"], "ppl_ngram": [70.0, 80.0, 90.0]}
    documents = Documents.of(["text"] * 3, scored_windows=windows, **columns)
    assert layer.wanted(documents).tolist() == [True, False, False]
    assert layer.derive(documents)["ppl"].to_pylist() == [5, None, 90]


def test_no_cut_is_in_the_key_of_a_scoring_job_and_the_model_s_content_is(model, tmp_path):
    def key(folder, **settings):
        return filter_job(layer_of(folder, **settings), Shard("s", 0, 1, "r", "text", [], "live", 1, [], {})).key

    cuts = {"quantile": 0.5, "min_gain": -1.0, "passage_ppl": 9.0, "overrides": [{"lang": "en", "enabled": False}]}
    assert key(model[0]) == key(model[0], **cuts) != key(model[0], max_windows=1)
    tiny_checkpoint(tmp_path)
    before = key(tmp_path)
    tiny_checkpoint(tmp_path, change=lambda tensors: tensors["model.norm.weight"].fill(1))
    assert key(tmp_path) != before


def test_a_tokenizer_cuts_chinese_into_bytes_unless_it_has_its_characters(model, tmp_path):
    tiny_checkpoint(tmp_path, tokenizer=byte_tokenizer(sorted(set(ZH1))))
    english, both = (load_tokenizer(layer_of(folder).by_language["any"]) for folder in (model[0], tmp_path))
    assert min(fragment_share(english, [ZH1]), fragment_share(english, [ZH1, EN1 * 2])) > MOST_FRAGMENTS
    assert max(fragment_share(english, [EN1, "“Café”"]), fragment_share(both, [ZH1]), fragment_share(both, [])) < 0.1


@pytest.mark.parametrize(
    ("settings", "languages", "message"),
    [
        ({"model": "/no/such/folder"}, ["en"], "no folder called"),
        ({"model": {"cn": "x"}}, ["en"], "'cn' is not a known language"),
        ({"model": {"zh": "x"}}, ["en"], "no model for any language that is kept"),
        ({"model": {"zh": "x"}}, ["any"], "needs the `language` layer"),
        ({"model": 3}, ["en"], "should be a hub name"),
        ({"stride": 512}, ["en"], "stride must be less than window"),
        ({"precision": "bfloat16"}, ["en"], "needs an NPU"),
        ({"model": None, "overrides": [{"lang": "en", "passage_ppl": 50}]}, ["en"], "needs a neural model"),
        ({"window": 1024}, ["en"], "knows 512 positions"),
    ],
)
def test_wrong_settings_are_refused_before_any_work(settings, languages, message, tmp_path):
    tiny_checkpoint(tmp_path, "gpt2")
    with pytest.raises(WrongCall, match=message):
        neural_models(load_recipe("default", {"ppl": {"model": str(tmp_path)} | settings}).ppl, languages)


def test_the_ascend_recipe_scores_on_npus():
    settings = load_recipe("ascend").ppl
    assert (settings.target, settings.model) == ("ascend", "Qwen/Qwen3-0.6B-Base")


def scored_documents(*documents, **columns):
    """Each document is the (tokens, ppl) of its passages, at a character a token."""
    windows = [
        [{"start": at * 100, "end": at * 100 + size, "tokens": size, "ppl": ppl} for at, (size, ppl) in enumerate(each)]
        for each in documents
    ]
    whole = [np.exp(np.average(np.log([p for _, p in each]), weights=[n for n, _ in each])) for each in documents]
    return Documents.of([""] * len(whole), ppl_windows=pa.array(windows, pa.list_(PASSAGE_TYPE)), ppl=whole, **columns)


def test_bad_passages_spare_the_document_unless_they_are_most_of_it():
    good, bad = (100, 10.0), (100, 9000.0)
    documents = scored_documents(
        [good, good, bad, (5, 9000.0)], [bad, bad, good], [(100, 60.0)], [(5, 9000.0)], [good, (5, 900.0)]
    )
    limits = Limits(PplSettings(model="m", min_gain=None, max_ppl=50, passage_ppl=100, max_removed=0.4), {})
    assert limits.passages(documents).bad.nonzero()[0].tolist() == [2, 3, 4, 5]
    assert {hit.rule: hit.dropped.nonzero()[0].tolist() for hit in limits.hits(documents)} == {
        "max_removed": [1],
        "max_ppl": [2, 3],
    }


def test_the_band_is_decided_by_quality_and_a_domain_can_be_exempt():
    documents = scored_documents(
        *([(100, ppl)] for ppl in (10.0, 80.0, 80.0, 80.0, 80.0)),
        quality_score=[0.1, 0.1, 0.9, None, 0.1],
        domain=["news"] * 4 + ["law"],
    )
    settings = PplSettings(band_ppl=50, overrides=[{"domain": "law", "enabled": False}])
    assert next(Limits(settings, {}).band(documents)).dropped.tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("seed", range(10))
def test_passages_are_cut_out_between_sentences(seed):
    rng = random.Random(seed)
    sentences = [rng.choice([f"Write to <EMAIL> on day {at}. ", f"第{at}天寄给<EMAIL>。"]) for at in range(60)]
    text = "".join(sentences)
    edges = np.linspace(0, len(text), 7).astype(int)
    bad = np.array(sorted(rng.sample(range(6), 3)))
    left = without(text, edges[bad], edges[bad + 1])
    kept = [each.strip() for each in sentences if each.strip() in left]
    assert "".join("".join(kept).split()) == "".join(left.split())
    assert len(left) == pytest.approx(len(text) / 2, rel=0.15)
    assert (sentences[0].strip() in left) == (0 not in bad)


def fond_of_letters(tensors):
    """Makes lower-case letters and spaces likely everywhere, so that other text is bad."""
    tensors["ln_f.weight"] *= 0.02
    tensors["ln_f.bias"][:] = np.eye(len(tensors["ln_f.bias"]))[0]
    tensors["wte.weight"][[32, *range(97, 123)], 0] = 5


def test_a_run_scores_once_and_then_cuts_removes_passages_and_refuses_chinese(curate, tmp_path):
    tiny_checkpoint(tmp_path / "model", "gpt2", change=fond_of_letters)
    texts = {f"good-{seed}": prose("en", seed, sentences=4) for seed in range(9)}
    around, noise = prose("en", 50, sentences=12), " ".join(f"{number}#QZ." for number in range(9000, 9040))
    texts |= {"mixed": f"{around}\n{noise}\n{around}", "bad": EN1[:400].upper(), "bad-copy": EN1[:400]}
    records = [{"id": name, "text": text} for name, text in (texts | {"spam": SPAM.lower()}).items()]
    path = write_jsonl(tmp_path / "a.jsonl", records)
    out, on = tmp_path / "out", dict.fromkeys(["language.enabled", "exact.enabled", "ppl.enabled"], True)
    settings = on | {"ppl.model": str(tmp_path / "model"), "ppl.window": 128, "ppl.stride": 64}
    settings["quality.model"] = str(train_classifier(tmp_path / "classifier.bin"))

    stats = curate(path, out, "bare", settings | {"ppl.quantile": 0.85})
    first = mindsieve.open(out).to_pandas().set_index("id")
    assert first.reason.dropna().to_dict() == {"mixed": "ppl.quantile", "bad": "ppl.quantile"}
    assert (stats["measured"]["ppl"], first.ppl.isna().sum()) == (13, 0)  # the heir too
    assert list(json.loads((out / "latest/manifest.json").read_text())["models"]["ppl.model"]) == ["en", "zh"]

    stats = curate(path, out, "bare", settings | {"ppl.passage_ppl": 300, "ppl.max_ppl": 100, "ppl.band_ppl": 2})
    second = mindsieve.open(out).to_pandas().set_index("id")
    assert (stats["measured"]["ppl"], stats["dropped"]) == (0, {"ppl.max_removed": 1, "ppl.band": 1})
    assert (stats["measured"]["quality"], second.reason["spam"]) == (1, "ppl.band")  # only the revived one
    assert second.ppl.equals(first.ppl)
    assert second.text.drop("mixed").equals(first.text.drop("mixed"))
    assert (second.text["mixed"].count(around[100:-100]), second.text["mixed"].count("#") < 12) == (2, True)

    with pytest.raises(WrongCall, match="does not fit the zh text"):
        curate(write_jsonl(tmp_path / "b.jsonl", [ZH1]), out, "bare", settings)
