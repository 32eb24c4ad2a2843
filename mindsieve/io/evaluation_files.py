"""Finds evaluation sets and reads their records as Python values, for `decontaminate` and for experiments.

It shares decompression and decoding with the corpus readers. Unlike them, it keeps every field and refuses a file that
has any fault, because the unread part of a set would leak into the training data.
"""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mindsieve.config.errors import WrongCall
from mindsieve.io.concatenated import window
from mindsieve.io.content import Allowance, Content, Overexpanded
from mindsieve.io.encoding import as_utf8
from mindsieve.io.lenient_json import parse_leniently
from mindsieve.io.read_errors import Damaged
from mindsieve.io.readers.dispatch import reader_of
from mindsieve.io.readers.parquet import parts_of
from mindsieve.text.sentences import ASCII_STOPS

Records = Iterator[tuple[str, Any]]  # each with its place in the file
MOST_BYTES = 64_000_000
_KINDS = "JSONL, JSON, CSV, TSV, Parquet or text"
_ABOUT_THE_SET = re.compile(r"(readme|licen[cs]e|notice|dataset_infos?|state)(\.\w+)?$|.*\.md$", re.I)
_COLUMN_NAME = re.compile(r"(?:[^\W\d][\w.:#/()-]{0,30} ?){0,4}\d*", re.A)
_CHINESE_COLUMN_NAME = re.compile(r"\w{0,8}")


def find_files(sets: list[str]) -> tuple[dict[str, Path], list[str]]:
    """Returns the readable files, by their names in drop details and the manifest, and the names of the others."""
    names: dict[Path, str] = {}
    others: dict[Path, str] = {}
    for given in sets:
        if Path(given).is_file():
            names.setdefault(Path(given), Path(given).name)
            continue
        roots = [given] if Path(given).exists() else sorted(glob.glob(given, recursive=True))  # noqa: PTH207
        if not given or not roots:
            raise WrongCall(f"decontaminate.sets: {given!r} is no local file or folder")
        found = [(path, str(path.relative_to(root.parent))) for root in map(Path, roots) for path in _files_at(root)]
        if not any(_reader(path) for path, _ in found):
            raise WrongCall(f"decontaminate.sets: {given} holds no {_KINDS} file")
        for path, name in found:
            (names if _reader(path) else others).setdefault(path, name)
    uses = Counter(names.values())
    files = {name if uses[name] == 1 else str(path): path for path, name in names.items()}
    return dict(sorted(files.items())), sorted(others.values())


def _files_at(root: Path) -> list[Path]:
    """Leaves out hidden files, and those that only describe a set."""
    paths = (path for path in (sorted(root.rglob("*")) if root.is_dir() else [root]) if path.is_file())
    shown = (path for path in paths if not any(part.startswith(".") for part in path.relative_to(root).parts))
    return [path for path in shown if not _ABOUT_THE_SET.match(path.name)]


def _reader(path: Path) -> Callable[[Content], Records] | None:
    return _READERS.get(reader_of(path.name) or "")


def read_records(path: Path, setting: str = "decontaminate.sets") -> Records:
    if (reader := _reader(path)) is None:
        raise WrongCall(f"{setting}: {path} is not named as a {_KINDS} file; unpack or rename it")
    try:
        with path.open("rb") as file:
            yield from reader(Content(path.name, file, Allowance(4 * MOST_BYTES)))
    except Overexpanded:
        raise WrongCall(f"{setting}: {path} unpacks to too much to read at once; split it") from None
    except (Damaged, OSError, ValueError, csv.Error, pa.ArrowException, RecursionError) as error:
        raise WrongCall(f"{setting}: {path} cannot be read: {error}") from None


def _bytes(content: Content) -> bytes:
    data = b"".join(as_utf8(Allowance(4 * MOST_BYTES).metered(content.chunks())))
    return data.removeprefix("\ufeff".encode()).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _json(content: Content) -> Records:
    data = _bytes(content)
    try:
        whole = parse_leniently(data)
    except ValueError as error:
        for number, line in enumerate(data.split(b"\n"), 1):
            try:
                yield from [(f"line {number}", parse_leniently(line))] if line.strip() else []
            except ValueError:
                raise ValueError(f"line {number} is not JSON" if number > 1 else f"not JSON: {error}") from None
    else:
        yield from ((f"record {n}", each) for n, each in enumerate(whole if isinstance(whole, list) else [whole], 1))


def _table(content: Content) -> Records:
    """In a table without a header, such as MMLU's, a row is a question, its choices and perhaps the answer."""
    text = re.sub(r"\Asep=.\n", "", _bytes(content).decode())  # Excel's hint
    csv.field_size_limit(2**31 - 1)
    is_tsv = ".tsv" in content.name.lower()
    delimiter = "\t" if is_tsv else max(",\t;", key=lambda each: _fit(text, each))
    # Most TSV is written without quoting, so its quotes are text.
    is_literal = is_tsv and len({line.count("\t") for line in text.strip("\n").split("\n")}) == 1
    quoting: Any = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quoting=quoting))
    header: list[str] = []
    for number, cells in enumerate(rows, 1):
        if number == 1 and all(_names_a_column(cell.strip(' "')) for cell in cells):
            header = [cell.strip(' "') or f"column {at}" for at, cell in enumerate(cells)]
        elif len(cells) == len(set(header)):
            yield f"row {number - 1}", dict(zip(header, cells, strict=False))
        else:
            yield f"row {number - bool(header)}", _without_header(cells)


def _without_header(cells: list[str]) -> dict[str, Any]:
    """The question is the first cell that looks like text, and so not like an id."""
    first = next((at for at, cell in enumerate(cells) if " " in cell or not cell.isascii()), 0)
    question, *choices = cells[first:]
    has_letter = choices and re.fullmatch("[A-J]", choices[-1])
    return {"question": question, "choices": choices[:-1] if has_letter else choices}


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """Scores a delimiter: how many of the first rows have the commonest number of cells, and that number."""
    rows = filter(None, csv.reader(io.StringIO(text[: 1 << 20], newline=""), delimiter=delimiter))
    count, width = max(((n, width) for width, n in Counter(map(len, islice(rows, 100))).items()), default=(0, 0))
    return (count, width) if width > 1 else (0, 0)


def _names_a_column(cell: str) -> bool:
    return len(cell) < 40 and bool(_COLUMN_NAME.fullmatch(cell) or _CHINESE_COLUMN_NAME.fullmatch(cell))


def _parquet(content: Content) -> Records:
    with content.whole_file() as file:
        parts = parts_of(file)
        if stray := next((part for part in parts if not part.is_file), None):
            raise Damaged(stray.complaint("Parquet"))
        tables = (pq.ParquetFile(window(file, part.start, part.end)) for part in parts)
        rows = (row for table in tables for batch in table.iter_batches(256) for row in batch.to_pylist())
        yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _lines(content: Content) -> Records:
    """Each line is an item, unless it continues the sentence of the line before. Some sets are all in lower case."""
    start, item = 0, [""]
    for number, line in enumerate([*_bytes(content).decode().split("\n"), ""], 1):
        if item[-1][-1:] not in ASCII_STOPS and line.lstrip()[:1].islower() and not item[0][:1].islower():
            item.append(line.strip())
        else:
            yield f"line {start}", " ".join(item)
            start, item = number, [line.strip()]


_READERS = {"jsonl.read": _json, "delimited.read": _table, "parquet.read": _parquet, "whole_files.read_text": _lines}
