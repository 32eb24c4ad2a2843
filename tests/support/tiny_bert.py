"""A random BERT small enough for tests, the same network in plain NumPy, and texts that it takes for paraphrases."""

import json
import math
import random
import re
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from safetensors.numpy import load_file, save_file

from mindsieve.models.bert_files import read_layout, weight_shapes
from tests.support.texts import EN1, EN2, ZH1

WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=2)]
HAN = [chr(0x4E00 + number) for number in range(len(WORDS))]  # HAN[i] means WORDS[i], and takes as many bytes
_PROSE = set(re.findall(r"[a-z]+|\S", f"{EN1} {EN2} {ZH1}".lower())) - {*WORDS, *HAN}
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(_PROSE), *WORDS, *HAN]
WIDTH, HEADS, LAYERS, MAX_TOKENS = 64, 4, 2, 96


def write_bert(folder: Path, kind="bert", pooling="mean_tokens", scale=0.02, prefix="") -> Path:
    """With small weights, it is close to a bag of words."""
    config = {"model_type": kind, "vocab_size": len(TOKENS), "hidden_size": WIDTH, "intermediate_size": 2 * WIDTH}
    config |= {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "max_position_embeddings": 128}
    (folder / "1_Pooling").mkdir(parents=True)
    files = {
        "config.json": config,
        "sentence_bert_config.json": {"max_seq_length": MAX_TOKENS},
        "modules.json": [{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}],
        "1_Pooling/config.json": {"pooling_mode_max_tokens": False, f"pooling_mode_{pooling}": True},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "vocab.txt").write_text("\n".join(TOKENS) + "\n")
    chance = np.random.default_rng(0)
    shapes = weight_shapes(read_layout(folder))
    weights = {name: chance.normal("Norm.weight" in name, scale, shape) for name, shape in shapes.items()}
    words = weights["embeddings.word_embeddings.weight"] = chance.normal(0, 1, (len(TOKENS), WIDTH))
    words[-len(HAN) :] = words[-2 * len(HAN) : -len(HAN)]
    save_file({prefix + name: values.astype("f") for name, values in weights.items()}, folder / "model.safetensors")
    return folder


def plain_embedding(folder: Path, ids: list[int], first_position=0, pooling="mean") -> np.ndarray:
    weights = {name.removeprefix("roberta."): each for name, each in load_file(folder / "model.safetensors").items()}

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids] + weights["embeddings.token_type_embeddings.weight"][0]
    x = norm(x + weights["embeddings.position_embeddings.weight"][first_position:][: len(ids)], "embeddings")
    for layer in (f"encoder.layer.{at}" for at in range(LAYERS)):
        parts = (np.split(linear(x, f"{layer}.attention.self.{name}"), HEADS, 1) for name in ("query", "key", "value"))
        heads = []
        for query, key, value in zip(*parts, strict=True):
            odds = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
            heads.append(odds / odds.sum(1, keepdims=True) @ value)
        x = norm(x + linear(np.hstack(heads), f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        inner = linear(x, f"{layer}.intermediate.dense")
        inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(x + linear(inner, f"{layer}.output.dense"), f"{layer}.output")
    vector = x.mean(0) if pooling == "mean" else x[0]
    return vector / np.linalg.norm(vector)


def article(paragraphs, wording=0, chinese=False) -> str:
    """A paragraph, of one chunk's size, for each seed. Another `wording` has the same words in another order."""
    written = []
    for seed in paragraphs:
        words = random.Random(seed).choices(range(len(WORDS)), k=85)
        random.Random(wording).shuffle(words)
        written.append("".join(HAN[word] if chinese else f"{WORDS[word]} " for word in words))
    return "\n".join(written)
