"""Measures the values of the published rules. Gopher's describe the text as it came, and FineWeb's what C4 leaves.

A text over PIECE_BYTES is measured in pieces, so a repeat counts only within its own piece.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.published_rules import LINE_REMOVAL, PublishedRules
from mindsieve.documents import Documents
from mindsieve.engine.groups import labels, thresholds
from mindsieve.layers.rules.published.word_splitting import LETTER, PUNCTUATION, STOP, Words, split_words
from mindsieve.text.kernel import kernel
from mindsieve.text.sentences import ASCII_STOPS, FINEWEB_STOPS
from mindsieve.text.utf8 import split_long

_STOP_WORDS = "the be to of and that have with", " ".join("的年在月是和日了於·為有被人中为他與後也而由")
_SHORT_LINE = 30
PIECE_BYTES = 4_000_000  # a longer text is measured in pieces, since each byte can take 80 of memory
_COUNTS = ("gopher_words", "c4_lorem_ipsum", "c4_curly_brackets", "c4_sentences", "words_left")
_LONGEST_WORD = 1000
_CITATION = r"\[(\d*|edit|citation needed)\]"
_POLICY = "(?i)terms of use|(privacy|cookie) policy|use(s| of)? cookies"
TOP_SIZES, REPEATED_SIZES = range(2, 5), range(5, 11)
_FIRST_REPEATED, _BASE = REPEATED_SIZES.start, 0x1E3779B97F4A7C15


@dataclass(frozen=True)
class _Lines:
    """The lines or paragraphs of many texts as one Arrow array, with sums for each text."""

    text: pa.Array
    owners: np.ndarray  # rising
    texts: int

    @classmethod
    def of(cls, texts: pa.Array, separator: str = "\n") -> "_Lines":
        lists = pc.split_pattern(texts, separator)
        return cls(lists.flatten(), pc.list_parent_indices(lists).to_numpy(), len(texts))

    def where(self, chosen: np.ndarray) -> "_Lines":
        return _Lines(self.text.filter(chosen), self.owners[chosen], self.texts)

    @cached_property
    def chars(self) -> np.ndarray:
        return pc.utf8_length(self.text).to_numpy()

    @cached_property
    def repeated(self) -> np.ndarray:
        """Whether an earlier line of the same text is equal."""
        _, first = np.unique(self.owners << 32 | self.text.dictionary_encode().indices.to_numpy(), return_index=True)
        return np.bincount(first, minlength=len(self.owners)) == 0

    def match(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.text, pattern).to_numpy(zero_copy_only=False)

    def end_in(self, pattern: str) -> np.ndarray:
        """Which lines end in a pattern of up to three characters."""
        return _Lines(pc.utf8_slice_codeunits(self.text, -3), self.owners, self.texts).match(f"({pattern})$")

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.owners, values, self.texts)

    def share(self, chosen: np.ndarray) -> np.ndarray:
        return _ratio(self.total(chosen), self.total())

    def joined(self) -> pa.Array:
        lists = pa.LargeListArray.from_arrays(np.append(0, self.total().cumsum()), self.text)
        return pc.binary_join(lists, pa.scalar("\n", pa.large_string()))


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


def _of_pieces(pieces: Documents, end_punctuation: bool) -> tuple[pa.Array, dict[str, np.ndarray]]:
    """The lines that C4 leaves, and the values."""
    texts, is_chinese = pieces.text, pieces.values("is_chinese")
    words = split_words(texts, is_chinese)
    left, c4 = _c4_lines(texts, pieces.values("min_words"), end_punctuation)
    words_left, c4["c4_sentences"] = _words_and_sentences(left, is_chinese)
    values = _repetition(texts, words) | _quality(texts, words, is_chinese) | c4 | _fineweb(left, words_left)
    return left.joined(), values | {"words_left": words_left}


def _repetition(texts: pa.Array, words: Words) -> dict[str, np.ndarray]:
    """Gopher's measures of repeated n-grams, lines and paragraphs."""
    chars = pc.utf8_length(texts).to_numpy()
    values = {f"gopher_top_{size}gram": _ratio(ngram_chars(words, size), chars) for size in TOP_SIZES}
    values |= {f"gopher_repeated_{size}grams": _ratio(ngram_chars(words, size), chars) for size in REPEATED_SIZES}
    for name, separator in (("paragraph", "\n\n"), ("line", "\n")):
        parts = _Lines.of(pc.utf8_trim_whitespace(texts), separator)
        parts = replace(parts, text=pc.utf8_ltrim(parts.text, "\n"))
        parts = parts.where(parts.chars > 0)
        values[f"gopher_repeated_{name}s"] = parts.share(parts.repeated)
        values[f"gopher_repeated_{name}_chars"] = _ratio(parts.total(parts.chars * parts.repeated), chars)
    return values


def _quality(texts: pa.Array, words: Words, is_chinese: np.ndarray) -> dict[str, np.ndarray]:
    """Gopher's measures of quality."""
    counts, is_plain = np.diff(words.offsets), words.flags & PUNCTUATION == 0
    plain, lines = words.total(is_plain), _Lines.of(texts)
    lines = replace(lines, text=pc.utf8_trim_whitespace(lines.text))

    def per_word(*marks: str) -> np.ndarray:
        return _ratio(np.sum([pc.count_substring(texts, mark).to_numpy() for mark in marks], axis=0), counts)

    return {
        "gopher_words": plain,
        "gopher_word_length": _ratio(words.total(words.lengths * is_plain), plain),
        "gopher_hashes": per_word("#"),
        "gopher_ellipses": per_word("...", "…"),
        "gopher_bullet_lines": lines.share(lines.match("^[-•]")),
        "gopher_ellipsis_lines": lines.share(lines.end_in(r"\.\.\.|…")),
        "gopher_letter_words": _ratio(words.total(words.flags & LETTER > 0), counts),
        "gopher_stop_words": np.where(is_chinese, *(_distinct(words, each) for each in reversed(_STOP_WORDS))),
    }


def _distinct(words: Words, wanted: str) -> np.ndarray:
    """How many of the `wanted` words each text has."""
    hashes = split_words(pa.array([wanted], pa.large_string()), np.zeros(1, bool)).hashes
    return np.sum([np.diff(np.flatnonzero(words.hashes == each).searchsorted(words.offsets)) > 0 for each in hashes], 0)


def _c4_lines(texts: pa.Array, min_words: np.ndarray, end_punctuation: bool) -> tuple[_Lines, dict[str, np.ndarray]]:
    """The lines that C4 keeps, and two of its counts. A text whose `min_words` is NaN keeps all of its lines."""
    lines = _Lines.of(texts)
    is_spared, trimmed = np.isnan(min_words)[lines.owners], pc.utf8_trim_whitespace(lines.text)
    words = pc.utf8_split_whitespace(trimmed)
    stays = (
        pc.list_value_length(words).to_numpy() * (pc.binary_length(trimmed).to_numpy() > 0) >= min_words[lines.owners]
    )
    stays[pc.list_parent_indices(words).to_numpy()[pc.utf8_length(words.flatten()).to_numpy() > _LONGEST_WORD]] = False
    lines = replace(lines, text=pc.if_else(is_spared, lines.text, pc.replace_substring_regex(trimmed, _CITATION, "")))
    if end_punctuation:
        stays &= lines.end_in(f"[{ASCII_STOPS}\"']") & ~lines.end_in(r"\.\.\.")

    counts = {"c4_lorem_ipsum": lines.total((stays | is_spared) & lines.match("(?i)lorem ipsum"))}
    stays &= ~lines.match("(?i)javascript")
    counts["c4_curly_brackets"] = lines.total((stays | is_spared) & lines.match(r"\{"))
    return lines.where(is_spared | (stays & ~lines.match(_POLICY))), counts


def _words_and_sentences(lines: _Lines, is_chinese: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts both for each text. A sentence starts with each line, and with the first real word after a stop."""
    words = split_words(lines.text, is_chinese[lines.owners])
    counts, stops = np.diff(words.offsets), np.append(0, ((words.flags & STOP > 0) & (words.lengths == 1)).cumsum())
    plain = np.flatnonzero(words.flags & PUNCTUATION == 0)
    line_of = np.arange(len(counts)).repeat(counts)[plain]
    opens = (np.diff(stops[plain]) > 0) & (np.diff(line_of) == 0)
    return lines.total(counts), lines.total((counts > 0) + np.bincount(line_of[1:], opens, len(counts)))


def _fineweb(left: _Lines, words: np.ndarray) -> dict[str, np.ndarray]:
    """FineWeb's measures, of the lines that C4 left."""
    lines = left.where(left.match(r"[^\s\pZ]"))
    repeated = lines.total(lines.chars * lines.repeated)
    return {
        "fineweb_sentence_lines": lines.share(lines.end_in(f"[{FINEWEB_STOPS}]")),
        "fineweb_short_lines": lines.share(lines.chars <= _SHORT_LINE),
        "fineweb_repeated_line_chars": _ratio(repeated, left.total(left.chars)),
        "fineweb_newlines": _ratio(np.maximum(left.total() - 1, 0), words),
    }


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


def ngram_chars(words: Words, size: int) -> np.ndarray:
    """For each text, the characters in all uses of its commonest n-gram, or from size 5 on in all repeated n-grams."""
    found, slots = np.zeros(len(words.offsets) - 1, np.int64), 4 * int(np.diff(words.offsets).max(initial=0)) + 2
    _ngram_chars(words.hashes, words.lengths, words.offsets, size, np.empty((slots, 3), np.int64), found)
    return found


@kernel
def _ngram_chars(
    hashes: np.ndarray, lengths: np.ndarray, offsets: np.ndarray, size: int, table: np.ndarray, found: np.ndarray
) -> None:
    """Fills `found`. A row of `table` is an n-gram's hash, its count and its first place. Ties go to the earliest."""
    for text in range(len(found)):
        at, end, mask = offsets[text], offsets[text + 1], 1
        while mask < 2 * (end - at):
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            table[slot, 1] = 0
        most, earliest = 0, 0
        while at + size <= end:
            key, chars = 0, 0
            for word in range(at, at + size):
                key, chars = (key + hashes[word]) * _BASE, chars + lengths[word]
            slot = key >> 32 & mask
            while table[slot, 1] and table[slot, 0] != key:
                slot = slot + 1 & mask
            if not table[slot, 1]:
                table[slot, 0], table[slot, 2] = key, at
            table[slot, 1] += 1
            count = table[slot, 1]
            if size < _FIRST_REPEATED:
                if count > most or (count == most and table[slot, 2] < earliest):
                    most, earliest, found[text] = count, table[slot, 2], count * (chars + size - 1)
            elif count > 1:
                found[text] += chars
                at += size - 1
            at += 1


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)
