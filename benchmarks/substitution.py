"""Makes ten different texts of one, by swapping words and hanzi for others that are about as frequent.

Each swap is one to one and keeps the length in bytes, so copies stay copies within a variant, and lines, markup and
frequencies stay as they were. The corpus is held in memory, at about fifteen times its size.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.ngrams import shingles
from mindsieve.text.units import split_units
from mindsieve.text.utf8 import buffers, strings

VARIANTS = 10
FIXED_WORDS, FIXED_HANZI = 150, 60  # the commonest, by which languages and running text are recognised
_ENCODINGS = ("gb2312", "big5")  # a hanzi's substitute is in the same ones, so Simplified text stays Simplified


def variants(text: pa.LargeStringArray, seed: int) -> Iterator[pa.LargeStringArray]:
    """The text itself, then nine others. No two of them have the same substitute for a word or hanzi."""
    data, offsets = buffers(text)
    pieces = _pieces(data, offsets).dictionary_encode()
    bands = _bands(pieces.dictionary.to_pylist(), np.bincount(pieces.indices), np.random.default_rng(seed))
    for shift in range(VARIANTS):
        substitutes = np.arange(len(pieces.dictionary))
        substitutes[bands] = np.roll(bands, shift, axis=1)
        swapped = pieces.dictionary.take(substitutes).take(pieces.indices)
        yield strings(buffers(swapped)[0], offsets)


def overlap(parts: list[pa.LargeStringArray]) -> dict[str, float]:
    """Of each part's distinct 5-grams, and lines of 20 characters or more, the share that another part has too."""
    grams = [pa.array(shingles(split_units(part), 5)[0]) for part in parts]
    lines = [pc.split_pattern(part, "\n").flatten() for part in parts]
    shares = {}
    for name, found in (("5-grams", grams), ("lines", [each.filter(_longer(each, 20)) for each in lines])):
        counts = pa.concat_arrays([each.unique() for each in found]).value_counts().field("counts").to_numpy()
        shares[name] = counts[counts > 1].sum() / max(counts.sum(), 1)
    return shares


def _longer(text: pa.LargeStringArray, least: int) -> pa.BooleanArray:
    return pc.greater_equal(pc.utf8_length(text), least)


def _pieces(data: np.ndarray, offsets: np.ndarray) -> pa.LargeStringArray:
    """Cuts out each hanzi, and each ASCII word that follows no punctuation, which leaves tags and URLs whole."""
    cuts = np.zeros(len(data) + 1, bool)
    cuts[offsets] = True
    letter = (data | 0x20) - np.uint8(ord("a")) < 26
    starts = np.flatnonzero(letter & (cuts[:-1] | ~np.roll(letter, 1)))
    stops = np.flatnonzero(letter & (cuts[1:] | ~np.roll(letter, -1))) + 1
    before, after = data[starts - 1], data[stops % len(data)]
    free = (cuts[starts] | (before <= ord(" ")) | (before >= 0x80)) & (cuts[stops] | (after != ord(":")))
    hanzi = np.flatnonzero((data >= 0xE4) & (data <= 0xE9))
    for places in (starts[free], stops[free], hanzi, hanzi + 3):
        cuts[places] = True
    return strings(data, np.flatnonzero(cuts))


def _bands(pieces: list[str], counts: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    """Rows of ten pieces of one kind that are next to each other in frequency, in a random order."""
    ranked = np.argsort(-counts, kind="stable").tolist()
    words = [at for at in ranked if pieces[at].isascii() and pieces[at].isalpha()]
    hanzi = [at for at in ranked if len(pieces[at]) == 1 and "\u4e00" <= pieces[at] <= "\u9fff"]
    fixed = {pieces[at].lower() for at in words[:FIXED_WORDS]}
    kinds: dict[object, list[int]] = {}
    for at in words:
        if len(word := pieces[at]) > 2 and word.lower() not in fixed:
            kinds.setdefault((len(word), word.islower(), word.istitle()), []).append(at)
    for at in hanzi[FIXED_HANZI:]:
        kinds.setdefault(tuple(bool(pieces[at].encode(name, "ignore")) for name in _ENCODINGS), []).append(at)
    banded = [at for kind in kinds.values() for at in kind[: len(kind) // VARIANTS * VARIANTS]]
    return chance.permuted(np.array(banded, np.int64).reshape(-1, VARIANTS), axis=1)
