"""Reads and checks the folder of a BERT-family embedding model. It needs no MindSpore, and runs nothing from there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.models.model_tokenizer import TOKENIZER_FILES, read_tokenizer
from mindsieve.models.weights import WEIGHTS, read_json

NEEDED = ("config.json", WEIGHTS)
OPTIONAL = (*TOKENIZER_FILES, "modules.json", "sentence_bert_config.json", "*_Pooling/config.json")
_OLD_POOLING_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}  # alike but for length


@dataclass(frozen=True)
class Layout:
    entries: int  # of the vocabulary
    width: int
    inner_width: int
    layers: int
    heads: int
    epsilon: float
    positions: int
    token_types: int
    first_position: int  # RoBERTa's start after its pad id
    max_tokens: int
    pooling: str  # "cls" or "mean"
    lower_case: bool


def check_model(folder: Path) -> Layout:
    """Raises WrongCall for a model that cannot be run, without reading its weights."""
    try:
        layout = read_layout(folder)
        if (entries := read_tokenizer(folder).size) > layout.entries:
            raise ValueError(f"its tokenizer has {entries:,} ids, and its weights have {layout.entries:,}")
        stored = dict(_stored_shapes(folder))
        for name, shape in weight_shapes(layout).items():
            if stored.get(name) != shape:
                raise ValueError(f"its config.json calls for a weight {name} of shape {shape}, and it has none")
    except Exception as error:  # those of tokenizers and safetensors have no narrower base
        cause = f"{error} is missing from its settings" if isinstance(error, KeyError) else error
        raise WrongCall(f"cannot use {folder}: {cause}") from None
    return layout


def read_layout(folder: Path) -> Layout:
    config, sentences = read_json(folder / "config.json"), read_json(folder / "sentence_bert_config.json")
    if (kind := config.get("model_type")) not in ("bert", "roberta", "xlm-roberta"):
        raise ValueError(f"it is of type {kind}; name one of type bert, roberta or xlm-roberta")
    for name, usual in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
        if config.get(name, usual) != usual:
            raise ValueError(f"its {name} is {config[name]}, and only {usual} is supported")
    if config["hidden_size"] % config["num_attention_heads"]:
        raise ValueError("its hidden_size is no multiple of num_attention_heads")
    positions, first = config["max_position_embeddings"], 0 if kind == "bert" else config.get("pad_token_id", 1) + 1
    stated = sentences.get("max_seq_length") or read_json(folder / "tokenizer_config.json").get("model_max_length")
    return Layout(
        entries=config["vocab_size"],
        width=config["hidden_size"],
        inner_width=config["intermediate_size"],
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        epsilon=float(config.get("layer_norm_eps", 1e-12)),
        positions=positions,
        token_types=config.get("type_vocab_size", 2),
        first_position=first,
        max_tokens=int(min(stated or positions, positions - first)),
        pooling=_pooling(folder),
        lower_case=bool(sentences.get("do_lower_case")),
    )


def weight_shapes(layout: Layout) -> dict[str, list[int]]:
    width, inner = layout.width, layout.inner_width
    block = {f"attention.{name}": [width, width] for name in ("self.query", "self.key", "self.value", "output.dense")}
    block |= {"intermediate.dense": [inner, width], "output.dense": [width, inner]}
    block |= {"attention.output.LayerNorm": [width], "output.LayerNorm": [width]}
    parts = {f"encoder.layer.{at}.{name}": shape for at in range(layout.layers) for name, shape in block.items()}
    parts["embeddings.LayerNorm"] = [width]
    return {
        "embeddings.word_embeddings.weight": [layout.entries, width],
        "embeddings.position_embeddings.weight": [layout.positions, width],
        "embeddings.token_type_embeddings.weight": [layout.token_types, width],
        **{f"{name}.weight": shape for name, shape in parts.items()},
        **{f"{name}.bias": shape[:1] for name, shape in parts.items()},
    }


def plain_name(stored: str) -> str:
    """A weight's name without the prefix of checkpoints that have a head, and without TensorFlow's old spellings."""
    return re.sub(r"^(bert|roberta)\.", "", stored).replace(".gamma", ".weight").replace(".beta", ".bias")


def _stored_shapes(folder: Path) -> Iterator[tuple[str, list[int]]]:
    from safetensors import safe_open

    for path in folder.glob(WEIGHTS):
        with safe_open(path, "numpy") as file:
            yield from ((plain_name(name), file.get_slice(name).get_shape()) for name in file.offset_keys())


def _pooling(folder: Path) -> str:
    """The pooling mode. As in sentence-transformers, it is the mean unless a file says otherwise."""
    modes = ["mean"]
    for module in read_json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            stated = read_json(folder / module["path"] / "config.json")
            old = [name.removeprefix("pooling_mode_") for name in stated if "_mode_" in name and stated[name]]
            modes = [stated["pooling_mode"]] if "pooling_mode" in stated else old
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"it has a {kind} module, and only Transformer, Pooling and Normalize are supported")
    pooling = " and ".join(_OLD_POOLING_NAMES.get(str(mode), str(mode)) for mode in modes)
    if pooling not in ("cls", "mean"):
        raise ValueError(f"its pooling is {pooling or 'not stated'}, and only cls and mean are supported")
    return pooling
