"""Tiny random checkpoints as transformers saves them, and what they compute, in plain NumPy."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer

WIDTH, INNER, HEADS, KEY_HEADS, LAYERS, THETA = 24, 40, 4, 2, 2, 500.0


def byte_tokenizer(merges=()):
    """A byte-level one. Without merges, it cuts Chinese characters into bytes."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    letter = {byte: chr(byte) for byte in shown} | {byte: chr(256 + at) for at, byte in enumerate(hidden)}
    spelt = ["".join(letter[byte] for byte in text.encode()) for text in merges]
    pairs = list(dict.fromkeys((word[:end], word[end]) for word in spelt for end in range(1, len(word))))
    entries = [*(letter[byte] for byte in range(256)), *("".join(pair) for pair in pairs), "<|endoftext|>"]
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    model = {"type": "BPE", "vocab": {entry: at for at, entry in enumerate(entries)}, "merges": pairs}
    tokenizer = Tokenizer.from_str(json.dumps({"model": model, "pre_tokenizer": level, "decoder": level}))
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def tiny_checkpoint(folder, family="qwen2", tokenizer=None, files=1, kind=np.float32, change=None, **options):
    """Returns the tensors. `change` edits them before they are saved, and `options` go into config.json."""
    tokenizer = tokenizer or byte_tokenizer()
    size, rng = tokenizer.compile().get_vocab_size(), np.random.default_rng(0)
    config, shapes = (_gpt2 if family == "gpt2" else _llama)(family, size)
    tensors = {name: rng.normal("norm" in name or "ln_" in name, 0.25, shape) for name, shape in shapes.items()}
    tensors = {name: values.astype(kind) for name, values in tensors.items()}
    if change:
        change(tensors)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        name = "model.safetensors" if files == 1 else f"model-{number + 1:05}-of-{files:05}.safetensors"
        save_file(dict(list(tensors.items())[number::files]), folder / name)
    (folder / "config.json").write_text(json.dumps({"model_type": family, "vocab_size": size} | config | options))
    (folder / "tokenizer.json").write_text(tokenizer.to_str())
    return {name: values.astype(float) for name, values in tensors.items()}


def _gpt2(family, size):
    shapes = {"wte.weight": (size, WIDTH), "wpe.weight": (512, WIDTH), "ln_f.weight": WIDTH, "ln_f.bias": WIDTH}
    parts = {"ln_1": (WIDTH,), "attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH)}
    parts |= {"ln_2": (WIDTH,), "mlp.c_fc": (WIDTH, INNER), "mlp.c_proj": (INNER, WIDTH)}
    for layer in range(LAYERS):
        for name, shape in parts.items():
            shapes |= {f"h.{layer}.{name}.weight": shape, f"h.{layer}.{name}.bias": shape[-1]}
    return {"n_embd": WIDTH, "n_inner": INNER, "n_head": HEADS, "n_layer": LAYERS, "n_positions": 512}, shapes


def _llama(family, size):
    head = 8 if family == "qwen3" else WIDTH // HEADS
    queries, keys = HEADS * head, KEY_HEADS * head
    parts = {"input_layernorm.weight": WIDTH, "post_attention_layernorm.weight": WIDTH}
    for name, rows in {"q": queries, "k": keys, "v": keys}.items():
        parts[f"self_attn.{name}_proj.weight"] = (rows, WIDTH)
        parts |= {f"self_attn.{name}_proj.bias": rows} if family == "qwen2" else {}
        parts |= {f"self_attn.{name}_norm.weight": head} if family == "qwen3" and name != "v" else {}
    parts |= {"self_attn.o_proj.weight": (WIDTH, queries), "mlp.down_proj.weight": (WIDTH, INNER)}
    parts |= {"mlp.gate_proj.weight": (INNER, WIDTH), "mlp.up_proj.weight": (INNER, WIDTH)}
    shapes = {"model.embed_tokens.weight": (size, WIDTH), "model.norm.weight": WIDTH}
    shapes |= {f"model.layers.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in parts.items()}
    shapes |= {"lm_head.weight": (size, WIDTH)} if family == "llama" else {}
    config = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_hidden_layers": LAYERS, "head_dim": head}
    config |= {"num_attention_heads": HEADS, "num_key_value_heads": KEY_HEADS, "rms_norm_eps": 1e-5}
    return config | {"rope_theta": THETA, "tie_word_embeddings": family != "llama"}, shapes


def plain_losses(tensors, ids):
    """-ln P of each token but the first."""
    logits = (_gpt2_logits if "wte.weight" in tensors else _llama_logits)(tensors, ids[:-1])
    return np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), ids[1:]]


def _attend(query, key, value):
    """All are [token, head, width]."""
    key, value = (each.repeat(HEADS // each.shape[1], 1) for each in (key, value))
    shares = np.tril(np.exp(np.einsum("ihw,jhw->hij", query, key) / np.sqrt(query.shape[2])))
    return np.einsum("hij,jhw->ihw", shares / shares.sum(2, keepdims=True), value).reshape(len(query), -1)


def _gpt2_logits(tensors, ids):
    def linear(x, name):
        return x @ tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    x = tensors["wte.weight"][ids] + tensors["wpe.weight"][: len(ids)]
    for at in (f"h.{layer}" for layer in range(LAYERS)):
        three = linear(norm(x, f"{at}.ln_1"), f"{at}.attn.c_attn").reshape(len(x), 3 * HEADS, -1)
        x = x + linear(_attend(*np.split(three, 3, 1)), f"{at}.attn.c_proj")
        up = linear(norm(x, f"{at}.ln_2"), f"{at}.mlp.c_fc")
        x = x + linear(up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3))), f"{at}.mlp.c_proj")
    return norm(x, "ln_f") @ tensors["wte.weight"].T


def _llama_logits(tensors, ids):
    def linear(x, name):
        return x @ tensors[f"{name}_proj.weight"].T + tensors.get(f"{name}_proj.bias", 0)

    def norm(x, name):
        gain = tensors.get(f"{name}.weight")
        return x if gain is None else x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * gain

    def rotated(x):
        half = x.shape[2] // 2
        angles = np.arange(len(x))[:, None, None] / THETA ** (np.arange(half) / half)
        pairs = (x[..., :half] + 1j * x[..., half:]) * np.exp(1j * angles)
        return np.concatenate([pairs.real, pairs.imag], 2)

    x = tensors["model.embed_tokens.weight"][ids]
    for at in (f"model.layers.{layer}" for layer in range(LAYERS)):
        normed, own = norm(x, f"{at}.input_layernorm"), f"{at}.self_attn"
        query, key, value = (
            norm(linear(normed, f"{own}.{name}").reshape(len(x), heads, -1), f"{own}.{name}_norm")
            for name, heads in zip("qkv", (HEADS, KEY_HEADS, KEY_HEADS), strict=True)
        )
        x = x + linear(_attend(rotated(query), rotated(key), value), f"{own}.o")
        normed = norm(x, f"{at}.post_attention_layernorm")
        gate = linear(normed, f"{at}.mlp.gate")
        x = x + linear(gate / (1 + np.exp(-gate)) * linear(normed, f"{at}.mlp.up"), f"{at}.mlp.down")
    return norm(x, "model.norm") @ tensors.get("lm_head.weight", tensors["model.embed_tokens.weight"]).T
