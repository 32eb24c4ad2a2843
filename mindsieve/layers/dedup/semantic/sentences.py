"""Cuts a text into the sentences that are embedded: short ones are joined, and long ones are cut.

Sizes are in bytes of UTF-8, of which Chinese and English need about as many to say one thing.
"""

import re
from itertools import pairwise

_LEAST_BYTES, _LEAST_LAST_BYTES, _LONG_BYTES = 48, 32, 256
_SENTENCE_END = re.compile(r"(?:。|！|？)(?:”|’|」|』|）)*|[.!?](?:[\"')]|”|’)*\s|\n".encode())
_PAUSE = re.compile(r"，|；|、|：|[,;:]\s".encode())
_SPACE = re.compile(rb"\s")
_CHARACTER = re.compile(rb"(?=[^\x80-\xbf])")


def split_sentences(text: str) -> list[bytes]:
    """At least one. None is over 640 bytes, and together they are the text without its outer spaces."""
    data, cuts = text.strip().encode(), [0]
    for found in _SENTENCE_END.finditer(data):
        if found.end() - cuts[-1] >= _LEAST_BYTES and len(data) - found.end() >= _LEAST_LAST_BYTES:
            cuts.append(found.end())
    return [part for start, stop in pairwise([*cuts, len(data)]) for part in _even_parts(data[start:stop])]


def _even_parts(data: bytes) -> list[bytes]:
    count = max(round(len(data) / _LONG_BYTES), 1)
    reach = len(data) // count * 2 // 5  # under half, so that two cuts cannot meet
    cuts = [_cut_near(data, len(data) * at // count, reach) for at in range(1, count)]
    return [data[start:stop] for start, stop in pairwise([0, *cuts, len(data)])]


def _cut_near(data: bytes, ideal: int, reach: int) -> int:
    kinds = (_SENTENCE_END, _PAUSE, _SPACE, _CHARACTER)
    places = ([found.end() for found in kind.finditer(data, ideal - reach, ideal + reach)] for kind in kinds)
    return min(next(filter(None, places)), key=lambda place: abs(place - ideal))
