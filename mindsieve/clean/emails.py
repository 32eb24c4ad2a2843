"""Finds e-mail addresses."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.clean.draft import Draft, Edit

# Read backwards from the @, where a two-byte letter has its bytes swapped.
_REVERSED_NAME = re.compile(rb"(?:[\w%+-]|[\x80-\xbf][\xc3-\xc5]|[.'](?=\w))++")
# A capitalised last label starts the next sentence, and one before a bracket is a method: `a@b.dot(c)`.
_DOMAIN = re.compile(
    rb"(?:@|%40)(?:(?:[a-zA-Z0-9-]|[\xc3-\xc5][\x80-\xbf]){1,63}+\.){1,8}"
    rb"(?:(?i:com|org|net|edu|gov|cn)(?![a-z])|(?:[a-z]{2,24}+|[A-Z]{2,24}+)(?![a-z_(]))"
)
_LONGEST_NAME = 128
_NOT_NAMES = (b"git", b"this", b"return")  # a remote, and Kotlin's labels
_FILE_TYPES = (b".png", b".jpg", b".jpeg", b".gif", b".svg", b".webp", b".js", b".css", b".json", b".html", b".service")


def find_emails(draft: Draft) -> Iterator[Edit]:
    text, done = draft.text, 0
    for sign in np.sort(np.concatenate([draft.find(b"@"), draft.find(b"%40")])).tolist():
        if sign < done or not (domain := _DOMAIN.match(text, sign)) or domain[0].endswith(_FILE_TYPES):
            continue
        backwards = _REVERSED_NAME.match(text[max(sign - _LONGEST_NAME, done) : sign][::-1])
        name = backwards[0][::-1].lstrip(b"+-") if backwards else b""
        start, stop = sign - len(name), domain.end()
        if not name or name in _NOT_NAMES:
            continue
        if text[start - 1] == ord("<") and text[stop] == ord(">"):
            start, stop = start - 1, stop + 1
        elif text[start - 1] == ord("\\") and name[0] in b"nt":  # an escape in a string
            start += 1
        yield start, stop, b"<EMAIL>"
        done = stop
