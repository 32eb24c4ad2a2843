"""Packs a stretch of the stream into training rows. A piece is the part of one document that lies in one row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.export import ExportSettings
from mindsieve.formats.mindrecord import (
    NO_LABEL,
    NO_LANGUAGE,
    NO_SCORE,
    SCORE_COLUMNS,
    TOKEN_COLUMNS,
    padding_values,
)
from mindsieve.formats.mindrecord_writer import Column
from mindsieve.formats.tokenizer_files import Vocabulary
from mindsieve.layers.export.token_stream import READ_TOKENS, Stretch
from mindsieve.privacy.outputs import Kinds, mask_column, mask_ids
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK

_CACHED_TOKENS = 1 << 17  # whose columns stay in the processor's cache


@dataclass(frozen=True)
class Pieces:
    """The pieces of some rows, in order. Each array has an entry for each piece."""

    starts: np.ndarray  # in the stream
    tokens: np.ndarray
    rows: np.ndarray  # the row that it lies in
    documents: np.ndarray  # its document's index in the stretch

    @classmethod
    def cut(cls, row_offsets: np.ndarray, document_offsets: np.ndarray) -> "Pieces":
        """Cuts the stream wherever a row or a document starts, as `export.packing=stream` does."""
        inside = slice(*document_offsets.searchsorted([row_offsets[0], row_offsets[-1]]))
        bounds = np.sort(np.append(row_offsets, document_offsets[inside]))
        bounds = bounds[np.diff(bounds, prepend=-1) > 0]  # np.union1d hashes, which is far slower
        rows, documents = (
            offsets.searchsorted(bounds[:-1], "right") - 1 for offsets in (row_offsets, document_offsets)
        )
        return cls(bounds[:-1], np.diff(bounds), rows, documents)

    @classmethod
    def of(cls, rows: Sequence[Sequence[Sequence[int]]], document_offsets: np.ndarray) -> "Pieces":
        """From the rows that `bin_packing` has planned, each a list of (start, tokens)."""
        starts, tokens = np.array([piece for row in rows for piece in row], np.int64).T
        numbers = np.arange(len(rows)).repeat([len(row) for row in rows])
        return cls(starts, tokens, numbers, document_offsets.searchsorted(starts, "right") - 1)

    def batches(self, tokens: int) -> Iterator["Pieces"]:
        """Whole rows, with about so many tokens at a time."""
        firsts = np.flatnonzero(np.diff(self.row_offsets()[:-1] // tokens, prepend=-1))
        for span in starmap(slice, pairwise([*self.rows.searchsorted(firsts), len(self.rows)])):
            yield Pieces(
                self.starts[span], self.tokens[span], self.rows[span] - self.rows[span][0], self.documents[span]
            )

    def places(self) -> np.ndarray:
        """Where each piece starts, if the rows lie end to end without padding."""
        return self.tokens.cumsum() - self.tokens

    def row_offsets(self) -> np.ndarray:
        return np.append(self.places()[np.flatnonzero(np.diff(self.rows, prepend=-1))], self.tokens.sum())


def pack_rows(
    stretch: Stretch, pieces: Pieces, settings: ExportSettings, vocabulary: Vocabulary
) -> Iterator[dict[str, Column]]:
    """The token columns, for some rows at a time."""
    for window in pieces.batches(READ_TOKENS):
        ids, following = _read(stretch, window, settings.packing == "stream", vocabulary.pad_id)
        for batch in window.batches(_CACHED_TOKENS):
            tokens, rows = batch.tokens.sum(), batch.rows[-1] + 1
            yield _columns(batch, ids[:tokens].astype(np.int32), following[:rows], settings, vocabulary)
            ids, following = ids[tokens:], following[rows:]


def _read(stretch: Stretch, pieces: Pieces, is_stream: bool, pad: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows' tokens end to end, and the token after each row, which is the label of its last one.

    That is the stream's next token if `is_stream`, else the next one of the same document, and `pad` if there is none.
    """
    last = np.flatnonzero(np.diff(pieces.rows, append=-1))
    ends = (pieces.starts + pieces.tokens)[last]
    goes_on = ends < stretch.offsets[-1 if is_stream else pieces.documents[last] + 1]
    read = stretch.spans(np.append(pieces.starts, ends[goes_on]), np.append(pieces.tokens, np.ones_like(ends)[goes_on]))
    following = np.full(len(ends), pad, np.int32)
    ids, following[goes_on] = np.split(read, [pieces.tokens.sum()])
    return ids, following


def _columns(
    pieces: Pieces, ids: np.ndarray, following: np.ndarray, settings: ExportSettings, vocabulary: Vocabulary
) -> dict[str, Column]:
    offsets = pieces.row_offsets()
    labels = np.roll(ids, -1)
    labels[offsets[1:] - 1] = following
    is_scored = ids != vocabulary.eod_id  # the next document cannot be predicted
    values = {
        "input_ids": ids,
        "labels": labels,
        "loss_mask": is_scored.astype(np.int32),
        "position_ids": np.arange(len(ids), dtype=np.int32) - np.int32(pieces.places()).repeat(pieces.tokens),
        "attention_mask": np.ones(len(ids), np.int32),
    }
    columns = {name: Column(each, offsets) for name, each in values.items()}
    room = (settings.seq_length - np.diff(offsets)) * (settings.packing != "documents")
    if settings.layout == "legacy":  # the model takes all but the last input, and all but the first label
        del columns["loss_mask"]
        longer = offsets + np.arange(len(offsets))
        last_inputs = np.where(room, vocabulary.pad_id, following)
        columns["input_ids"] = Column(np.insert(ids, offsets[1:], last_inputs), longer)
        columns["labels"] = Column(np.insert(np.where(is_scored, labels, NO_LABEL), offsets[:-1], NO_LABEL), longer)
    if not room.any():
        return columns
    padding = padding_values(settings.layout, vocabulary.pad_id)
    return {name: _padded(column, room, padding[name]) for name, column in columns.items()}


def _padded(column: Column, room: np.ndarray, pad: int) -> Column:
    values = np.insert(column.values, column.offsets[1:].repeat(room), pad)
    return Column(values, column.offsets + np.append(0, room.cumsum()))


def row_index(stretch: Stretch, pieces: Pieces, mask: Kinds) -> pa.Table:
    """The table in a version's index/ folder, which leads from a row back to its documents."""
    shards = [stretch.shards[number].name for number in (stretch.references >> ROW_BITS).tolist()]
    ids = mask_ids(stretch.column("id"), shards, stretch.references & ROW_MASK, mask)
    return pa.table(
        {
            "row": pieces.rows,
            "start": pieces.places() - pieces.row_offsets()[pieces.rows],
            "tokens": pieces.tokens,
            "document_start": pieces.starts - stretch.offsets[pieces.documents],
            "id": ids.take(pieces.documents),
            "source": mask_column(stretch.column("source"), mask).take(pieces.documents),
        }
    )


def row_summaries(stretch: Stretch, pieces: Pieces) -> pa.Table:
    """Each row's scores, as means over the tokens that have one, and the language of most of its tokens."""
    count = pieces.rows[-1] + 1
    columns = {name: np.full(count, NO_SCORE) for name in SCORE_COLUMNS} | {"lang": np.full(count, NO_LANGUAGE)}
    for name in filter(stretch.has, SCORE_COLUMNS):
        scores = stretch.column(name).to_numpy(zero_copy_only=False)[pieces.documents]
        weights = pieces.tokens * np.isfinite(scores)
        totals, scored = np.bincount(pieces.rows, weights * np.nan_to_num(scores)), np.bincount(pieces.rows, weights)
        np.divide(totals, scored, out=columns[name], where=scored > 0)
    if stretch.has("lang"):
        labels = stretch.column("lang")
        languages = labels.unique().sort()
        codes = pc.index_in(labels, languages).to_numpy()
        tokens = np.zeros((count, len(languages)), np.int64)
        np.add.at(tokens, (pieces.rows, codes[pieces.documents]), pieces.tokens)
        columns["lang"] = languages.take(tokens.argmax(axis=1))
    return pa.table(columns)


def page_bytes(settings: ExportSettings) -> int:
    """The MindRecord page size. Files that are read together must share it, so it depends on the row length only."""
    return max(1 << 21, 1 << (8 * len(TOKEN_COLUMNS) * settings.seq_length).bit_length())
