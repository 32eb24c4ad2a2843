"""A BERT-family encoder on MindSpore, which gives each text a vector of length 1.

All blocks share one compiled graph for each batch shape. On an NPU the matrix products are in float16, and sums,
norms and softmax stay in float32.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mindspore
import numpy as np
from mindspore import Tensor, ops
from tokenizers import Truncation

from mindsieve.config.errors import RunFailed
from mindsieve.config.section import Device
from mindsieve.heartbeat import model_batch
from mindsieve.models.bert_files import plain_name, read_layout
from mindsieve.models.buckets import Batch, bucketed
from mindsieve.models.device import start
from mindsieve.models.model_tokenizer import read_tokenizer
from mindsieve.models.weights import read_weights

_WIDTHS = (32, 48, 64, 80, 96, 128, 192, 256, 384, 512, 1024, 2048)
_BATCH_TOKENS = {"cpu": 512, "ascend": 16_384}
_PRODUCTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"),
    *("intermediate.dense", "output.dense"),
)
_NORMS = ("attention.output.LayerNorm", "output.LayerNorm")


class Encoder:
    def __init__(self, folder: Path, device: Device) -> None:
        dtype = start(device)
        self.layout = layout = read_layout(folder)
        self.tokenizer, self.batch_tokens = read_tokenizer(folder), _BATCH_TOKENS[device]
        self.widths = [*(width for width in _WIDTHS if width < layout.max_tokens), layout.max_tokens]
        self._shapes: set[object] = set()
        weights = {plain_name(name): values for name, values in read_weights(folder)}

        def pairs(prefix: str, names: Sequence[str], dtype: Any) -> list[Tensor]:
            return [Tensor(weights[f"{prefix}.{name}.{part}"], dtype) for name in names for part in ("weight", "bias")]

        # The table can be most of the model, and a look-up is no work for an NPU: it stays on the host.
        self.words = weights["embeddings.word_embeddings.weight"]
        self.places = weights["embeddings.position_embeddings.weight"][layout.first_position :]
        self.places = self.places + weights["embeddings.token_type_embeddings.weight"][0]
        self.first_norm = pairs("embeddings", ["LayerNorm"], mindspore.float32)
        self.blocks = [
            pairs(f"encoder.layer.{at}", _PRODUCTS, dtype) + pairs(f"encoder.layer.{at}", _NORMS, mindspore.float32)
            for at in range(layout.layers)
        ]

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A text is cut at the model's length. Its vector does not depend on the other texts."""
        encodings = self.tokenizer.compiled.encode_batch(
            [self.prepared(text) for text in texts],
            encode_special_tokens=True,
            padding=None,
            truncation=Truncation(self.layout.max_tokens),
        )
        vectors = np.empty((len(texts), self.layout.width), np.float32)
        for batch in bucketed([np.array(each.ids, np.int32) for each in encodings], self.widths, self.batch_tokens):
            with model_batch(self._shapes, batch.ids.shape):
                vectors[batch.members] = self._pooled(batch)[: len(batch.members)]
            if not np.isfinite(vectors[batch.members]).all():
                raise RunFailed(
                    "the embedding model gave a value that is not finite; check its weights, or use the CPU"
                )
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def prepared(self, text: str) -> str:
        return text.strip().lower() if self.layout.lower_case else text.strip()

    def _pooled(self, batch: Batch) -> np.ndarray:
        layout, (rows, width) = self.layout, batch.ids.shape
        real = (np.arange(width) < batch.lengths[:, None]).astype(np.float32)
        shares = real if layout.pooling == "mean" else real * (np.arange(width) == 0)
        shares = shares / np.maximum(shares.sum(1, keepdims=True), 1)
        mask = Tensor((real[:, None, None, :] - 1) * 1e9)
        states = Tensor((self.words[batch.ids] + self.places[:width]).reshape(rows * width, -1))
        states = _first_norm(states, *self.first_norm, layout.epsilon)
        for block in self.blocks:
            states = _block(states, mask, layout.heads, layout.epsilon, *block)
        return np.asarray(_pool(states, Tensor(shares[:, :, None])).asnumpy())


def _norm(states: Tensor, scale: Tensor, shift: Tensor, epsilon: float) -> Tensor:
    return ops.LayerNorm(1, 1, epsilon)(states, scale, shift)[0]


def _linear(states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return ops.bias_add(ops.MatMul(transpose_b=True)(ops.cast(states, weight.dtype), weight), bias)


def _gelu(values: Tensor) -> Tensor:
    """The tanh form, within 0.0005 of the exact one. On a CPU, `ops.gelu` takes longer than the rest of a block."""
    return values * ops.sigmoid(values * (1.5957691 + 0.0713548 * values * values))


def _full(values: Tensor) -> Tensor:
    return ops.cast(values, mindspore.float32)


_first_norm = mindspore.jit(_norm)


@mindspore.jit
def _block(states: Tensor, mask: Tensor, heads: int, epsilon: float, *weights: Tensor) -> Tensor:
    """`states` has a row a token. `weights` has a weight and a bias for each of _PRODUCTS and _NORMS."""
    depth = states.shape[1] // heads
    by_head = (mask.shape[0], mask.shape[3], heads, depth)
    # Scaled before the product, which could otherwise overflow float16.
    queries = (_linear(states, weights[0], weights[1]) * depth**-0.5).reshape(by_head).transpose(0, 2, 1, 3)
    keys = _linear(states, weights[2], weights[3]).reshape(by_head).transpose(0, 2, 1, 3)
    values = _linear(states, weights[4], weights[5]).reshape(by_head).transpose(0, 2, 1, 3)
    attention = ops.softmax(_full(ops.BatchMatMul(transpose_b=True)(queries, keys)) + mask, -1)
    mixed = ops.BatchMatMul()(ops.cast(attention, values.dtype), values).transpose(0, 2, 1, 3).reshape(states.shape)
    states = _norm(states + _full(_linear(mixed, weights[6], weights[7])), weights[12], weights[13], epsilon)
    inner = _gelu(_full(_linear(states, weights[8], weights[9])))
    return _norm(states + _full(_linear(inner, weights[10], weights[11])), weights[14], weights[15], epsilon)


@mindspore.jit
def _pool(states: Tensor, shares: Tensor) -> Tensor:
    return (states.reshape(shares.shape[0], shares.shape[1], -1) * shares).sum(1)
