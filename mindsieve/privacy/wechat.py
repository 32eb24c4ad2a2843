"""Finds WeChat ids after their cue. Those that are all digits are found with the other numbers."""

from collections.abc import Iterator

from mindsieve.privacy.cues import Columns, CueKind, cue_before
from mindsieve.privacy.false_positives import HANZI, preceded_by
from mindsieve.privacy.numbers import ID
from mindsieve.text.draft import Draft, Edit, among, pattern

_STARTS = tuple("信 加微 加v 加V eChat echat eixin vx VX wx WX".encode().split())
_BEFORE_LETTER = bytes(first.encode()[-1] for first in "微薇威vV ")  # 信 has many other uses
# The cue's own Latin words, and then the first word that could be an id.
_ID = pattern(r"""(?: (?P<own>(?=wxid_)) | (?:加vx?|echat|eixin|[vw]x)?
                    (?:[^\0a-z]|(?:id|is|me|at|qq)(?![a-z0-9])){0,24}? )
    (?P<id> [a-z][\w-]{4,27}[a-z0-9] ) (?![\w@(]|\.[a-z0-9]|://|版)""")
_CELL = pattern(r"""[\ "]* (?P<id> [a-z][\w-]{4,27}[a-z0-9] ) [\ "]* (?=[|,\t;\n\0])""")
_PRODUCT = pattern(r"(?:iphone|ipad|android|windows|ios|macos|version|html|win|web|sdk|api)[\d_-]*")
_SENTENCE = pattern(r"'|’|\ (?-i:[a-z])")
_CHINESE = pattern(rf"(?:{HANZI}|：|，) [^\0\n=]*\Z")
_ASKED_TO_ADD = pattern(rf"(?:加|关注|關注)(?:{HANZI}){{0,4}}\ ?\Z")


def find_wechat_ids(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    places = draft.find_word(*_STARTS)
    places = places[(draft.at(places) != 0xE4) | among(draft.at(places - 1), _BEFORE_LETTER)]
    yield from _in_columns(text, places.tolist())
    for place in places.tolist():
        if not (found := _ID.match(text, place)):
            continue
        name, (start, stop) = found["id"], found.span("id")
        cue = cue_before(text, start)
        if found["own"] is None and (
            not cue or cue.kind not in (CueKind.WECHAT, CueKind.QQ) or _PRODUCT.fullmatch(name)
        ):
            continue
        if found["own"] is None and text[place] in b"vVwW" and not preceded_by(_CHINESE, text, start):
            continue  # in code, `vx` is a speed
        is_word = name.replace(b"-", b"").isalpha()
        is_named = bool(cue and cue.is_label) or (name.islower() and preceded_by(_ASKED_TO_ADD, text, start))
        if (is_named and not _SENTENCE.match(text, stop)) if is_word else (is_named or b"\n" not in found[0]):
            yield start, stop, ID


def _in_columns(text: bytes, places: list[int]) -> Iterator[Edit]:
    """The ids in a table under a WeChat heading.

    A cell of plain letters is left, since a table that compares apps has words there. So are columns under `vx` or
    `wx`, which are variables in code.
    """
    headings, columns = Columns(text), Columns(text)
    for place in places:
        if text[place] in b"vVwW":
            continue
        for start in headings.cells_below(place):
            if not (cell := _CELL.match(text, start)) or cell["id"].replace(b"-", b"").isalpha():
                continue
            cue = columns.cue_above(*cell.span("id"))
            if cue and cue.kind is CueKind.WECHAT and not _PRODUCT.fullmatch(cell["id"]):
                yield *cell.span("id"), ID
