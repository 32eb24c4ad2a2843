"""Fits a bigram model for each language of a reference corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mindsieve.config.errors import RunFailed
from mindsieve.engine.groups import labels
from mindsieve.engine.text_samples import sample_text, size_of
from mindsieve.io.hashing import digest_of
from mindsieve.layers.ppl import bigrams
from mindsieve.layers.ppl.ngram_scorer import ANY_LANGUAGE, LEAST_BYTES, reference_file
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard


def train_ngram(workspace: Workspace, shards: Sequence[Shard], sample_mb: float, folder: Path) -> dict[str, Any]:
    """Writes a model file for each language, and returns the report."""
    hashes, sizes, notes = {}, {}, []
    found = {code for shard in shards for code in labels(open_documents(workspace, shard), "lang").unique().to_pylist()}
    for code in sorted(found):
        language = code or ANY_LANGUAGE
        texts = sample_text(workspace, shards, code, int(sample_mb * 1e6))["text"].combine_chunks()
        if size_of(texts) < LEAST_BYTES:
            notes.append(
                f"No model for {language}: it has {size_of(texts):,} bytes of text, and needs {LEAST_BYTES:,}."
            )
            continue
        bigrams.fit(texts, path := reference_file(folder, language))
        hashes[language], sizes[language] = digest_of(path), size_of(texts)
    if not hashes:
        raise RunFailed(" ".join(notes) or "no document is kept, so there is nothing to fit")
    return {"use": "ppl.ngram", "hash": hashes, "trained_bytes": sizes, "notes": notes}
