"""Reads a list of words, hosts or ids from a text, CSV or JSON file, in any encoding, compressed or not."""

import csv
import io
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.io.content import Allowance, Content
from mindsieve.io.encoding import decode_text, is_binary
from mindsieve.io.hashing import digest_of
from mindsieve.io.read_errors import Damaged

_HEADER = re.compile(
    r"(?i)(?:key|bad[ _]?)?words?|terms?|phrases?|entry|name|text|host(?:name)?s?|domains?|urls?|sites?"
    r"|词[语汇条]?|(?:关键|敏感|屏蔽|违禁)词|名称|域名|网址"
)
_NUMBER = re.compile(r"[\d.\s]*")
_ROWS_ABOVE_HEADER = 2  # a title, and a blank row


@dataclass(frozen=True)
class ListFile:
    setting: str
    path: Path
    digest: str

    @classmethod
    def named(cls, setting: str, name: str) -> "ListFile":
        path = Path(name)
        try:
            return cls(setting, path, digest_of(path))
        except OSError as error:
            raise WrongCall(f"{setting}: cannot read {path}: {error.strerror}") from None

    @property
    def is_plain(self) -> bool:
        """Whether it is a text file. In a table or a JSON array, each of the `lines` is exactly one entry."""
        return not self._suffixes() & {".json", ".csv", ".tsv"}

    def _suffixes(self) -> set[str]:
        return {suffix.lower() for suffix in self.path.suffixes}

    def lines(self) -> pa.LargeStringArray:
        """The trimmed lines, with comments emptied. A table gives one column, and a JSON array its members."""
        if digest_of(self.path) != self.digest:
            raise RunFailed(f"{self.setting}: {self.path} changed during the run; run again")
        try:
            lines = _split(self._text(), self._suffixes())
        except (Damaged, ValueError, csv.Error) as error:
            raise WrongCall(f"{self.setting}: cannot read {self.path}: {error}") from None
        unwanted = r"^\x{feff}|^\s*#.*|\s#.*" if self.is_plain else r"^\x{feff}"
        return pc.utf8_trim_whitespace(pc.replace_substring_regex(lines, unwanted, ""))

    def _text(self) -> str:
        with self.path.open("rb") as file:
            text = decode_text(b"".join(Content(self.path.name, file, Allowance(math.inf)).chunks()))
        if is_binary(text):
            raise ValueError("it is not text; save it as text or CSV, with an entry on each line")
        return text


def _split(text: str, suffixes: set[str]) -> pa.LargeStringArray:
    if ".json" in suffixes:
        lines = json.loads(text)
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise ValueError("it is not a JSON array of strings")
    elif suffixes & {".csv", ".tsv"}:
        delimiter = max(",\t;", key=text[:4096].count)
        lines = _column(list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)))
    else:
        lines = text.splitlines()
    return pa.array(lines, pa.large_string())


def _column(rows: list[list[str]]) -> list[str]:
    """The column under a known header, or else the only one that is not numbers. A single row is the list itself."""
    if len(rows) == 1 and not any(_HEADER.fullmatch(cell.strip()) for cell in rows[0]):
        return rows[0]
    for above, row in enumerate(rows[: _ROWS_ABOVE_HEADER + 1]):
        named = [at for at, cell in enumerate(row) if _HEADER.fullmatch(cell.strip())]
        if named and (not above or len(rows[0]) < len(row) or not all(rows[0])):
            at = min(named, key=lambda at: row[at].strip().lower() in ("name", "text", "名称"))
            return [""] * (above + 1) + ["".join(cells[at : at + 1]) for cells in rows[above + 1 :]]
    worded = {at for row in rows[1:] for at, cell in enumerate(row) if not _NUMBER.fullmatch(cell)}
    if len(worded) > 1:
        raise ValueError("it has several columns; head the one to use with `word` or `domain`")
    at = min(worded, default=0)
    has_header = any(not _NUMBER.fullmatch(cell) for row in rows[:1] for other, cell in enumerate(row) if other != at)
    return [""] * has_header + ["".join(cells[at : at + 1]) for cells in rows[has_header:]]
