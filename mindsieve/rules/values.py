"""Measures the values that rules judge. None depends on a threshold, and all are finite."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.clean.kinds import CODE, KINDS, MIXED, find_prose, source_files
from mindsieve.clean.urls import count_urls
from mindsieve.documents import Documents
from mindsieve.language.lexicon import Listed, tally
from mindsieve.language.tables import CHINESE, ENGLISH, identify
from mindsieve.rules.lines import split_lines
from mindsieve.rules.repeats import repeats
from mindsieve.text.characters import Kind
from mindsieve.text.units import AFTER_STOP, Units, split_units

Values = dict[str, np.ndarray]

_OF_THE_WHOLE = ("chars", "units", "broken_share")


def measure_values(documents: Documents) -> Values:
    """A document that mixes prose and code gets the values of its prose, but for its length and broken characters."""
    values = _of_text(documents.units)
    kinds, mixed, prose = _prose_of_mixed(documents)
    if len(mixed):
        for name, of_prose in _of_text(split_units(prose)).items():
            if name not in _OF_THE_WHOLE:
                values[name][mixed] = of_prose
    return values | _of_urls(documents) | {"all_code": kinds == CODE}


def _prose_of_mixed(documents: Documents) -> tuple[np.ndarray, np.ndarray, pa.LargeStringArray]:
    """Each document's kind, the rows of the mixed ones, and their prose. Without `clean`, all are read for code."""
    kinds = np.full(len(documents), MIXED)
    if documents.has("kind"):
        kinds = pc.index_in(documents.column("kind"), KINDS).to_numpy().copy()
    rows = np.flatnonzero(kinds == MIXED)
    kinds[rows], prose = find_prose(documents.text.take(rows), source_files(documents)[rows])
    mixed = kinds[rows] == MIXED
    return kinds, rows[mixed], prose.filter(mixed)


def _of_text(units: Units) -> Values:
    counts = tally(units)
    return {
        **_of_characters(units.characters, counts),
        **_of_words(units, counts),
        **_of_lines(units),
        **_of_ngrams(units),
    }


def _of_characters(characters: np.ndarray, counts: np.ndarray) -> Values:
    visible = _visible(characters)
    broken = np.minimum(characters[:, Kind.BROKEN] + len("锟斤拷") * counts[:, Listed.GARBLED], visible)
    return {
        "chars": characters.sum(axis=1),
        "special_share": _ratio(np.minimum(characters[:, Kind.SYMBOL] + broken, visible), visible),
        "broken_share": _ratio(broken, visible),
        "rare_han_share": _ratio(characters[:, Kind.RARE_HAN], characters[:, Kind.LATIN :].sum(axis=1)),
        "digit_share": _ratio(characters[:, Kind.DIGIT], visible),
        "punctuation_share": _ratio(characters[:, Kind.STOP] + characters[:, Kind.PUNCTUATION], visible),
    }


def _of_urls(documents: Documents) -> Values:
    """The share is of the text with its URLs, whether `clean` took them out, kept them or is off."""
    visible = _visible(documents.units.characters)
    if not documents.has("url_chars"):
        return {"url_share": _ratio(count_urls(documents.text)[1], visible)}
    url_chars = documents.values("url_chars")
    removed, linked = url_chars.astype(np.int64), np.flatnonzero(url_chars)
    if len(linked):
        removed[linked] -= count_urls(documents.text.take(linked))[1]
    return {"url_share": _ratio(url_chars, visible + np.maximum(removed, 0))}


def _of_words(units: Units, counts: np.ndarray) -> Values:
    stop_words = counts[:, [Listed.ENGLISH_STOP, Listed.AMBIGUOUS_STOP, Listed.CHINESE_STOP]].sum(axis=1)
    labels, _ = identify(units.characters, counts)
    return {
        "units": units.counts,
        "prose_units": units.counts,
        "stop_word_share": _ratio(stop_words, units.counts - counts[:, Kind.DIGIT]),
        "zh_or_en": (labels == CHINESE) | (labels == ENGLISH),
    }


def _of_lines(units: Units) -> Values:
    lines = split_lines(units)
    count, sizes = np.diff(lines.offsets), np.diff(lines.starts, append=len(units.hashes))

    def share(chosen: np.ndarray) -> np.ndarray:
        return _ratio(_sums(sizes * chosen, lines.offsets), units.counts)

    # What ends a line is noted on the next one's first unit, so a document's last line gets the benefit of the doubt.
    closed = np.roll(units.gaps[lines.starts] & AFTER_STOP != 0, -1)
    closed[lines.offsets[1:][count > 0] - 1] = True
    longest_label = np.where(np.isin(units.kinds[lines.starts], (Kind.COMMON_HAN, Kind.RARE_HAN, Kind.KANA)), 10, 5)
    return {
        "lines": count,
        "mean_line": _ratio(units.characters.sum(axis=1) - units.characters[:, Kind.NEWLINE], count),
        "mean_sentence": _ratio(units.counts, count + _sums(lines.stops, lines.offsets)),
        "short_line_share": share((sizes <= longest_label) & (lines.marks == 0) & ~closed),
        # Code has no sentences either, but is dense with punctuation.
        "list_line_share": share(
            (sizes <= 3 * longest_label) & (4 * lines.marks < sizes) & (lines.stops == 0) & ~closed
        ),
        "log_line_share": share((lines.numbers >= 3) & (sizes <= 100)),
        "repeated_line_share": share(repeats(lines.hashes, lines.offsets, n=1, window=200) > 0),
    }


def _of_ngrams(units: Units) -> Values:
    repeated = repeats(units.hashes, units.offsets, n=8, window=1000) > 0
    stuffed = repeats(units.hashes, units.offsets, n=2, window=120) >= 3
    return {
        "repeated_ngram_share": _ratio(_sums(repeated, units.offsets), units.counts),
        "keyword_share": _ratio(_sums(stuffed, units.offsets), units.counts),
    }


def _visible(characters: np.ndarray) -> np.ndarray:
    return characters[:, Kind.STOP :].sum(axis=1)


def _sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of each document's values."""
    sums, filled = np.zeros(len(offsets) - 1, np.int64), np.diff(offsets) > 0
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=np.int64)
    return sums


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return (part / np.maximum(whole, 1)).astype(np.float32)
