"""The columns that `ingest` stores for every record, readable or not."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.ingest.record import Record
from mindsieve.workspace.ledger import InputFile
from mindsieve.workspace.sorted_keys import scramble

SCHEMA = pa.schema(
    {
        "file": pa.string(),
        "position": pa.int64(),
        "id": pa.large_string(),
        "source": pa.large_string(),
        "url": pa.large_string(),
        "domain": pa.large_string(),
        "text": pa.large_string(),
        "is_page": pa.bool_(),  # the text is HTML, for `extract`
        "pdf": pa.large_binary(),  # a whole PDF file, for `extract`; the text is then empty
        "is_code": pa.bool_(),  # the text is a source file
        "fields": pa.large_binary(),
        "lot": pa.uint64(),  # a random number for shuffles and samples, the same wherever the file lies
        "fault": pa.string(),  # why the record could not be read
        "detail": pa.large_string(),
    }
)


def printable(name: str) -> str:
    """File names are bytes, and need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def to_table(file: InputFile, records: Sequence[Record]) -> pa.Table:
    name, source = printable(Path(file.path).name), printable(file.source)
    text = pa.array([record.text or record.page or "" for record in records], pa.large_string())
    positions = np.array([record.position for record in records], np.uint64)
    sizes = pc.binary_length(text).to_numpy().astype(np.uint64)
    columns = {
        "file": pa.repeat(printable(file.path), len(records)),
        "position": positions.astype(np.int64),
        "id": [record.id or f"{name}:{record.position}" for record in records],
        "source": [record.source or source for record in records],
        "url": [record.url for record in records],
        "domain": [record.domain for record in records],
        "text": text,
        "is_page": [record.page is not None for record in records],
        "pdf": pa.array([record.pdf for record in records], pa.large_binary()),
        "is_code": [record.is_code for record in records],
        "fields": [record.fields for record in records],
        "lot": scramble(
            scramble(positions + np.uint64(xxhash.xxh3_64_intdigest(name.partition(".")[0].encode()))) + sizes
        ),
        "fault": [record.reason for record in records],
        "detail": [record.detail for record in records],
    }
    return pa.table(columns, SCHEMA)
