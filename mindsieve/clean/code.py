"""Finds the code in a text: fenced and indented blocks, lines of code, inline backticks and whole source files."""

import re

import numpy as np

from mindsieve.clean.draft import DIGITS, LETTERS, NEWLINE, SPACE, TAB, Draft, among
from mindsieve.text.kernel import kernel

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


class _Lines:
    """The lines that are not blank. Line i is text[start[i]:stop[i]], and its indentation ends at first[i]."""

    def __init__(self, draft: Draft) -> None:
        breaks = np.flatnonzero(draft.data <= NEWLINE)
        breaks = breaks[draft.data[breaks] != TAB]
        first, stop, indent = (np.empty(len(breaks) - 1, np.int64) for _ in range(3))
        _trim(draft.data, breaks, first, stop, indent)
        filled = np.flatnonzero(first < stop)
        self.draft = draft
        self.start, self.first, self.stop, self.indent = breaks[filled] + 1, first[filled], stop[filled], indent[filled]
        self.head, self.tail = draft.data[self.first], draft.data[self.stop - 1]
        self.document = draft.document_of(self.first)
        self.opens_document = np.diff(self.document, prepend=-1) > 0
        self.after_blank = (np.diff(filled, prepend=-1) > 1) | self.opens_document

    def start_with(self, *literals: bytes) -> np.ndarray:
        return self._match(self.head, self.first, 1, literals)

    def end_with(self, *literals: bytes) -> np.ndarray:
        return self._match(self.tail, self.stop - 1, -1, tuple(literal[::-1] for literal in literals))

    def previous(self, values: np.ndarray) -> np.ndarray:
        """Each line's value for the line before it in the same document."""
        return np.roll(values, 1) & ~self.opens_document

    def _match(self, edge: np.ndarray, places: np.ndarray, step: int, literals: tuple[bytes, ...]) -> np.ndarray:
        rows = np.flatnonzero(among(edge, bytes(literal[0] for literal in literals)))
        words = self.draft.at(places[rows, None] + step * np.arange(8)).view("<u8")
        masks = np.array([(1 << 8 * len(literal)) - 1 for literal in literals], np.uint64)
        wanted = np.array([int.from_bytes(literal, "little") for literal in literals], np.uint64)
        found = np.zeros(len(edge), bool)
        found[rows] = (words & masks == wanted).any(axis=1)
        return found


def mark_code(draft: Draft) -> Draft:
    lines = _Lines(draft)
    fenced = _fenced(lines)
    statements = _statements(lines)
    code = fenced | statements | _indented(lines, statements) | _in_source_file(lines, statements, fenced)
    code |= lines.start_with(_BOX_DRAWING)
    joined = code & lines.previous(code)  # blank lines between two lines of code are code
    blocks = np.column_stack([lines.start[code & ~joined], lines.stop[code & ~np.roll(joined, -1)]]).ravel()

    ticks = draft.find(b"`")
    ticks = ticks[np.searchsorted(blocks, ticks, "right") & 1 == 0]
    starts, stops = ticks[np.diff(ticks, prepend=-2) > 1], ticks[np.diff(ticks, append=-2) != 1] + 1
    # Inline code ends with its paragraph, and reaches across no block.
    paragraph = np.cumsum(lines.after_blank | code)[np.searchsorted(lines.start, starts, "right") - 1]
    inline = np.empty(len(starts), np.int64)
    count = _pair(draft.data, starts, stops, paragraph, among(draft.at(starts - 1), LETTERS + DIGITS), inline)
    return Draft(draft.text, np.sort(np.concatenate([blocks, inline[:count]]), kind="stable"))


def _fenced(lines: _Lines) -> np.ndarray:
    """Lines from a fence to the next like it. Backticks that are never closed reach to the end of the document."""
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
    fenced = np.zeros(len(lines.start), bool)
    for first, stop in blocks.items():
        fenced[first:stop] = True
    return fenced


def _statements(lines: _Lines) -> np.ndarray:
    """Lines that are code by their own look. Extracted pages often keep their code but lose its fences."""
    marked = lines.start_with(*_CODE_STARTS) | lines.end_with(*_CODE_ENDS) | (lines.head == ord("}"))
    marked |= lines.start_with(b"class ", b"try:", b"else:") & (lines.tail == ord(":"))
    maybe_import = np.flatnonzero(lines.start_with(b"from "))
    marked[maybe_import] = [bool(_IMPORT.match(lines.draft.text, at)) for at in lines.first[maybe_import].tolist()]
    return marked & (lines.stop - lines.first <= _LONGEST_CODE_LINE) & ~among(lines.head, _CJK)


def _indented(lines: _Lines, statements: np.ndarray) -> np.ndarray:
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


def _in_source_file(lines: _Lines, statements: np.ndarray, fenced: np.ndarray) -> np.ndarray:
    """All lines of the documents that are mostly code and few sentences. One that opens like code needs less proof."""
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
def _trim(data: np.ndarray, breaks: np.ndarray, first: np.ndarray, stop: np.ndarray, indent: np.ndarray) -> None:
    """Fills in the bounds of each line without its outer spaces and tabs, and its indentation (a tab counts four)."""
    for line in range(len(first)):
        left, right, columns = breaks[line] + 1, breaks[line + 1], 0
        while data[left] == SPACE or data[left] == TAB:
            columns += 4 if data[left] == TAB else 1
            left += 1
        while right > left and data[right - 1] <= SPACE:
            right -= 1
        first[line], stop[line], indent[line] = left, right, columns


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
