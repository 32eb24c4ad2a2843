"""Removes table rules and empty list items, and on request list numbers and all other Markdown marks."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.text.draft import DIGITS, Draft, Edit, among, pattern
from mindsieve.text.draft_lines import Lines
from mindsieve.text.sentences import STOPS

_TABLE_RULE = pattern(r"""
    (?=[^\0\n]*?(?:--|==|:-)) (?=[^\0\n]*?[|+]) [-=:|+\ ]++ | ={2,}+(?:\ ++={2,}+)++
  | \{\|(?:\ ?\w++="[^"\0\n]*+")*+ | \|-(?:\ ?\w++="[^"\0\n]*+")*+ | \|\}""")
_BULLET = "(?:•|·|◦|▪|●)"
_EMPTY_ITEM = pattern(rf"(?P<bullet>{_BULLET}) | (?P<dash>[-*]) | \+ | \d{{1,2}}(?:[.)]|、)")
_ITEM = pattern(rf"(?:[-*+]|\d{{1,2}}[.)])(?=[\s\0]) | \d{{1,2}}、 | {_BULLET}")
_SENTENCE_ENDS = tuple(mark.encode() for mark in STOPS + "：")
_HAN_NUMBER = "(?:一|二|三|四|五|六|七|八|九|十){1,3}"
_LIST_NUMBER = pattern(rf"""
    (?: \d{{1,3}}[.)](?:\ ++|(?=[\xe4-\xe9])) | (?:\d{{1,3}}|{_HAN_NUMBER})(?:、|．|）)(?!\d)
      | (?:\(|（)(?:\d{{1,3}}|{_HAN_NUMBER})(?:\)|）) | \xe2\x91[\xa0-\xb3] ) \ *+ (?![\0\n])""")
_WHOLE_LINE = pattern(r"(?:([-=*_~])\ *+)(?:\1\ *+){2,}+ | [>\ ]*+(?:`{3,}+|~{3,}+)\ *+[\w+#.-]*+")
_LINE_START = pattern(r"(?:>\ ?(?!>>))*+ (?: \#{1,6}\ ++ | [-*+]\ ++(?:\[[\ x]\]\ )? )?")
# `2*3*4`, `*args` and `__init__` are no emphasis.
_EMPHASIS = re.compile(
    rb"""(?<![\w*\\]) (\*{1,3}+|(?<![\x80-\xff~])~~) (?=[^\s*])
         (?:[^\0\n*~]|\*[^\0\n*]{1,100}+\*(?!\*\w)){1,600}? (?<!\s) (\1) (?![\w*])
       | (?<![\w\\\x80-\xff]) (_|__(?![a-z]++__)) (?=[^\s_])
         [^\0\n_]{1,600}+ (?<!\s) (\3) (?![\w\xc3-\xe2\xe4-\xed])""",
    re.VERBOSE,
)
_CELL_BORDER = re.compile(rb" ?(?<!\\)\| *+")


def layout_residue(lines: Lines) -> Iterator[Edit]:
    """Table rules and empty list items."""
    text, prose = lines.draft.text, lines.draft.in_prose(lines.first)
    for row in np.flatnonzero(prose & among(lines.head, b"|+-=:{") & among(lines.tail, b'|+-=:}"')).tolist():
        if _TABLE_RULE.fullmatch(text, lines.first[row], lines.stop[row]):
            yield lines.removal(row)
    short = (lines.stop - lines.first <= 5) & among(lines.head, DIGITS + b"-*+\xc2\xe2")
    for row in np.flatnonzero(prose & short).tolist():
        if (marker := _EMPTY_ITEM.fullmatch(text, lines.first[row], lines.stop[row])) and _is_item(lines, row, marker):
            yield lines.removal(row)


def _is_item(lines: Lines, row: int, marker: re.Match[bytes]) -> bool:
    """A lone `-` may be a minus, and a lone `8.` may end a wrapped sentence or number the next line."""
    text = lines.draft.text
    before, after = (
        0 <= other < len(lines.first) and lines.document[other] == lines.document[row] for other in (row - 1, row + 1)
    )
    follows_sentence = not before or text.endswith(_SENTENCE_ENDS, 0, lines.stop[row - 1])
    if marker["bullet"] or (marker["dash"] and (follows_sentence or lines.after_blank[row])):
        return True
    item_before = before and _ITEM.match(text, lines.first[row - 1])
    item_after = after and _ITEM.match(text, lines.first[row + 1])
    if marker["dash"]:
        return bool(item_before or item_after)
    return bool((item_after or not after) and (item_before or follows_sentence))


def list_numbers(lines: Lines) -> Iterator[Edit]:
    text = lines.draft.text
    for first in lines.first[lines.draft.in_prose(lines.first) & among(lines.head, DIGITS + b"(\xe2\xe4\xe5\xef")]:
        if number := _LIST_NUMBER.match(text, first):
            yield *number.span(), b""


def markdown_marks(lines: Lines) -> Iterator[Edit]:
    """Headings, quotes, bullets, rules, cell borders, emphasis, and the fences and backticks around code."""
    draft, text = lines.draft, lines.draft.text
    prose = draft.in_prose(lines.first)
    for row in np.flatnonzero(among(lines.head, b"#>-=*+_~`|")).tolist():
        first, stop = int(lines.first[row]), int(lines.stop[row])
        if (prose[row] or text[first] in b"`~>") and _WHOLE_LINE.fullmatch(text, first, stop):
            yield lines.removal(row)
        elif prose[row] and text[first] == text[stop - 1] == ord("|"):
            borders = _in_prose(draft, list(_CELL_BORDER.finditer(text, first, stop)))
            yield from ((*at.span(), b"\t" * (first < at.start() and at.end() < stop)) for at in borders)
        elif prose[row] and (mark := _LINE_START.match(text, first, stop)) and mark[0]:
            yield *mark.span(), b""
    places, used = draft.find_bytes(b"*_~"), set[int]()
    for place in places[draft.in_prose(places)].tolist():
        if place not in used and (found := _EMPHASIS.match(text, place)):
            for start, stop in (found.span(group) for group in ((1, 2) if found[1] else (3, 4))):
                used.update(range(start, stop))
                yield start, stop, b""
    for start, stop in draft.code.reshape(-1, 2).tolist():
        if text[start] == ord("`") and not text.startswith(b"```", start):
            ticks = 1 + (text[start + 1] == ord("`"))
            if text.endswith(b"`" * ticks, start + ticks, stop):
                yield from ((start, start + ticks, b""), (stop - ticks, stop, b""))


def _in_prose(draft: Draft, found: list[re.Match[bytes]]) -> list[re.Match[bytes]]:
    prose = draft.in_prose(np.array([each.start() for each in found], np.int64))
    return [each for each, chosen in zip(found, prose, strict=True) if chosen]
