"""Reads and checks the folder of a GPT-2, Llama or Qwen model, without importing MindSpore.

`read_config` parses config.json, and refuses by name any option that our network does not implement. `read_checkpoint`
converts the tensors from the names and layouts of transformers to those of `DecoderConfig.shapes`.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.models.weights import WEIGHTS, read_weights

FAMILIES = ("gpt2", "llama", "qwen2", "qwen3")
# Options that change the arithmetic, with the values that we support. The first is the default.
_FOR_ALL: dict[str, list[Any]] = {"quantization_config": [None], "auto_map": [None], "is_encoder_decoder": [False]}
_FOR_GPT2: dict[str, list[Any]] = {
    "activation_function": ["gelu_new", "gelu_pytorch_tanh", "gelu_fast"],
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "add_cross_attention": [False],
}
_FOR_LLAMA: dict[str, list[Any]] = {
    "hidden_act": ["silu", "swish"],
    "use_sliding_window": [False, None],
    "rope_interleaved": [False],
    "partial_rotary_factor": [1, None],
}

_GPT2 = {
    "wte": "embedding",
    "wpe": "positions",
    "ln_f": "last_norm",
    "lm_head": "head",
    "ln_1": "attention_norm",
    "attn.c_attn": "query key value",
    "attn.c_proj": "merge",
    "ln_2": "feed_norm",
    "mlp.c_fc": "up",
    "mlp.c_proj": "down",
}
_LLAMA = {
    "embed_tokens": "embedding",
    "norm": "last_norm",
    "lm_head": "head",
    "input_layernorm": "attention_norm",
    "self_attn.q_proj": "query",
    "self_attn.k_proj": "key",
    "self_attn.v_proj": "value",
    "self_attn.o_proj": "merge",
    "self_attn.q_norm": "query_norm",
    "self_attn.k_norm": "key_norm",
    "post_attention_layernorm": "feed_norm",
    "mlp.gate_proj": "gate",
    "mlp.up_proj": "up",
    "mlp.down_proj": "down",
}
_NAME = re.compile(r"(?:transformer\.|model\.)?(?:(?:h|layers)\.(\d+\.))?(.+)\.(weight|bias)")
_CONSTANTS = (".attn.bias", ".attn.masked_bias", "rotary_emb.inv_freq")  # older checkpoints store masks and angles


class Unsupported(ValueError):
    """The checkpoint cannot be used, and the message says which part of it."""


@dataclass(frozen=True)
class DecoderConfig:
    """`gpt2` has learnt positions, LayerNorm and GELU; the others have rotary positions, RMSNorm and SwiGLU."""

    family: str
    vocabulary: int
    layers: int
    width: int
    inner: int  # the width inside the feed-forward part
    heads: int
    key_heads: int
    head_width: int
    positions: int
    epsilon: float = 1e-5
    rope_theta: float = 10_000.0
    rope_scaling: tuple[float, float, float] | None = None  # see `_rope_scaling`
    tied: bool = True  # the embedding gives the logits too
    biased: tuple[str, ...] = ()  # the matrices that have a bias

    @property
    def rotary(self) -> bool:
        return self.family != "gpt2"

    def block_shapes(self) -> dict[str, tuple[int, ...]]:
        """The weights of one layer. A matrix has a row for each of its inputs."""
        queries, keys = self.heads * self.head_width, self.key_heads * self.head_width
        shapes: dict[str, tuple[int, ...]] = {
            "query": (self.width, queries),
            "key": (self.width, keys),
            "value": (self.width, keys),
            "merge": (queries, self.width),
            "up": (self.width, self.inner),
            "down": (self.inner, self.width),
        }
        shapes |= {"gate": shapes["up"]} if self.rotary else {}
        shapes |= {f"{name}_bias": shapes[name][1:] for name in self.biased}
        shapes |= self._norm("attention_norm") | self._norm("feed_norm")
        return shapes | dict.fromkeys(["query_norm", "key_norm"] * (self.family == "qwen3"), (self.head_width,))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """All weights. Those of a layer have its number in front, as in `0.query`."""
        shapes: dict[str, tuple[int, ...]] = {"embedding": (self.vocabulary, self.width), **self._norm("last_norm")}
        shapes |= {} if self.rotary else {"positions": (self.positions, self.width)}
        shapes |= {} if self.tied else {"head": shapes["embedding"]}
        block = self.block_shapes()
        return shapes | {f"{layer}.{name}": block[name] for layer in range(self.layers) for name in block}

    def _norm(self, name: str) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys([name] if self.rotary else [name, f"{name}_bias"], (self.width,))


def read_config(folder: Path) -> DecoderConfig:
    try:
        given = json.loads((folder / "config.json").read_bytes())
        family = given.get("model_type")
        if family not in FAMILIES:
            raise Unsupported(f"its model_type is {family}, and only {', '.join(FAMILIES)} are supported")
        for name in given.get("architectures") or []:
            if not name.endswith(("ForCausalLM", "LMHeadModel")):
                raise Unsupported(f"its architecture is {name}, which is no causal language model")
        for name, values in (_FOR_ALL | (_FOR_GPT2 if family == "gpt2" else _FOR_LLAMA)).items():
            if given.get(name, values[0]) not in values:
                raise Unsupported(f"its config.json sets {name} to {json.dumps(given[name])}, which is not supported")
        return _gpt2(given) if family == "gpt2" else _llama(family, given)
    except Unsupported:
        raise
    except KeyError as error:
        raise Unsupported(f"its config.json has no {error}") from None
    except (ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise Unsupported(f"its config.json cannot be read: {error}") from None


def check_checkpoint(folder: Path, config: DecoderConfig) -> None:
    """Checks, from the files' headers alone, that every weight is there in the right shape, and that no other is."""
    from safetensors import SafetensorError, safe_open

    missing = config.shapes()
    allowed = missing | {"head": missing["embedding"]}  # a tied one is often stored too
    for path in sorted(folder.glob(WEIGHTS)):
        try:
            with safe_open(path, "numpy") as file:
                headers = {name: file.get_slice(name) for name in file.offset_keys()}
                tensors = {name: (header.get_shape(), header.get_dtype()) for name, header in headers.items()}
        except SafetensorError as error:
            raise Unsupported(f"{path.name} is damaged or cut short ({error}); fetch it again") from None
        for name, (shape, kind) in tensors.items():
            for ours, values in _converted(config, name, np.broadcast_to(0, shape)):
                if kind not in ("F32", "F16", "BF16"):
                    raise Unsupported(f"its tensor {name} has the type {kind}, which is not supported")
                if allowed.pop(ours, None) != values.shape:
                    raise Unsupported(
                        f"its tensor {name}, of shape {shape}, is stored twice or not as config.json says"
                    )
                missing.pop(ours, None)
    if missing:
        raise Unsupported(f"it lacks {len(missing)} of its tensors, such as {min(missing)}; is a file missing?")


def read_checkpoint(folder: Path, config: DecoderConfig) -> Iterator[tuple[str, np.ndarray]]:
    for name, values in read_weights(folder):
        yield from _converted(config, name, values)


def _gpt2(given: dict[str, Any]) -> DecoderConfig:
    width, heads = int(given["n_embd"]), int(given["n_head"])
    return DecoderConfig(
        family="gpt2",
        vocabulary=int(given["vocab_size"]),
        layers=int(given["n_layer"]),
        width=width,
        inner=int(given.get("n_inner") or 4 * width),
        heads=heads,
        key_heads=heads,
        head_width=width // heads,
        positions=int(given.get("n_positions", 1024)),
        epsilon=float(given.get("layer_norm_epsilon", 1e-5)),
        tied=given.get("tie_word_embeddings", True),
        biased=("query", "key", "value", "merge", "up", "down"),
    )


def _llama(family: str, given: dict[str, Any]) -> DecoderConfig:
    theta = given.get("rope_theta", 10_000)
    scaling = None
    for name in ("rope_scaling", "rope_parameters"):  # transformers 5 writes the second
        rope = given.get(name) or {}
        kind = rope.get("rope_type", rope.get("type", "default"))
        if kind not in ("default", "llama3") or rope.get("partial_rotary_factor", 1) != 1:
            raise Unsupported(f"its config.json sets {name} to {json.dumps(rope)}, which is not supported")
        theta = rope.get("rope_theta", theta)
        scaling = _rope_scaling(rope) if kind == "llama3" else scaling
    if others := set(given.get("layer_types") or []) - {"full_attention"}:
        raise Unsupported(f"its config.json has {min(others)} in layer_types, which is not supported")
    width, heads = int(given["hidden_size"]), int(given["num_attention_heads"])
    attention = ("query", "key", "value", "merge") if given.get("attention_bias") else ()
    feed = ("gate", "up", "down") if given.get("mlp_bias") else ()
    return DecoderConfig(
        family=family,
        vocabulary=int(given["vocab_size"]),
        layers=int(given["num_hidden_layers"]),
        width=width,
        inner=int(given["intermediate_size"]),
        heads=heads,
        key_heads=int(given.get("num_key_value_heads") or heads),
        head_width=int(given.get("head_dim") or (128 if family == "qwen3" else width // heads)),
        positions=int(given.get("max_position_embeddings", 2048)),
        epsilon=float(given.get("rms_norm_eps", 1e-6)),
        rope_theta=float(theta),
        rope_scaling=scaling,
        tied=given.get("tie_word_embeddings", False),
        biased=("query", "key", "value") if family == "qwen2" else attention + feed,
    )


def _rope_scaling(rope: dict[str, Any]) -> tuple[float, float, float]:
    """Llama 3.1's RoPE scaling: the factor, and the frequencies below which it applies fully and above which not at
    all.
    """
    length = rope["original_max_position_embeddings"]
    return float(rope["factor"]), rope["low_freq_factor"] / length, rope["high_freq_factor"] / length


def _converted(config: DecoderConfig, name: str, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if name.endswith(_CONSTANTS):
        return
    match, names = _NAME.fullmatch(name), _LLAMA if config.rotary else _GPT2
    if not match or match[2] not in names:
        raise Unsupported(f"its tensor {name} is no part of a {config.family} network")
    layer, parts, suffix = match[1] or "", names[match[2]].split(), "_bias" * (match[3] == "bias")
    values = values.T if layer and config.rotary else values  # GPT-2 alone stores a row for each input
    for part, some in zip(parts, np.array_split(values, len(parts), -1), strict=True):
        yield layer + part + suffix, some
