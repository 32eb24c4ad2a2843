"""Replaces URLs, and removes Markdown images and the targets of Markdown links.

The default replacement is a placeholder, because a space would leave sentences such as "see for details" and empty
brackets. Bare host names stay, and so do the URLs of localhost and private addresses.
"""

import re
from collections.abc import Iterator

from mindsieve.text.draft import SPACE, Draft, Edit
from mindsieve.text.urls import Spans

_TARGET = re.compile(
    rb"""\]\(\ *+ <?((?:[^\0\s()]{1,2000}+|\([^\0\s()]{0,200}+\)){0,9}+)
         (?:\ ++(?:"[^\0\n"]{0,500}+"|'[^\0\n']{0,500}+'))? \ *+\)""",
    re.VERBOSE,
)
_EMBEDDED = re.compile(rb"\]\((data:)image/[\w+.-]{1,20};base64,[\w+/=]++\)")
_URL = re.compile(rb"(?:https?|ftps?)://|www\.", re.IGNORECASE)
# `handlers[name](event)` and `[note](1672)` are no links.
_LOCAL_TARGET = re.compile(
    rb"#|\.{0,2}/|mailto:|tel:|data:|.*\.(?:md|html?|php|rst|pdf|txt|png|jpe?g|gif|svg|webp)(?:[#?>]|\Z)", re.IGNORECASE
)
_PATH = re.compile(rb"[a-zA-Z][\w.-]++/[\w./#-]*+\Z")
_LONGEST_TEXT = 600  # bytes
# An address on the reader's own machine or network is an instruction, and points to no one.
_LOCAL_URL = re.compile(
    rb"""\w+:// (?: localhost | 0\.0\.0\.0 | (?:(?:127|10)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+ )
         (?::\d+)? (?:[/?\#]|\Z)""",
    re.VERBOSE | re.IGNORECASE,
)
_REST_END = re.compile(rb">`__?")


def link_edits(draft: Draft, to_urls: bool, to_others: bool) -> Iterator[Edit]:
    """A link becomes its text, and an image is removed. The arguments say whether for URLs and for other targets."""
    text, places = draft.text, draft.find(b"](")
    for place in places[draft.in_prose(places)].tolist():
        link = _TARGET.match(text, place) or _EMBEDDED.match(text, place)
        if not link or not (opener := _opening_bracket(text, place)):
            continue
        before = text[opener - 1 : opener]
        if _URL.match(link[1]):
            wanted = to_urls
        else:
            local = _LOCAL_TARGET.match(link[1]) or _PATH.match(link[1]) or (before == b"!" and link[1].isascii())
            wanted = to_others and bool(local) and not (before.isalnum() or before == b"_")
        if wanted and before == b"!":
            yield draft.removal(opener - 1, link.end())
        elif wanted and text.startswith(b"![", opener + 1) and _TARGET.fullmatch(text, text.find(b"](", opener), place):
            yield draft.removal(opener, link.end())  # a badge
        elif wanted:
            yield from ((opener, opener + 1, b""), (place, link.end(), b""))


def url_edits(draft: Draft, urls: Spans, replacement: bytes) -> Iterator[Edit]:
    """Replaces each URL that is not local. A reStructuredText link becomes its text."""
    text = draft.text
    for start, stop in zip(urls[::2], urls[1::2], strict=True):
        before = text[start - 2 : start]
        if before[1:] == b"<" and (end := _REST_END.match(text, stop)) and (opener := _last_before(text, b"`", start)):
            named = opener < start - 2
            yield opener, opener + 1, b""
            yield start - 1 - (named and before[:1].isspace()), end.end(), b"" if named else replacement
        elif _LOCAL_URL.match(text, start, stop):
            continue
        elif before[1:] == b"<" and text[stop] == ord(">"):
            yield start - 1, stop + 1, replacement
        elif replacement == b" " and before[1:] == b"\n":  # a space would indent the line
            yield start, stop + (text[stop] == SPACE), b""
        else:
            yield start, stop, replacement


def _opening_bracket(text: bytes, closing: int) -> int:
    """The place of the `[` that matches, or zero. The text of a link may hold an image or an index."""
    place = closing
    for depth in range(1, 5):
        place = _last_before(text, b"[", place)
        if not place or text.count(b"]", place, closing) < depth:
            return place
    return 0


def _last_before(text: bytes, mark: bytes, stop: int) -> int:
    """The last place of `mark` shortly before `stop` in the same document, or zero."""
    place = text.rfind(mark, max(stop - _LONGEST_TEXT, 0), stop)
    return place if place > 0 and text.find(0, place, stop) < 0 else 0
