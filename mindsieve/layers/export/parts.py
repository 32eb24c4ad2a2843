"""The jobs that write files. Each writes one numbered part, in every wanted format, with its checksums."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import orjson

from mindsieve.config.export import ExportSettings
from mindsieve.formats.codecs import load_codec
from mindsieve.formats.megatron import write_megatron
from mindsieve.formats.mindrecord import row_schema
from mindsieve.formats.mindrecord_writer import write_mindrecord
from mindsieve.formats.tokenizer_files import Vocabulary
from mindsieve.io.hashing import sha256_of
from mindsieve.layers.export.bin_packing import add_rows, break_strengths, fit_rows, token_endings
from mindsieve.layers.export.dataset_card import Types, field_types
from mindsieve.layers.export.file_layout import FileLayout
from mindsieve.layers.export.packing import Pieces, pack_rows, page_bytes, row_index, row_summaries
from mindsieve.layers.export.token_stream import READ_TOKENS, Stretch
from mindsieve.layers.export.tokenizing import id_dtype, make_read_only
from mindsieve.privacy.outputs import Kinds
from mindsieve.workspace.checksums import checked, write_checksums
from mindsieve.workspace.columns import write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.output_columns import json_lines, kept_table
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.sorted_keys import scramble

_PLAN = "rows.json"


@dataclass(frozen=True)
class TokenPart:
    """One file's share of a group's token stream, with all that a job needs to write it."""

    name: str
    file: int  # its index among the group's files
    shards: Sequence[Shard]
    stream: str  # the folder of `map_stream`
    layout: FileLayout
    settings: ExportSettings
    vocabulary: Vocabulary
    mask: Kinds
    tokenizer: str  # its path in the store
    plan: str | None = None  # the folder of `plan_rows`, unless the rows are cut from the stream
    more_rows: int = 0  # to add to the planned ones, so that the ranks get equal shares


@dataclass(frozen=True, kw_only=True)
class RowPlan(JobResult):
    rows: int
    tokens: int


@dataclass(frozen=True, kw_only=True)
class PartResult(JobResult):
    sha256: dict[str, str]  # by the file's name in a version
    types: Types = field(default_factory=dict)  # of the fields of its JSONL file, if it has one


def plan_rows(part: TokenPart, workspace: Workspace, folder: Path) -> RowPlan:
    """Bin-packs the part's own documents. It is a job of its own, since `more_rows` depends on every part's plan."""
    own, length = _stretches(part, workspace)[1], part.settings.seq_length
    endings = token_endings(load_codec(workspace.store / part.tokenizer, part.vocabulary.spelling))
    long = own.choose(np.flatnonzero(np.diff(own.offsets) > length))

    def strengths() -> Iterator[np.ndarray]:
        firsts = np.unique(long.offsets[:-1] // READ_TOKENS, return_index=True)[1]
        for first, end in pairwise([*firsts, len(long.references)]):
            bounds = long.offsets[first : end + 1]
            for ids in np.split(long.tokens(bounds[0], bounds[-1]), bounds[1:-1] - bounds[0]):
                yield break_strengths(ids, endings)

    rows = fit_rows(own.offsets, strengths(), length, together=part.settings.packing == "paragraphs")
    (folder / _PLAN).write_bytes(orjson.dumps(rows))
    documents = len(own.references)
    return RowPlan(documents, documents, rows=len(rows), tokens=int(own.offsets[-1] - own.offsets[0]))


def write_token_part(part: TokenPart, workspace: Workspace, folder: Path) -> PartResult:
    """Writes the part as MindRecord with its row index, as Megatron, or as both."""
    stretch, own = _stretches(part, workspace)
    if "mindrecord" in part.settings.formats and (part.plan is None or len(own.references)):
        if part.plan is None:
            pieces = Pieces.cut(part.layout.row_offsets(part.file), stretch.offsets)
        else:
            rows = add_rows(orjson.loads(checked(workspace.store / part.plan / _PLAN).read_bytes()), part.more_rows)
            # The rows were filled in order of size, so they are shuffled again.
            order = scramble(np.array([row[0][0] + 1 for row in rows], np.uint64)).argsort()
            pieces = Pieces.of([rows[at] for at in order], stretch.offsets)
        _write_rows(part, stretch, pieces, _new_path(folder, f"mindrecord/{part.name}.mindrecord"))
        write_table(row_index(stretch, pieces, part.mask), _new_path(folder, f"index/{part.name}.parquet"))
    if "megatron" in part.settings.formats and len(own.references):
        first, end = own.offsets[0], own.offsets[-1]
        chunks = (own.tokens(at, min(at + READ_TOKENS, end)) for at in range(first, end, READ_TOKENS))
        write_megatron(
            _new_path(folder, f"megatron/{part.name}"), np.diff(own.offsets), chunks, part.vocabulary.token_bits
        )
    return _finish(folder, len(own.references))


def write_text_part(
    name: str, shard: Shard, formats: list[str], mask: Kinds, workspace: Workspace, folder: Path
) -> PartResult:
    """Writes a shard's kept documents as JSONL, as Parquet, or as both."""
    table = kept_table(workspace, shard, mask)
    if "parquet" in formats:
        write_table(table, _new_path(folder, f"parquet/{name}.parquet"), in_blocks=False)
    if "jsonl" not in formats:
        return _finish(folder, len(table))
    with _new_path(folder, f"jsonl/{name}.jsonl").open("wb") as file:
        file.writelines(json_lines(table))
    return replace(_finish(folder, len(table)), types=field_types(table))


def _stretches(part: TokenPart, workspace: Workspace) -> tuple[Stretch, Stretch]:
    """The documents that overlap the part's share of the stream, and those that start in it, which are its own.

    A part that lies inside one long document has none of its own.
    """
    first, end = part.layout.row_offsets(part.file)[[0, -1]]
    last = min(end, part.layout.tokens - 1)
    stretch = Stretch.around(workspace, part.shards, part.stream, first, last, id_dtype(part.vocabulary))
    return stretch, stretch.take(slice(*stretch.offsets[:-1].searchsorted([first, end])))


def _write_rows(part: TokenPart, stretch: Stretch, pieces: Pieces, path: Path) -> None:
    described = row_schema(part.settings)
    schema = {name: {key: each[key] for key in each if key != "none"} for name, each in described.items()}
    batches = pack_rows(stretch, pieces, part.settings, part.vocabulary)
    write_mindrecord(path, schema, page_bytes(part.settings), batches, row_summaries(stretch, pieces))


def _new_path(folder: Path, name: str) -> Path:
    (folder / name).parent.mkdir(exist_ok=True)
    return folder / name


def _finish(folder: Path, documents: int) -> PartResult:
    checksums = {}
    for path in sorted(folder.glob("*/*")):
        make_read_only(path)
        checksums[str(path.relative_to(folder))] = sha256_of(path)
        write_checksums(path)
        _drop_from_page_cache(path)
    return PartResult(documents, documents, sha256=checksums)


def _drop_from_page_cache(path: Path) -> None:
    """The run never reads the file again, and in the cache it would push out the shards."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
