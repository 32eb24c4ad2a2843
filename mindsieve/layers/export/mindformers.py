"""Writes the MindFormers settings that read a version. Users merge them into their model's own YAML file.

Each Megatron file is weighted by its tokens, so that every token is equally likely. The loader cuts its own windows and
repeats a file that is shorter than one, and many such files can make it fail.
"""

import json
from typing import Any

from mindsieve.formats.mindrecord import padding_values
from mindsieve.io.hashing import key_of
from mindsieve.workspace.versions import TRAIN, VALIDATION, counts_of, files_ending

_COLUMNS = {"shifted": ["input_ids", "labels", "loss_mask", "position_ids"], "legacy": ["input_ids", "labels"]}
_SEED = 1234


def settings_files(manifest: dict[str, Any], folder: str) -> dict[str, str]:
    """YAML by file name, for each format that has files. `folder` is how the trainer reaches the version."""
    export, tokenizer, files = manifest["recipe"]["export"], manifest["models"].get("tokenizer"), {}
    for name, suffix, loader in (("mindrecord", ".mindrecord", _mindrecord), ("megatron", ".bin", _megatron)):
        if not files_ending(manifest, suffix):
            continue
        is_legacy = name == "mindrecord" and export.get("layout") == "legacy"
        lines = [
            f"# Reads version {manifest['version']:05d}. Merge it into the model's settings.",
            "# Relative paths start in the folder that holds the version; `mindsieve mindformers` prints full ones.",
            f"use_legacy: {json.dumps(is_legacy)}",
        ]
        if name == "mindrecord":
            rows = counts_of(manifest)["rows"]
            lines.append(f"# Each of the {rows} rows is read once if the data-parallel ranks divide that number.")
        for split, key in ((TRAIN, "train_dataset"), (VALIDATION, "eval_dataset")):
            if files_ending(manifest, suffix, split):
                columns = _COLUMNS["legacy" if is_legacy else "shifted"]
                dataset = loader(manifest, folder, split, columns) | {"input_columns": columns}
                dataset |= {"construct_args_key": columns, "drop_remainder": True, "seed": _SEED}
                lines += [f"{key}: &{key}", *_yaml(dataset, "  ")]
                lines += [f"{key}_task:", "  type: CausalLanguageModelDataset", f"  dataset_config: *{key}"]
        model = {"seq_length": export["seq_length"], "pad_token_id": tokenizer["pad_id"]}
        lines += _yaml({"model": {"model_config": model}}, "")
        lines.append(f"    # vocab_size must be at least {tokenizer['size']}")
        files[f"mindformers/{name}.yaml"] = "\n".join(lines) + "\n"
    return files


def _mindrecord(manifest: dict[str, Any], folder: str, split: str, columns: list[str]) -> dict[str, Any]:
    export, within = manifest["recipe"]["export"], "" if split == TRAIN else f"/{split}"
    loader = {"type": "MindDataset", "dataset_dir": f"{folder}{within}/mindrecord", "shuffle": split == TRAIN}
    if export.get("packing") != "documents":
        return {"data_loader": loader}
    pad_values = padding_values(export["layout"], manifest["models"]["tokenizer"]["pad_id"])
    # With this divisor and remainder, a batch is padded to its longest row and no further.
    padding = {"pad_token_id": [pad_values[name] for name in columns], "divisor": 1, "remainder": 1}
    return {"data_loader": loader, "dynamic_batch": True, **padding}


def _megatron(manifest: dict[str, Any], folder: str, split: str, columns: list[str]) -> dict[str, Any]:
    length, tokenizer = manifest["recipe"]["export"]["seq_length"], manifest["models"]["tokenizer"]
    parts = {name: manifest["files"][name] for name in files_ending(manifest, ".bin", split)}
    config = {
        "seed": _SEED,
        "split": "1, 0, 0",
        "seq_length": length,
        "eod": tokenizer["eod_id"],
        "pad": -1,
        "eod_mask_loss": True,
        "reset_position_ids": True,
        "reset_attention_mask": False,
        "create_attention_mask": False,
        "create_compressed_eod_mask": False,
        # Without this, the loader writes into the version. It finds its cache by path, so the name has a content hash.
        "path_to_cache": f"megatron-cache/{manifest['version']:05d}-{key_of(parts)[:8]}",
        "data_path": [
            entry
            for name, file in parts.items()
            for entry in (str(file["bytes"] * 8 // tokenizer["token_bits"]), f"{folder}/{name.removesuffix('.bin')}")
        ],
    }
    # One epoch, rounded up. With slightly less, the loader can draw more from a part than it has prepared, and fails.
    sizes = [-(-counts_of(manifest, split)["tokens"] // length), 0, 0]
    kind = {"type": "BlendedMegatronDatasetDataLoader", "datasets_type": "GPTDataset"}
    return {"data_loader": kind | {"sizes": sizes, "config": config}}


def _yaml(settings: dict[str, Any], indent: str) -> list[str]:
    lines = []
    for key, value in settings.items():
        if isinstance(value, dict):
            lines += [f"{indent}{key}:", *_yaml(value, f"{indent}  ")]
        elif key == "data_path":
            lines += [f"{indent}{key}:", *(f"{indent}  - {json.dumps(each, ensure_ascii=False)}" for each in value)]
        else:
            lines.append(f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}")
    return lines
