"""Spells out the words that could hide personal data behind entities, `%`, wide or invisible characters, or tags."""

import re
import unicodedata
from urllib.parse import unquote

import numpy as np

from mindsieve.text.draft import DIGITS, HEX, LETTERS, Draft, Edit, among
from mindsieve.text.html_patterns import ENTITY, decode_entity

_PLAIN = LETTERS + DIGITS + b"_.@%+-() "
_WIDE_ENDS = b"\x8b\x8d\x8e\xa0\xbf" + bytes([*range(0x90, 0x9A), *range(0xA1, 0xBB)])  # ＋－．＠＿, digits, capitals
_TAG = rb"</?(?:[biu]|em|strong|span|font|wbr)(?: [^<>\0\xff]{0,200}+)?>"
_UNSEEN = "\xa0\xad\u2009\u200b\u200c\u200d\u200e\u200f\u202c\u202d\u202f\u2060\u3000\ufeff"
_DISGUISE = rb"%b|\xef\xbc[%b]|\xef\xbd[\x81-\x9a]|%%[0-9a-fA-F]{2}|%b|%b" % (
    *(ENTITY.pattern, _WIDE_ENDS, _TAG, "|".join(_UNSEEN).encode()),
)
_WORD = re.compile(
    rb"(?:%b)(?:[\w.@%%+()-]++|%b|\xe3\x80\x82(?=[a-z])| {1,4}(?=\d|&#|\xef\xbc[\x90-\x99]))*+" % (_DISGUISE, _DISGUISE)
)
_INVISIBLE = re.compile("[\0-\x1f\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_SHORTEST, _LONGEST_LEAD = 8, 128  # bytes


def disguised_words(draft: Draft) -> list[Edit]:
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
    """Where a disguise may start."""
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
