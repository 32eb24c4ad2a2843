"""Finds the earlier documents that hold some of each one in a shard. The index proposes, and the vectors decide."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import xxhash

from mindsieve.documents import Documents
from mindsieve.engine.groups import labels
from mindsieve.layers.dedup.semantic.index import ChunkIndex
from mindsieve.layers.dedup.semantic.layer import Semantic
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.shard import ROW_BITS, Shard

MATCHES = "matches.npy"  # in the documents' order
MATCH = np.dtype([("document", np.int64), ("partner", np.int64), ("share", np.float64)])
_MOST_PARTNERS = 8
_SLACK = 0.2  # a chunk that matches a passage is further from the indexed chunks, which are cut elsewhere


def members_of(layer: Semantic, documents: Documents) -> np.ndarray:
    """The compared documents, as an index lists them. The script tells languages apart where no layer has."""
    languages = np.zeros(len(documents), np.int64)
    for column in () if layer.settings.translations else ("lang", "semantic_script"):
        names = pc.dictionary_encode(labels(documents, column))
        hashes = [xxhash.xxh32_intdigest(name.encode()) for name in names.dictionary.to_pylist()]
        languages = languages * 31 + np.array(hashes, np.int64)[names.indices.to_numpy()]
    references = documents.rows.astype(np.int64) | documents.shard_number << ROW_BITS
    return np.stack([references, languages])


def search(
    layer: Semantic, shard: Shard, indexes: Sequence[str], shards: dict[int, Shard], workspace: Workspace, folder: Path
) -> JobResult:
    vectors, documents = layer.vectors(workspace, shards), layer.compared(open_documents(workspace, shard))
    opened, matches = [ChunkIndex(workspace.store / name) for name in indexes], []
    members = members_of(layer, documents).T.tolist()
    for (document, language), similarity in zip(members, layer.similarities(documents), strict=True):
        chunks = vectors.of(document).chunks()
        found = [index.neighbours(chunks, document, language) for index in opened]
        cosines, references = (np.hstack(arrays) for arrays in zip(*found, strict=True))
        for partner in _likeliest(cosines - (similarity - _SLACK), references):
            if share := vectors.of(partner).share_of(chunks, similarity):
                matches.append((document, partner, share))
    np.save(folder / MATCHES, np.array(matches, MATCH))
    return JobResult(shard.live_count, shard.live_count)


def _likeliest(margins: np.ndarray, references: np.ndarray) -> list[int]:
    """The documents with the most votes. A chunk's vote for a document is its best margin there."""
    chunks, places = np.nonzero((margins > 0) & (references >= 0))
    partners, owners = np.unique(references[chunks, places], return_inverse=True)
    _, best = np.unique(owners * len(margins) + chunks, return_index=True)  # an index lists the nearest first
    votes = np.bincount(owners[best], margins[chunks, places][best], len(partners))
    return list(partners[np.argsort(-votes, kind="stable")[:_MOST_PARTNERS]].tolist())
