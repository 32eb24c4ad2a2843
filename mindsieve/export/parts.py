"""The work of one export task: a numbered part in each wanted format, with checksums."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.clean.outputs import Kinds
from mindsieve.config.export import ExportSettings
from mindsieve.export.layout import Layout
from mindsieve.export.megatron import write_megatron
from mindsieve.export.mindrecord import write_mindrecord
from mindsieve.export.packing import pack_rows, row_index, row_summaries
from mindsieve.export.stream import Stretch
from mindsieve.export.tokenizer import Vocabulary
from mindsieve.reading.lines import json_lines, kept_table
from mindsieve.workspace.columns import write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Receipt
from mindsieve.workspace.shard import Shard

_CHUNK_TOKENS = 1 << 20


@dataclass(frozen=True)
class TokenPart:
    name: str
    file: int  # among its crawl drop's
    shards: Sequence[Shard]
    stream: str
    layout: Layout
    settings: ExportSettings
    vocabulary: Vocabulary
    mask: Kinds


def write_token_part(part: TokenPart, workspace: Workspace, folder: Path) -> Receipt:
    rows = part.layout.row_offsets(part.file)
    stretch = Stretch.around(workspace, part.shards, part.stream, rows[0], min(rows[-1], part.layout.tokens - 1))
    # A document belongs to the part in which it starts. A long one can leave a part with none.
    own = stretch.take(slice(*stretch.offsets[:-1].searchsorted([rows[0], rows[-1]])))
    if "mindrecord" in part.settings.formats:
        path = _place(folder, f"mindrecord/{part.name}.mindrecord")
        write_mindrecord(path, part.layout.seq_length, _row_batches(part, stretch, rows))
        write_table(row_index(stretch, rows, part.mask), _place(folder, f"index/{part.name}.parquet"))
    if "megatron" in part.settings.formats and len(own.references):
        first, end = own.offsets[0], own.offsets[-1]
        chunks = (own.tokens(at, min(at + _CHUNK_TOKENS, end)) for at in range(first, end, _CHUNK_TOKENS))
        write_megatron(
            _place(folder, f"megatron/{part.name}"), np.diff(own.offsets), chunks, part.vocabulary.token_bits
        )
    return _seal(folder, len(own.references))


def write_text_part(
    name: str, shard: Shard, formats: list[str], mask: Kinds, workspace: Workspace, folder: Path
) -> Receipt:
    table = kept_table(workspace, shard, mask)
    if "parquet" in formats:
        write_table(table, _place(folder, f"parquet/{name}.parquet"))
    if "jsonl" in formats:
        with _place(folder, f"jsonl/{name}.jsonl").open("wb") as file:
            file.writelines(json_lines(table))
    return _seal(folder, len(table))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_read_only(path: Path) -> None:
    """Versions share their files, so a write to one would change them all. Folders decide who may read."""
    path.chmod(0o444)


def _row_batches(part: TokenPart, stretch: Stretch, rows: np.ndarray) -> Iterator[list[dict[str, Any]]]:
    summaries, step = iter(row_summaries(stretch, rows)), max(1, _CHUNK_TOKENS // part.layout.seq_length)
    for first in range(0, len(rows) - 1, step):
        packed = pack_rows(stretch, rows[first : first + step + 1], part.layout.seq_length, part.vocabulary)
        yield [row | next(summaries) for row in packed]


def _place(folder: Path, name: str) -> Path:
    (folder / name).parent.mkdir(exist_ok=True)
    return folder / name


def _seal(folder: Path, documents: int) -> Receipt:
    checksums = {}
    for path in sorted(folder.glob("*/*")):
        make_read_only(path)
        checksums[str(path.relative_to(folder))] = sha256_of(path)
    return Receipt(documents, documents, facts={"sha256": checksums})
