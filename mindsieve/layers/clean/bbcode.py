"""Removes forum tags (BBCode). An opening tag goes only with its closing one, since `[i]` is also an index."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.text.draft import Draft, Edit

_WITH_CONTENT = (b"img", b"attach", b"attachimg", b"flash", b"media", b"youtube")
_REPLACEMENTS = {
    **dict.fromkeys(b"b i u s url email color backcolor size font align center left right spoiler hide".split(), b""),
    **dict.fromkeys((b"quote", b"list", b"table", b"tr", b"*"), b"\n"),
    **dict.fromkeys(_WITH_CONTENT, b""),
    b"td": b" ",
}
_TAG = re.compile(rb"\[(/)?(%b)(?:=[^\[\]\0\n]{1,500}+)?\]" % b"|".join(map(re.escape, _REPLACEMENTS)), re.IGNORECASE)
_CODE = re.compile(rb"\[code(?:=\w{1,20})?\]\n?((?:[^\0\[]++|(?!\[/?code)\[)*+)\[/code\]", re.IGNORECASE)
_ADDRESS = re.compile(rb"[!-~]{0,2000}")


def fence_forum_code(draft: Draft) -> Draft:
    """`[code]` becomes a fence, so that later steps leave what it holds."""
    places = draft.find_any((b"[code", b"[CODE"), rare=b"[")
    blocks = (_CODE.match(draft.text, place) for place in places[draft.in_prose(places)].tolist())
    return draft.edited([(*block.span(), b"\n```\n%b\n```\n" % block[1].rstrip()) for block in blocks if block])


def forum_edits(draft: Draft) -> Iterator[Edit]:
    closing = draft.find(b"[/")
    for document in np.unique(draft.document_of(closing[draft.in_prose(closing)])).tolist():
        tags = _TAG.finditer(draft.text, *draft.borders[document : document + 2])
        yield from _paired(draft, [tag for tag in tags if draft.in_prose(np.array(tag.start()))])


def _paired(draft: Draft, tags: list[re.Match[bytes]]) -> Iterator[Edit]:
    opened: dict[bytes, list[re.Match[bytes]]] = {name: [] for name in _REPLACEMENTS}
    for tag in tags:
        name = tag[2].lower()
        if name == b"*" and opened[b"list"]:
            yield _edit(tag, b"- " if draft.text[tag.start() - 1] == ord("\n") else b"\n- ")
        elif not tag[1]:
            opened[name].append(tag)
        elif opened[name]:
            opener = opened[name].pop()
            if name in _WITH_CONTENT and _ADDRESS.fullmatch(draft.text, opener.end(), tag.start()):
                yield draft.removal(opener.start(), tag.end())
            else:
                yield from (_edit(each, _REPLACEMENTS[name]) for each in (opener, tag))
        elif len(name) > 1:  # `[/s]` alone marks sarcasm
            yield _edit(tag, _REPLACEMENTS[name])


def _edit(tag: re.Match[bytes], replacement: bytes) -> Edit:
    at_break = ord("\n") in (tag.string[tag.start() - 1], tag.string[tag.end()])
    return *tag.span(), b"" if replacement == b"\n" and at_break else replacement
