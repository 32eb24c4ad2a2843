"""Writes MindRecord files with MindSpore's own writer, and opens them with its reader."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mindsieve.export.packing import SCORE_COLUMNS, TOKEN_COLUMNS

# Files that are read together must agree on these sizes, so they follow nothing but the row length.
_HEADER_BYTES = _LEAST_PAGE_BYTES = 1 << 21


def write_mindrecord(path: Path, seq_length: int, batches: Iterable[list[dict[str, Any]]]) -> None:
    """The file does not open under another name than this one, though its folder may move."""
    from mindspore.mindrecord import FileReader, FileWriter

    writer = FileWriter(str(path), shard_num=1)
    writer.set_header_size(_HEADER_BYTES)
    writer.set_page_size(max(_LEAST_PAGE_BYTES, 1 << (8 * len(TOKEN_COLUMNS) * seq_length).bit_length()))
    schema: dict[str, Any] = {name: {"type": "int32", "shape": [seq_length]} for name in TOKEN_COLUMNS}
    writer.add_schema(schema | {name: {"type": "float32"} for name in SCORE_COLUMNS} | {"lang": {"type": "string"}})
    given = 0
    for rows in batches:
        given += len(rows)
        writer.write_raw_data(rows)
    writer.commit()
    reader = FileReader(str(path), num_consumer=1)
    written = reader.len()
    reader.close()
    if written != given:  # the writer skips a row that it does not like, without raising
        raise RuntimeError(f"MindSpore wrote {written} of {given} rows to {path.name}")


def open_mindrecord(paths: list[Path], **options: Any) -> Any:
    from mindspore.dataset import MindDataset

    return MindDataset([str(path) for path in paths], **options)
