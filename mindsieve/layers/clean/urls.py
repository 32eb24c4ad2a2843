"""Finds the URLs in prose, counts them and replaces them."""

import re
from array import array
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mindsieve.layers.clean.characters import normalise_characters
from mindsieve.layers.clean.links import last_before
from mindsieve.text.code import mark_code
from mindsieve.text.draft import DIGITS, LETTERS, SPACE, Draft, Edit, among

Spans = array  # starts and stops, in turn

# Two-byte letters (Latin, Greek, Cyrillic) belong to a URL. Chinese does not: it follows one without a space.
_LETTER = rb"[\xc3-\xd5][\x80-\xbf]"
_LABEL = rb"(?:[\w-]++|%b)++" % _LETTER
_URL = re.compile(
    rb"""(?: (?:https?|ftps?):// (?:[\w.%%:!$&*+^~=-]{1,128}+@)? %b (?:\.%b)*+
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
# An address on the reader's own machine or network is an instruction, and points to no one.
_LOCAL = re.compile(
    rb"""\w+:// (?: localhost | 0\.0\.0\.0 | (?:(?:127|10)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+ )
         (?::\d+)? (?:[/?\#]|\Z)""",
    re.VERBOSE | re.IGNORECASE,
)
_REST_END = re.compile(rb">`__?")


def count_urls(text: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """For each document, the number of URLs in its prose and the number of their characters, as int32."""
    draft = mark_code(normalise_characters(text))
    return tally(draft, find_urls(draft))


def find_urls(draft: Draft) -> Spans:
    slashes = draft.find(b"://")
    schemes = slashes - 3 - (draft.at(slashes - 1) | 0x20 == ord("s"))
    schemes -= draft.at(schemes) | 0x20 == ord("t")
    hosts = draft.find(b".") - 3
    for offset in (2, 1, 0):
        hosts = hosts[draft.at(hosts + offset) | 0x20 == ord("w")]
    hosts = hosts[~among(draft.at(hosts - 1), LETTERS + DIGITS + b"@/_")]
    places = np.sort(np.concatenate([schemes, hosts]))
    places = places[draft.in_prose(places)]
    maybe_code = among(draft.at(places - 1), b"\"' +") & (draft.at(places - 2) < 0x80)

    text, spans, stop = draft.text, array("q"), 0
    for start, doubtful in zip(places.data, maybe_code.data, strict=True):
        if start >= stop and (url := _URL.match(text, start)):
            stop = start + len(url[0].rstrip(_CLOSING))
            if text[stop : stop + 3] == b"://":  # the host ran into the next URL
                stop = start + len(url[0].removesuffix(b"https").removesuffix(b"http").rstrip(_CLOSING))
            if not (doubtful and _follows_code(text[max(start - 40, 0) : start])):
                spans.extend((start, stop))
    return spans


def _follows_code(before: bytes) -> bool:
    is_possible = not before.endswith(b" ") or b"curl" in before or b"wget" in before or b"git" in before
    return is_possible and bool(_AFTER_CODE.search(before))


def tally(draft: Draft, urls: Spans) -> tuple[np.ndarray, np.ndarray]:
    sizes = [len(draft.text[start:stop].decode()) for start, stop in zip(urls[::2], urls[1::2], strict=True)]
    return draft.totals(urls[::2]), draft.totals(urls[::2], sizes)


def url_edits(draft: Draft, urls: Spans, replacement: bytes) -> Iterator[Edit]:
    """A reStructuredText link becomes its text, and any other URL but a local one the replacement."""
    text = draft.text
    for start, stop in zip(urls[::2], urls[1::2], strict=True):
        before = text[start - 2 : start]
        if before[1:] == b"<" and (end := _REST_END.match(text, stop)) and (opener := last_before(text, b"`", start)):
            named = opener < start - 2
            yield opener, opener + 1, b""
            yield start - 1 - (named and before[:1].isspace()), end.end(), b"" if named else replacement
        elif _LOCAL.match(text, start, stop):
            continue
        elif before[1:] == b"<" and text[stop] == ord(">"):
            yield start - 1, stop + 1, replacement
        elif replacement == b" " and before[1:] == b"\n":  # a space would indent the line
            yield start, stop + (text[stop] == SPACE), b""
        else:
            yield start, stop, replacement
