"""The GPT-2 and Llama/Qwen networks, from operators that both the CPU and Ascend have. Call `device.start` first.

Matrix products are in the weights' type. The residual stream, norms, softmax and log-softmax are in float32.
Rows are padded on the right, where the causal mask hides the padding. Some operators are spelt out, because
MindSpore's CPU kernel for the whole is missing (RMSNorm) or several times slower (GELU, an Add that broadcasts).
"""

import math
from collections.abc import Mapping
from typing import Any

import mindspore
import numpy as np
from mindspore import Parameter, ParameterTuple, Tensor, nn, ops

from mindsieve.models.decoder_files import DecoderConfig

_GELU = 2 * math.sqrt(2 / math.pi)
_MASKED = -1e30


class Decoder(nn.Cell):
    """The whole network with its weights as float32 parameters, for training on rows of `length` inputs."""

    def __init__(
        self, config: DecoderConfig, weights: Mapping[str, np.ndarray], length: int, dtype: Any = mindspore.float32
    ) -> None:
        """`dtype` is the type of matrix products."""
        super().__init__()
        self.block, self.losses = Block(config), Head(config)
        names = list(config.shapes())
        self.weights = ParameterTuple(Parameter(Tensor(np.ascontiguousarray(weights[name])), name) for name in names)
        self.dtypes = [mindspore.float32 if "norm" in name else dtype for name in names]
        self.at = {name: at for at, name in enumerate(names)}
        self.at.setdefault("head", self.at["embedding"])
        self.layers = [[self.at[f"{layer}.{name}"] for name in self.block.names] for layer in range(config.layers)]
        self.tables, self.places = position_tables(config, length, dtype), Tensor(np.arange(length))

    def construct(self, ids: Tensor, targets: Tensor) -> Tensor:
        """The loss of each target. Both are [rows, length], and `targets[:, i]` follows `ids[:, i]`."""
        head, gain, bias = self._head()
        return ops.reshape(self.losses(self._stream(ids), targets, head, gain, bias), ids.shape)

    def logits(self, ids: Tensor, places: Tensor) -> Tensor:
        """The logits of the next token, at some places in the flattened `ids`."""
        head, gain, bias = self._head()
        return self.losses.logits(ops.gather(self._stream(ids), places, 0), head, gain, bias)

    def _stream(self, ids: Tensor) -> Tensor:
        stream = ops.gather(self.weights[self.at["embedding"]], ids, 0)
        if not self.block.rotary:
            stream = stream + ops.gather(self.weights[self.at["positions"]], self.places, 0)
        for layer in self.layers:
            stream = self.block(stream, tuple([self._typed(index) for index in layer]), self.tables)
        return ops.reshape(stream, (-1, stream.shape[-1]))

    def _head(self) -> tuple[Tensor, Tensor, Tensor | None]:
        bias = None if self.block.rotary else self.weights[self.at["last_norm_bias"]]
        return self._typed(self.at["head"]), self.weights[self.at["last_norm"]], bias

    def _typed(self, index: int) -> Tensor:
        return ops.cast(self.weights[index], self.dtypes[index])


class Block(nn.Cell):
    """The arithmetic of a layer. The weights are an argument, so that one compiled graph serves every layer."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.names = tuple(config.block_shapes())
        self.rotary = config.rotary
        self.heads, self.key_heads, self.head_width = config.heads, config.key_heads, config.head_width
        self.scale = config.head_width**-0.5
        self.norm = Norm(config)
        self.matmul, self.batch_matmul = ops.MatMul(), ops.BatchMatMul()
        self.compare = ops.BatchMatMul(transpose_b=True)

    def construct(self, stream: Tensor, weights: tuple[Tensor, ...], tables: tuple[Tensor, ...]) -> Tensor:
        """`stream` is [rows, length, width], `weights` follow `names`, and `tables` are from `position_tables`."""
        named = {self.names[at]: weights[at] for at in range(len(weights))}
        rows, length, width = stream.shape
        flat = ops.reshape(stream, (-1, width))
        normed = self.norm(flat, named["attention_norm"], named.get("attention_norm_bias"))
        flat = flat + ops.cast(self._attend(normed, named, tables, rows, length), mindspore.float32)
        normed = self.norm(flat, named["feed_norm"], named.get("feed_norm_bias"))
        flat = flat + ops.cast(self._feed(normed, named), mindspore.float32)
        return ops.reshape(flat, stream.shape)

    def _attend(
        self, inputs: Tensor, named: dict[str, Tensor], tables: tuple[Tensor, ...], rows: int, length: int
    ) -> Tensor:
        # The query heads that share a key head lie one below the other, so keys and values are never repeated.
        grouped, dtype = (rows * self.key_heads, -1, self.head_width), named["value"].dtype
        query = self._with_positions(
            self._linear(inputs, named, "query"), named.get("query_norm"), tables, rows, length
        )
        key = self._with_positions(self._linear(inputs, named, "key"), named.get("key_norm"), tables, rows, length)
        value = self._by_head(self._linear(inputs, named, "value"), rows, length)
        scores = self.compare(ops.reshape(query * self.scale, grouped), ops.reshape(key, grouped))
        scores = ops.bias_add(ops.reshape(ops.cast(scores, mindspore.float32), (-1, length * length)), tables[0])
        shares = ops.cast(ops.softmax(ops.reshape(scores, (rows * self.key_heads, -1, length)), -1), dtype)
        mixed = self.batch_matmul(shares, ops.reshape(value, grouped))
        mixed = ops.transpose(ops.reshape(mixed, (rows, self.heads, length, self.head_width)), (0, 2, 1, 3))
        return self._linear(ops.reshape(mixed, (rows * length, -1)), named, "merge")

    def _by_head(self, values: Tensor, rows: int, length: int) -> Tensor:
        return ops.transpose(ops.reshape(values, (rows, length, -1, self.head_width)), (0, 2, 1, 3))

    def _with_positions(
        self, values: Tensor, gain: Tensor | None, tables: tuple[Tensor, ...], rows: int, length: int
    ) -> Tensor:
        """Splits queries or keys by head, and applies their norm and the rotary embedding."""
        dtype = values.dtype
        if gain is not None:
            values = ops.cast(self.norm(ops.reshape(values, (-1, self.head_width)), gain, None), dtype)
        values = self._by_head(values, rows, length)
        if not self.rotary:
            return values
        _, cosines, sines, quarter_turn = tables
        turned = self.matmul(ops.reshape(values, (-1, self.head_width)), quarter_turn)
        return values * cosines + ops.reshape(turned, values.shape) * sines

    def _feed(self, inputs: Tensor, named: dict[str, Tensor]) -> Tensor:
        up = self._linear(inputs, named, "up")
        if self.rotary:
            gate = self._linear(inputs, named, "gate")
            return self._linear(gate * ops.sigmoid(gate) * up, named, "down")
        # GELU's tanh form, since (1 + tanh(x)) / 2 is sigmoid(2x).
        return self._linear(up * ops.sigmoid(up * (up * up * (0.044715 * _GELU) + _GELU)), named, "down")

    def _linear(self, inputs: Tensor, named: dict[str, Tensor], name: str) -> Tensor:
        outputs, bias = self.matmul(ops.cast(inputs, named[name].dtype), named[name]), named.get(name + "_bias")
        return outputs if bias is None else ops.bias_add(outputs, bias)


class Norm(nn.Cell):
    """LayerNorm of a matrix's rows or, without a bias, RMSNorm."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.epsilon = config.epsilon
        self.layer_norm = ops.LayerNorm(1, 1, config.epsilon)

    def construct(self, values: Tensor, gain: Tensor, bias: Tensor | None) -> Tensor:
        values = ops.cast(values, mindspore.float32)
        if bias is None:
            return values * ops.rsqrt(ops.mean(values * values, 1, True) + self.epsilon) * gain
        return self.layer_norm(values, gain, bias)[0]


class Head(nn.Cell):
    """-ln P of each target, from the last layer's output at the token before it."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.norm, self.matmul = Norm(config), ops.MatMul(transpose_b=True)

    def construct(self, stream: Tensor, targets: Tensor, head: Tensor, gain: Tensor, bias: Tensor | None) -> Tensor:
        log_probabilities = ops.log_softmax(self.logits(stream, head, gain, bias), -1)
        return -ops.reshape(ops.gather_elements(log_probabilities, 1, ops.reshape(targets, (-1, 1))), (-1,))

    def logits(self, stream: Tensor, head: Tensor, gain: Tensor, bias: Tensor | None) -> Tensor:
        return ops.cast(self.matmul(ops.cast(self.norm(stream, gain, bias), head.dtype), head), mindspore.float32)


def random_weights(config: DecoderConfig, seed: int = 0) -> dict[str, np.ndarray]:
    """Initial weights for training, drawn as in GPT-2."""
    generator, weights = np.random.default_rng(seed), {}
    for name, shape in config.shapes().items():
        if len(shape) == 1:
            weights[name] = np.full(shape, name.endswith("_norm"), np.float32)
        else:
            spread = 0.02 / math.sqrt(2 * config.layers if name.endswith(("merge", "down")) else 1)
            weights[name] = generator.standard_normal(shape, np.float32) * spread
    return weights


def position_tables(config: DecoderConfig, length: int, dtype: mindspore.dtype.Type) -> tuple[Tensor, ...]:
    """The causal mask and, for rotary positions, cosines, sines and the matrix that turns each pair by 90 degrees."""
    mask = on_device(np.triu(np.full((length, length), _MASKED), 1).ravel(), mindspore.float32)
    if not config.rotary:
        return (mask,)
    half = config.head_width // 2
    speeds = config.rope_theta ** (-np.arange(half) / half)
    if config.rope_scaling:
        factor, slow, fast = config.rope_scaling
        speeds *= np.interp(speeds / (2 * np.pi), [slow, fast], [1 / factor, 1])
    angles = np.tile(np.outer(np.arange(length), speeds), 2)
    quarter_turn = np.eye(2 * half, k=half) - np.eye(2 * half, k=-half)
    return (mask, *(on_device(table, dtype) for table in (np.cos(angles), np.sin(angles), quarter_turn)))


def on_device(values: np.ndarray, dtype: mindspore.dtype.Type) -> Tensor:
    """Copies values to the device. A tensor made from NumPy stays on the host, but an operator's result does not."""
    return ops.cast(ops.mul(Tensor.from_numpy(np.require(values, np.float32, ["C", "W"])), 1.0), dtype)
