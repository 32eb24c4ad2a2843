"""The embedding network on MindSpore, and the folders that it reads."""

import json
import random

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.semantic import SemanticSettings
from mindsieve.documents import Documents
from mindsieve.engine.isolation import Attempt, measure_watched, run_attempt
from mindsieve.heartbeat import model_batch
from mindsieve.layers.dedup.semantic.embedder import Embedder
from tests.support.tiny_bert import HAN, MAX_TOKENS, TOKENS, WORDS, article, plain_embedding, write_bert


def layer_of(folder, **settings):
    return Embedder(SemanticSettings(model=str(folder), **settings))


@pytest.mark.parametrize(
    ("kind", "stated", "pooling", "first_position", "prefix"),
    [("bert", "mean_tokens", "mean", 0, ""), ("xlm-roberta", "cls_token", "cls", 2, "roberta.")],
)
def test_vectors_equal_plain_numpy_whatever_the_batch(tmp_path, kind, stated, pooling, first_position, prefix):
    from mindsieve.models.bert import Encoder

    folder, chance = write_bert(tmp_path, kind, stated, scale=0.2, prefix=prefix), random.Random(0)
    texts = [chance.choices(WORDS + HAN, k=length) for length in (0, 1, 30, 81, 94, 95, 300, *[20] * 20)]
    encoder = Encoder(folder, "cpu")
    vectors = encoder.embed([" ".join(words).upper() for words in texts])
    for words, vector in zip(texts, vectors, strict=True):
        ids = [TOKENS.index(token) for token in ["[CLS]", *words[: MAX_TOKENS - 2], "[SEP]"]]
        assert np.abs(vector - plain_embedding(folder, ids, first_position, pooling)).max() < 5e-4
    assert np.abs(encoder.embed([" ".join(texts[-1])])[0] - vectors[-1]).max() < 1e-6


def test_a_value_that_is_not_finite_fails(tmp_path):
    weights = load_file(write_bert(tmp_path) / "model.safetensors")
    weights["encoder.layer.1.output.dense.bias"][3] = np.inf
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(RunFailed, match="not finite"):
        layer_of(tmp_path).measure(Documents.of([article([1])]))


def test_a_slow_batch_shows_that_it_is_not_hung(tmp_path):
    layer, attempt, beats = layer_of(write_bert(tmp_path / "model")), Attempt(tmp_path / "beat"), []

    def measure():
        for _ in measure_watched(layer.measure, Documents.of([article(range(12))])):
            beats.append(attempt.heartbeat.read_text())

    run_attempt(attempt, measure)
    assert beats == ["[]   "]  # three batches of five rows


def test_only_the_first_batch_of_a_shape_has_no_stall_limit(tmp_path):
    attempt, compiled, timed = Attempt(tmp_path / "beat"), set(), []

    def run():
        for shape in "aaba":
            with model_batch(compiled, shape):
                timed.append(bool(attempt.heartbeat.read_text()))

    run_attempt(attempt, run)
    assert timed == [False, True, False, True]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "of type mpnet"),
        ("config.json", {"hidden_act": "relu"}, "only gelu"),
        ("config.json", {"num_hidden_layers": 3}, "a weight encoder.layer.2"),
        ("config.json", {"vocab_size": 10}, "its tokenizer has"),
        ("config.json", "{", "config.json is not JSON"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "only cls and mean"),
        ("modules.json", '[{"type": "their_code.Dense", "path": ""}]', "a Dense module"),
        ("tokenizer_config.json", '{"tokenizer_class": "XLMRobertaTokenizer"}', "needs a tokenizer.json"),
        ("vocab.txt", None, "neither tokenizer.json nor vocab.txt"),
        ("model.safetensors", "cut short", "cannot use"),
        ("model.safetensors", None, "has no model.*save_pretrained"),
    ],
)
def test_a_model_that_cannot_run_is_refused_before_any_work(tmp_path, name, content, message):
    path = write_bert(tmp_path) / name
    if content is None:
        path.unlink()
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(json.loads(path.read_text()) | content))
    with pytest.raises(WrongCall, match=f"semantic.model: .*{message}"):
        layer_of(tmp_path)


def test_the_hash_follows_the_content_and_not_the_place(tmp_path):
    folders = [write_bert(tmp_path / "a"), write_bert(tmp_path / "b"), write_bert(tmp_path / "c", pooling="cls_token")]
    a, b, c = (layer_of(folder).models for folder in folders)
    assert a == b != c
