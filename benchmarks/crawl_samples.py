"""The documents on which `boilerplate` and `junk` are fitted and measured, as `clean` hands them on.

The data folder has text/, wild/ and labels/, besides what `extraction_gold` reads. The two files in benchmarks/labels
are model-labelled, and name a document by a hash of its text: documents.tsv gives its kind, and main_lines.tsv the
numbers of the lines that are a page's main text.
"""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from fastwarc import ArchiveIterator, WarcRecordType
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from benchmarks.extraction_gold import FOLDS, references, site_of, units
from mindsieve.config.clean import CleanSettings
from mindsieve.documents import Documents
from mindsieve.io.encoding import decode_text
from mindsieve.layers.clean.steps import clean_documents

LABELS = Path(__file__).with_name("labels")
JUNK = ("spam", "salad", "empty", "index")
EXCERPTS = ("zh-web-hplt2", "zh-web-hplt2hant", "en-web-hplt2")
# The sources whose licence allows fitting. All others are only measured.
LICENSED = (
    *("cleaneval", "magichtml", "netease", "readability", "scrapinghub", "wcxb"),
    *("hplt-text", "random-pages", "dclm", "fineweb", *EXCERPTS),
    *("en-qa-stackexchange", "en-tech-peps", "en-web-wcxb", "en-wiki-simple", "en-wiki-wikipedia"),
    *("zh-classical-niutrans", "zh-law-prc", "zh-law-twhant", "zh-news-xinwenlianbo", "zh-qa-dureader"),
    *("zh-reviews-openricehant", "zh-wiki-cmrc", "zh-wiki-drcdhant"),
)
EDITED_BYTES = 2_500_000  # of each edited source, for fitting
_SHINGLE, _SHARED = 8, 0.2  # units, and the share of its shingles that puts a page on another's template


@dataclass(frozen=True)
class Sample:
    source: str
    text: str
    label: str  # good, borderline, thin, one of JUNK, or "" if it has none
    url: str | None = None
    group: str = ""  # its site, or the first of the sites that share its template
    main: str | None = None  # a whole page's main text, where it is known
    html: str | None = None
    language: str = ""
    is_scored: bool = True  # False where the people who judged it disagreed

    @property
    def fold(self) -> int:
        return fold_of(self.group)

    @property
    def is_licensed(self) -> bool:
        return self.source in LICENSED


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def gold_pages(data: Path) -> list[Sample]:
    """Whole-page text with its main text."""
    pages = [
        Sample(one.source, page_text(one.html), one.page_type, one.url, one.site, one.text, one.html, one.language)
        for one in references(data)
        if one.text
    ]
    return cleaned(pages)


def crawled(data: Path) -> list[Sample]:
    """Labelled documents of random crawls. Those of one site or template are in one fold."""
    return _grouped(cleaned([*_wild(data), *_judged(data), *_model_labelled(data)]))


def edited(data: Path, most_bytes: int = 1 << 30) -> list[Sample]:
    """Books, law, news, reviews and reference works, with at most so much of each source."""
    found = []
    for path in sorted(data.glob("text/*.jsonl*")):
        if (source := path.name.split(".")[0])[:2] in ("zh", "en") and "hplt" not in source:
            lines = sorted(read_lines(path), key=lambda line: text_key(line["text"]))
            count = np.searchsorted(np.cumsum([len(line["text"].encode()) for line in lines]), most_bytes) + 1
            for line in lines[:count]:
                group = site_of(line["url"]) if "-web-" in source else line["id"]
                found.append(Sample(source, line["text"], "good", line.get("url"), group, language=source[:2]))
    return cleaned(found)


def page_text(html: str) -> str:
    """All visible text under the title, as a WET file has it."""
    tree = HTMLTree.parse(html)
    body = extract_plain_text(tree, alt_texts=False, list_bullets=False)
    return "\n".join(line for raw in [tree.title or "", *body.split("\n")] if (line := " ".join(raw.split())))


def cleaned(samples: list[Sample]) -> list[Sample]:
    return [replace(one, text=text) for one, text in zip(samples, clean([one.text for one in samples]), strict=True)]


def clean(texts: list[str]) -> list[str]:
    batches = Documents.of(texts).batches()
    found = (clean_documents(batch.text, np.zeros(len(batch), bool), CleanSettings()).text for batch in batches)
    return [text for batch in found for text in batch.to_pylist()]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in pa.input_stream(path).read().splitlines()]


def text_key(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())[:12]


def _own_labels(name: str) -> dict[str, str]:
    return dict(line.split("\t") for line in (LABELS / name).read_text().splitlines())


def _wild(data: Path) -> Iterator[Sample]:
    paths = data / "text/zh-web-hplt1.jsonl.zst", data / "wild/commoncrawl.jsonl.zst"
    texts, main_lines = {line["id"]: line for path in paths for line in read_lines(path)}, _own_labels("main_lines.tsv")
    with (data / "crawl/hpltrandom.warc.gz").open("rb") as stream:
        records = ArchiveIterator(stream, WarcRecordType.response)
        pages = {record.headers["WARC-Target-URI"]: decode_text(record.reader.read()) for record in records}
    for row in read_lines(data / "labels/wild.jsonl"):
        if html := pages.get(row["key"]):
            yield Sample(row["set"], page_text(html), row["label"], row["key"], html=html)
            continue
        line, main = texts[row["key"]], None
        if ranges := main_lines.get(text_key(line["text"])):
            lines, spans = line["text"].split("\n"), [each.split("-") for each in ranges.split()]
            main = "\n".join(each for span in spans for each in lines[int(span[0]) : int(span[-1]) + 1])
        yield Sample(row["set"], line["text"], row["label"], line["url"], main=main, language="zh")


def _judged(data: Path) -> Iterator[Sample]:
    """People judged these, for the DCLM paper and for HPLT."""
    texts = {line["id"]: line["text"] for line in read_lines(data / "wild/dclm.jsonl.zst")}
    for row in read_lines(data / "labels/dclm.jsonl"):
        label = "good" if row["label"] == "good" else "thin"
        yield Sample("dclm", texts[row["id"]], label, language="en", is_scored=row["unanimous"])
    for row in read_lines(data / "labels/hplt2_quality.jsonl"):
        label = "index" if row["unnatural"] else "spam" if row["porn"] else "good"
        yield Sample("hplt2-quality", row["text"], label, language=row["lang"])


def _model_labelled(data: Path) -> Iterator[Sample]:
    labels = _own_labels("documents.tsv")
    for source in EXCERPTS:
        for line in read_lines(data / f"text/{source}.jsonl.zst"):
            if label := labels.get(text_key(line["text"])):
                yield Sample(source, line["text"], label, language=source[:2])
    for line in read_lines(data / "labels/fineweb_lines.jsonl.zst"):
        text = "\n".join(each for each, _ in line["lines"])
        main = "\n".join(each for each, label in line["lines"] if "clean" in label.lower())
        yield Sample("fineweb", text, labels[text_key(text)], line.get("url"), main=main, language="en")


def _grouped(samples: list[Sample]) -> list[Sample]:
    """Joins the pages of a site, and those that share much text, as the doorways of one spammer do."""
    sites = [site_of(one.url) if one.url else text_key(one.text) for one in samples]
    shingles = [_shingles(one.text) for one in samples]
    sizes = np.array([len(own) for own in shingles])
    columns = np.unique(np.concatenate(shingles), return_inverse=True)[1]
    held = csr_array((np.ones(len(columns), np.int32), columns, np.append(0, sizes.cumsum())))
    is_linked = (held @ held.T).toarray() >= np.maximum(_SHARED * np.minimum.outer(sizes, sizes), 2)
    groups = connected_components(is_linked | np.equal.outer(sites, sites))[1]
    firsts = np.unique(groups, return_index=True)[1]
    return [replace(one, group=sites[firsts[group]]) for one, group in zip(samples, groups, strict=True)]


def _shingles(text: str) -> np.ndarray:
    words = ["0" if word[0].isdigit() else word for word in units(text[:20_000])]
    found = {zlib.crc32(" ".join(words[at : at + _SHINGLE]).encode()) for at in range(len(words) - _SHINGLE + 1)}
    return np.array(sorted(found), np.int64)
