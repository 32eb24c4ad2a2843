"""Labels each document as prose, code or mixed, and separates the prose of a mixed one from its code.

`clean` stores the label, and `rules` measures only the prose.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.code import Code, find_code
from mindsieve.text.draft import DIGITS, Draft, Edit, among
from mindsieve.text.normalise import normalise_characters
from mindsieve.text.sections import by_section

KINDS = pa.array(["prose", "code", "mixed"])
PROSE, CODE, MIXED = range(3)
_LEAST_PROSE = 100  # bytes; fewer are a caption, and do not make a document mixed


class Parts(NamedTuple):
    kinds: np.ndarray  # an index into KINDS for each document
    program: np.ndarray  # for each line, whether it is in a block of code


class _Prose(NamedTuple):
    text: pa.LargeStringArray
    kind: pa.StringArray  # "prose" for a mixed document too, since its code is gone
    had_code: np.ndarray


def classify_documents(code: Code, is_source: np.ndarray) -> Parts:
    """Labels each document by the share of its bytes that are in lines of code."""
    lines, program = code.lines, code.program

    def size(chosen: np.ndarray | bool) -> np.ndarray:
        return np.bincount(lines.document, (lines.stop - lines.first) * chosen, len(is_source))

    whole, in_code = size(True), size(program)
    kinds = np.where((size(code.fenced) > 0) | (in_code > 0.1 * whole), MIXED, PROSE)
    kinds[(in_code > 0.95 * whole) | ((2 * in_code > whole) & (whole - in_code < _LEAST_PROSE))] = CODE
    if kinds.any():  # a data dump is not a program, even between fences, so the rules for prose apply to it
        kinds[size(_data_lines(code)) > 0.7 * whole] = PROSE
    kinds[is_source] = CODE
    return Parts(kinds, program)


def cut_mixed(code: Code, parts: Parts, keep: int) -> Draft:
    """Leaves only the prose, or only the code without its fences, in each mixed document."""
    lines = code.lines
    mixed = parts.kinds[lines.document] == MIXED
    goes = mixed & (parts.program if keep == PROSE else ~parts.program | code.fences)
    edits: list[Edit] = [(start, stop, b"") for start, stop in lines.spans(goes).reshape(-1, 2).tolist()]
    return code.draft.edited(edits)


def find_prose(text: pa.LargeStringArray, is_source: np.ndarray) -> tuple[np.ndarray, pa.LargeStringArray]:
    """Each document's index into KINDS, and its text without the code if it is mixed. Long texts go by section."""
    prose = by_section(_prose_of, text, is_source, only="prose")
    is_code = pc.equal(prose.kind, "code").to_numpy(zero_copy_only=False)
    return np.select([is_code, prose.had_code], [CODE, MIXED], PROSE), prose.text


def _prose_of(text: pa.LargeStringArray, is_source: np.ndarray) -> _Prose:
    code = find_code(normalise_characters(text), is_source)
    parts = classify_documents(code, is_source)
    left = KINDS.take(np.where(parts.kinds == CODE, CODE, PROSE))
    return _Prose(cut_mixed(code, parts, PROSE).documents(), left, parts.kinds != PROSE)


def _data_lines(code: Code) -> np.ndarray:
    """Which lines look like JSON, numbers or log entries."""
    lines, draft = code.lines, code.draft
    data = among(lines.head, DIGITS + b'"[]{}') | lines.start_with(b"at ")
    colons = draft.find(b":", after=DIGITS)
    times = colons[(draft.at(colons + 3) == ord(":")) & among(draft.at(colons + 4), DIGITS)]
    data[np.searchsorted(lines.start, times, "right") - 1] = True
    return data & ~lines.start_with(b'"""')
