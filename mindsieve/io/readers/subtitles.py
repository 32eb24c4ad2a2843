"""Reads a SubRip or WebVTT file as one document: the words of its cues, a line each."""

import html
import re
from collections.abc import Iterator
from itertools import groupby

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.content import Content
from mindsieve.io.readers.document import read_whole
from mindsieve.io.readers.record import Record

_TIMES = r"[ \t]*[\d:,.]+ *--> *[\d:,.]+.*\n"
_NEXT = rf"\ufeff?(?:WEBVTT\b|(?:\d+\n)?{_TIMES})"  # where files were joined, no blank line precedes it
_CUE = re.compile(rf"^{_TIMES}(?: \n)?((?:(?!{_NEXT})[ \t]*\S.*\n?)*)", re.M)
_STYLE = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[ .][^<>\n]*)?>|<[\d:.]{9,12}>|\{\\[^{}\n]*\}", re.I)


def read(content: Content, settings: IngestSettings) -> Iterator[Record]:
    record = read_whole(content, settings)
    if cues := _CUE.findall(record.text or ""):
        lines = filter(None, map(str.strip, html.unescape(_STYLE.sub("", "\n".join(cues))).split("\n")))
        record = record._replace(text="\n".join(line for line, _ in groupby(lines)))  # rolling captions repeat a line
    yield record
