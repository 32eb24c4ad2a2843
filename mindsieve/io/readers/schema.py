"""The columns that `ingest` stores for every record, readable or not."""

import os
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.ingest import SOURCE
from mindsieve.io.readers.record import Record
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
_OWN = pa.schema([column for column in SCHEMA if column.name not in ("file", "lot")])
_SUFFIXES = re.compile(r"\.[^/]*$")


def printable(name: str) -> str:
    """File names are bytes, and need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def tabulate(records: Sequence[Record]) -> pa.Table:
    """The columns that do not depend on the file."""
    columns = {
        "position": [record.position for record in records],
        "id": [record.id or None for record in records],
        "source": [record.source or None for record in records],
        "url": [record.url for record in records],
        "domain": [record.domain for record in records],
        "text": [record.text or record.page or record.utf8_page or "" for record in records],
        "is_page": [record.page is not None or record.utf8_page is not None for record in records],
        "pdf": [record.pdf for record in records],
        "is_code": [record.is_code for record in records],
        "fields": [record.fields for record in records],
        "fault": [record.reason for record in records],
        "detail": [record.detail for record in records],
    }
    return pa.table(columns, _OWN)


def tabulate_texts(**columns: pa.Array) -> pa.Table:
    """Likewise for sound records of plain text, from the columns that they have."""
    count = len(columns["text"])
    columns |= dict.fromkeys(("is_page", "is_code"), pa.array(np.zeros(count, bool)))
    return pa.table(
        [columns[each.name] if each.name in columns else pa.nulls(count, each.type) for each in _OWN], schema=_OWN
    )


def with_files(table: pa.Table, files: Sequence[InputFile], file_of: np.ndarray) -> pa.Table:
    """Takes several files at once, since a table for each of 100,000 small ones would cost more than reading them."""
    paths, names = [printable(file.path) for file in files], [printable(file.name) for file in files]
    sources = [printable(file.reader.get(SOURCE, file.source)) for file in files]
    ids, text = table["id"], pa.large_string()
    if ids.null_count:
        places = pa.array(names, text).take(file_of), table["position"].cast(text)
        ids = pc.coalesce(ids, pc.binary_join_element_wise(*places, pa.scalar(":", text)))
    positions, sizes = (
        each.to_numpy().astype(np.uint64) for each in (table["position"], pc.binary_length(table["text"]))
    )
    stems = np.array([xxhash.xxh3_64_intdigest(_SUFFIXES.sub("", name).encode()) for name in names], np.uint64)
    columns = dict(zip(table.column_names, table.columns, strict=True)) | {
        "file": pa.array(paths).take(file_of),
        "id": ids,
        "source": pc.coalesce(table["source"], pa.array(sources, text).take(file_of)),
        "lot": scramble(scramble(positions + stems[file_of]) + sizes),
    }
    return pa.table(columns, SCHEMA)
