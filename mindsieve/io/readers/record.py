"""What a reader makes of one record of an input file."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

DAMAGED_FILE = "damaged_file"  # the reason of the one record that stands for a file's unreadable remainder
EXPANSION_LIMIT = "expansion_limit"  # likewise, for the remainder of a file that unpacks to too much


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
    """Many records at once, which spares a reader a Python object for each."""

    position: int  # the last one's
    table: "pa.Table"  # as `schema.tabulate` makes it
