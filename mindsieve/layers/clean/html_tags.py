"""Decodes HTML entities and removes leftover tags, in prose. What only looks like markup stays.

A tag usually needs a known name and either an attribute or a closing tag, so `vector<int>` stays. Prose that holds the
skeleton of a page or form is taken to be about HTML, and keeps its tags. Escaped HTML is decoded and stays, so cleaning
the result a second time would remove it.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.byte_search import holding, locate
from mindsieve.text.draft import DIGITS, LETTERS, NEWLINE, Draft, Edit, among
from mindsieve.text.html_patterns import ENTITY, HIDDEN_ELEMENT, decode_entity
from mindsieve.text.utf8 import buffers

_TAG = re.compile(
    rb"""<(?P<closing>/)?(?P<name>[a-z][a-z0-9:]{0,15}+)
         (?P<attributes> (?:\s++[\w:-]++ (?:\s*+=\s*+ (?:"[^"<\0]*+" | '[^'<\0]*+' | [^\s"'<>\0]++))? ;?)*+ )
         \s*+(?P<empty>/)?>""",
    re.VERBOSE | re.IGNORECASE,
)
_CLOSING_TAG = re.compile(rb"</([a-z][a-z0-9:]{0,15}+)\s*+>", re.IGNORECASE)
_MENTION = re.compile(r" ?(?:(?:tag|element)s?\b|标签|標籤|元素)".encode())
_SPACE = re.compile(rb"\s*+")
_REST_OF_LINE = re.compile(rb"[ \t]*+(\n)?")

_PAGE = b"html head body meta link input form button select option textarea template"
_REPLACEMENTS = {
    name: replacement
    for replacement, names in {
        b"\n\n": b"p h1 h2 h3 h4 h5 h6 blockquote hr table ul ol dl pre section article figure title",
        b"\n": b"div li tr dt dd center caption figcaption header footer nav aside main details summary poem",
        b" ": b"td th",
        b"": b"a b i u s em strong span font small big sub sup code kbd tt abbr cite mark ins del strike label wbr "
        b"img iframe video audio source picture embed tbody thead tfoot nobr o:p br "
        b"ref references nowiki noinclude includeonly onlyinclude " + _PAGE,
    }.items()
    for name in names.split()
}
_PAGE_NAMES = frozenset(_PAGE.split())
# Any other tag needs an attribute or a closing partner: `<a>`, `<table>` and `<title>` also mean a word to fill in.
_NEED_NO_PARTNER = frozenset(b"br wbr hr p li poem nowiki noinclude includeonly onlyinclude".split())


class Outline(NamedTuple):
    """What a section of a long document needs to know about the rest."""

    closed: frozenset[bytes]  # the names that have a closing tag
    opens_with_tag: bool

    @classmethod
    def of(cls, document: bytes) -> "Outline":
        names = (tag[1].lower() for tag in _CLOSING_TAG.finditer(document))
        return cls(frozenset(filter(_REPLACEMENTS.__contains__, names)), bool(re.match(rb"\s*+<", document)))


def may_hold_markup(text: pa.LargeStringArray) -> np.ndarray:
    """A quick test, for HTML and for forum tags, which most documents fail."""
    data, offsets = buffers(text)
    places = locate(data, "26, 3c, 5b 2f")  # &, < and [/
    places = places[among(data.take(places + 1, mode="clip"), LETTERS + b"/!#")]
    return holding(text, places[offsets[offsets.searchsorted(places, "right")] > places + 1])


def strip_markup(draft: Draft, outline: Outline | None = None) -> Draft:
    """Tags go first, so that the `<b>` that `&lt;b&gt;` shows is not taken for one."""
    draft = draft.edited(list(_tag_edits(draft, outline)))
    places = draft.find(b"&")
    entities = (ENTITY.match(draft.text, place) for place in places[draft.in_prose(places)].tolist())
    return draft.edited([(*entity.span(), decode_entity(entity)) for entity in entities if entity])


def _tag_edits(draft: Draft, outline: Outline | None) -> Iterator[Edit]:
    places = draft.find(b"<")
    places = places[draft.in_prose(places) & (draft.at(places - 1) != ord("\\"))]
    for _, group in groupby(
        zip(draft.document_of(places).tolist(), places.tolist(), strict=True), lambda pair: pair[0]
    ):
        yield from _document_edits(draft, [place for _, place in group], outline)


def _document_edits(draft: Draft, places: list[int], outline: Outline | None) -> list[Edit]:
    text, done = draft.text, 0
    found: list[tuple[bytes, re.Match[bytes]]] = []  # with an empty name for what a browser would not show
    for place in places:
        if place < done:
            continue
        if (tag := HIDDEN_ELEMENT.match(text, place)) and draft.in_prose(np.array(tag.end() - 1)):
            found.append((b"", tag))
            done = tag.end()
        elif (tag := _TAG.match(text, place)) and (name := tag["name"].lower()) in _REPLACEMENTS:
            found.append((name, tag))
            done = tag.end()

    closed = {name for name, tag in found if name and tag["closing"]}.union(outline.closed if outline else ())
    leftovers = [(name, tag) for name, tag in found if not name or _is_leftover(name, tag, closed)]
    if any(name in _PAGE_NAMES for name, _ in leftovers) and not (
        outline.opens_with_tag if outline else _opens_document(text, places[0])
    ):
        return []  # prose with the skeleton of a page or form in it is showing HTML
    edits: list[Edit] = []
    for name, tag in leftovers:
        start, stop, replacement = _edit(name, tag)
        if edits and replacement[:1] == b"\n" and name != b"br" and edits[-1][1] >= start:  # `</li><li>` is one break
            start, _, earlier = edits.pop()
            replacement = max(earlier, replacement, key=lambda breaks: breaks.count(b"\n"))
        edits.append((max(start, edits[-1][1]) if edits else start, stop, replacement))
    return edits


def _opens_document(text: bytes, place: int) -> bool:
    return not text[text.rfind(0, 0, place) + 1 : place].strip()


def _is_leftover(name: bytes, tag: re.Match[bytes], closed: set[bytes]) -> bool:
    """Whether a tag is leftover markup, and not something that the text talks about."""
    if tag["closing"]:
        return True
    if _MENTION.match(tag.string, tag.end()):
        return False
    if tag["attributes"]:  # `a <b and c> d` has no value
        return b"=" in tag["attributes"]
    if name in closed or tag["empty"]:
        return True
    return name in _NEED_NO_PARTNER and tag["name"] != b"P"  # `Box<P>`


def _edit(name: bytes, tag: re.Match[bytes]) -> Edit:
    text, (start, stop) = tag.string, tag.span()
    if name == b"br" and (rest := _REST_OF_LINE.match(text, stop)):  # one that touches a line break adds no second
        return start, rest.end(), b"" if text[start - 1] == NEWLINE and not rest[1] else b"\n"
    if name == b"sup" and not tag["closing"] and text[start - 1] in DIGITS and text[stop] in DIGITS + b"-":
        return start, stop, b"^"  # 10^6 is not 106
    replacement = _REPLACEMENTS.get(name, b"")
    if replacement[:1] == b"\n" and name != b"pre" and (space := _SPACE.match(text, stop)):
        start -= text[start - 1] == NEWLINE
        return start, space.end(), b"\n\n" if space[0].count(b"\n") > 1 else replacement
    return start, stop, replacement
