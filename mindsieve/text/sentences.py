"""What ends a sentence, and the ways to split a text there.

A sentence ends at a line break, at a Chinese stop, or at an ASCII stop before white space. The quotes and brackets
that close after the stop belong to it. The variants below differ because their callers do, and each says why. Stored
results depend on them, so a change here needs a new `version` of the layers that use it.

The splitters that are compiled are in `sentence_kernels`, so that this module can be imported without numba.
"""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import AnyStr

import pyarrow as pa
import pyarrow.compute as pc

ASCII_STOPS, CHINESE_STOPS = ".!?", "。！？"
STOPS = ASCII_STOPS + CHINESE_STOPS
_OTHER_STOPS = "।؟۔"  # Devanagari, Arabic and Urdu
ALL_STOPS = STOPS + "．｡…" + _OTHER_STOPS  # the class `Kind.STOP` of the character table
FINEWEB_STOPS = STOPS + "．｡‼⁇⁈⁉॥" + _OTHER_STOPS  # what FineWeb's published rule counts as terminal punctuation
PAUSES = STOPS + ":;,：；，"  # what can end a clause

_ASCII_CLOSERS, _CURLY_QUOTES = "\"')", "”’"
_CHINESE_CLOSERS = _CURLY_QUOTES + "」』）"
CLOSERS = _ASCII_CLOSERS + _CHINESE_CLOSERS

# A line of a printed page that may end its paragraph. Footnote numbers can follow the stop.
ENDS_PRINTED_LINE = rf"[{STOPS}:：；…][{CLOSERS}\]]*[¹²³⁰-⁹]*$"
# A line that is running text and not a label, even if it was wrapped after a comma.
ENDS_PROSE_LINE = rf"[{STOPS};；,，][{_ASCII_CLOSERS}{_CURLY_QUOTES}」）]*\s*$"


def _any_of(characters: str) -> str:
    """Like a character class, but the pattern also works on UTF-8 bytes."""
    return f"(?:{'|'.join(map(re.escape, characters))})"


def _sentence_end(join_runs: bool) -> str:
    """With `join_runs`, `？！` is one end and not two."""
    chinese = f"{_any_of(CHINESE_STOPS)}{'+' * join_runs}{_any_of(_CHINESE_CLOSERS)}*"
    return rf"\n|{chinese}|[{ASCII_STOPS}]{_any_of(_ASCII_CLOSERS + _CURLY_QUOTES)}*\s"


_HAN = "\u3400-\u9fff"
_END_IN_UTF8 = _sentence_end(join_runs=False).encode()
# Where a cut may fall, best first. In text, none lies within a word, a number or a mask such as <EMAIL>.
_CUTS_IN_TEXT = _sentence_end(join_runs=True), r"[\s，、；：]", f"[{_HAN}]"
_CUTS_IN_UTF8 = _END_IN_UTF8, r"，|；|、|：|[,;:]\s".encode(), rb"\s", rb"(?=[^\x80-\xbf])"
_BETWEEN_SENTENCES = (
    rf"(?<=[{CHINESE_STOPS}\n])(?![{CHINESE_STOPS}\n{_CURLY_QUOTES}」）])"
    rf"|(?<=[{ASCII_STOPS}] )|(?<=[{_HAN}][{ASCII_STOPS}])(?=[{_HAN}])"
)
_LEAST_BYTES, _LEAST_LAST_BYTES, _LONG_BYTES = 48, 32, 256


def ends_sentence(text: str) -> bool:
    """Whether a short text, such as a token, ends with a stop. It cannot know what follows."""
    return text.rstrip(CLOSERS + " ").endswith(tuple(STOPS))


def split_sentences(text: str) -> list[str]:
    """Sentences that can be put in another order, and that join to the text again.

    Quoted speech stays with what follows it, and an ASCII stop between hanzi ends a sentence too.
    """
    return [sentence for sentence in re.split(_BETWEEN_SENTENCES, text) if sentence]


def split_column(texts: pa.LargeStringArray) -> pa.ListArray:
    """The sentences of each text without their stops, for a model that labels them. The text may be in any language."""
    return pc.split_pattern_regex(texts, rf"[\n{CHINESE_STOPS}{_OTHER_STOPS}]+|[{ASCII_STOPS}]\s+")


def split_evenly(text: str) -> list[bytes]:
    """Sentences of about one size, for embedding: short ones are joined, and long ones are cut.

    Sizes are in bytes of UTF-8, of which Chinese and English need about as many to say one thing. There is at least one
    sentence, none is over 640 bytes, and together they are the text without its outer spaces.
    """
    data, cuts = text.strip().encode(), [0]
    for found in re.finditer(_END_IN_UTF8, data):
        if found.end() - cuts[-1] >= _LEAST_BYTES and len(data) - found.end() >= _LEAST_LAST_BYTES:
            cuts.append(found.end())
    return [part for start, stop in pairwise([*cuts, len(data)]) for part in _even_parts(data[start:stop])]


def nearest_break(text: str, place: int, reach: int) -> int:
    """The end of a sentence nearest to `place` within `reach`, or else of a clause or word, or else `place` itself."""
    return _nearest(_CUTS_IN_TEXT, text, place, reach) if 0 < place < len(text) else place


def _even_parts(data: bytes) -> list[bytes]:
    count = max(round(len(data) / _LONG_BYTES), 1)
    reach = len(data) // count * 2 // 5  # under half, so that two cuts cannot meet
    cuts = [_nearest(_CUTS_IN_UTF8, data, len(data) * at // count, reach) for at in range(1, count)]
    return [data[start:stop] for start, stop in pairwise([0, *cuts, len(data)])]


def _nearest(patterns: Iterable[AnyStr], text: AnyStr, place: int, reach: int) -> int:
    """The nearest end of a match of the first pattern that has one within reach."""
    for pattern in patterns:
        if ends := [found.end() for found in re.compile(pattern).finditer(text, max(place - reach, 0), place + reach)]:
            return min(ends, key=lambda end: abs(end - place))
    return place
