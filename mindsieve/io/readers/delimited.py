"""Reads CSV and TSV. The delimiter is found from the header, and a stray quote spoils only its own row.

Concatenated files are read too: when a row turns out to be another header, its columns apply from there on. That fails
for UTF-8 that follows UTF-16, so such files must be converted before they are joined.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import ChunkStream, Content
from mindsieve.io.encoding import start_and_chunks
from mindsieve.io.readers.named_fields import from_fields, over_limit, usual_names
from mindsieve.io.readers.record import DAMAGED_FILE, Record
from mindsieve.io.readers.whole_files import unix_lines

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"  # in a file of one column, commas are text
_LINES_TO_INSPECT, _ROWS_TO_INSPECT = 20, 3
_LONGEST_NAME = 64  # of a column, in the header of a file that was joined on
_NAME = re.compile(rf'(?!\d)[^"{_DELIMITERS}]{{0,{_LONGEST_NAME}}}')
_DIGIT = re.compile(r"\d")
_BOM = "\ufeff"
_EXCEL_HINT = re.compile(r'"?sep=."?\s*$')


_BUFFER = 1 << 16


@dataclass
class _Table:
    names: list[str]
    delimiter: str
    text_at: int
    last_row: Sequence[str] = ()


class _TooLarge(Exception):
    """The row is over the size limit, and has been skipped."""


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)  # the limit is on rows, and _Lines keeps it
    start, chunks = start_and_chunks(content.chunks())
    lines = _Lines(chunks, settings.max_record_bytes)
    header = yield from _read_table(lines, start, True, settings)
    while header:
        header = yield from _read_table(lines, header, False, settings)
    if lines.stream.damage:
        yield Record(lines.count + 1, reason=DAMAGED_FILE, detail=f"line {lines.count + 1}: {lines.stream.damage}")


def _read_table(lines: "_Lines", start: str, is_first: bool, settings: IngestSettings) -> Generator[Record, None, str]:
    """Reads the rows under the header in `start`. Returns the header of the next concatenated file, or ""."""
    header_line, delimiter, header = _find_header(start, settings)
    names = _distinct(usual_names(header, settings))
    text_at = next((at for at, name in enumerate(names) if name in (settings.text_field, settings.html_field)), 0)
    either = "|".join(map(re.escape, (settings.text_field, settings.html_field)))
    text_name = re.compile(rf'(?:{either})[ "]*(?:[{re.escape(_DELIMITERS)}\r]|$)', re.I)  # a quick first look
    table = _Table(names, delimiter, text_at)
    padded = f"{delimiter} " in start.split("\n")[header_line - 1]
    dialect = csv.reader([], delimiter=delimiter, skipinitialspace=padded, strict=True).dialect
    for number, cells in _rows(lines, header_line * is_first, dialect, len(names), settings):
        text = cells[text_at] if not isinstance(cells, Record) and len(cells) == len(names) > 0 else ""
        line = lines.row[0] if len(lines.row) == 1 and len(text) <= _LONGEST_NAME else ""
        if line and text_name.search(line) and _is_header(line, table, lines, settings):
            return line.lstrip(_BOM)
        if isinstance(cells, Record):
            yield cells
        elif any(map(str.strip, cells[len(names) :])):
            detail = f"line {number}: {len(cells)} fields under a header of {len(names)}; are quotes missing?"
            yield Record(number, reason="unreadable", detail=detail)
        elif any(map(str.strip, cells)) and cells != header:
            values = dict.fromkeys(names) | dict(zip(names, map(unix_lines, cells), strict=False))
            table.last_row = cells
            yield from_fields(number, "line", values, settings)
    return ""


def _is_header(line: str, table: _Table, lines: "_Lines", settings: IngestSettings) -> bool:
    """Whether a row is really the header of a concatenated file.

    It must name the text column. It must also follow a BOM, name another known column, or fit the rows below it.
    """
    texts = {settings.text_field, settings.html_field}
    _, delimiter, cells = _find_header(line.lstrip(_BOM), settings)
    found = set(cells := usual_names(cells, settings))
    known = {*table.names, *texts, settings.id_field, settings.url_field, settings.source_field, settings.domain_field}
    are_names = all(_NAME.fullmatch(name) for name in found - known)
    if not found & texts or not (line.startswith(_BOM) or (are_names and len(cells) > 1)):
        return False
    if line.startswith(_BOM) or len(found & known) > 1:
        return True
    rows = _rows_below(lines.peek(), delimiter, len(cells))
    if rows and delimiter == table.delimiter and len(cells) == len(table.names):
        return _heads(cells, next(at for at, name in enumerate(cells) if name in texts), rows, table)
    return bool(rows)


def _heads(cells: list[str], new_at: int, rows: list[list[str]], table: _Table) -> bool:
    """For cells that could also be a row of the table: whether they are the header of `rows`, with text at `new_at`."""
    text_at, above = table.text_at, table.last_row
    if new_at != text_at:  # the long cells must change columns here
        was_shorter = len(above) != len(cells) or len(above[new_at]) < len(above[text_at])
        return was_shorter and sum(len(row[new_at]) - 2 * len(row[text_at]) for row in rows) > 0
    if len(rows) < _ROWS_TO_INSPECT:
        return False
    # The text stays in its column, so only a word on top of numbers tells a header from a row.
    others = (column for at, column in enumerate(zip(cells, *rows, strict=True)) if at != text_at)
    return any(top and not _DIGIT.search(top) and all(map(_DIGIT.search, below)) for top, *below in others)


def _rows_below(ahead: bytes, delimiter: str, width: int) -> list[list[str]]:
    """The next few rows, as long as they have that width. The buffer may cut the last one short."""
    text = io.StringIO(ahead.decode(errors="ignore"), newline="")
    rows = list(islice(filter(None, csv.reader(text, delimiter=delimiter, skipinitialspace=True)), _ROWS_TO_INSPECT))
    if rows and len(ahead) >= _BUFFER and not text.read(1):
        rows[-1] += [""] * (width - len(rows[-1]))
    return list(takewhile(lambda row: len(row) == width, rows))


def _find_header(start: str, settings: IngestSettings) -> tuple[int, str, list[str]]:
    """Returns the header's line number, delimiter and cells.

    The header is the line that names the text column, if only narrower lines such as titles come before it. Otherwise
    it is the first line with several cells.
    """
    widest: tuple[int, str, list[str]] = (0, ",", [])
    for number, line in enumerate(start.split("\n")[:_LINES_TO_INSPECT], 1):
        if _EXCEL_HINT.match(line):
            continue
        splits = {delimiter: _cells(line, delimiter) for delimiter in _DELIMITERS}
        for delimiter in sorted(splits, key=lambda delimiter: -len(splits[delimiter])):
            cells = splits[delimiter]
            names_text = {settings.text_field, settings.html_field} & {*usual_names(cells, settings)}
            if names_text and (_width(cells) > _width(widest[2]) or _width(widest[2]) == 1):
                return number, delimiter if line.count(delimiter) else _NO_DELIMITER, cells
            if _width(cells) > _width(widest[2]) and _width(widest[2]) < 2:
                widest = (number, delimiter, cells)
    return widest


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name.strip() or f"column_{number}"
        while name in seen:
            name += f"_{number}"
        seen[name] = None
    return list(seen)


class _Lines:
    """Feeds csv.reader. Keeps the lines of the current row, so that they can be read again."""

    def __init__(self, chunks: Iterator[bytes], limit: int) -> None:
        self.stream = ChunkStream(chunks)
        self._reader = io.BufferedReader(self.stream, _BUFFER)
        self._limit = self._room = limit
        self.count = 0
        self.row: list[str] = []
        self.again: deque[str] = deque()
        self._ahead = b""  # what `peek` has taken from the reader

    def peek(self) -> bytes:
        """What follows the current row, as far as a buffer's worth."""
        self._ahead += self._reader.read(_BUFFER - len(self._ahead))
        return "".join(self.again).encode() + self._ahead

    def begin_row(self) -> int:
        self.row, self._room = [], self._limit
        return self.count - len(self.again) + 1

    def take(self) -> str:
        if len(self.again) > 1 and self.row:  # or reading again could take quadratic time
            return ""
        line = self.again.popleft() if self.again else self._read()
        if line:
            self.row.append(line)
        return line

    def _readline(self, most: int) -> bytes:
        if not self._ahead:
            return self._reader.readline(most)
        end = self._ahead.find(b"\n", 0, most) + 1 or most
        line, self._ahead = self._ahead[:end], self._ahead[end:]
        return line if line.endswith(b"\n") else line + self._reader.readline(most - len(line))

    def _read(self) -> str:
        line = self._readline(self._room + 1)
        self.count += bool(line)
        self._room -= len(line)
        if self._room >= 0:
            return "" if self.stream.damage and not line.endswith(b"\n") else line.decode()
        in_quotes = bool(self.row) or re.search(rb'(?:^|[,\t;|])"', line) is not None
        quotes = line.count(b'"') + sum(earlier.count('"') for earlier in self.row)
        while line and (not line.endswith(b"\n") or (in_quotes and quotes % 2)):
            ended, line = line.endswith(b"\n"), self._readline(_BUFFER)
            self.count += ended and bool(line)
            quotes += line.count(b'"')
        raise _TooLarge


def _rows(
    lines: _Lines, header_line: int, dialect: Any, width: int, settings: IngestSettings
) -> Iterator[tuple[int, list[str] | Record]]:
    """Yields each row's first line number, with its cells or with the record that drops it."""
    while True:
        number = lines.begin_row()
        try:
            if number <= header_line:
                lines.take()
                if lines.count < number:
                    return
                continue
            cells = next(csv.reader(iter(lines.take, ""), dialect), None)
        except _TooLarge:
            place = f"line {number}" if lines.count == number else f"lines {number} to {lines.count}"
            yield number, Record(number, reason="too_large", detail=f"{place}: {over_limit(settings)}")
        except csv.Error as error:
            lines.again.extendleft(reversed(lines.row[1:]))
            cells = lines.row[0].rstrip("\r\n").split(dialect.delimiter)
            # Most TSV is written without quoting, so its quotes are text.
            is_literal = dialect.delimiter == "\t" or (len(lines.row) == 1 and "end of data" not in str(error))
            if is_literal and len(cells) == width:
                yield number, cells
            else:
                yield number, Record(number, reason="unreadable", detail=f"line {number}: a quote is not matched")
        else:
            if cells is None:
                return
            if dialect.delimiter == "\t" and _are_rows(lines.row, width):
                lines.again.extendleft(reversed(lines.row[1:]))
                cells = lines.row[0].rstrip("\r\n").split("\t")
            yield number, cells


def _are_rows(lines: list[str], width: int) -> bool:
    """Whether a quoted stretch of TSV is several whole rows, and its quotes are text that pairs up by chance."""
    return len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines)
