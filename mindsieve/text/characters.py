"""One table that gives every code point its class and its folded form. Building it takes some 50 ms."""

import unicodedata
from enum import IntEnum
from functools import cache

import numpy as np


class Kind(IntEnum):
    """The class of a character as it was written."""

    SPACE = 0
    NEWLINE = 1
    STOP = 2  # can end a sentence
    PUNCTUATION = 3
    SYMBOL = 4
    BROKEN = 5  # control, private-use, unassigned and replacement characters
    DIGIT = 6
    MARK = 7  # combining and format characters
    LATIN = 8  # a to z
    ACCENTED_LATIN = 9
    COMMON_HAN = 10  # the first level of GB 2312 or of Big5
    RARE_HAN = 11
    KANA = 12
    HANGUL = 13
    OTHER_LETTER = 14


# What a folded character does to the unit before it.
SEPARATES, JOINS_WORD, STANDS_ALONE, ATTACHES, IGNORED, EXPANDS = range(6)

# An entry is role << ROLE_SHIFT | kind << KIND_SHIFT | folded code point. With the role EXPANDS, the low bits
# point to further entries at the table's end, which a zero closes.
CODE_MASK, KIND_SHIFT, KIND_MASK, ROLE_SHIFT = (1 << 21) - 1, 21, 15, 25

_HAN = [(0x3400, 0x4DC0), (0x4E00, 0xA000), (0x20000, 0x2F800), (0x30000, 0x323B0)]
_HANGUL_SYLLABLES = (0xAC00, 0xD7A4)
_LOOKED_UP = [(0, 0x3400), (0x4DC0, 0x4E00), (0xA000, 0xAC00), (0xD7A4, 0xD800), (0xF900, 0x13430),
              (0x16800, 0x17000), (0x1B000, 0x1B300), (0x1D000, 0x1FC00), (0x2F800, 0x2FA20),
              (0xE0000, 0xE01F0)]  # fmt: skip
_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR")
_STOPS = ".!?。！？．｡…।؟۔"
_KIND_OF_CATEGORY = {"Z": Kind.SPACE, "P": Kind.PUNCTUATION, "S": Kind.SYMBOL, "N": Kind.DIGIT, "M": Kind.MARK}
_KIND_OF_SCRIPT = {"LATIN": Kind.ACCENTED_LATIN, "CJK": Kind.RARE_HAN, "IDEOGRAPHIC": Kind.RARE_HAN,
                   "HIRAGANA": Kind.KANA, "KATAKANA": Kind.KANA, "HANGUL": Kind.HANGUL}  # fmt: skip


def fold(text: str) -> str:
    """Texts that are equal under NFKC and case folding fold alike. Decomposing lets it work a character at a time."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())


@cache
def _describe(character: str) -> tuple[Kind, int]:
    category = unicodedata.category(character)
    if character in "\n\r\x0b\x0c\x85\u2028\u2029":
        return Kind.NEWLINE, SEPARATES
    if character == "\t":
        return Kind.SPACE, SEPARATES
    if character in _STOPS:
        return Kind.STOP, SEPARATES
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f" or "\U000e0100" <= character <= "\U000e01ef":
        return Kind.MARK, IGNORED
    if category[0] == "C" or character == "\ufffd":
        return Kind.BROKEN, SEPARATES
    if category[0] != "L":
        kind = _KIND_OF_CATEGORY[category[0]]
        return kind, {Kind.DIGIT: JOINS_WORD, Kind.MARK: ATTACHES}.get(kind, SEPARATES)
    name = unicodedata.name(character, "?").removeprefix("FULLWIDTH ").removeprefix("HALFWIDTH ")
    script = name.replace("-", " ").split()[0]
    kind = Kind.LATIN if fold(character).isascii() else _KIND_OF_SCRIPT.get(script, Kind.OTHER_LETTER)
    alone = kind in (Kind.RARE_HAN, Kind.KANA) or script in _UNSPACED_SCRIPTS
    return kind, STANDS_ALONE if alone else JOINS_WORD


def _entry(role: int, kind: int, code: int = 0) -> int:
    return role << ROLE_SHIFT | kind << KIND_SHIFT | code


def _first_level(encoding: str, leads: range, trails: list[int]) -> np.ndarray:
    pairs = bytes(byte for lead in leads for trail in trails for byte in (lead, trail))
    codes = np.frombuffer(pairs.decode(encoding, "ignore").encode("utf-32-le"), np.uint32)
    return codes[(codes >= 0x4E00) & (codes < 0xA000)]


@cache
def character_table() -> np.ndarray:
    table = np.arange(0x110000, dtype=np.int32)
    flags = np.full(len(table), _entry(SEPARATES, Kind.BROKEN), np.int32)
    for start, stop in _HAN:
        flags[start:stop] = _entry(STANDS_ALONE, Kind.RARE_HAN)
    flags[slice(*_HANGUL_SYLLABLES)] = _entry(JOINS_WORD, Kind.HANGUL)
    high = list(range(0xA1, 0xFF))
    common = _entry(STANDS_ALONE, Kind.COMMON_HAN)
    flags[_first_level("gb18030", range(0xB0, 0xD8), high)] = common
    flags[_first_level("big5", range(0xA4, 0xC7), [*range(0x40, 0x7F), *high])] = common
    table |= flags

    expansions: list[int] = []
    for start, stop in _LOOKED_UP:
        for code in range(start, stop):
            kind, _ = _describe(chr(code))
            folded = [_entry(_describe(part)[1], kind, ord(part)) for part in fold(chr(code))]
            if len(folded) == 1:
                table[code] = folded[0]
            else:
                table[code] = _entry(EXPANDS, kind, len(table) + len(expansions))
                expansions += [*folded, 0]
    _describe.cache_clear()
    return np.concatenate([table, np.array(expansions, np.int32)])
