"""Reads an RSS or Atom feed, with a document for each item. XHTML is read as a page, and other XML is dropped."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from lxml import etree

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import Content
from mindsieve.io.readers.record import DAMAGED_FILE, Record
from mindsieve.io.readers.whole_files import read_whole

_FEEDS = ("rss", "feed", "RDF")
_BODIES = ("encoded", "content", "description", "summary")  # the fullest first
_TAG = re.compile(r"</[a-z]\w*>|<(?:br|p|img)[\s/>]|<a\s+href", re.I)
_CDATA = r"(<!\[CDATA\[.*?(?:\]\]>|\Z))"
# Where a feed ends, and another that was joined to it starts.
_JOINT = re.compile(_CDATA + r"|</(?:\w+:)?(?:rss|feed|RDF)>[\s\ufeff]*+(?=<\?xml\s|<\w)", re.S)
# XML knows five entities. Feeds also use HTML's, and bare ampersands, and the parser would lose both.
_LOOSE_AMPERSAND = re.compile(_CDATA + r"|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    record = read_whole(content, settings)
    if not record.text:
        yield record
        return
    ends = [found.end() for found in _JOINT.finditer(record.text) if not found[1]]
    position, line = 0, 0
    for start, end in pairwise([0, *ends, len(record.text)]):
        for found in _read_feed(record.text[start:end].rstrip().removesuffix("\ufeff"), line, is_first=not start):
            yield found._replace(position=(position := position + 1))
        line += record.text.count("\n", start, end)


def _read_feed(text: str, lines_before: int, is_first: bool) -> Iterator[Record]:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, no_network=True, huge_tree=True)
    root = etree.fromstring(_LOOSE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text).encode(), parser)
    if root is None or root.tag.rpartition("}")[2] not in _FEEDS:
        place = "" if is_first else f"from line {lines_before + 1}: "
        yield Record(1, reason="unknown_kind", detail=f"{place}neither an RSS or Atom feed nor an XHTML page")
        return
    items = [*root.iterfind("{*}item"), *root.iterfind("{*}channel/{*}item"), *root.iterfind("{*}entry")]
    for number, item in enumerate(items, 1):
        yield _record(number, item)
    if errors := parser.error_log.filter_from_fatals():
        yield Record(len(items) + 1, reason=DAMAGED_FILE, detail=f"line {lines_before + errors[0].line}: malformed XML")
    elif not items:
        yield Record(1, reason="no_text", detail="a feed without items")


def _record(number: int, item: etree._Element) -> Record:
    title = html.unescape(_inner(item.find("{*}title")))
    body = next(filter(None, (_inner(part) for name in _BODIES for part in item.iterfind("{*}" + name))), "")
    links = (link for link in item.iterfind("{*}link") if link.get("rel", "alternate") == "alternate")
    url = next((link.get("href") or _inner(link) for link in links), None) or None
    if _TAG.search(body):
        page = f"<html><body><article><h1>{html.escape(title)}</h1>{body}</article></body></html>"
        return Record(number, page=page, url=url)
    return Record(number, f"{title}\n{html.unescape(body)}".strip(), url=url)


def _inner(element: etree._Element | None) -> str:
    if element is None:
        return ""
    return ((element.text or "") + "".join(etree.tostring(child, encoding="unicode") for child in element)).strip()
