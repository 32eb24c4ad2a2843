"""Tokenises very long texts in pieces, since a tokenizer can need 40 bytes of memory for each byte of a long word.

Each piece is encoded with the end of the previous one in front of it, and the ids of that context are then removed. The
tokenizer thus never takes a piece for the start of a text, and a cut between words gives the ids of the whole text. The
ids can differ only where a cut has to fall inside a word of tens of thousands of characters.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from mindsieve.formats.codecs import Codec
from mindsieve.heartbeat import still_working

PIECE_CHARACTERS = 1 << 20
_CONTEXT = 1024  # characters
_REACH = 1 << 16  # characters in which the end of a word is looked for
_WORD_END = re.compile(r"(?<=\w)\W")
_WORD_ENDS_TRIED = 16


def encode(codec: Codec, texts: list[str]) -> Sequence[np.ndarray]:
    short = iter(codec.encode([text for text in texts if len(text) <= PIECE_CHARACTERS]))
    return [np.concatenate([*_pieces(codec, text)]) if len(text) > PIECE_CHARACTERS else next(short) for text in texts]


def _pieces(codec: Codec, text: str) -> Iterator[np.ndarray]:
    context = start = 0
    while start < len(text):
        near = start + PIECE_CHARACTERS
        stop = _cut(codec, text, near) if near + _REACH < len(text) else len(text)
        ids = _continuation(codec, text[context:start], text[start:stop])
        yield codec.encode([text[start:stop]])[0] if ids is None else ids
        context, start = near - _CONTEXT, stop
        still_working()


def _cut(codec: Codec, text: str, near: int) -> int:
    """The first position from `near` on that no token spans. Ends of words are tried first."""
    word_ends = (end.start() for end in islice(_WORD_END.finditer(text, near, near + _REACH), _WORD_ENDS_TRIED))
    for place in chain(word_ends, range(near, near + _CONTEXT)):
        if _continuation(codec, text[near - _CONTEXT : place], text[place : place + _CONTEXT]) is not None:
            return place
    return near


def _continuation(codec: Codec, context: str, text: str) -> np.ndarray | None:
    """The ids that `text` adds after those of `context`, or None if it changes the context's ids."""
    before, both = codec.encode([context, context + text])
    return both[len(before) :] if np.array_equal(both[: len(before)], before) else None
