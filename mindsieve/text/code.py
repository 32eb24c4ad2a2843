"""Finds the code in a text: fenced and indented blocks, lines of code, inline backticks and whole source files."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.draft import DIGITS, LETTERS, Draft, among
from mindsieve.text.draft_lines import Lines
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers

_FENCE = re.compile(rb"[> ]*+(`{3,}+|~{3,}+) *+([\w{.+#][ -_a-~]*+)?")
_IMPORT = re.compile(rb"from [\w.]++ import ")
_UNDERSCORE = ord("_")
_LONGEST_INLINE = 400  # bytes; a stray backtick must not turn a page into code
_LONGEST_CODE_LINE = 160  # bytes; a longer indented line is a paragraph
_SENTENCE = 50  # bytes
_CJK = bytes(range(0xE3, 0xF0))  # first bytes
_CODE_STARTS = (b">>> ", b"$ ", b"#!/", b"#include", b"#define", b"#if", b"#endif", b"// ", b"///", b"//!", b"/*",
                b"def ", b"import ")  # fmt: skip
_SOURCE_OPENINGS = (b"#!/", b"// ", b"//!", b"/*", b'"""', b"# -*-", b"# Copyri", b"#include", b"#pragma", b"<?php",
                    b"import ", b"from ", b"package ", b"use ", b"def ", b"class ")  # fmt: skip
_BOX_DRAWING = b"\xe2\x94"  # trees and tables, whose spacing matters as in code
_CODE_ENDS = (b"{", b");", b"};", b"];", b'";', b"';", b"*/", b" [", b" \\")


class Code(NamedTuple):
    """Each array has an entry for every line."""

    lines: Lines
    program: np.ndarray  # code in the narrow sense; cleaning also spares drawings and indented verse or quotations
    fenced: np.ndarray
    fences: np.ndarray

    @property
    def draft(self) -> Draft:
        return self.lines.draft


def mark_code(draft: Draft) -> Draft:
    """The draft with its `code` set, so that `in_prose` can be asked."""
    return find_code(draft, np.zeros(len(draft.borders) - 1, bool)).draft


def in_code(text: pa.LargeStringArray, places: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """Which places in the texts' bytes lie in code. `documents` says which text each is in."""
    data, borders = buffers(text)
    draft = mark_code(Draft(np.insert(np.maximum(data, 1), borders, 0).tobytes()))
    return ~draft.in_prose(places + documents + 1)


def find_code(draft: Draft, is_source: np.ndarray) -> Code:
    """Finds the lines of code and the inline code.

    `is_source` marks the documents that are known to be source files.
    """
    lines = Lines(draft)
    fenced, fences = _fenced(lines)
    statements = _statements(lines)
    program = fenced | statements | _in_source_file(lines, statements, fenced) | is_source[lines.document]
    indented = _indented(lines, statements)
    code = program | indented | lines.start_with(_BOX_DRAWING)
    lines.draft = draft.with_code(_with_inline(lines, code))
    block = np.cumsum(~(indented & lines.previous(indented)))
    program |= indented & (5 * np.bincount(block, statements | among(lines.tail, b"):]")) >= np.bincount(block))[block]
    return Code(lines, program, fenced, fences)


def _with_inline(lines: Lines, code: np.ndarray) -> np.ndarray:
    """The bounds of the lines of code, and of the code between backticks."""
    draft, blocks = lines.draft, lines.spans(code)
    ticks = draft.find(b"`")
    ticks = ticks[np.searchsorted(blocks, ticks, "right") & 1 == 0]
    starts, stops = ticks[np.diff(ticks, prepend=-2) > 1], ticks[np.diff(ticks, append=-2) != 1] + 1
    # Inline code ends with its paragraph, and reaches across no block.
    paragraph = np.cumsum(lines.after_blank | code)[np.searchsorted(lines.start, starts, "right") - 1]
    inline = np.empty(len(starts), np.int64)
    count = _pair(draft.data, starts, stops, paragraph, among(draft.at(starts - 1), LETTERS + DIGITS), inline)
    return np.sort(np.concatenate([blocks, inline[:count]]), kind="stable")


def _fenced(lines: Lines) -> tuple[np.ndarray, np.ndarray]:
    """Lines from a fence to the next like it, and the fences. Backticks that are never closed reach to the end."""
    rows = np.flatnonzero(lines.start_with(b"```", b"~~~", b"> ```"))
    ends = np.searchsorted(lines.document, lines.document[rows], "right")
    columns = (rows, lines.first[rows], lines.stop[rows], ends, lines.after_blank[rows])
    blocks: dict[int, int] = {}  # the first line of each, and the line after its last
    opener, opened, limit = b"", 0, 0
    for row, first, stop, end, after_blank in zip(*(column.tolist() for column in columns), strict=True):
        if not (fence := _FENCE.fullmatch(lines.draft.text, first, stop)):
            continue
        marks, language = fence.groups()
        if row < limit:
            if marks.startswith(opener) and not language:
                blocks[opened] = limit = row + 1
        elif marks.startswith(b"`"):
            opener, opened, limit, blocks[row] = marks, row, end, end
        elif len(marks) == 3 and (after_blank or language):  # tildes also underline headings
            opener, opened, limit = marks, row, end
    fenced, fences = np.zeros((2, len(lines.start)), bool)
    for first, stop in blocks.items():
        fenced[first:stop] = True
    fences[rows] = fenced[rows]
    return fenced, fences


def _statements(lines: Lines) -> np.ndarray:
    """Lines that look like code by themselves. Extracted pages often keep their code but lose its fences."""
    marked = lines.start_with(*_CODE_STARTS) | lines.end_with(*_CODE_ENDS) | (lines.head == ord("}"))
    marked |= lines.start_with(b"class ", b"try:", b"else:") & (lines.tail == ord(":"))
    maybe_import = np.flatnonzero(lines.start_with(b"from "))
    marked[maybe_import] = [bool(_IMPORT.match(lines.draft.text, at)) for at in lines.first[maybe_import].tolist()]
    return marked & (lines.stop - lines.first <= _LONGEST_CODE_LINE) & ~among(lines.head, _CJK)


def _indented(lines: Lines, statements: np.ndarray) -> np.ndarray:
    """Blocks indented by four columns after a blank line or a colon, or by two after code or `::`."""
    paragraph = among(lines.head, _CJK) | (lines.stop - lines.first > _LONGEST_CODE_LINE)
    item = lines.start_with(b"- ", b"* ", b"+ ", b"> ", b"![", b"[", *(b"%d. " % number for number in range(10)))
    announced = lines.previous(statements | lines.end_with(b"::", b"("))
    set_off = (lines.after_blank | lines.previous(lines.tail == ord(":"))) & ~item & ~paragraph
    code = np.zeros(len(item), bool)
    for columns, opens in ((2, announced), (4, announced | set_off)):
        deep = lines.indent >= columns
        block_start = np.maximum.accumulate(np.where(deep & ~lines.previous(deep), np.arange(len(deep)), 0))
        code |= deep & opens[block_start]
    return code


def _in_source_file(lines: Lines, statements: np.ndarray, fenced: np.ndarray) -> np.ndarray:
    """All lines of the documents that have much code and few sentences. Less is needed if one opens like code."""
    document, sizes = lines.document, lines.stop - lines.first
    if not statements.any():
        return statements
    comments = lines.head == ord("#")
    nested = (lines.indent >= 2) & among(lines.tail, b"):;,]") & (lines.head < 0x80)
    prose = among(lines.head, LETTERS + _CJK) & ~among(lines.tail, b"(){}[];:,\"'") & ~statements

    def count(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(document[chosen], minlength=document[-1] + 1)

    code, filled = count(statements | nested), count(~comments)
    sentences = np.bincount(document, (prose & (sizes >= _SENTENCE)) * sizes) / (np.bincount(document, sizes) + 1)
    by_look = (count(statements) >= 2) & (code >= 0.2 * filled) & (sentences <= 0.15) & (count(fenced) == 0)
    by_opening = count(lines.opens_document & lines.start_with(*_SOURCE_OPENINGS)) > 0
    by_opening &= (count(statements) >= 1) & (code >= 0.05 * filled) & (sentences <= 0.6)
    return (by_look | by_opening)[document]


@kernel
def _pair(
    data: np.ndarray, starts: np.ndarray, stops: np.ndarray, paragraph: np.ndarray, in_word: np.ndarray, out: np.ndarray
) -> int:
    """Pairs each run of backticks with the next as long, writes the bounds to `out` and returns how many there are.

    A run inside a word is an apostrophe and opens nothing. A pair followed by `_` is a reStructuredText link.
    """
    run, count = 0, 0
    while run < len(starts):
        other = len(starts) if in_word[run] else run + 1
        while other < len(starts) and paragraph[other] == paragraph[run]:
            if starts[other] - stops[run] > _LONGEST_INLINE:
                break
            if stops[other] - starts[other] == stops[run] - starts[run]:
                if data[stops[other]] != _UNDERSCORE:
                    out[count], out[count + 1], count = starts[run], stops[other], count + 2
                run = other
                break
            other += 1
        run += 1
    return count
