"""Takes pieces out of documents."""

from collections.abc import Iterator

import numpy as np

from mindsieve.layers.dedup.passages.windows import NOBODY, Windows


def passages_of(windows: Windows, holders: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """(document, first byte, end, holder) for each run of pieces that have the same holder."""
    opens = np.flatnonzero((np.diff(holders, prepend=-1) != 0) | (np.diff(windows.page, prepend=-1) != 0))
    ends, gone = np.append(opens, len(holders))[1:], holders[opens] != NOBODY
    opens, ends = opens[gone], ends[gone]
    columns = windows.page[opens], windows.bounds[opens], windows.bounds[ends], holders[opens]
    return zip(*(column.tolist() for column in columns), strict=True)


def without(text: bytes, spans: list[tuple[int, int]]) -> bytes:
    """The text less the rising spans. Of the white space before a span and at its end, that with more lines stays."""
    parts, gap, done = list[bytes](), b"", 0
    for start, stop in [*spans, (len(text), len(text))]:
        if words := text[done:start].rstrip():
            parts += [gap, words] if parts else [words]
            gap = text[done + len(words) : start]
        gap = max(gap, text[start + len(text[start:stop].rstrip()) : stop], key=lambda blank: blank.count(b"\n"))
        done = stop
    return b"".join(parts)
