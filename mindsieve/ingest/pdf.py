"""Passes a PDF file on whole. `extract` reads it."""

from collections.abc import Iterator
from pathlib import Path

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.fields import over_limit
from mindsieve.ingest.record import Record


def read(path: Path, settings: IngestSettings) -> Iterator[Record]:
    if path.stat().st_size > settings.max_record_bytes:
        yield Record(1, reason="too_large", detail=over_limit(settings))
    else:
        yield Record(1, pdf=path.read_bytes())
