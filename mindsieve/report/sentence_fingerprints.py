"""Fingerprints documents, so that the report can estimate the share of duplicates independently of the dedup layers.

A fingerprint is made of the three sentences with the lowest hashes, so near duplicates mostly have the same one.
Heavily edited copies mostly do not, so the estimate leaves them out.
"""

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.text.sentences import ASCII_STOPS
from mindsieve.text.utf8 import buffers
from mindsieve.workspace.sorted_keys import scramble

_MOST_BYTES = 8000  # of a document
_LONG_SENTENCE = 30  # bytes; shorter ones recur by chance
_NONE = np.iinfo(np.int64).max
_FOLDED = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_COUNTED = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)], np.int64)
_VALUES = scramble(_FOLDED + np.uint64(1)).view(np.int64) * _COUNTED
_ENDS = np.isin(np.arange(256), [*f"\n{ASCII_STOPS}".encode(), 0x82])  # 0x82 is the last byte of 。


def fingerprints(text: pa.LargeStringArray, rows: np.ndarray) -> np.ndarray:
    data, offsets = buffers(text)
    starts, found = offsets[rows], np.empty(len(rows), np.int64)
    _fingerprint(data, starts, np.minimum(offsets[rows + 1], starts + _MOST_BYTES), _COUNTED, _VALUES, _ENDS, found)
    return scramble(found.view(np.uint64))


@kernel
def _fingerprint(
    data: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    counted: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    found: np.ndarray,
) -> None:
    """The sum of the three lowest hashes of long sentences or, where there are fewer, of all sentences.

    A sentence's hash is of its last 64 bytes, without ASCII spaces, punctuation and case.
    """
    for document in range(len(starts)):
        text = data[starts[document] : stops[document]]
        first = second = third = _NONE
        state = length = everything = 0
        for at in range(len(text)):
            byte = text[at]
            state = (state << counted[byte]) + values[byte]
            length += counted[byte]
            if (ends[byte] and (byte < 0x80 or (text[at - 1] == 0x80 and text[at - 2] == 0xE3))) or at == len(text) - 1:
                state = (state ^ state >> 31) * 0x2545F4914F6CDD1D
                everything += state
                if length >= _LONG_SENTENCE and state != first and state != second:
                    third = min(third, max(second, state))
                    second = min(second, max(first, state))
                    first = min(first, state)
                state = length = 0
        found[document] = everything if third == _NONE else first + second + third
