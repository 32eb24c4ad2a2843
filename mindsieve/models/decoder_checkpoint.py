"""Takes a checkpoint's tensors from the names and layouts of transformers to those of `DecoderConfig.shapes`."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mindsieve.models.decoder_config import DecoderConfig, Unsupported
from mindsieve.models.weights import WEIGHTS, read_weights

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


def read_checkpoint(folder: Path, config: DecoderConfig) -> Iterator[tuple[str, np.ndarray]]:
    for name, values in read_weights(folder):
        yield from _converted(config, name, values)


def check_checkpoint(folder: Path, config: DecoderConfig) -> None:
    """From the files' headers alone: every weight must be there, at its size, and no other."""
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
