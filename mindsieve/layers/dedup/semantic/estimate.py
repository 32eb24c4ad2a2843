"""Estimates the similarity for a model whose range of cosines is not known, from how alike it finds any two texts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mindsieve.layers.dedup.semantic.layer import Semantic
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.shard import ROW_BITS, Shard

# How far it lies from the usual cosine towards 1: a little further than the default model's own similarities do.
_LATIN, _OTHER = 0.78, 0.84
_LEAST_DOCUMENTS, _MOST_DOCUMENTS = 30, 20_000  # of a script


def estimate(layer: Semantic, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> JobResult:
    """Its facts have a similarity for each script with enough documents. The more alike those are, the higher it is."""
    vectors = layer.vectors(workspace, {shard.number: shard for shard in shards})
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(layer.width))
    counts: Counter[str] = Counter()
    for shard in shards:
        documents = layer.compared(open_documents(workspace, shard))
        for row, script in zip(documents.rows.tolist(), documents.values("semantic_script"), strict=True):
            if counts[script] < _MOST_DOCUMENTS:
                chunks = vectors.of(row | shard.number << ROW_BITS).chunks()
                sums[script] += chunks[len(chunks) // 2]
                counts[script] += 1
    found = {}
    for script, count in counts.items():
        if count >= _LEAST_DOCUMENTS:
            usual = (sums[script] @ sums[script] - count) / (count * (count - 1))  # the mean over all pairs
            found[script] = round(float(usual + (_LATIN if script == "latin" else _OTHER) * (1 - usual)), 4)
    return JobResult(counts.total(), counts.total(), facts=found)
