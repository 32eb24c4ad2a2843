"""Packs a stretch of the stream into training rows. A piece is the part of one document that lies in one row."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from mindsieve.clean.outputs import Kinds, mask_column, mask_ids
from mindsieve.export.stream import Stretch
from mindsieve.export.tokenizer import Vocabulary
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK

NO_SCORE = -1.0
NO_LANGUAGE = "und"
TOKEN_COLUMNS = ("input_ids", "labels", "loss_mask", "position_ids", "attention_mask")
SCORE_COLUMNS = ("quality_score", "ppl")


@dataclass(frozen=True)
class Pieces:
    starts: np.ndarray  # in the stream
    tokens: np.ndarray
    rows: np.ndarray
    documents: np.ndarray

    @classmethod
    def cut(cls, row_offsets: np.ndarray, document_offsets: np.ndarray) -> "Pieces":
        inside = slice(*document_offsets.searchsorted([row_offsets[0], row_offsets[-1]]))
        bounds = np.union1d(row_offsets, document_offsets[inside])
        rows, documents = (
            offsets.searchsorted(bounds[:-1], "right") - 1 for offsets in (row_offsets, document_offsets)
        )
        return cls(bounds[:-1], np.diff(bounds), rows, documents)


def row_index(stretch: Stretch, row_offsets: np.ndarray, mask: Kinds) -> pa.Table:
    """Leads from a row of the file back to its documents."""
    pieces = Pieces.cut(row_offsets, stretch.offsets)
    shards = [stretch.shards[number].name for number in (stretch.references >> ROW_BITS).tolist()]
    ids = mask_ids(stretch.column("id"), shards, stretch.references & ROW_MASK, mask)
    return pa.table(
        {
            "row": pieces.rows,
            "start": pieces.starts - row_offsets[pieces.rows],
            "tokens": pieces.tokens,
            "document_start": pieces.starts - stretch.offsets[pieces.documents],
            "id": ids.take(pieces.documents),
            "source": mask_column(stretch.column("source"), mask).take(pieces.documents),
        }
    )


def row_summaries(stretch: Stretch, row_offsets: np.ndarray) -> list[dict[str, Any]]:
    """Each row's scores, as means over the tokens that have one, and the language of most of its tokens."""
    pieces, count = Pieces.cut(row_offsets, stretch.offsets), len(row_offsets) - 1
    columns = {name: np.full(count, NO_SCORE) for name in SCORE_COLUMNS} | {"lang": np.full(count, NO_LANGUAGE)}
    for name in filter(stretch.has, SCORE_COLUMNS):
        scores = stretch.column(name).to_numpy(zero_copy_only=False)[pieces.documents]
        weights = pieces.tokens * np.isfinite(scores)
        totals, scored = np.bincount(pieces.rows, weights * np.nan_to_num(scores)), np.bincount(pieces.rows, weights)
        np.divide(totals, scored, out=columns[name], where=scored > 0)
    if stretch.has("lang"):
        languages, codes = np.unique(stretch.column("lang").to_numpy(zero_copy_only=False), return_inverse=True)
        tokens = np.zeros((count, len(languages)), np.int64)
        np.add.at(tokens, (pieces.rows, codes[pieces.documents]), pieces.tokens)
        columns["lang"] = languages[tokens.argmax(axis=1)]
    return pa.table(columns).to_pylist()


def pack_rows(stretch: Stretch, row_offsets: np.ndarray, length: int, vocabulary: Vocabulary) -> list[dict[str, Any]]:
    """The token columns of each row. A row's last label is the next row's first token."""
    start, stop = row_offsets[0], row_offsets[-1]
    ids = np.full(stop - start + 1, vocabulary.pad_id, np.int32)
    known = stretch.tokens(start, min(stop + 1, stretch.offsets[-1]))
    ids[: len(known)] = known
    pieces = Pieces.cut(row_offsets, stretch.offsets)
    columns = {
        "input_ids": ids[:-1],
        "labels": ids[1:],
        "loss_mask": (ids[:-1] != vocabulary.eod_id).astype(np.int32),  # the next document cannot be predicted
        "position_ids": np.arange(stop - start, dtype=np.int32) - np.int32(pieces.starts - start).repeat(pieces.tokens),
        "attention_mask": np.ones(stop - start, np.int32),
    }
    filling = {"input_ids": vocabulary.pad_id, "labels": vocabulary.pad_id}

    def cut(name: str, first: int, end: int) -> np.ndarray:
        values, room = columns[name][first:end], length - (end - first)
        return np.pad(values, (0, room), constant_values=filling.get(name, 0)) if room else values

    return [{name: cut(name, *bounds) for name in TOKEN_COLUMNS} for bounds in pairwise((row_offsets - start).tolist())]
