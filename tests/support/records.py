"""Reads a file as `ingest` does, and checks what holds for every record."""

import tracemalloc

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.readers.dispatch import read_records


def read(path, **settings):
    records = list(read_records(path, IngestSettings(**settings)))
    for record in records:
        assert sum(value is not None for value in (record.text, record.page, record.pdf, record.reason)) == 1
        assert (record.reason is None) == (record.detail is None)
        assert "".join(value for value in record if isinstance(value, str)).encode() is not None
    positions = [record.position for record in records]
    assert positions == sorted(set(positions))
    return records


def outcomes(path, **settings):
    return [record.reason or record.pdf or record.page or record.text for record in read(path, **settings)]


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path


def peak_and_outcomes(path, **settings):
    """The most bytes that Python held while reading."""
    read(path, **settings)  # so that imports are not counted
    tracemalloc.start()
    try:
        found = outcomes(path, **settings)
        return tracemalloc.get_traced_memory()[1], found
    finally:
        tracemalloc.stop()
