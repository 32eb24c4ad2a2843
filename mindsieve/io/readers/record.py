"""What readers return, and the columns that `ingest` stores for every record, whether it was readable or not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

DAMAGED_FILE = "damaged_file"  # the reason of the one record that stands for a file's unreadable remainder
EXPANSION_LIMIT = "expansion_limit"  # likewise, for the remainder of a file that unpacks to too much
SHUFFLE_KEY = "lot"  # the column's name in stored workspaces


class Record(NamedTuple):
    """Exactly one of `text`, `page`, `pdf` and `reason` is set. Every string can be encoded as UTF-8."""

    position: int  # line, row or record number, from 1
    text: str | None = None
    page: str | None = None  # decoded HTML, for `extract`
    id: str | None = None
    source: str | None = None
    url: str | None = None
    domain: str | None = None
    fields: bytes | None = None  # the record's other fields, as a JSON object
    reason: str | None = None  # why it is dropped: the rule's name, without "ingest."
    detail: str | None = None  # place and cause, as in "line 2: unexpected end of data"; never corpus text
    pdf: bytes | None = None  # a whole PDF file, for `extract`
    is_code: bool = False  # the text is a source file
    utf8_page: bytes | None = None  # stands for `page`, only in what `read_in_bulk` gives


class Records(NamedTuple):
    """A table of many records, which saves making a Python object for each."""

    position: int  # of the last record
    table: pa.Table  # as `tabulate` makes it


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
        SHUFFLE_KEY: pa.uint64(),  # orders samples too; it does not depend on where the file lies
        "fault": pa.string(),  # why the record could not be read
        "detail": pa.large_string(),
    }
)
_OWN = pa.schema([column for column in SCHEMA if column.name not in ("file", SHUFFLE_KEY)])


def tabulate(records: Sequence[Record]) -> pa.Table:
    """A table with the columns of `SCHEMA` that do not depend on the file."""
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
    """The same table for readable plain-text records, from the given columns. The other columns are empty."""
    count = len(columns["text"])
    columns |= dict.fromkeys(("is_page", "is_code"), pa.array(np.zeros(count, bool)))
    return pa.table(
        [columns[each.name] if each.name in columns else pa.nulls(count, each.type) for each in _OWN], schema=_OWN
    )
