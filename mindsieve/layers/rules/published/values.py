"""The values that the published rules judge: Gopher's of the text as it came, and FineWeb's of what C4 leaves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.published_rules import LINE_REMOVAL, PublishedRules
from mindsieve.documents import Documents
from mindsieve.engine.groups import labels, thresholds
from mindsieve.layers.rules.published.c4 import sift_lines, words_and_sentences
from mindsieve.layers.rules.published.lines import Lines, ratio
from mindsieve.layers.rules.published.repeats import REPEATED_SIZES, TOP_SIZES, ngram_chars
from mindsieve.layers.rules.published.words import LETTER, PUNCTUATION, Words, split_words
from mindsieve.text.sentences import FINEWEB_STOPS
from mindsieve.text.utf8 import split_long

_STOP_WORDS = "the be to of and that have with", " ".join("的年在月是和日了於·為有被人中为他與後也而由")
_SHORT_LINE = 30
PIECE_BYTES = 4_000_000  # a longer text is measured in pieces, since each byte can take 80 of memory
_COUNTS = ("gopher_words", "c4_lorem_ipsum", "c4_curly_brackets", "c4_sentences", "words_left")


def measure_values(documents: Documents, settings: PublishedRules) -> dict[str, Any]:
    texts, is_chinese = documents.text, labels(documents, "lang").to_numpy(zero_copy_only=False) == "zh"
    min_words = thresholds(settings, LINE_REMOVAL, documents)
    pieces, owners = split_long(texts, PIECE_BYTES)
    columns = {"text": pieces, "is_chinese": pa.array(is_chinese[owners]), "min_words": pa.array(min_words[owners])}
    batches = Documents(columns.get, np.arange(len(pieces))).batches(PIECE_BYTES)
    found = [_of_pieces(batch, settings.c4_end_punctuation) for batch in batches]
    left = pa.concat_arrays([text for text, _ in found])
    values = {name: np.concatenate([each[name] for _, each in found]) for name in found[0][1]}
    if len(pieces) > len(texts):
        left, values = _joined(pieces, left, owners), _combined(values, pc.binary_length(pieces).to_numpy(), owners)
    rewritten = pc.utf8_trim_whitespace(left)
    # A text that loses every line stays as it is, so that its drop can be understood.
    is_changed = pc.and_(pc.not_equal(rewritten, texts), ~np.isnan(min_words) & (values.pop("words_left") > 0))
    return values | {"text": pc.if_else(is_changed, rewritten, None)}


def _joined(pieces: pa.Array, left: pa.Array, owners: np.ndarray) -> pa.Array:
    """What is left of each text. A piece gets back the line break or space that it ended with."""
    ends = pc.replace_substring_regex(pc.utf8_slice_codeunits(pieces, -1), r"[^\n ]", "")
    nothing = pa.scalar("", left.type)
    left = pc.binary_join_element_wise(
        pc.utf8_rtrim(left, "\n "), pc.if_else(pc.equal(left, ""), nothing, ends), nothing
    )
    return pc.binary_join(pa.LargeListArray.from_arrays(np.append(0, np.bincount(owners).cumsum()), left), nothing)


def _combined(values: dict[str, np.ndarray], sizes: np.ndarray, owners: np.ndarray) -> dict[str, np.ndarray]:
    """Each text's counts are the sums of its pieces', and its shares their means."""
    firsts, weights = np.flatnonzero(np.diff(owners, prepend=-1)), (sizes + 1) / np.bincount(owners, sizes + 1)[owners]
    combined = {
        name: np.add.reduceat(own * (1 if name in _COUNTS else weights), firsts) for name, own in values.items()
    }
    return combined | {"gopher_stop_words": np.maximum.reduceat(values["gopher_stop_words"], firsts)}


def _of_pieces(pieces: Documents, end_punctuation: bool) -> tuple[pa.Array, dict[str, np.ndarray]]:
    """The lines that C4 leaves, and the values."""
    texts, is_chinese = pieces.text, pieces.values("is_chinese")
    words = split_words(texts, is_chinese)
    left, c4 = sift_lines(texts, pieces.values("min_words"), end_punctuation)
    words_left, c4["c4_sentences"] = words_and_sentences(left, is_chinese)
    values = _repetition(texts, words) | _quality(texts, words, is_chinese) | c4 | _fineweb(left, words_left)
    return left.joined(), values | {"words_left": words_left}


def _repetition(texts: pa.Array, words: Words) -> dict[str, np.ndarray]:
    chars = pc.utf8_length(texts).to_numpy()
    values = {f"gopher_top_{size}gram": ratio(ngram_chars(words, size), chars) for size in TOP_SIZES}
    values |= {f"gopher_repeated_{size}grams": ratio(ngram_chars(words, size), chars) for size in REPEATED_SIZES}
    for name, separator in (("paragraph", "\n\n"), ("line", "\n")):
        parts = Lines.of(pc.utf8_trim_whitespace(texts), separator)
        parts = replace(parts, text=pc.utf8_ltrim(parts.text, "\n"))
        parts = parts.where(parts.chars > 0)
        values[f"gopher_repeated_{name}s"] = parts.share(parts.repeated)
        values[f"gopher_repeated_{name}_chars"] = ratio(parts.total(parts.chars * parts.repeated), chars)
    return values


def _quality(texts: pa.Array, words: Words, is_chinese: np.ndarray) -> dict[str, np.ndarray]:
    counts, is_plain = np.diff(words.offsets), words.flags & PUNCTUATION == 0
    plain, lines = words.total(is_plain), Lines.of(texts)
    lines = replace(lines, text=pc.utf8_trim_whitespace(lines.text))

    def per_word(*marks: str) -> np.ndarray:
        return ratio(np.sum([pc.count_substring(texts, mark).to_numpy() for mark in marks], axis=0), counts)

    return {
        "gopher_words": plain,
        "gopher_word_length": ratio(words.total(words.lengths * is_plain), plain),
        "gopher_hashes": per_word("#"),
        "gopher_ellipses": per_word("...", "…"),
        "gopher_bullet_lines": lines.share(lines.match("^[-•]")),
        "gopher_ellipsis_lines": lines.share(lines.end_in(r"\.\.\.|…")),
        "gopher_letter_words": ratio(words.total(words.flags & LETTER > 0), counts),
        "gopher_stop_words": np.where(is_chinese, *(_distinct(words, each) for each in reversed(_STOP_WORDS))),
    }


def _distinct(words: Words, wanted: str) -> np.ndarray:
    """How many of the `wanted` words each text has."""
    hashes = split_words(pa.array([wanted], pa.large_string()), np.zeros(1, bool)).hashes
    return np.sum([np.diff(np.flatnonzero(words.hashes == each).searchsorted(words.offsets)) > 0 for each in hashes], 0)


def _fineweb(left: Lines, words: np.ndarray) -> dict[str, np.ndarray]:
    lines = left.where(left.match(r"[^\s\pZ]"))
    repeated = lines.total(lines.chars * lines.repeated)
    return {
        "fineweb_sentence_lines": lines.share(lines.end_in(f"[{FINEWEB_STOPS}]")),
        "fineweb_short_lines": lines.share(lines.chars <= _SHORT_LINE),
        "fineweb_repeated_line_chars": ratio(repeated, left.total(left.chars)),
        "fineweb_newlines": ratio(np.maximum(left.total() - 1, 0), words),
    }
