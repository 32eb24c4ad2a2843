"""Which reader takes which file. Cheap to import: a reader's libraries load with its first file."""

import os
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.damage import Damaged
from mindsieve.io.readers.record import DAMAGED_FILE, EXPANSION_LIMIT, Record, Records

if TYPE_CHECKING:
    from mindsieve.io.content import Content

# Each key names a function of this package that takes `(content, settings)`.
_ENDINGS = {
    "jsonl.read": "jsonl ndjson json",
    "delimited.read": "csv tsv",
    "parquet.read": "parquet",
    "warc.read": "warc wet",
    "document.read_page": "html htm xhtml shtml",
    "document.read_text": "txt text md markdown mdx rst adoc",
    "document.read_pdf": "pdf",
    "subtitles.read": "srt vtt",
    "feed.read": "xml rss atom rdf",
    "sampled.read": "mindsieve-sample",
    "archive.read_zip": "zip",
    "archive.read_tar": "tar tgz tbz2 txz",
    "document.read_code": "py pyi pyx c h cc cpp cxx hh hpp cu cuh cs java kt scala groovy go rs swift m mm dart zig "
    "js mjs cjs jsx ts tsx vue css scss php rb pl pm lua r jl hs ml ex exs erl clj lisp f90 asm v sv sol sh bash zsh "
    "ps1 bat sql proto cmake tex",
}
_READERS = {f".{ending}": reader for reader, endings in _ENDINGS.items() for ending in endings.split()}
_IN_BULK = {"jsonl.read": "jsonl.read_in_bulk", "warc.read": "warc.read_in_bulk"}
_COMPRESSIONS = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_FREE_BYTES = 1e9  # so that one oversized record in a small file costs only itself

# For messages, so without the source files.
_UNLISTED = ("document.read_code", "sampled.read")
KNOWN_SUFFIXES = tuple(suffix for suffix, reader in _READERS.items() if reader not in _UNLISTED)


def is_readable(path: Path) -> bool:
    """Judged by the name alone."""
    return reader_of(path.name) is not None


def reader_of(name: str) -> str | None:
    name = name.lower()
    if name.endswith(_COMPRESSIONS):
        name = name.rpartition(".")[0]
    return _READERS.get(name[name.rfind(".") :])


def read_records(path: Path, settings: IngestSettings) -> Iterator[Record]:
    """A Record for each of the file's records, in order. Bad content never raises; a failing disk raises OSError."""
    reader = _known_reader(path)
    with path.open("rb") as file:
        yield from _read_file(path, file, settings, reader)


def read_in_bulk(path: Path, file: IO[bytes], settings: IngestSettings) -> Iterator[Record | Records]:
    """The same records of an open file, in the form that is cheapest to store: many at once, or pages as UTF-8."""
    reader = _known_reader(path)
    return _read_file(path, file, settings, _IN_BULK.get(reader, reader))


def read_content(content: "Content", settings: IngestSettings) -> Iterator[Record]:
    return _read_content(content, settings, reader_of(content.name))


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
    """A reader that raises Damaged gets one last record, which stands for the rest."""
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
