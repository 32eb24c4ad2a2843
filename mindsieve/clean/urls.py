"""Finds the URLs in prose, counts them and replaces them."""

import re

import numpy as np
import pyarrow as pa

from mindsieve.clean.characters import normalise_characters
from mindsieve.clean.code import mark_code
from mindsieve.clean.draft import DIGITS, LETTERS, SPACE, Draft, Edit, among

Span = tuple[int, int]

# Two-byte letters (Latin, Greek, Cyrillic) belong to a URL. Chinese does not: it follows one without a space.
_LETTER = rb"[\xc3-\xd5][\x80-\xbf]"
_LABEL = rb"(?:[\w-]++|%b)++" % _LETTER
_URL = re.compile(
    rb"""(?: (?:https?|ftps?):// (?:[\w.%%:-]{1,128}+@)? %b (?:\.%b)*+
           | www\. (?:%b\.){1,8} [a-z]{2,24}+ (?![\w.-]{0,64}@) )
         (?: :\d++ )?
         (?: [/?\#] (?: [\w/?\#%%&=+.,;:!~*'@$-]++ | %b | \([!-'*-~]*+\) | \{\w*+\} | \[\w*+\](?==) )*+ )?"""
    % (_LABEL, _LABEL, _LABEL, _LETTER),
    re.VERBOSE | re.IGNORECASE,
)
_CLOSING = b".,;:!?'*"
# An argument or a value in code that lost its fence.
_AFTER_CODE = re.compile(
    rb"""(?: (?:[=(\[]|"\s?:) \s?["'] | \b(?:curl|wget|git\ clone)(?:\ -[\w-]+(?:\ [A-Z]+)?)*\ ["']? | \bgit\+ )\Z""",
    re.VERBOSE,
)
_MARKDOWN_END = re.compile(rb"""(?:[^\0\s()]|\([^\0\s()]{0,200}+\)){0,500}+(?: ++"[^\0\n"]{0,500}+")? *+\)""")
_REST_END = re.compile(rb">`__?")
_LONGEST_LINK_TEXT = 600  # bytes


def count_urls(text: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """For each document, the number of URLs in its prose and the number of their characters, as int32."""
    draft = mark_code(normalise_characters(text))
    return tally(draft, find_urls(draft))


def find_urls(draft: Draft) -> list[Span]:
    slashes = draft.find(b"://")
    schemes = slashes - 3 - (draft.at(slashes - 1) | 0x20 == ord("s"))
    schemes -= draft.at(schemes) | 0x20 == ord("t")
    hosts = draft.find(b".") - 3
    for offset in (2, 1, 0):
        hosts = hosts[draft.at(hosts + offset) | 0x20 == ord("w")]
    hosts = hosts[~among(draft.at(hosts - 1), LETTERS + DIGITS + b"@/_")]
    places = np.sort(np.concatenate([schemes, hosts]))
    places = places[draft.in_prose(places)]
    maybe_code = among(draft.at(places - 1), b"\"' +")

    text, spans, stop = draft.text, [], 0
    for start, doubtful in zip(places.tolist(), maybe_code.tolist(), strict=True):
        if start >= stop and (url := _URL.match(text, start)):
            stop = start + len(url[0].rstrip(_CLOSING))
            if text[stop : stop + 3] == b"://":  # the host ran into the next URL
                stop = start + len(url[0].removesuffix(b"https").removesuffix(b"http").rstrip(_CLOSING))
            if not (doubtful and _AFTER_CODE.search(text, max(start - 40, 0), start)):
                spans.append((start, stop))
    return spans


def tally(draft: Draft, urls: list[Span]) -> tuple[np.ndarray, np.ndarray]:
    starts = np.array([start for start, _ in urls], np.int64)
    return draft.totals(starts), draft.totals(starts, [len(draft.text[start:stop].decode()) for start, stop in urls])


def replace_urls(draft: Draft, urls: list[Span], replacement: bytes) -> Draft:
    """A link becomes its text, and any other URL the replacement."""
    text, done = draft.text, 0
    edits: list[Edit] = []
    openers: set[Span] = set()
    for start, stop in urls:
        if start < done:  # in the title of a link
            continue
        before = text[start - 2 : start]
        if (
            before == b"]("
            and (end := _MARKDOWN_END.match(text, stop))
            and (opener := _opening_bracket(text, start - 2))
        ):
            openers.add((opener - (text[opener - 1] == ord("!")), opener + 1))
            edits.append((start - 2, end.end(), b""))
        elif before[1:] == b"<" and (end := _REST_END.match(text, stop)) and (opener := _last(text, b"`", start)):
            openers.add((opener, opener + 1))
            named = opener < start - 2
            edits.append((start - 1 - (named and before[:1].isspace()), end.end(), b"" if named else replacement))
        elif before[1:] == b"<" and text[stop] == ord(">"):
            edits.append((start - 1, stop + 1, replacement))
        elif replacement == b" " and before[1:] == b"\n":  # a space would indent the line
            edits.append((start, stop + (text[stop] == SPACE), b""))
        else:
            edits.append((start, stop, replacement))
        done = edits[-1][1]
    return draft.edited(_apart(edits + [(start, stop, b"") for start, stop in openers]))


def _last(text: bytes, mark: bytes, stop: int) -> int:
    """The last place of `mark` shortly before `stop` in the same document, or zero."""
    place = text.rfind(mark, max(stop - _LONGEST_LINK_TEXT, 0), stop)
    return place if place > 0 and text.find(0, place, stop) < 0 else 0


def _opening_bracket(text: bytes, closing: int) -> int:
    """The place of the `[` that matches, or zero. The text of a link may hold an image or an index."""
    place = closing
    for depth in range(1, 5):
        place = _last(text, b"[", place)
        if not place or text.count(b"]", place, closing) < depth:
            return place
    return 0


def _apart(edits: list[Edit]) -> list[Edit]:
    """Without the edits that start inside another, as in a link with unbalanced brackets."""
    kept, done = [], 0
    for edit in sorted(edits):
        if edit[0] >= done:
            kept.append(edit)
            done = edit[1]
    return kept
