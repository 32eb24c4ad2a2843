"""Which reader takes which file. Cheap to import: a reader's libraries load with its first file."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.record import Record

# Each names a module of this package that has `read(path, settings)`.
_STREAMED = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".warc": "warc", ".wet": "warc"}
_COMPRESSIONS = ("", ".gz", ".zst", ".zstd")
_READERS = {
    **{suffix + compression: reader for suffix, reader in _STREAMED.items() for compression in _COMPRESSIONS},
    ".parquet": "parquet",
    ".pdf": "pdf",
}
KNOWN_SUFFIXES = tuple(_READERS)


def is_readable(path: Path) -> bool:
    """Judged by the name alone."""
    return path.name.lower().endswith(KNOWN_SUFFIXES)


def read_records(path: Path, settings: IngestSettings) -> Iterator[Record]:
    """A Record for each of the file's records, in order. Bad content never raises; a failing disk raises OSError."""
    for suffix, reader in _READERS.items():
        if path.name.lower().endswith(suffix):
            return import_module(f"mindsieve.ingest.{reader}").read(path, settings)
    raise ValueError(f"{path} is of no known format; the known endings are {', '.join(KNOWN_SUFFIXES)}")
