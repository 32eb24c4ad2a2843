"""Splits words as the published thresholds count them: punctuation, the parts of a compound and `'s` are words.

Those thresholds were set with spaCy for English and jieba for Chinese. Chinese is split by jieba here too, and English
by a kernel that comes close to spaCy.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.text.kernel import kernel
from mindsieve.text.sentences import STOPS
from mindsieve.text.utf8 import buffers, decode

LETTER, UPPER, DIGIT, SPACE, PUNCTUATION, APART, JOINER, SIGN, STOP, APOSTROPHE, HYPHEN = (
    1 << bit for bit in range(11)
)
_MARKS = {
    APART: ",:;!?¿¡()[]{}<>_#*&\"'`´‘’“”„«»…—–§%=$£€¥。？！，、；：·（）「」『』【】《》",  # from a word's ends
    JOINER: "-–—~:<>=/,",  # from between two words
    SIGN: "+-*^",  # from between two numbers
    STOP: STOPS,
    APOSTROPHE: "'’",
    HYPHEN: "-",
}
_DOT, _N, _T = map(ord, ".nt")
_LAST = 0xFFFF  # stands for all later code points


class Words(NamedTuple):
    """Text i has the words offsets[i]:offsets[i + 1]."""

    hashes: np.ndarray
    lengths: np.ndarray
    flags: np.ndarray  # LETTER if any character is one; PUNCTUATION and STOP if all are
    offsets: np.ndarray

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.diff(np.append(0, values.cumsum())[self.offsets])


def split_words(texts: pa.Array, is_chinese: np.ndarray) -> Words:
    if is_chinese.any():
        import rjieba

        pairs = zip(texts.to_pylist(), is_chinese, strict=True)
        texts = pa.array([" ".join(rjieba.cut(text)) if cut else text for text, cut in pairs], pa.large_string())
    data, text_offsets = buffers(texts)
    hashes, lengths, flags = (np.empty(len(data) + 1, dtype) for dtype in (np.int64, np.int32, np.int32))
    offsets = np.zeros(len(text_offsets), np.int64)
    room = np.diff(text_offsets).max(initial=0) + 4
    scratch = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, bool)
    _split(data, text_offsets, _classes(), *scratch, hashes, lengths, flags, offsets)
    return Words(hashes[: offsets[-1]], lengths[: offsets[-1]], flags[: offsets[-1]], offsets)


@cache
def _classes() -> np.ndarray:
    def flags(character: str) -> int:
        category = unicodedata.category(character)
        is_punctuation = category[0] == "P" or category == "Cc" or (character.isascii() and category[0] == "S")
        found = {LETTER: character.isalpha(), UPPER: character.isupper(), DIGIT: category == "Nd"}
        found |= {SPACE: character.isspace(), PUNCTUATION: is_punctuation, APART: category == "So"}
        return sum(flag for flag, has in found.items() if has)

    table = np.array([*(flags(chr(code)) for code in range(_LAST)), APART], np.int32)
    for flag, characters in _MARKS.items():
        table[[ord(character) for character in characters]] |= flag
    return table


@kernel
def _split(
    data: np.ndarray,
    text_offsets: np.ndarray,
    table: np.ndarray,
    codes: np.ndarray,
    kinds: np.ndarray,
    cuts: np.ndarray,
    hashes: np.ndarray,
    lengths: np.ndarray,
    flags: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fills the last four arrays, as `Words` describes them, a run of characters between spaces at a time."""
    word = -1
    for text in range(len(offsets) - 1):
        at, end = text_offsets[text], text_offsets[text + 1]
        while at < end:
            size = 0
            while at < end:
                code, at = decode(data, at)
                kind = table[min(code, _LAST)]
                if kind & SPACE:
                    break
                codes[size], kinds[size], cuts[size] = code, kind, size == 0
                size += 1
            _cut(codes, kinds, size, cuts)
            for place in range(size):
                if cuts[place]:
                    word += 1
                    hashes[word], lengths[word], flags[word] = 0, 0, PUNCTUATION | STOP
                hashes[word] = (hashes[word] ^ hashes[word] >> 29 ^ codes[place]) * 0x2545F4914F6CDD1D
                lengths[word] += 1
                flags[word] = flags[word] & (kinds[place] | LETTER) | kinds[place] & LETTER
        offsets[text + 1] = word + 1


@kernel
def _cut(codes: np.ndarray, kinds: np.ndarray, size: int, cuts: np.ndarray) -> None:
    """Marks where words start among the first `size` characters."""
    first, end = 0, size
    while first < end and kinds[first] & APART:
        first += 1
        cuts[first] = True
    while end - first > 1:
        last = end - 1
        if codes[last] == _DOT:
            while last > first and codes[last - 1] == _DOT:
                last -= 1
            is_initial = kinds[last - 1] & LETTER and (last - first == 1 or codes[last - 2] == _DOT)
            if last == end - 1 and is_initial:
                break
        elif end - first > 2 and kinds[last] & LETTER and kinds[last - 1] & APOSTROPHE:
            last -= 2 if codes[last] == _T and codes[last - 2] == _N else 1
        elif end - first > 3 and kinds[last] & kinds[last - 1] & LETTER and kinds[last - 2] & APOSTROPHE:
            last -= 2
        elif not kinds[last] & APART:
            break
        cuts[last], end = True, last
    for at in range(first + 1, end - 1):
        if codes[at] == ord(":") and codes[at + 1] == ord("/"):  # an address is one word
            break
        after = at + 1
        if (codes[at] == _DOT or kinds[at] & HYPHEN) and codes[at - 1] != codes[at]:
            while after < end - 1 and codes[after] == codes[at]:
                after += 1
        before, behind = kinds[at - 1], kinds[after]
        joins = kinds[at] & JOINER and before & (LETTER | DIGIT) and behind & LETTER
        ends = codes[at] == _DOT and (after > at + 1 or (before & (LETTER | UPPER) == LETTER and behind & UPPER))
        if joins or ends or (kinds[at] & SIGN and before & behind & DIGIT):
            cuts[at] = cuts[after] = True
