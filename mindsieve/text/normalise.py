"""Normalises characters before any pattern looks at a text.

It removes invisible and control characters, unifies spaces, line ends and full-width letters and digits, and composes
accents.
"""

import re
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.byte_search import copy_bytes, holding, locate
from mindsieve.text.draft import Draft
from mindsieve.text.kernel import kernel
from mindsieve.text.utf8 import buffers, decode

# An entry of the table is the code point that replaces the character, or one of these.
STAYS, JOINING_LETTER, EMOJI, GOES, JOINER, SELECTOR, FLAG_TAG = range(0, -7, -1)
_BLACK_FLAG, _KEYCAP, _PLAIN_LETTER = 0x1F3F4, 0x20E3, 0x4E00
_RANGES = {  # both ends included; a later entry overrides an earlier one
    JOINING_LETTER: [(0x600, 0xDFF), (0xF00, 0x109F), (0x1780, 0x18AF), (0xFB50, 0xFDFF), (0xFE70, 0xFEFC)],
    EMOJI: [(0x2190, 0x21FF), (0x2600, 0x27BF), (0x2B00, 0x2BFF), (0x1F000, 0x1FAFF)],
    GOES: [(0, 0x8), (0xE, 0x1F), (0x7F, 0x9F), (0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x200B, 0x200F),
           (0x202A, 0x202E), (0x2060, 0x206F), (0x3164, 0x3164), (0xFDD0, 0xFDEF), (0xFEFF, 0xFEFF),
           (0xFFA0, 0xFFA0), (0xFFF9, 0xFFFC), (0xFFFE, 0xFFFF), (0x1D173, 0x1D17A), (0xE0000, 0xE001F)],
    JOINER: [(0x180E, 0x180E), (0x200C, 0x200D)],
    SELECTOR: [(0xFE00, 0xFE0F), (0xE0100, 0xE01EF)],
    FLAG_TAG: [(0xE0020, 0xE007F)],
    ord(" "): [(0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A), (0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000)],
    ord("\n"): [(0xB, 0xD), (0x2028, 0x2029)],
}  # fmt: skip
_FULL_WIDTH = [(0xFF10, 0xFF19), (0xFF21, 0xFF3A), (0xFF41, 0xFF5A)]
# In real text these controls are Windows punctuation that was read as Latin-1. Removing a dash would glue two words.
_WINDOWS_PUNCTUATION = b"\x85\x91\x92\x93\x94\x95\x96\x97"
# How every character that the table has an entry for starts. ASCII, hanzi and Chinese commas are copied unseen.
_CHANGED_STARTS = "00-08, 0b-1f, 7f, c2, cd, d8-e2, e3 80 80, e3 85, ef 80-bb, ef bc 90-ba, ef bd-bf, f0-f4"
_TERMINAL_COLOUR = r"\x1b\[[0-9;]*[mK]"
_JOINING = "[\u0300-\u036f\u3099\u309a\u1161-\u11c2]"  # accents, kana's voicing marks, and Hangul's later letters
_JOINING_STARTS = "cc, cd 80-af, e3 82 99-9a, e1 85-87"  # how they start in UTF-8
_DECOMPOSED = re.compile(f".{_JOINING}{{1,30}}")  # bounded, since sorting a run of marks takes quadratic time


def normalise_characters(text: pa.LargeStringArray, full_width: bool = True) -> Draft:
    """Returns the normalised texts as a draft. With `full_width`, full-width letters and digits become ASCII."""
    data, offsets = buffers(text)
    places = locate(data, _CHANGED_STARTS)
    if (data[places] == 0x1B).any():
        data, offsets = buffers(pc.replace_substring_regex(text, _TERMINAL_COLOUR, ""))
        places = locate(data, _CHANGED_STARTS)
    out = np.empty(len(data) * 3 // 2 + len(offsets), np.uint8)  # Windows punctuation grows from two bytes to three
    size = _normalise(data, offsets, np.append(places, len(data)), replacements(full_width), out)
    return Draft(out[:size].tobytes(), normalised=True)


def compose_accents(text: pa.LargeStringArray) -> pa.LargeStringArray:
    """Joins letters and accents that were saved apart, as macOS and some PDF tools do, so that they tokenise alike."""
    chosen = pa.array(holding(text, locate(buffers(text)[0], _JOINING_STARTS)))
    composed = [
        _DECOMPOSED.sub(lambda found: unicodedata.normalize("NFC", found[0]), document)
        for document in text.filter(chosen).to_pylist()
    ]
    return pc.replace_with_mask(text, chosen, pa.array(composed, text.type)) if composed else text


@cache
def replacements(full_width: bool) -> np.ndarray:
    """What becomes of each code point."""
    table = np.zeros(0x110000, np.int32)
    for entry, ranges in _RANGES.items():
        for first, last in ranges:
            table[first : last + 1] = entry
    table[list(_WINDOWS_PUNCTUATION)] = [ord(mark) for mark in _WINDOWS_PUNCTUATION.decode("cp1252")]
    for first, last in _FULL_WIDTH if full_width else ():
        table[first : last + 1] = np.arange(first, last + 1) - 0xFEE0
    return table


@kernel
def _normalise(data: np.ndarray, offsets: np.ndarray, places: np.ndarray, table: np.ndarray, out: np.ndarray) -> int:
    """Writes the text of a Draft to `out`, the characters at `places` as the table says, and returns its size.

    CR before LF goes. A joiner stays after a joining letter or between emoji, a variation selector after a character
    beyond ASCII or before a keycap, and a flag's tags after the black flag.
    """
    out[0], size, place = 0, 1, 0
    for document in range(len(offsets) - 1):
        at, end = offsets[document], offsets[document + 1]
        before = 0  # the last character that stayed in its own right
        while at < end:
            start = min(places[np.uint64(place)], end)
            if start > at:
                size, before = copy_bytes(data, at, start, out, size), _PLAIN_LETTER if data[start - 1] >= 0x80 else 0
                at = start
                continue
            place += 1
            code, at = decode(data, at)
            entry = table[np.uint64(code)]
            if entry > 0:
                before = 0
                if entry >= 0x800:
                    out[size], out[size + 1] = 0xE0 | entry >> 12, 0x80 | entry >> 6 & 0x3F
                    out[size + 2], size = 0x80 | entry & 0x3F, size + 3
                elif code != 0xD or at == end or data[at] != 0xA:
                    out[size], size = entry, size + 1
                continue
            if entry > GOES:
                before = code
            else:
                after = decode(data, at)[0] if at < end else 0
                if entry == JOINER:
                    stays = table[before] == JOINING_LETTER or table[before] == table[after] == EMOJI
                elif entry == SELECTOR:
                    stays = before >= 0x80 or after == _KEYCAP
                else:
                    stays = entry == FLAG_TAG and before == _BLACK_FLAG
                if not stays:
                    continue
            while start < at:
                out[size], start, size = data[start], start + 1, size + 1
        out[size], size = 0, size + 1
    return size
