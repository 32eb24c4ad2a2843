r"""Undoes the encodings that hide personal data from the finders.

`obfuscated_words` decodes words that are written with entities, `%`, full-width or invisible characters, or tags.
`Unescaped` reads a text through its `\u7535` and `\xe7` escapes.
"""

import re
import unicodedata
from urllib.parse import unquote

import numpy as np

from mindsieve.text.draft import DIGITS, HEX, LETTERS, SPACE, Draft, Edit, among
from mindsieve.text.html_patterns import ENTITY, decode_entity

_PLAIN = LETTERS + DIGITS + b"_.@%+-() "
_WIDE_ENDS = b"\x8b\x8d\x8e\xa0\xbf" + bytes([*range(0x90, 0x9A), *range(0xA1, 0xBB)])  # ＋－．＠＿, digits, capitals
_TAG = rb"</?(?:[biu]|em|strong|span|font|wbr)(?: [^<>\0\xff]{0,200}+)?>"
_INVISIBLE_OR_SPACE = "\xa0\xad\u2009\u200b\u200c\u200d\u200e\u200f\u202c\u202d\u202f\u2060\u3000\ufeff"
_OBFUSCATION = rb"%b|\xef\xbc[%b]|\xef\xbd[\x81-\x9a]|%%[0-9a-fA-F]{2}|%b|%b" % (
    *(ENTITY.pattern, _WIDE_ENDS, _TAG, "|".join(_INVISIBLE_OR_SPACE).encode()),
)
_WORD = re.compile(
    rb"(?:%b)(?:[\w.@%%+()-]++|%b|\xe3\x80\x82(?=[a-z])| {1,4}(?=\d|&#|\xef\xbc[\x90-\x99]))*+"
    % (_OBFUSCATION, _OBFUSCATION)
)
_INVISIBLE = re.compile("[\0-\x1f\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_SHORTEST, _LONGEST_LEAD = 8, 128  # bytes
_VALUES = np.zeros(256, np.int32)
_VALUES[list(HEX)] = [int(chr(digit), 16) for digit in HEX]
_MOST_BACKSLASHES = 4  # JSON in JSON doubles them
_FULL_WIDTH_SHIFT = 0xFEE0


def obfuscated_words(draft: Draft) -> list[Edit]:
    """The edits that would replace each obfuscated word with its plain form."""
    text, done = draft.text, 0
    words: list[Edit] = []
    for place in _places(draft).tolist():
        if place >= done and (rest := _WORD.match(text, place)):
            lead = text[max(place - _LONGEST_LEAD, done) : place]
            start, done = place - len(lead) + len(lead.rstrip(_PLAIN)), rest.end()
            if done - start >= _SHORTEST:
                words.append((start, done, _spelled_out(text[start:done])))
    return words


def _spelled_out(word: bytes) -> bytes:
    plain = unquote(ENTITY.sub(decode_entity, re.sub(_TAG, b"", word)).decode())
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", plain)).encode()


def _places(draft: Draft) -> np.ndarray:
    """Where an entity, an escape, a tag or an unusual character may start."""
    places = draft.find_bytes(b"&%<@\xef" if draft.normalised else b"&%<@\xef\xc2\xe2\xe3")
    # Chinese commas and the like are most of these, and cannot be part of an address.
    places = places[(draft.at(places + 1) != 0xBC) | among(draft.at(places + 2), _WIDE_ENDS)]
    before, first, second, third = (draft.at(places + offset) for offset in range(-1, 3))
    chosen = (first == ord("&")) & among(second, LETTERS + b"#")
    chosen |= (first == ord("%")) & among(second, HEX) & among(third, HEX)
    chosen |= (first == 0xEF) & ((second == 0xBD) | (second == 0xBC))
    chosen |= (first > 0x7F) & among(second, b"\x80\x81\xa0\xad\xbb") & among(before, _PLAIN)
    tags = first == ord("<")
    before_sign = np.searchsorted(places[tags], places[(first == ord("@")) & (before == ord(">"))]) - 1
    chosen |= tags & among(before, DIGITS + b"@-")
    chosen[np.flatnonzero(tags)[before_sign[before_sign >= 0]]] = True
    return places[chosen]


class Unescaped:
    """A draft with its backslash escapes decoded. `draft` is only for searching, and need not be valid UTF-8."""

    def __init__(self, original: Draft) -> None:
        self.draft = original
        self._ends = self._saved = np.zeros(1, np.int64)  # in `draft`, where each escape ends; bytes saved up to there
        backslashes = original.find(b"\\")
        places = backslashes[among(original.at(backslashes + 1), b"ux")]
        if not len(places):
            return
        digits = [original.at(places + offset) for offset in range(2, 6)]
        is_hex, values = among(np.array(digits), HEX), _VALUES.take(digits)
        is_byte = original.at(places + 1) == ord("x")
        codes = values[0] << 4 | values[1]
        codes = np.where(is_byte, codes, codes << 8 | values[2] << 4 | values[3])
        chosen = is_hex[:2].all(0) & (is_byte | is_hex[2:].all(0))
        if chosen.any():
            self._decode(original, places[chosen], codes[chosen], is_byte[chosen])

    def _decode(self, original: Draft, places: np.ndarray, codes: np.ndarray, is_byte: np.ndarray) -> None:
        starts, stops = places.copy(), places + np.where(is_byte, 4, 6)
        for _ in range(_MOST_BACKSLASHES - 1):
            starts -= original.at(starts - 1) == ord("\\")
        codes = np.where((codes > 0xFF00) & (codes < 0xFF5F), codes - _FULL_WIDTH_SHIFT, codes)
        codes[(codes == 0) | (~is_byte & np.isin(codes, (0xA0, 0x3000)))] = SPACE
        sizes = np.where(is_byte, 1, 1 + (codes >= 0x80) + (codes >= 0x800))
        data = original.data.copy()
        data[starts] = np.choose(sizes - 1, [codes, 0xC0 | codes >> 6, 0xE0 | codes >> 12])
        data[starts + 1] = 0x80 | np.where(sizes == 2, codes, codes >> 6) & 0x3F
        data[starts + 2] = 0x80 | codes & 0x3F
        stays = np.ones(len(data), bool)
        for offset in range(1, _MOST_BACKSLASHES + 5):
            stays[starts[(offset >= sizes) & (starts + offset < stops)] + offset] = False
        self.draft = Draft(data[stays].tobytes(), normalised=original.normalised)
        self._saved = np.append(0, np.cumsum(stops - starts - sizes))
        self._ends = np.append(0, stops) - self._saved

    def in_original(self, edits: list[Edit]) -> list[Edit]:
        """Moves edits of `draft` to the original, where they replace whole escapes and leave the others as they are."""
        if len(self._ends) == 1 or not edits:
            return edits
        bounds = np.array([edit[:2] for edit in edits])
        bounds += self._saved[np.searchsorted(self._ends, bounds, "right") - 1]
        return [(start, stop, edit[2]) for (start, stop), edit in zip(bounds.tolist(), edits, strict=True)]
