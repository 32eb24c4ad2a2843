"""One document's stored values. Each file is streamed up to its row, where `open_documents` holds whole columns."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mindsieve.documents import Documents
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.patches import PATCH, patched
from mindsieve.workspace.shard import Shard

_BATCH_ROWS = 1024


def open_document(workspace: Workspace, shard: Shard, row: int, columns: Collection[str]) -> Documents:
    """Has only those of `columns` that are stored."""
    values = _values_at(workspace.store / shard.records, row, columns)
    for measurement in shard.measurements.values():
        own = [name for name in measurement.columns if name == "text" or shard.measurement_of(name) is measurement]
        wanted = [name for name in own if name in columns]
        for segment in measurement.segments if wanted else []:
            place = pc.index(read_table(workspace.store / segment, ["row"])["row"], row).as_py()
            for name, value in _values_at(workspace.store / segment, place if place >= 0 else None, wanted).items():
                earlier = values.get(name, value)
                value = patched(earlier, value) if value.type == PATCH else value
                # A rewritten text replaces the one before it, and a record's own domain wins over the label.
                values[name] = pc.coalesce(earlier, value) if name == "domain" else pc.coalesce(value, earlier)
    return Documents(values.get, np.array([row]), shard.number)


def _values_at(path: Path, place: int | None, columns: Collection[str]) -> dict[str, pa.Array]:
    """An array of one value for each column of the file, which is null without a `place`."""
    if path.suffix == ".arrow":
        table = read_table(path, list(columns)).take(pa.array([place], pa.int64()))
        return {name: table[name].combine_chunks() for name in columns}
    file = pq.ParquetFile(pa.memory_map(bytes(path)))
    fields = [field for field in file.schema_arrow if field.name in columns]
    if place is not None:
        for batch in file.iter_batches(_BATCH_ROWS, columns=[field.name for field in fields], use_threads=False):
            if place < len(batch):
                return {field.name: batch[field.name].slice(place, 1) for field in fields}
            place -= len(batch)
    return {field.name: pa.nulls(1, field.type) for field in fields}
