"""The table that gives every code point its kind, its role in a unit and its folded form. It takes 50 ms to build."""

import re
import string
import unicodedata
from enum import IntEnum
from functools import cache
from itertools import repeat

import numpy as np

from mindsieve.text.sentences import ALL_STOPS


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
_SCRIPT = re.compile(r"(?:FULLWIDTH |HALFWIDTH )?([^ \n-]+).*")  # in a character's name
_KIND_OF_CATEGORY = {"Z": Kind.SPACE, "P": Kind.PUNCTUATION, "S": Kind.SYMBOL, "N": Kind.DIGIT, "M": Kind.MARK}
_KIND_OF_SCRIPT = {"LATIN": Kind.ACCENTED_LATIN, "CJK": Kind.RARE_HAN, "IDEOGRAPHIC": Kind.RARE_HAN,
                   "HIRAGANA": Kind.KANA, "KATAKANA": Kind.KANA, "HANGUL": Kind.HANGUL}  # fmt: skip


def fold(text: str) -> str:
    """Texts that are equal under NFKC and case folding fold alike.

    The form is decomposed, so it works per character.
    """
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())


def _describe(category: str, script: str) -> int:
    """The role and kind of most characters of a Unicode category. `script` is the first word of a letter's name."""
    if category == "Cf":
        return _entry(IGNORED, Kind.MARK)
    if category[0] != "L":
        kind = _KIND_OF_CATEGORY.get(category[0], Kind.BROKEN)
        return _entry({Kind.DIGIT: JOINS_WORD, Kind.MARK: ATTACHES}.get(kind, SEPARATES), kind)
    kind = _KIND_OF_SCRIPT.get(script, Kind.OTHER_LETTER)
    alone = kind in (Kind.RARE_HAN, Kind.KANA) or script in _UNSPACED_SCRIPTS
    return _entry(STANDS_ALONE if alone else JOINS_WORD, kind)


def _entry(role: int, kind: int, code: int = 0) -> int:
    return role << ROLE_SHIFT | kind << KIND_SHIFT | code


def _codes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def _first_level(encoding: str, leads: range, trails: list[int]) -> np.ndarray:
    pairs = bytes(byte for lead in leads for trail in trails for byte in (lead, trail))
    codes = _codes(pairs.decode(encoding, "ignore"))
    return codes[(codes >= 0x4E00) & (codes < 0xA000)]


@cache
def character_table() -> np.ndarray:
    codes = np.concatenate([np.arange(*span, dtype=np.int32) for span in _LOOKED_UP])
    characters = codes.tobytes().decode("utf-32-le")
    table = _unfolded(codes, characters)
    folded = fold("\0".join(characters[1:])).split("\0")
    changed = [(ord(old), new) for old, new in zip(characters[1:], folded, strict=True) if old != new]
    roles = {part: int(table[ord(part)]) >> ROLE_SHIFT for part in set("".join(new for _, new in changed))}
    expansions: list[int] = []
    for code, parts in changed:
        kind = int(table[code]) >> KIND_SHIFT & KIND_MASK
        kind = Kind.LATIN if kind > Kind.LATIN and parts.isascii() else kind
        entries = [_entry(roles[part], kind, ord(part)) for part in parts]
        if len(entries) == 1:
            table[code] = entries[0]
        else:
            table[code] = _entry(EXPANDS, kind, len(table) + len(expansions))
            expansions += [*entries, 0]
    return np.concatenate([table, np.array(expansions, np.int32)])


def _unfolded(codes: np.ndarray, characters: str) -> np.ndarray:
    """The table in which each code point stands for itself. Later lines overrule earlier ones."""
    table = np.full(0x110000, _entry(SEPARATES, Kind.BROKEN), np.int32)
    for start, stop in _HAN:
        table[start:stop] = _entry(STANDS_ALONE, Kind.RARE_HAN)
    table[slice(*_HANGUL_SYLLABLES)] = _entry(JOINS_WORD, Kind.HANGUL)
    high = list(range(0xA1, 0xFF))
    common = _entry(STANDS_ALONE, Kind.COMMON_HAN)
    table[_first_level("gb18030", range(0xB0, 0xD8), high)] = common
    table[_first_level("big5", range(0xA4, 0xC7), [*range(0x40, 0x7F), *high])] = common
    scripts = _SCRIPT.findall("\n".join(map(unicodedata.name, characters, repeat("?"))))
    table[codes] = list(map(cache(_describe), map(unicodedata.category, characters), scripts))
    table[_codes(string.ascii_letters)] = _entry(JOINS_WORD, Kind.LATIN)
    table[_codes("\n\r\x0b\x0c\x85\u2028\u2029")] = _entry(SEPARATES, Kind.NEWLINE)
    table[_codes(ALL_STOPS)] = _entry(SEPARATES, Kind.STOP)
    table[ord("\t")], table[0xFFFD] = _entry(SEPARATES, Kind.SPACE), _entry(SEPARATES, Kind.BROKEN)
    table[0xFE00:0xFE10] = table[0xE0100:0xE01F0] = _entry(IGNORED, Kind.MARK)  # variation selectors
    table |= np.arange(len(table), dtype=np.int32)
    return table
