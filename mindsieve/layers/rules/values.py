"""Measures the values to which the built-in rules apply their limits. None depends on a limit, and all are finite."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.layers.rules.line_stats import split_lines
from mindsieve.layers.rules.listing_pages import Marks, count_marks, listing_score
from mindsieve.layers.rules.repetition import hanzi_variety, repeats, top_ngram_share
from mindsieve.layers.rules.verse import is_verse
from mindsieve.text.characters import Kind
from mindsieve.text.language_id import CHINESE, ENGLISH, Listed, count_words, identify, look_up_words
from mindsieve.text.prose import CODE, KINDS, MIXED, find_prose
from mindsieve.text.spam_scores import FoundTerms, Terms
from mindsieve.text.units import AFTER_STOP, Units, split_units
from mindsieve.text.urls import count_urls

Values = dict[str, np.ndarray]

_OF_THE_WHOLE = ("chars", "units", "broken_share")
_BOX_DRAWING = r"[\x{2500}-\x{257f}]+"
_JSON_MEMBER = r'"[^"\n]{1,80}" ?: ?(?:["\[{]|-?\d|true|false|null)'
_JSON_TOKENS = r'(?:"(?:[^"\\]|\\.)*"|[\[\]{},:\s]|-?\d[\d.eE+-]*|true|false|null)+'
_SYLLABLE = 3  # units, in a script such as Thai whose every letter is a unit
_LONGEST_LABEL = np.array([10 if kind in (Kind.COMMON_HAN, Kind.RARE_HAN, Kind.KANA) else 5 for kind in Kind], np.int8)


def measure_values(documents: Documents) -> Values:
    """A mix of prose and code gets the values of its prose, except for its length and broken characters."""
    kinds, mixed, prose = _prose_of_mixed(documents)  # first, so that two sets of units are never held at once
    of_prose = _of_text(prose, split_units(prose), count_marks(prose)) if len(mixed) else {}
    marks = count_marks(documents.text)
    values = _of_text(documents.text, documents.units, marks)
    for name in of_prose.keys() - _OF_THE_WHOLE:
        values[name][mixed] = of_prose[name]
    return values | _of_urls(documents) | {"json_share": _json_share(documents.text, marks), "all_code": kinds == CODE}


def _prose_of_mixed(documents: Documents) -> tuple[np.ndarray, np.ndarray, pa.LargeStringArray]:
    """Each document's kind, the rows of the mixed ones, and their prose. Without `clean`, all are searched for code."""
    kinds = np.full(len(documents), MIXED)
    if documents.has("kind"):
        kinds = pc.index_in(documents.column("kind"), KINDS).to_numpy().copy()
    rows = np.flatnonzero(kinds == MIXED)
    if not len(rows):
        return kinds, rows, documents.text[:0]
    kinds[rows], prose = find_prose(documents.text.take(rows), documents.equals("is_code", True)[rows])
    mixed = kinds[rows] == MIXED
    return kinds, rows[mixed], prose.filter(mixed)


def _of_text(text: pa.LargeStringArray, units: Units, marks: Marks) -> Values:
    counts = count_words(units, look_up_words(units))
    letters, words = units.characters[:, Kind.OTHER_LETTER], counts[:, Kind.OTHER_LETTER]
    unspaced = (2 * words > units.counts) & (letters < 1.5 * words)
    values = _of_characters(text, units.characters, counts) | _of_words(units, counts)
    is_fluent_chinese = values["chinese"] & (values["stop_word_share"] >= 0.15)
    values |= _of_lines(units, unspaced, is_fluent_chinese) | _of_ngrams(units, unspaced)
    return values | _of_terms(marks, units, values) | {"verse": is_verse(units, values)}


def _of_characters(text: pa.LargeStringArray, characters: np.ndarray, counts: np.ndarray) -> Values:
    visible, letters = _visible(characters), characters[:, Kind.LATIN :].sum(axis=1)
    symbols = characters[:, Kind.SYMBOL].copy()
    drawn = np.flatnonzero(symbols > 0.05 * visible)  # the borders of a table are layout, as spaces are
    if len(drawn):
        symbols[drawn] -= _matched(text.take(drawn), _BOX_DRAWING)
    broken = np.minimum(characters[:, Kind.BROKEN] + len("锟斤拷") * counts[:, Listed.GARBLED], visible)
    return {
        "chars": characters.sum(axis=1),
        "special_share": _ratio(np.minimum(symbols + broken, visible), visible),
        "broken_share": _ratio(broken, visible),
        "rare_han_share": _ratio(characters[:, Kind.RARE_HAN], letters),
        "common_han_share": _ratio(characters[:, Kind.COMMON_HAN], letters),
        "digit_share": _ratio(characters[:, Kind.DIGIT], visible),
        "punctuation_share": _ratio(characters[:, Kind.STOP] + characters[:, Kind.PUNCTUATION], visible),
    }


def _of_urls(documents: Documents) -> Values:
    """Both values describe the text with its URLs, whether `clean` removed them, kept them or is off."""
    characters = documents.units.characters
    if documents.has("url_chars"):
        urls, url_chars = documents.values("urls"), documents.values("url_chars")
        removed, linked = url_chars.astype(np.int64), np.flatnonzero(url_chars)
        if len(linked):
            removed[linked] = np.maximum(removed[linked] - count_urls(documents.text.take(linked))[1], 0)
    else:
        (urls, url_chars), removed = count_urls(documents.text), np.zeros(len(documents), np.int64)
    return {
        "url_share": _ratio(url_chars, _visible(characters) + removed),
        "urls_per_char": _ratio(urls, characters.sum(axis=1) + removed),
    }


def _json_share(text: pa.LargeStringArray, marks: Marks) -> np.ndarray:
    """Counts JSON tokens, so that a dump counts even if it is cut off. It is 0 for a text with under three members."""
    share, rows = np.zeros(len(text), np.float32), np.flatnonzero(marks.keys >= 3)
    if len(rows):
        rows = rows[pc.count_substring_regex(text.take(rows), _JSON_MEMBER).to_numpy() >= 3]
        share[rows] = _ratio(_matched(text.take(rows), _JSON_TOKENS), pc.utf8_length(text.take(rows)).to_numpy())
    return share


def _of_words(units: Units, counts: np.ndarray) -> Values:
    stop_words = counts[:, [Listed.ENGLISH_STOP, Listed.AMBIGUOUS_STOP, Listed.CHINESE_STOP]].sum(axis=1)
    labels, _ = identify(units.characters, counts)
    return {
        "units": units.counts,
        "prose_units": units.counts,
        "stop_word_share": _ratio(stop_words, units.counts - counts[:, Kind.DIGIT]),
        "chinese": labels == CHINESE,
        "zh_or_en": (labels == CHINESE) | (labels == ENGLISH),
    }


def _of_lines(units: Units, unspaced: np.ndarray, is_fluent_chinese: np.ndarray) -> Values:
    lines = split_lines(units)
    count, sizes = np.diff(lines.offsets), np.diff(lines.starts, append=np.int32(len(units.hashes)))

    def share(chosen: np.ndarray) -> np.ndarray:
        return _ratio(_sums(sizes * chosen, lines.offsets), units.counts)

    # What ends a line is noted on the next one's first unit, so a document's last line is taken to end in a stop.
    closed = np.roll(units.gaps[lines.starts] & AFTER_STOP != 0, -1)
    closed[lines.offsets[1:][count > 0] - 1] = True
    longest_label = _LONGEST_LABEL[units.kinds[lines.starts]]
    longest_label[unspaced.repeat(count)] = 7 * _SYLLABLE
    # In punctuated text, a long line that ends without a full stop was wrapped, and its sentence goes on.
    sentences = _sums(lines.stops + (closed | (sizes <= longest_label)), lines.offsets)
    sentences = np.where(units.counts < 60 * sentences, sentences, count + _sums(lines.stops, lines.offsets))
    # Informal Chinese, and much Cantonese, has spaces in place of punctuation.
    sentences += units.characters[:, Kind.SPACE] * (is_fluent_chinese & (units.counts > 200 * sentences))
    return {
        "lines": count,
        "mean_line": _ratio(units.characters.sum(axis=1) - units.characters[:, Kind.NEWLINE], count),
        "mean_sentence": _ratio(units.counts, sentences),
        "short_line_share": share((sizes <= longest_label) & (lines.marks == 0) & ~closed),
        # Code has no sentences either, but is dense with punctuation.
        "list_line_share": share(
            (sizes <= 3 * longest_label) & (4 * lines.marks < sizes) & (lines.stops == 0) & ~closed
        ),
        "log_line_share": share((lines.numbers >= 3) & (sizes <= 100)),
        "repeated_line_share": share(repeats(lines.hashes, lines.offsets, n=1, window=200) > 0),
    }


def _of_ngrams(units: Units, unspaced: np.ndarray) -> Values:
    repeated = repeats(units.hashes, units.offsets, n=8, window=1000) > 0
    stuffed = repeats(units.hashes, units.offsets, n=2, window=120) >= 3
    if unspaced.any():
        spelt = unspaced.repeat(units.counts)
        repeated[spelt] = repeats(units.hashes, units.offsets, n=8 * _SYLLABLE, window=1000)[spelt] > 0
        stuffed[spelt] = repeats(units.hashes, units.offsets, n=2 * _SYLLABLE, window=120 * _SYLLABLE)[spelt] >= 3
    return {
        "top_ngram_share": top_ngram_share(units),
        "repeated_ngram_share": _ratio(_counts(repeated, units.offsets), units.counts),
        "keyword_share": _ratio(_counts(stuffed, units.offsets), units.counts),
    }


def _of_terms(marks: Marks, units: Units, values: Values) -> Values:
    found = FoundTerms(units)
    gambling, gambling_term = found.spam(Terms.GAMBLING_PITCH, Terms.GAMBLING_SUBJECT)
    adult, adult_term = found.spam(Terms.ADULT_PITCH, Terms.ADULT_SUBJECT)
    explicit, explicit_term = found.explicit()

    # Classical Chinese and verse are as varied as spam.
    is_classical = 100 * (found.units_in(Terms.CLASSICAL) - found.units_in(Terms.MODERN)) > units.counts
    return {
        "gambling_score": gambling,
        "gambling_term": gambling_term,
        "adult_score": np.maximum(adult, explicit),
        "adult_term": np.where(explicit > adult, explicit_term, adult_term),
        "hanzi_variety": hanzi_variety(units) * (~is_classical & (values["mean_sentence"] >= 20)),
        "listing_score": listing_score(marks, units, found.units_in(Terms.BOILERPLATE), values),
    }


def _matched(text: pa.LargeStringArray, pattern: str) -> np.ndarray:
    """How many characters of each text the pattern matches."""
    return pc.subtract(pc.utf8_length(text), pc.utf8_length(pc.replace_substring_regex(text, pattern, ""))).to_numpy()


def _visible(characters: np.ndarray) -> np.ndarray:
    return characters[:, Kind.STOP :].sum(axis=1)


def _sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of each document's values."""
    sums, filled = np.zeros(len(offsets) - 1, np.int64), np.diff(offsets) > 0
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=np.int32)
    return sums


def _counts(chosen: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`_sums` for a mask that is mostly false."""
    return np.diff(np.flatnonzero(chosen).searchsorted(offsets))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return (part / np.maximum(whole, 1)).astype(np.float32)
