"""Folds texts into the form in which `exact` compares them. Unlike units, it keeps punctuation: `a+b` is not `a-b`."""

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import (
    ATTACHES,
    CODE_MASK,
    EXPANDS,
    IGNORED,
    JOINS_WORD,
    KIND_MASK,
    KIND_SHIFT,
    ROLE_SHIFT,
    Kind,
    character_table,
)
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, decode

_MOST_CODES_A_BYTE = 6  # the three bytes of ﷺ fold to 18 characters
_LAST_BLANK_KIND = int(Kind.NEWLINE)


def fold_text(text: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """(code points, offsets) of the texts, folded for NFKC and case, with white space only between two words."""
    data, offsets = buffers(text)
    codes, code_offsets = np.empty(_MOST_CODES_A_BYTE * len(data), np.uint32), np.zeros(len(offsets), np.int64)
    _fold(data, offsets, character_table(), codes, code_offsets)
    return codes, code_offsets


@kernel
def _fold(
    data: np.ndarray, offsets: np.ndarray, table: np.ndarray, codes: np.ndarray, code_offsets: np.ndarray
) -> None:
    """Fills `codes` and `code_offsets`, as `fold_text` describes them."""
    written = 0
    for document in range(len(offsets) - 1):
        at, end = offsets[document], offsets[document + 1]
        after_word, after_blank, pending = False, False, 0
        while at < end or pending:
            if not pending:
                code, at = decode(data, at)
                entry = table[np.uint64(code)]
                if entry >> ROLE_SHIFT == EXPANDS:
                    pending = entry & CODE_MASK
            if pending:
                entry = table[pending]
                pending = pending + 1 if table[pending + 1] else 0
            role, code = entry >> ROLE_SHIFT, entry & CODE_MASK
            if code == 0x20 or entry >> KIND_SHIFT & KIND_MASK <= _LAST_BLANK_KIND:
                after_blank = True
            elif role != IGNORED:
                if after_blank and after_word and role == JOINS_WORD:
                    codes[np.uint64(written)] = 0x20
                    written += 1
                codes[np.uint64(written)] = code
                written += 1
                after_word, after_blank = role in (JOINS_WORD, ATTACHES), False
        code_offsets[document + 1] = written
