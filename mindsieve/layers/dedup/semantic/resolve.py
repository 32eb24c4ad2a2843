"""Goes through a crawl drop in order, and drops or flags each document by its best match among the kept ones."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.layer import Hit
from mindsieve.layers.dedup.semantic.layer import Semantic
from mindsieve.layers.dedup.semantic.search import MATCHES
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.decisions import write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard

REVIEW = "review.parquet"
REVIEW_COLUMNS = ["semantic_share", "semantic_flagged", "semantic_partner"]


def resolve(
    layer: Semantic, searched: Sequence[tuple[Shard, str]], shards: dict[int, Shard], workspace: Workspace, folder: Path
) -> JobResult:
    """`searched` has each shard with the folder of its matches. It writes a folder for each."""
    settings, vectors = layer.settings, layer.vectors(workspace, shards)
    limit = settings.drop_share or np.inf
    survivors: dict[int, np.ndarray] = {}  # by shard: the document that stands for each row, which is itself if kept
    decisions, flagged = {}, 0

    def standing_for(reference: int) -> int:
        own = survivors.get(reference >> ROW_BITS)
        return reference if own is None else int(own[reference & ROW_MASK])

    for shard, matches in searched:
        documents = open_documents(workspace, shard)
        live, rows = documents.rows, layer.compared(documents).rows
        similarities = layer.similarities(open_documents(workspace, shard, np.arange(shard.rows)))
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
        decisions[str(shard.number)] = write_decision(place, layer.name, live, [hit])
        flags = (shares[rows] > settings.flag_share) & (shares[rows] < limit)
        columns = [rows.astype(np.int32), shares[rows], flags, pa.array(partners[rows], mask=~flags)]
        write_table(pa.table(columns, ["row", *REVIEW_COLUMNS]), place / REVIEW)
        flagged += int(flags.sum())

    entered, left = sum(shard.live_count for shard, _ in searched), sum(each.live_count for each in decisions.values())
    facts = {"flagged": flagged, "decisions": {number: asdict(each) for number, each in decisions.items()}}
    return JobResult(entered, left, {"duplicate": entered - left}, facts=facts)
