"""The jobs that match embedded documents: the index proposes earlier partners, and the stored vectors decide."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.documents import Documents
from mindsieve.engine.groups import labels
from mindsieve.layer import Hit
from mindsieve.layers.dedup.semantic.chunk_index import ChunkIndex
from mindsieve.layers.dedup.semantic.embedder import Embedder
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.decisions import Decision, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard

MATCHES = "matches.npy"  # in the documents' order
MATCH = np.dtype([("document", np.int64), ("partner", np.int64), ("share", np.float64)])
_MOST_PARTNERS = 8
_SLACK = 0.2  # a chunk that matches a passage is further from the indexed chunks, which are cut elsewhere
REVIEW = "review.parquet"
REVIEW_COLUMNS = ["semantic_share", "semantic_flagged", "semantic_partner"]
# How far it lies from the usual cosine towards 1: a little further than the default model's own similarities do.
_LATIN, _OTHER = 0.78, 0.84
_LEAST_DOCUMENTS, _MOST_DOCUMENTS = 30, 20_000  # of a script


def members_of(embedder: Embedder, documents: Documents) -> np.ndarray:
    """The compared documents, as an index lists them. The script tells languages apart where no layer has."""
    languages = np.zeros(len(documents), np.int64)
    for column in () if embedder.settings.translations else ("lang", "semantic_script"):
        names = pc.dictionary_encode(labels(documents, column))
        hashes = [xxhash.xxh32_intdigest(name.encode()) for name in names.dictionary.to_pylist()]
        languages = languages * 31 + np.array(hashes, np.int64)[names.indices.to_numpy()]
    references = documents.rows.astype(np.int64) | documents.shard_number << ROW_BITS
    return np.stack([references, languages])


def search(
    embedder: Embedder,
    shard: Shard,
    indexes: Sequence[str],
    shards: dict[int, Shard],
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    vectors, documents = embedder.vectors(workspace, shards), embedder.compared(open_documents(workspace, shard))
    opened, matches = [ChunkIndex(workspace.store / name) for name in indexes], []
    members = members_of(embedder, documents).T.tolist()
    for (document, language), similarity in zip(members, embedder.similarities(documents), strict=True):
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


@dataclass(frozen=True, kw_only=True)
class Resolved(JobResult):
    flagged: int
    decisions: dict[int, Decision]  # by shard number


def resolve(
    embedder: Embedder,
    searched: Sequence[tuple[Shard, str]],
    shards: dict[int, Shard],
    workspace: Workspace,
    folder: Path,
) -> Resolved:
    """Goes through a crawl drop in order, and drops or flags each document by its best match among the kept ones.

    `searched` has each shard with the folder of its matches.
    """
    settings, vectors = embedder.settings, embedder.vectors(workspace, shards)
    limit = settings.drop_share or np.inf
    survivors: dict[int, np.ndarray] = {}  # by shard: the document that stands for each row, which is itself if kept
    decisions, flagged = {}, 0

    def standing_for(reference: int) -> int:
        own = survivors.get(reference >> ROW_BITS)
        return reference if own is None else int(own[reference & ROW_MASK])

    for shard, matches in searched:
        documents = open_documents(workspace, shard)
        live, rows = documents.rows, embedder.compared(documents).rows
        similarities = embedder.similarities(open_documents(workspace, shard, np.arange(shard.rows)))
        survivors[shard.number] = np.arange(shard.rows) | shard.number << ROW_BITS
        shares, partners = np.zeros(shard.rows), np.full(shard.rows, -1)
        for document, found in groupby(load_array(workspace.store / matches / MATCHES).tolist(), itemgetter(0)):
            row, known = document & ROW_MASK, {partner: share for _, partner, share in found}
            # Among many paraphrases of one text, the nearest can all be dropped ones.
            kept = sorted({standing_for(partner) for partner in known})
            for partner in set(kept) - set(known):
                known[partner] = vectors.of(partner).share_of(vectors.of(document).chunks(), similarities[row])
            partner = max(kept, key=known.__getitem__)
            shares[row], partners[row] = known[partner], partner
            if shares[row] >= limit:
                survivors[shard.number][row] = partner

        (place := folder / str(shard.number)).mkdir()
        hit = Hit("duplicate", shares[live] >= limit, shares[live], limit, partners[live])
        decisions[shard.number] = write_decision(place, embedder.name, live, [hit])
        flags = (shares[rows] > settings.flag_share) & (shares[rows] < limit)
        columns = [rows.astype(np.int32), shares[rows], flags, pa.array(partners[rows], mask=~flags)]
        write_table(pa.table(columns, ["row", *REVIEW_COLUMNS]), place / REVIEW)
        flagged += int(flags.sum())

    entered, left = sum(shard.live_count for shard, _ in searched), sum(each.live_count for each in decisions.values())
    return Resolved(entered, left, {"duplicate": entered - left}, flagged=flagged, decisions=decisions)


@dataclass(frozen=True, kw_only=True)
class Estimated(JobResult):
    by_script: dict[str, float]  # the similarity, for each script with enough documents


def estimate(embedder: Embedder, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> Estimated:
    """Estimates the similarity for a model whose range of cosines is unknown, from the mean cosine of two texts."""
    vectors = embedder.vectors(workspace, {shard.number: shard for shard in shards})
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(embedder.width))
    counts: Counter[str] = Counter()
    for shard in shards:
        documents = embedder.compared(open_documents(workspace, shard))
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
    return Estimated(counts.total(), counts.total(), by_script=found)
