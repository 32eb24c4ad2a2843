"""Loads a fastText classifier, after checking the file's length against its headers.

fastText does not check that itself. Given a truncated file, it fills all memory or returns nonsense.
"""

import mmap
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any

UNUSABLE = (OSError, ValueError, RuntimeError, MemoryError)  # what a wrong file raises
_MAGIC = 793712314
_CENTROIDS = 256


@lru_cache(maxsize=3)  # for languages, domains and quality
def load_classifier(path: Path, digest: str) -> Any:
    """`digest` keeps a long-lived worker from using a model whose file has since been replaced."""
    import fasttext

    check_whole(path)
    model = fasttext.load_model(str(path))
    model.predict(["text"])  # word vectors load too, but cannot classify
    return model


def check_whole(path: Path) -> None:
    """Raises ValueError unless the file is a fastText model with nothing missing."""
    with path.open("rb") as file:
        if file.read(4) != struct.pack("<i", _MAGIC):
            raise ValueError("it is another kind of file")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                _skip_model(data)
            except (ValueError, OverflowError, struct.error):
                raise ValueError("it is cut short") from None


def _skip_model(data: mmap.mmap) -> None:
    entries, pruned = _read(data, "<64xi16xq")
    for _ in range(entries):
        end = data.find(b"\0")
        if end < 0:
            raise ValueError
        data.seek(end + 10)  # the word's terminator, count and type
    data.seek(8 * max(pruned, 0), 1)
    (quantised,) = _read(data, "?")
    _skip_matrix(data, quantised)
    (output_too,) = _read(data, "?")
    _skip_matrix(data, quantised and output_too)


def _skip_matrix(data: mmap.mmap, quantised: int) -> None:
    if not quantised:
        rows, columns = _read(data, "<qq")
        data.seek(4 * rows * columns, 1)
        return
    with_norms, rows, code_bytes = _read(data, "<?q8xi")
    for size in (code_bytes, rows) if with_norms else (code_bytes,):
        data.seek(size, 1)
        (dimensions,) = _read(data, "<i12x")
        data.seek(4 * dimensions * _CENTROIDS, 1)


def _read(data: mmap.mmap, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, data.read(struct.calcsize(layout)))
