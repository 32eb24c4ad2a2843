"""Removes Markdown images, and the targets of Markdown links."""

import re
from collections.abc import Iterator

from mindsieve.text.draft import Draft, Edit

_TARGET = re.compile(
    rb"""\]\(\ *+ <?((?:[^\0\s()]{1,2000}+|\([^\0\s()]{0,200}+\)){0,9}+)
         (?:\ ++(?:"[^\0\n"]{0,500}+"|'[^\0\n']{0,500}+'))? \ *+\)""",
    re.VERBOSE,
)
_EMBEDDED = re.compile(rb"\]\((data:)image/[\w+.-]{1,20};base64,[\w+/=]++\)")
_URL = re.compile(rb"(?:https?|ftps?)://|www\.", re.IGNORECASE)
# `handlers[name](event)` and `[note](1672)` are no links.
_LOCAL = re.compile(
    rb"#|\.{0,2}/|mailto:|tel:|data:|.*\.(?:md|html?|php|rst|pdf|txt|png|jpe?g|gif|svg|webp)(?:[#?>]|\Z)", re.IGNORECASE
)
_PATH = re.compile(rb"[a-zA-Z][\w.-]++/[\w./#-]*+\Z")
_LONGEST_TEXT = 600  # bytes


def link_edits(draft: Draft, to_urls: bool, to_others: bool) -> Iterator[Edit]:
    """A link becomes its text, and an image nothing. The arguments choose them by their targets."""
    text, places = draft.text, draft.find(b"](")
    for place in places[draft.in_prose(places)].tolist():
        link = _TARGET.match(text, place) or _EMBEDDED.match(text, place)
        if not link or not (opener := _opening_bracket(text, place)):
            continue
        before = text[opener - 1 : opener]
        if _URL.match(link[1]):
            wanted = to_urls
        else:
            local = _LOCAL.match(link[1]) or _PATH.match(link[1]) or (before == b"!" and link[1].isascii())
            wanted = to_others and bool(local) and not (before.isalnum() or before == b"_")
        if wanted and before == b"!":
            yield draft.removal(opener - 1, link.end())
        elif wanted and text.startswith(b"![", opener + 1) and _TARGET.fullmatch(text, text.find(b"](", opener), place):
            yield draft.removal(opener, link.end())  # a badge
        elif wanted:
            yield from ((opener, opener + 1, b""), (place, link.end(), b""))


def last_before(text: bytes, mark: bytes, stop: int) -> int:
    """The last place of `mark` shortly before `stop` in the same document, or zero."""
    place = text.rfind(mark, max(stop - _LONGEST_TEXT, 0), stop)
    return place if place > 0 and text.find(0, place, stop) < 0 else 0


def _opening_bracket(text: bytes, closing: int) -> int:
    """The place of the `[` that matches, or zero. The text of a link may hold an image or an index."""
    place = closing
    for depth in range(1, 5):
        place = last_before(text, b"[", place)
        if not place or text.count(b"]", place, closing) < depth:
            return place
    return 0
