"""The `rules` section of a recipe."""

from typing import Any

from mindsieve.config.section import Section, setting


def _size(default: float | None, description: str) -> Any:
    return setting(default, description, ge=0)


def _share(default: float | None, description: str) -> Any:
    return setting(default, description, ge=0, le=1)


class RulesSettings(Section):
    """Heuristic filters. Each setting is one rule, and null switches it off. A unit is a word or one CJK character."""

    min_chars: int | None = _size(50, "The fewest characters, white space included.")
    max_chars: int | None = _size(None, "The most characters.")
    min_units: int | None = _size(None, "The fewest units.")
    max_broken_share: float | None = _share(
        0.03, "The highest share of replacement, control, private-use and unassigned characters, and of 锟斤拷."
    )
    max_rare_han_share: float | None = _share(
        0.3, "The highest share of rare hanzi among letters, which marks a wrong encoding. Judged from 50 units."
    )
    max_url_share: float | None = _share(0.7, "The highest share of characters that were in URLs before cleaning.")
    max_log_line_share: float | None = _share(
        0.8, "The highest share of units in lines that open with three numbers, as logs do. Judged from 5 lines."
    )
    max_short_line_share: float | None = _share(
        0.7, "The highest share of units in short lines without punctuation, as in menus. Judged from 10 lines."
    )
    max_list_line_share: float | None = _share(
        0.85,
        "The highest share of units in lines of a headline's length that hold no sentence and little punctuation, "
        "as in link lists, in Chinese and English. Judged from 10 lines.",
    )
    max_repeated_line_share: float | None = _share(
        0.7, "The highest share of units in lines that repeat one of the 200 before."
    )
    max_repeated_ngram_share: float | None = _share(
        0.7, "The highest share of 8-grams that repeat one within the 1,000 units before."
    )
    max_keyword_share: float | None = _share(
        0.45, "The highest share of 2-grams that come for the fourth time or more, each within 120 units of the last."
    )
    max_special_share: float | None = _share(
        0.4, "The highest share of symbols, emoji and broken characters. Punctuation is not special."
    )
    max_digit_share: float | None = _share(0.5, "The highest share of digits.")
    max_punctuation_share: float | None = _share(0.5, "The highest share of punctuation.")
    min_punctuation_share: float | None = _share(
        None,
        "The lowest share of punctuation, in Chinese and English. Judged from 100 units. Off by default, as "
        "informal Chinese often has spaces instead.",
    )
    min_stop_word_share: float | None = _share(
        0.01, "The lowest share of stop words, in Chinese and English. Judged from 50 units."
    )
    min_mean_line: float | None = _size(5, "The lowest mean length of a line, in characters.")
    max_mean_line: float | None = _size(None, "The highest mean length of a line, in characters.")
    min_mean_sentence: float | None = _size(None, "The lowest mean length of a sentence, in units.")
    max_mean_sentence: float | None = _size(
        500, "The highest mean length of a sentence, in units, in Chinese and English. A line break ends a sentence."
    )
