"""Labels each document as prose, code or mixed, and cuts mixed ones apart."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.layers.clean.characters import normalise_characters
from mindsieve.text.code import Code, find_code
from mindsieve.text.draft import DIGITS, Draft, Edit, among

KINDS = pa.array(["prose", "code", "mixed"])
PROSE, CODE, MIXED = range(3)
_LEAST_PROSE = 100  # bytes; fewer are a caption, too short to judge


class Parts(NamedTuple):
    kinds: np.ndarray  # an index into KINDS for each document
    program: np.ndarray  # for each line, whether it is in a block of code


def source_files(documents: Documents) -> np.ndarray:
    """The documents that `ingest` read from source files."""
    return documents.values("is_code").astype(bool) if documents.has("is_code") else np.zeros(len(documents), bool)


def tell_apart(code: Code, is_source: np.ndarray) -> Parts:
    lines, program = code.lines, code.program

    def size(chosen: np.ndarray | bool) -> np.ndarray:
        return np.bincount(lines.document, (lines.stop - lines.first) * chosen, len(is_source))

    whole, in_code = size(True), size(program)
    kinds = np.where((size(code.fenced) > 0) | (in_code > 0.1 * whole), MIXED, PROSE)
    kinds[(in_code > 0.95 * whole) | ((2 * in_code > whole) & (whole - in_code < _LEAST_PROSE))] = CODE
    if kinds.any():  # a dump is no program, even between fences, and has to face the rules
        kinds[size(_data_lines(code)) > 0.7 * whole] = PROSE
    kinds[is_source] = CODE
    return Parts(kinds, program)


def _data_lines(code: Code) -> np.ndarray:
    """Lines of JSON, of numbers and of logs."""
    lines, draft = code.lines, code.draft
    data = among(lines.head, DIGITS + b'"[]{}') | lines.start_with(b"at ")
    colons = draft.find(b":", after=DIGITS)
    times = colons[(draft.at(colons + 3) == ord(":")) & among(draft.at(colons + 4), DIGITS)]
    data[np.searchsorted(lines.start, times, "right") - 1] = True
    return data & ~lines.start_with(b'"""')


def cut_mixed(code: Code, parts: Parts, keep: int) -> Draft:
    """Leaves only the prose, or only the code without its fences, in each mixed document."""
    lines = code.lines
    mixed = parts.kinds[lines.document] == MIXED
    goes = mixed & (parts.program if keep == PROSE else ~parts.program | code.fences)
    edits: list[Edit] = [(start, stop, b"") for start, stop in lines.spans(goes).reshape(-1, 2).tolist()]
    return code.draft.edited(edits)


def find_prose(text: pa.LargeStringArray, is_source: np.ndarray) -> tuple[np.ndarray, pa.LargeStringArray]:
    """Each document's kind, and its text without the code if it is mixed."""
    code = find_code(normalise_characters(text), is_source)
    parts = tell_apart(code, is_source)
    return parts.kinds, cut_mixed(code, parts, PROSE).documents()
