"""What a checkpoint's config.json says about its network. An option that the network lacks is refused by name."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FAMILIES = ("gpt2", "llama", "qwen2", "qwen3")
# Options that change the arithmetic, with the values that the network computes. A missing one has the first.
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


class Unsupported(ValueError):
    """Its message says what of the checkpoint cannot be used."""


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
    rope_stretch: tuple[float, float, float] | None = None  # see `_stretch`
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
    stretch = None
    for name in ("rope_scaling", "rope_parameters"):  # transformers 5 writes the second
        rope = given.get(name) or {}
        kind = rope.get("rope_type", rope.get("type", "default"))
        if kind not in ("default", "llama3") or rope.get("partial_rotary_factor", 1) != 1:
            raise Unsupported(f"its config.json sets {name} to {json.dumps(rope)}, which is not supported")
        theta = rope.get("rope_theta", theta)
        stretch = _stretch(rope) if kind == "llama3" else stretch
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
        rope_stretch=stretch,
        tied=given.get("tie_word_embeddings", False),
        biased=("query", "key", "value") if family == "qwen2" else attention + feed,
    )


def _stretch(rope: dict[str, Any]) -> tuple[float, float, float]:
    """Llama 3.1's factor, the turns a token under which it slows a rotation fully, and those over which not at all."""
    length = rope["original_max_position_embeddings"]
    return float(rope["factor"]), rope["low_freq_factor"] / length, rope["high_freq_factor"] / length
