"""Unifies the forms of characters in prose, on request: NFKC, Traditional or Simplified, and punctuation.

Script conversion does not replace regional vocabulary, and leaves Japanese alone.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import compress, pairwise

import numpy as np

from mindsieve.config.clean import CleanSettings
from mindsieve.text.draft import Draft, Edit, pattern

_HAN = r"[\xe4-\xe9][\x80-\xbf]{2}"
_HANZI = re.compile(_HAN.encode())
_WIDE = {ascii.encode(): wide.encode() for ascii, wide in zip(",.?!:;()", "，。？！：；（）", strict=True)}
_NARROW = {wide: ascii for ascii, wide in _WIDE.items()} | {
    wide.encode(): ascii.encode() for wide, ascii in zip("、“”‘’", ",\"\"''", strict=True)
}
# A mark next to Chinese, but not the dot of `文件.txt`, `1.总则` or `...`, nor the colon of a face or an address.
_IN_CHINESE = pattern(rf"""
    (?: (?<={_HAN}|”|）|》) \ ? (?P<after> [,?!;] | :(?![/:)(]) | \.(?![\w.]) )
      | (?<=[\w%)"]) (?P<before>[,?!;]) (?=\ ?{_HAN}) ) \ ?
  | \ ?\( (?=[^()\0]{{0,200}}?{_HAN}) (?<!\]\() [^()\0]{{1,300}}+ (?P<closing>\))""")
_IN_ENGLISH = re.compile(b"|".join(_NARROW))
_LATIN = re.compile(rb"[a-zA-Z]{2,}")
_OTHER_CONVENTIONS = re.compile(rb"[\xea-\xed]|\xe2\x80[\x9a\x9e]")  # Hangul, and German's low quotes


def unify_forms(draft: Draft, settings: CleanSettings) -> Draft:
    if settings.nfkc:
        draft = _rewritten(draft, partial(unicodedata.normalize, "NFKC"))
    if settings.chinese_script:
        draft = _rewritten(draft, _converter(settings.chinese_script), spare_japanese=True)
    if settings.punctuation:
        edits = list(_punctuation(draft))
        prose = draft.in_prose(np.array([start for start, _, _ in edits], np.int64))
        draft = draft.edited(compress(edits, prose))
    return draft


@cache
def _converter(script: str) -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s" if script == "simplified" else "s2t").convert


def _rewritten(draft: Draft, rewrite: Callable[[str], str], spare_japanese: bool = False) -> Draft:
    text, bounds = draft.text, np.unique(np.concatenate([draft.borders, draft.borders[:-1] + 1, draft.code]))
    spared = _japanese(draft) & spare_japanese
    chosen = draft.in_prose(bounds[:-1]) & ~spared[draft.document_of(bounds[:-1])] & (draft.at(bounds[:-1]) > 0)
    pieces = ((start, stop, text[start:stop]) for start, stop in np.column_stack([bounds[:-1], bounds[1:]])[chosen])
    return draft.edited([(a, b, rewrite(piece.decode()).encode()) for a, b, piece in pieces if not piece.isascii()])


def _japanese(draft: Draft) -> np.ndarray:
    """The documents with more than one kana to four hanzi."""
    kana = draft.totals(draft.find_any((b"\xe3\x81", b"\xe3\x82", b"\xe3\x83"), rare=b"\xe3"))
    return 4 * kana > draft.totals(draft.find_bytes(bytes(range(0xE4, 0xEA))))


def _punctuation(draft: Draft) -> Iterator[Edit]:
    """Line by line, so that an English passage in a Chinese document keeps its marks."""
    text, breaks = draft.text, draft.find_bytes(b"\0\n")
    japanese = _japanese(draft)[draft.document_of(breaks[:-1] + 1)]
    for (start, stop), spared in zip(pairwise(breaks.tolist()), japanese, strict=True):
        line = text[start:stop]
        hanzi = len(_HANZI.findall(line))
        if spared or _OTHER_CONVENTIONS.search(line):
            continue
        if hanzi and hanzi >= len(_LATIN.findall(line)):
            yield from _widened(text, start, stop)
        elif not hanzi and _LATIN.search(line):
            yield from (_narrowed(mark) for mark in _IN_ENGLISH.finditer(text, start, stop))


def _widened(text: bytes, at: int, stop: int) -> Iterator[Edit]:
    while mark := _IN_CHINESE.search(text, at, stop):
        at = mark.end()
        if mark["closing"]:  # the search goes on inside the brackets
            at, closing = text.index(b"(", mark.start()) + 1, mark.start("closing")
            yield from ((mark.start(), at, _WIDE[b"("]), (closing, closing + 1, _WIDE[b")"]))
        else:
            yield *mark.span(), _WIDE[mark["after"] or mark["before"]]


def _narrowed(mark: re.Match[bytes]) -> Edit:
    (start, stop), narrow = mark.span(), _NARROW[mark[0]]
    before, after = mark.string[start - 1 : start], mark.string[stop : stop + 1]
    if narrow == b"(":
        narrow = b" (" if before not in b"\0\n ([" else narrow
    elif (
        narrow not in b"\"'"
        and (after.isalnum() or mark.string.startswith("“".encode(), stop))
        and not (before.isdigit() and after.isdigit())
    ):
        narrow += b" "
    return *mark.span(), narrow
