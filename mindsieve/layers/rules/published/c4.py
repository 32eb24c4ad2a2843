"""C4's removal of lines, and what it counts in those that stay."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.rules.published.lines import Lines
from mindsieve.layers.rules.published.words import PUNCTUATION, STOP, split_words
from mindsieve.text.sentences import ASCII_STOPS

_LONGEST_WORD = 1000
_CITATION = r"\[(\d*|edit|citation needed)\]"
_POLICY = "(?i)terms of use|(privacy|cookie) policy|use(s| of)? cookies"


def sift_lines(texts: pa.Array, min_words: np.ndarray, end_punctuation: bool) -> tuple[Lines, dict[str, np.ndarray]]:
    """The lines that stay, and two counts. A text whose `min_words` is NaN keeps all of its lines."""
    lines = Lines.of(texts)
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


def words_and_sentences(lines: Lines, is_chinese: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each text. A sentence starts with a line, and with the first word after a stop that is no punctuation."""
    words = split_words(lines.text, is_chinese[lines.owners])
    counts, stops = np.diff(words.offsets), np.append(0, ((words.flags & STOP > 0) & (words.lengths == 1)).cumsum())
    plain = np.flatnonzero(words.flags & PUNCTUATION == 0)
    line_of = np.arange(len(counts)).repeat(counts)[plain]
    opens = (np.diff(stops[plain]) > 0) & (np.diff(line_of) == 0)
    return lines.total(counts), lines.total((counts > 0) + np.bincount(line_of[1:], opens, len(counts)))
