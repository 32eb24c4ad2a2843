"""Reads an input file with the reader for its ending. A reader's libraries are imported only when it is used."""

import os
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.read_errors import Damaged
from mindsieve.io.readers.record import DAMAGED_FILE, EXPANSION_LIMIT, Record, Records

if TYPE_CHECKING:
    from mindsieve.io.content import Content

# Each key names a function of this package that takes `(content, settings)`.
_ENDINGS = {
    "jsonl.read": "jsonl ndjson json",
    "delimited.read": "csv tsv",
    "parquet.read": "parquet",
    "warc.read": "warc wet",
    "whole_files.read_page": "html htm xhtml shtml",
    "whole_files.read_text": "txt text md markdown mdx rst adoc",
    "whole_files.read_pdf": "pdf",
    "whole_files.read_subtitles": "srt vtt",
    "feed.read": "xml rss atom rdf",
    "sampled.read": "mindsieve-sample",
    "archive.read_zip": "zip",
    "archive.read_tar": "tar tgz tbz2 txz",
    "whole_files.read_code": "py pyi pyx c h cc cpp cxx hh hpp cu cuh cs java kt scala groovy go rs swift m mm dart "
    "zig js mjs cjs jsx ts tsx vue css scss php rb pl pm lua r jl hs ml ex exs erl clj lisp f90 asm v sv sol sh bash "
    "zsh ps1 bat sql proto cmake tex",
}
_READERS = {f".{ending}": reader for reader, endings in _ENDINGS.items() for ending in endings.split()}
_IN_BULK = {"jsonl.read": "jsonl.read_in_bulk", "warc.read": "warc.read_in_bulk"}
_COMPRESSIONS = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_FREE_BYTES = 1e9  # added to the allowance, so that one huge record does not end a small file

# Messages list these, and would be too long with the endings of source code.
_UNLISTED = ("whole_files.read_code", "sampled.read")
KNOWN_SUFFIXES = tuple(suffix for suffix, reader in _READERS.items() if reader not in _UNLISTED)


def read_records(path: Path, settings: IngestSettings) -> Iterator[Record]:
    """Yields the file's records in order. Bad content becomes a dropped record; a failing disk raises OSError."""
    reader = _known_reader(path)
    with path.open("rb") as file:
        yield from _read_file(path, file, settings, reader)


def read_in_bulk(path: Path, file: IO[bytes], settings: IngestSettings) -> Iterator[Record | Records]:
    """Like `read_records`, in the form that is cheapest to store: tables of many records, and pages as UTF-8."""
    reader = _known_reader(path)
    return _read_file(path, file, settings, _IN_BULK.get(reader, reader))


def read_content(content: "Content", settings: IngestSettings) -> Iterator[Record]:
    return _read_content(content, settings, reader_of(content.name))


def is_readable(path: Path) -> bool:
    """Whether some reader takes a file of this name."""
    return reader_of(path.name) is not None


def reader_of(name: str) -> str | None:
    name = name.lower()
    if name.endswith(_COMPRESSIONS):
        name = name.rpartition(".")[0]
    return _READERS.get(name[name.rfind(".") :])


def _known_reader(path: Path) -> str:
    if reader := reader_of(path.name):
        return reader
    raise ValueError(f"{path} is of no known format; the known endings are {', '.join(KNOWN_SUFFIXES)}")


def _read_file(path: Path, file: IO[bytes], settings: IngestSettings, reader: str) -> Iterator[Any]:
    from mindsieve.io.content import Allowance, Content, Overexpanded

    record = Record(0)
    most = settings.max_expansion * os.fstat(file.fileno()).st_size + _FREE_BYTES
    try:
        for record in _read_content(Content(path.name, file, Allowance(most)), settings, reader):
            yield record
    except Overexpanded:
        detail = f"unpacks to over {most / 1e6:,.0f} MB, and the rest was not read; raise ingest.max_expansion"
        yield Record(record.position + 1, reason=EXPANSION_LIMIT, detail=detail)


def _read_content(content: "Content", settings: IngestSettings, reader: str | None) -> Iterator[Any]:
    """If the reader raises Damaged, one last record stands for the rest of the file."""
    record = Record(0)
    try:
        for record in _load(reader)(content, settings):
            yield record
    except Damaged as damage:
        yield Record(record.position + 1, reason=DAMAGED_FILE, detail=str(damage))


@cache
def _load(reader: str) -> Any:
    module, function = reader.split(".")
    return getattr(import_module(f"mindsieve.io.readers.{module}"), function)
