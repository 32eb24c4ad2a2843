"""Pages with reference text, and how close an extracted text comes to it.

The data folder has crawl/SOURCE.warc.gz and gold/SOURCE.jsonl.zst. A line of the second has `url`, `lang`, an optional
`page_type`, and either the reference `text` or the lists `with` and `without` of snippets that must and must not occur.
"""

import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
from fastwarc import ArchiveIterator, WarcRecordType

from mindsieve.io.encoding import decode_text

FOLDS = 5
_UNSPACED = "\u3040-\u9fff"
_UNIT = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])\w)+")
_REGISTRY_LABELS = {"ac", "co", "com", "edu", "gov", "net", "org"}


@dataclass(frozen=True)
class Reference:
    url: str
    source: str
    language: str
    page_type: str
    body: bytes
    text: str | None  # the whole main text, where it is known
    wanted: list[str]  # snippets
    unwanted: list[str]

    @property
    def html(self) -> str:
        return decode_text(self.body)

    @property
    def site(self) -> str:
        return site_of(self.url)

    @property
    def fold(self) -> int:
        return zlib.crc32(self.site.encode()) % FOLDS


def site_of(url: str) -> str:
    """The name that was registered, so that news.example.com and example.co.uk are one site."""
    labels = (urlsplit(url).hostname or "").split(".")
    return labels[-3] if len(labels) > 2 and labels[-2] in _REGISTRY_LABELS else labels[-2:][0]


def references(data: Path) -> list[Reference]:
    """From data/gold/SOURCE.jsonl.zst and data/crawl/SOURCE.warc.gz."""
    found = []
    for path in sorted(data.glob("gold/*.jsonl*")):
        source = path.name.split(".")[0]
        with (data / "crawl" / f"{source}.warc.gz").open("rb") as stream:
            records = ArchiveIterator(stream, WarcRecordType.response)
            bodies = {record.headers["WARC-Target-URI"]: record.reader.read() for record in records}
        for line in map(json.loads, pa.input_stream(path).read().splitlines()):
            url, kind, snippets = line["url"], line.get("page_type") or "", (line.get("with"), line.get("without"))
            wanted, unwanted = (snippet or [] for snippet in snippets)
            found.append(Reference(url, source, line["lang"], kind, bodies[url], line.get("text"), wanted, unwanted))
    return found


def units(text: str) -> list[str]:
    return _UNIT.findall(text.lower())


def grams(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(words, words[1:], words[2:], words[3:], strict=False)) or [tuple(words)]


def f1(found: str, reference: str) -> float:
    """Over 4-grams of words or CJK characters."""
    ours, theirs = Counter(grams(units(found))), Counter(grams(units(reference)))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def main_shares(texts: list[str], reference: str) -> np.ndarray:
    """The share of each block of a page that is in the reference.

    Text that the page has more often than the reference counts where it is part of the longest match.
    """
    blocks = [units(text) for text in texts]
    sizes = np.array([len(block) for block in blocks])
    ours, left = grams([word for block in blocks for word in block]), Counter(grams(units(reference)))
    runs = [list(run) for shared, run in groupby(range(len(ours)), lambda at: ours[at] in left) if shared]
    covered = np.zeros(sizes.sum() + 4, bool)
    for run in sorted(runs, key=len, reverse=True):
        for at in run:
            if left[ours[at]]:
                left[ours[at]] -= 1
                covered[at : at + 4] = True
    sums, ends = np.append(0, covered.cumsum()), sizes.cumsum()
    labels = (sums[ends] - sums[ends - sizes]) / np.maximum(sizes, 1)
    # A block without words, such as a closing brace, goes with the blocks on both sides.
    worded = np.flatnonzero(sizes)
    return np.where(sizes > 0, labels, np.interp(np.arange(len(sizes)), worded, labels[worded]) > 0.9)
