"""Trains a tokenizer on a workspace's cleaned text, and measures it on text that it has not seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from tokenizers import Tokenizer

from mindsieve.config.errors import RunFailed
from mindsieve.config.export import ExportSettings
from mindsieve.engine.text_samples import sample_text, size_of
from mindsieve.formats.bpe import trained_json
from mindsieve.formats.tokenizer_files import resolve_tokenizer
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

_HELD_OUT_EVERY = 20


def train_tokenizer(
    workspace: Workspace, shards: Sequence[Shard], settings: ExportSettings, folder: Path
) -> dict[str, Any]:
    """Writes `tokenizer.json`, and returns the report."""
    sample = sample_text(workspace, shards, None, int(settings.sample_mb * 1e6))
    if len(sample) < _HELD_OUT_EVERY:
        raise RunFailed(f"only {len(sample)} documents are kept, which is too few to train a tokenizer on")
    is_held_out = np.arange(len(sample)) % _HELD_OUT_EVERY == 0
    seen, held_out = sample["text"].filter(~is_held_out), sample.filter(is_held_out)
    json, vocabulary = resolve_tokenizer(trained_json(settings, seen.to_pylist()).encode(), settings)
    (folder / "tokenizer.json").write_bytes(json)

    compiled, bytes_per_token = Tokenizer.from_str(json.decode()).compile(), {}
    for language in sorted(pc.unique(held_out["lang"]).to_pylist()):
        texts = held_out["text"].filter(pc.equal(held_out["lang"], language))
        tokens = sum(len(compiled.encode(text, encode_special_tokens=True).ids) for text in texts.to_pylist())
        bytes_per_token[language or "any"] = round(size_of(texts) / tokens, 3)
    notes = [f"The text gave {vocabulary.size:,} of the {settings.vocab_size:,} entries; more text would give more."]
    return {
        "use": "export.tokenizer",
        "hash": vocabulary.digest,
        "entries": vocabulary.size,
        "trained_bytes": size_of(seen),
        "bytes_per_token": bytes_per_token,
        "notes": notes * (vocabulary.size < settings.vocab_size),
    }
