"""Tidies white space. Line breaks, indentation and the inside of code survive."""

import numpy as np

from mindsieve.text.byte_search import copy_bytes, locate
from mindsieve.text.draft import NEWLINE, SPACE, Draft
from mindsieve.text.kernel import kernel


def tidy_spaces(draft: Draft) -> Draft:
    """The returned draft has no `code`, since the places have moved."""
    out = np.empty(len(draft.text), np.uint8)
    runs = locate(draft.data, "00-1f, 20 00-20")  # all white space but a lone space between words
    size = _tidy(draft.data, runs, np.append(draft.code, len(draft.text)), out)
    return Draft(out[:size].tobytes(), normalised=draft.normalised)


@kernel
def _tidy(data: np.ndarray, runs: np.ndarray, code: np.ndarray, out: np.ndarray) -> int:
    """Copies a draft's text to `out`, rewriting each run of white space, and returns its size.

    Everywhere, space goes from the ends of lines and of the document. In prose, a run inside a line becomes one space
    unless it is all tabs, blank lines become one, and neither the first line nor a Chinese line is indented.
    """
    out[0], at, size, run, bound = 0, 1, 1, 0, 0
    while at < len(data):
        first = at
        while True:
            if at > first or data[at] != SPACE:
                while runs[np.uint64(run)] < at:
                    run += 1
                size, at = copy_bytes(data, at, runs[run], out, size), runs[run]
            start, line, breaks, spaces = at, at, 0, 0
            while 0 < data[at] <= SPACE:
                if data[at] == NEWLINE:
                    line, breaks = at + 1, breaks + 1
                spaces, at = spaces + (data[at] == SPACE), at + 1
            if data[at] == 0:
                break
            while code[bound] <= at:
                bound += 1
            in_code = bound % 2 == 1
            within_code = in_code and code[bound - 1] <= start
            word = at
            while 0x30 <= data[word] <= 0x39:
                word += 1
            if start == first:
                breaks, line = 0, line if in_code else at
            elif breaks:
                breaks = breaks if within_code else min(breaks, 2)
                line = at if not in_code and 0xE3 <= data[word] <= 0xEF else line
            elif spaces and not within_code:
                out[size], size, line = SPACE, size + 1, at
            while breaks:
                out[size], size, breaks = NEWLINE, size + 1, breaks - 1
            while line < at:
                out[size], size, line = data[line], size + 1, line + 1
        out[size], size, at = 0, size + 1, at + 1
    return size
