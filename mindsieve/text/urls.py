"""Finds and counts the URLs in prose. `clean` replaces them, and `rules` limits their share."""

import re
from array import array
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.code import mark_code
from mindsieve.text.draft import DIGITS, LETTERS, Draft, among
from mindsieve.text.normalise import normalise_characters
from mindsieve.text.sections import by_section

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


class UrlCounts(NamedTuple):
    """For each document, the number of URLs in its prose and the number of their characters, as int32."""

    urls: np.ndarray
    characters: np.ndarray


def count_urls(text: pa.LargeStringArray) -> UrlCounts:
    """Counts as `clean` does, for texts that it has not counted. Long texts go by section."""

    def count(some: pa.LargeStringArray, _: np.ndarray) -> UrlCounts:
        draft = mark_code(normalise_characters(some))
        return url_counts(draft, find_urls(draft))

    return by_section(count, text, np.zeros(len(text), bool))


def find_urls(draft: Draft) -> Spans:
    """The URLs outside code, without the punctuation that follows them."""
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
    for start, may_be_code in zip(places.data, maybe_code.data, strict=True):
        if start >= stop and (url := _URL.match(text, start)):
            stop = start + len(url[0].rstrip(_CLOSING))
            if text[stop : stop + 3] == b"://":  # the host ran into the next URL
                stop = start + len(url[0].removesuffix(b"https").removesuffix(b"http").rstrip(_CLOSING))
            if not (may_be_code and _follows_code(text[max(start - 40, 0) : start])):
                spans.extend((start, stop))
    return spans


def _follows_code(before: bytes) -> bool:
    is_possible = not before.endswith(b" ") or b"curl" in before or b"wget" in before or b"git" in before
    return is_possible and bool(_AFTER_CODE.search(before))


def url_counts(draft: Draft, urls: Spans) -> UrlCounts:
    sizes = [len(draft.text[start:stop].decode()) for start, stop in zip(urls[::2], urls[1::2], strict=True)]
    return UrlCounts(draft.totals(urls[::2]), draft.totals(urls[::2], sizes))
