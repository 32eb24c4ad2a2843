"""What `junk` looks at: an excerpt of each text, and what `extract` or `boilerplate` found around it."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.layers.junk import RESTS, TITLES, UNKNOWN
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, strings

_TEXT_PIECE, _REST_PIECE = 3000, 2000  # bytes; a longer text is judged by three such pieces
_LONGEST_TITLE = 120  # characters


class Pages(NamedTuple):
    """A string is empty where nothing is known."""

    text: pa.LargeStringArray
    sizes: np.ndarray  # bytes of the whole text
    title: pa.LargeStringArray  # or else a short first line
    rest: pa.LargeStringArray  # what is not main text
    url: pa.LargeStringArray
    link_share: np.ndarray  # of the main text

    @classmethod
    def of(cls, documents: Documents) -> Self:
        def first_known(names: tuple[str, ...], otherwise: pa.Array | str = "") -> pa.LargeStringArray:
            known = [documents.column(name).cast(pa.large_string()) for name in names if documents.has(name)]
            return pc.coalesce(*known, pa.nulls(len(documents), pa.large_string()), otherwise).fill_null("")

        whole = documents.text
        text, rest = excerpts(whole, _TEXT_PIECE), excerpts(first_known(RESTS), _REST_PIECE)
        lines = pc.split_pattern(pc.utf8_slice_codeunits(text, 0, _LONGEST_TITLE + 1), "\n", max_splits=1)
        first_lines = pc.if_else(pc.equal(pc.list_value_length(lines), 2), pc.list_element(lines, 0), "")
        links = documents.values("link_share") if documents.has("link_share") else np.full(len(documents), UNKNOWN)
        sizes, links = pc.binary_length(whole).to_numpy(), np.nan_to_num(links.astype(np.float32), nan=UNKNOWN)
        return cls(text, sizes, first_known(TITLES, first_lines), rest, first_known(("url",)), links)


def excerpts(text: pa.LargeStringArray, size: int) -> pa.LargeStringArray:
    """Each text whole, or if it is longer than three times `size`, that many bytes of its start, middle and end."""
    data, offsets = buffers(text)
    sizes = np.diff(offsets)
    if sizes.max(initial=0) <= 3 * size:
        return text
    out, out_offsets = np.empty(np.minimum(sizes, 3 * size).sum(), np.uint8), np.zeros(len(offsets), np.int64)
    _copy_pieces(data, offsets, size, out, out_offsets)
    return strings(out, out_offsets)


@kernel
def _copy_pieces(data: np.ndarray, offsets: np.ndarray, size: int, out: np.ndarray, out_offsets: np.ndarray) -> None:
    """Pieces are narrowed to whole characters, and joined by a line break."""
    end = 0
    for text in range(len(offsets) - 1):
        first, length = offsets[text], offsets[text + 1] - offsets[text]
        pieces = 3 if length > 3 * size else 1
        for piece in range(pieces):
            start = first + piece * (length - size + 1) // 2
            stop = start + (size - 1 if pieces > 1 else length)
            while start < stop and data[start] & 0xC0 == 0x80:
                start += 1
            while stop < first + length and data[stop] & 0xC0 == 0x80:
                stop -= 1
            if piece:
                out[end], end = 10, end + 1
            source, target = data[start:stop], out[end:]
            for at in range(stop - start):
                target[at] = source[at]
            end += stop - start
        out_offsets[text + 1] = end
