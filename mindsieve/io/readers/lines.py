"""A file's lines in UTF-8, for the formats that have a record on each."""

import io
import re
from collections.abc import Iterator
from itertools import chain

from mindsieve.io.content import ChunkStream, Content
from mindsieve.io.damage import Damaged
from mindsieve.io.encoding import as_utf8, is_binary

BUFFER = 1 << 16
_MAC_LINE = re.compile(rb'(?:[^\r\n"]++|"(?:[^"\\]++|\\.)*+")*+\r++[^\n]')  # the first line ends in a lone CR


def start_and_chunks(content: Content) -> tuple[str, Iterator[bytes]]:
    """The start, to judge the file by, and the whole of it."""
    chunks = as_utf8(content.chunks())
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if _MAC_LINE.match(head):
        head, chunks = head.replace(b"\r", b"\n"), (chunk.replace(b"\r", b"\n") for chunk in chunks)
    start = head[:BUFFER].decode(errors="replace")
    if is_binary(start) and is_binary(start[-2048:]):
        raise Damaged("binary data, which is not what the name says")
    return start, chunks


def line_reader(chunks: Iterator[bytes]) -> tuple[ChunkStream, io.BufferedReader]:
    stream = ChunkStream(chunks)
    return stream, io.BufferedReader(stream, BUFFER)
