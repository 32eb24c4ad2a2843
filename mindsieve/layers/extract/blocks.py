"""Cuts a page into blocks of text, such as paragraphs, cells and code listings, and keeps the tree above them.

Lexbor parses the page and writes it out again. That HTML is regular (tags balanced, values quoted, four entities), so
a kernel can read it and no Python runs per element.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from resiliparse.parse.html import HTMLTree

from mindsieve.layers.extract.tags import (
    BANG,
    BLOCK,
    BOLD,
    CELL,
    DASH,
    EQUALS,
    GREATER,
    ITALIC,
    LESS,
    MUTE,
    NAMES,
    NEWLINE,
    QUOTE,
    RAW,
    SLASH,
    SPACE,
    TRAITS,
    VERBATIM,
    VOID,
    find,
    find_end_tag,
    name_hash,
    read_name,
    wide,
)
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import strings

# An element's columns. Element 0 is the document, and parents come before their children. An element holds the blocks
# FIRST to STOP - 1 whole. STYLE has its ancestors' traits too. Its names are names[NAMES_START:the next element's].
# COLUMN is a cell's place in its row or an item's number in its <ol>. OFFSET is how much text came before the element.
PARENT, TAG, STYLE, NAMES_START, FIRST, STOP, DEPTH, COLUMN, OFFSET = range(9)
LINK, HIDDEN, IN_CODE, _IN_SUP = 1 << 16, 1 << 17, 1 << 18, 1 << 19
CODED, RAISED = 1, 2  # a byte's marks: it is in inline <code>, or in <sup>
# A block's columns: the innermost element that holds all of it, the innermost block element, its bytes in links and in
# bold and italic type, the links and elements that open in it, and the tags, images, controls and <br>s since the last.
HOLDER, BOX, LINKED, BOLDED, SLANTED, LINKS, INLINES, GAP, IMAGES, CONTROLS, BREAKS = range(11)

_LONGEST_HIDDEN = 100  # bytes; hidden text in mid-line is a tooltip or a trap for copiers, unless it is long
_STEM = 6  # letters
_CLASS, _ID, _ROLE, _ITEMPROP, _HREF, _STYLE, _HIDDEN, _ARIA_HIDDEN = map(
    name_hash, ["class", "id", "role", "itemprop", "href", "style", "hidden", "aria-hidden"]
)
_A, _BR, _IMG, _INPUT, _BUTTON, _CODE, _TITLE = map(NAMES.index, ["a", "br", "img", "input", "button", "code", "title"])
_SUP, _START, _VALUE = map(name_hash, ["sup", "start", "value"])
ITEM, ORDERED = NAMES.index("li"), NAMES.index("ol")
_MOST_DIGITS = 6  # of a list's first number
_AMPERSAND, _QUESTION, _SEMICOLON = b"&?;"
_NO_DISPLAY = int.from_bytes(b"lay:none")
_BREAKING, _SPACED = 1, 2  # white space that waits for the next character: a line break of the source, or any other


def stem(word: str) -> int:
    """How a word of a class name or id is stored. A longer word is stored twice, by its start and by its end."""
    return sum((ord(letter) & 31) << 5 * place for place, letter in enumerate(reversed(word[:_STEM])))


@dataclass(frozen=True)
class Page:
    elements: np.ndarray  # int32, a row an element
    names: np.ndarray  # int32: the stems of class names, ids and roles
    blocks: np.ndarray  # int32, a row a block
    data: np.ndarray  # block i is data[offsets[i]:offsets[i + 1]]
    offsets: np.ndarray
    marks: np.ndarray  # for each byte of data; only the writer reads them, so the model sees plain text
    title: str
    description: str

    @cached_property
    def text(self) -> pa.LargeStringArray:
        return strings(self.data, self.offsets)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)


def parse(html: str) -> Page:
    tree = HTMLTree.parse(html)
    meta = tree.head and tree.head.query_selector('meta[name="description"],meta[property="og:description"]')
    data = np.frombuffer(str(tree).encode(), np.uint8)
    room = np.count_nonzero(data == LESS) + 2
    elements, blocks = np.zeros((room, OFFSET + 1), np.int32), np.zeros((room, BREAKS + 1), np.int32)
    names, text, offsets = np.empty(len(data), np.int32), np.empty(len(data), np.uint8), np.zeros(room, np.int64)
    marks = np.empty(len(data), np.uint8)
    element_count, name_count, count = _scan(data, elements, names, blocks, text, offsets, marks)
    _find_spans(elements[:element_count], blocks[:count])
    return Page(
        elements[:element_count],
        names[:name_count],
        blocks[:count],
        text[: offsets[count]],
        offsets[: count + 1],
        marks[: offsets[count]],
        tree.title or "",
        (meta and meta.getattr("content")) or "",
    )


@kernel
def _read_attributes(data: np.ndarray, at: int, names: np.ndarray, count: int) -> tuple[int, int, int, int]:
    """Appends the tag's stems to names[:count].

    Gives the tag's end, the new count, its LINK and HIDDEN bits, and its `start` or `value` (or -1).
    """
    style, number = 0, -1
    while at < len(data) and data[at] != GREATER:
        name, _, at = read_name(data, at + 1)
        if at + 1 >= len(data) or data[at] != EQUALS or data[at + 1] != QUOTE:
            continue
        start, stop = at + 2, find(data, at + 2, wide(QUOTE))
        at = stop + 1
        if name in (_CLASS, _ID, _ROLE, _ITEMPROP):
            letters = word = 0
            for place in range(start, min(at, len(data))):
                byte = data[np.uint64(place)]
                is_letter = 97 <= byte | 32 <= 122
                if letters and (not is_letter or byte < 97 <= data[place - 1]):  # camelCase is two words
                    if letters > 1 and letters != _STEM:
                        names[count] = word
                        count += 1
                    letters = word = 0
                if is_letter:
                    letters, word = letters + 1, (word << 5 | byte & 31) & (1 << 5 * _STEM) - 1
                    if letters == _STEM:
                        names[count] = word
                        count += 1
        elif name == _STYLE:
            window = 0
            for place in range(start, stop):
                if data[place] != SPACE:
                    window = window << 8 | data[place] | 32
                    style |= HIDDEN if window == _NO_DISPLAY else 0
        elif name == _HIDDEN or (name == _ARIA_HIDDEN and stop - start == len("true")):
            style |= HIDDEN
        elif name == _HREF:
            style |= LINK
        elif name in (_START, _VALUE) and 0 < stop - start <= _MOST_DIGITS:
            number = 0
            for place in range(start, stop):
                number = 10 * number + wide(data[place]) - 48 if number >= 0 and 48 <= data[place] <= 57 else -1
    return at + 1, count, style, number


@kernel
def _is_unspaced(lead: int) -> bool:
    """Whether a character with this first byte is Chinese or Japanese, or their punctuation."""
    return 0xE3 <= lead <= 0xE9 or lead == 0xEF


@kernel
def _copy(
    data: np.ndarray, at: int, stop: int, text: np.ndarray, start: int, end: int, waiting: int, style: int
) -> tuple[int, int]:
    """Appends data[at:stop] to the block text[start:end] as a browser shows it. Gives the new `end` and `waiting`."""
    while at < stop:
        byte, width, fixed = wide(data[np.uint64(at)]), 1, False
        if byte == _AMPERSAND and not style & RAW:
            letter, width = data[at + 1], find(data, at, wide(_SEMICOLON)) - at + 1
            fixed = letter == 110  # nbsp, then lt, gt and amp
            byte = SPACE if fixed else LESS if letter == 108 else GREATER if letter == 103 else _AMPERSAND
        elif byte == 0xE3 and end == start and data[at + 1] == 0x80 and data[at + 2] == 0x80:  # a paragraph's indent
            byte, width = SPACE, 3
        at += width
        if style & VERBATIM or (fixed and style & IN_CODE):
            if byte == NEWLINE and end == start:
                continue
        elif byte <= SPACE:
            waiting = _BREAKING if byte == NEWLINE or waiting == _BREAKING else _SPACED
            continue
        if waiting and end > start:
            wrapped = waiting == _BREAKING and end - start > 2
            if not (wrapped and _is_unspaced(byte) and _is_unspaced(wide(text[end - 3]))):
                text[np.uint64(end)] = SPACE
                end += 1
        text[np.uint64(end)] = byte
        end, waiting = end + 1, 0
    return end, waiting


@kernel
def _scan(
    data: np.ndarray,
    elements: np.ndarray,
    names: np.ndarray,
    blocks: np.ndarray,
    text: np.ndarray,
    offsets: np.ndarray,
    marks: np.ndarray,
) -> tuple[int, int, int]:
    """Fills the last six arrays, as `Page` describes them. Gives the numbers of elements, names and blocks."""
    at = node = lowest = count = name_count = end = waiting = name = wide(0)
    element_count, columns, code_start = 1, 0, -1
    while at < len(data):
        style, start, block = wide(elements[node, STYLE]), offsets[count], blocks[count]
        stop = find_end_tag(data, at, name) if style & RAW else find(data, at, wide(LESS))
        if stop > at and not style & MUTE:
            before = end
            end, waiting = _copy(data, at, stop, text, start, end, waiting, style)
            if end > before:
                lowest = node if before == start else lowest
                block[HOLDER] = lowest
                marks[before:end] = CODED * (style & (IN_CODE | VERBATIM) == IN_CODE) | RAISED * (style & _IN_SUP > 0)
                if before == code_start and text[before] == SPACE:  # it parts this code from any before
                    marks[before] = 0
                block[LINKED] += end - before if style & LINK else 0
                block[BOLDED] += end - before if style & BOLD else 0
                block[SLANTED] += end - before if style & ITALIC else 0
        if stop + 2 >= len(data):
            break
        if data[stop + 1] == BANG or data[stop + 1] == _QUESTION:
            at = find(data, stop, wide(GREATER)) + 1
            while data[stop + 2] == DASH and at < len(data) and (data[at - 2] != DASH or data[at - 3] != DASH):
                at = find(data, at, wide(GREATER)) + 1
            continue
        closes = data[stop + 1] == SLASH
        name, tag, at = read_name(data, stop + 1 + closes)
        first_name, traits = name_count, TRAITS[tag]
        at, name_count, own, number = _read_attributes(data, at, names, name_count)
        if closes and (elements[node, TAG] != tag or not node):
            continue
        if style & MUTE and (not closes or elements[elements[node, PARENT], STYLE] & MUTE):
            traits, name_count = traits & (VOID | RAW), first_name  # only the nesting of unseen elements matters
        # A block's tag ends the block of text so far; in a listing, only the line.
        if traits & BLOCK and (elements[elements[node, PARENT], STYLE] if closes else style) & VERBATIM:
            if end > start and (tag == _BR or text[end - 1] != NEWLINE) and not traits & CELL:
                text[end], marks[end] = NEWLINE, 0
                end += 1
        elif traits & BLOCK:
            while end > start and text[end - 1] <= SPACE:
                end -= 1
            if end > start:
                box = block[HOLDER]
                while box and not TRAITS[elements[box, TAG]] & BLOCK:
                    box = elements[box, PARENT]
                block[BOX] = box
                count += 1
                offsets[count], block = end, blocks[count]
            block[GAP] += block[INLINES] + 1
            block[BREAKS] += tag == _BR
            block[LINKED] = block[BOLDED] = block[SLANTED] = block[LINKS] = block[INLINES] = 0
        if closes:
            opened_at, parent = elements[node, OFFSET], wide(elements[node, PARENT])
            is_hidden_inline = style & HIDDEN and not (elements[parent, STYLE] & HIDDEN or traits & BLOCK)
            if is_hidden_inline and offsets[count] < opened_at and 0 < end - opened_at < _LONGEST_HIDDEN:
                end, waiting = wide(opened_at), _SPACED if text[opened_at] == SPACE else waiting
            columns = elements[node, COLUMN] + 1 if traits & CELL else columns
            lowest, node = parent if lowest == node else lowest, parent
            continue
        block[INLINES] += not (traits & BLOCK or (style | traits) & MUTE)
        block[LINKS] += tag == _A
        block[IMAGES] += tag == _IMG
        block[CONTROLS] += tag in (_INPUT, _BUTTON)
        if traits & VOID:
            name_count = first_name
            continue
        row = elements[element_count]
        row[PARENT], row[TAG], row[NAMES_START], row[DEPTH] = node, tag, first_name, elements[node, DEPTH] + 1
        traits &= ~RAW if tag == _TITLE else -1  # Lexbor escapes a title
        row[STYLE] = style | traits | own & (HIDDEN | LINK * (tag == _A)) | IN_CODE * (tag == _CODE)
        row[STYLE] |= _IN_SUP * (name == _SUP)
        row[OFFSET] = end
        code_start = end if tag == _CODE and not style & IN_CODE else code_start
        if traits & CELL:
            row[COLUMN] = columns if element_count - 1 != node else 0
        elif tag == ORDERED:  # a list holds the number of its next item
            row[COLUMN] = number if number >= 0 else 1
        elif tag == ITEM and elements[node, TAG] == ORDERED:
            row[COLUMN] = number if number >= 0 else elements[node, COLUMN]
            elements[node, COLUMN] = row[COLUMN] + 1
        node, element_count = wide(element_count), element_count + 1
    return element_count, name_count, count


@kernel
def _find_spans(elements: np.ndarray, blocks: np.ndarray) -> None:
    """Fills in each element's FIRST and STOP."""
    for number in range(len(blocks)):
        holder = blocks[number, HOLDER]
        if not elements[holder, STOP]:
            elements[holder, FIRST] = number
        elements[holder, STOP] = number + 1
    for number in range(len(elements) - 1, 0, -1):
        row, above = elements[number], elements[elements[number, PARENT]]
        if row[STOP]:
            above[FIRST] = min(above[FIRST], row[FIRST]) if above[STOP] else row[FIRST]
            above[STOP] = max(above[STOP], row[STOP])
