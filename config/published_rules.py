"""The Gopher, C4 and FineWeb rules of the `rules` section, in the order that they judge. `fineweb.yaml` sets them."""

from typing import Any

from mindsieve.config.overrides import GROUPS, Grouped
from mindsieve.config.section import measuring, setting
from mindsieve.config.sources import pattern_mark

LINE_REMOVAL = "c4_min_line_words"


def _limit(description: str) -> Any:
    return setting(None, description, ge=0)


class PublishedRules(Grouped):
    gopher_max_repeated_paragraphs: float | None = _limit("The highest share of paragraphs that repeat an earlier one.")
    gopher_max_repeated_paragraph_chars: float | None = _limit("The highest share of characters in such paragraphs.")
    gopher_max_repeated_lines: float | None = _limit("The highest share of lines that repeat an earlier one.")
    gopher_max_repeated_line_chars: float | None = _limit("The highest share of characters in such lines.")
    gopher_max_top_2gram: float | None = _limit("The highest share of characters in the commonest 2-gram.")
    gopher_max_top_3gram: float | None = _limit("The highest share of characters in the commonest 3-gram.")
    gopher_max_top_4gram: float | None = _limit("The highest share of characters in the commonest 4-gram.")
    gopher_max_repeated_5grams: float | None = _limit("The highest share of characters in repeated 5-grams.")
    gopher_max_repeated_6grams: float | None = _limit("The highest share of characters in repeated 6-grams.")
    gopher_max_repeated_7grams: float | None = _limit("The highest share of characters in repeated 7-grams.")
    gopher_max_repeated_8grams: float | None = _limit("The highest share of characters in repeated 8-grams.")
    gopher_max_repeated_9grams: float | None = _limit("The highest share of characters in repeated 9-grams.")
    gopher_max_repeated_10grams: float | None = _limit("The highest share of characters in repeated 10-grams.")
    gopher_min_words: float | None = _limit("The lowest number of words, not counting punctuation.")
    gopher_max_words: float | None = _limit("The highest number of such words.")
    gopher_min_word_length: float | None = _limit("The lowest mean length of such a word.")
    gopher_max_word_length: float | None = _limit("The highest mean length of such a word.")
    gopher_max_hashes: float | None = _limit("The highest number of `#` for each word.")
    gopher_max_ellipses: float | None = _limit("The highest number of ellipses for each word.")
    gopher_max_bullet_lines: float | None = _limit("The highest share of lines that open with `-` or `•`.")
    gopher_max_ellipsis_lines: float | None = _limit("The highest share of lines that end in an ellipsis.")
    gopher_min_letter_words: float | None = _limit(
        "The lowest share of words, punctuation included, that hold a letter."
    )
    gopher_min_stop_words: float | None = _limit("The lowest number of distinct stop words.")
    c4_max_lorem_ipsum: float | None = _limit("The highest number of lines with `lorem ipsum`.")
    c4_max_curly_brackets: float | None = _limit("The highest number of lines with `{`.")
    c4_min_sentences: float | None = _limit("The lowest number of sentences in the lines that stay.")
    fineweb_min_sentence_lines: float | None = _limit("The lowest share of lines that end as a sentence does.")
    fineweb_max_short_lines: float | None = _limit("The highest share of lines of up to 30 characters.")
    fineweb_max_repeated_line_chars: float | None = _limit("The highest share of characters in repeated lines.")
    fineweb_max_newlines: float | None = _limit("The highest number of line breaks for each word.")
    c4_min_line_words: int | None = _limit(
        "Removes shorter lines, and C4's others: those with a word of over 1,000 characters, `javascript` or a policy "
        "notice. Changing it measures the layer again."
    )
    c4_end_punctuation: bool = measuring(False, "Also removes lines that do not end as a sentence does, as C4 did.")

    def published_limits(self) -> list[str]:
        """Those that some document can have a value for."""
        return list(filter(self.is_set, PublishedRules.threshold_names()))

    def line_overrides(self) -> list[dict[str, Any]]:
        """Those that bear on whose lines are removed."""
        return [entry for entry in self.overrides if {"enabled", LINE_REMOVAL} & entry.keys()]

    def measuring_settings(self) -> dict[str, Any]:
        """These rules are measured only if one is set, and whose lines are removed decides the text."""
        limits, settings = self.published_limits(), super().measuring_settings()
        if not limits:
            return {name: value for name, value in settings.items() if name not in PublishedRules.model_fields}
        if LINE_REMOVAL in limits:
            entries = [dict(self), *self.line_overrides()]
            settings[LINE_REMOVAL] = [
                [each.get(name, "") for name in (*GROUPS, "enabled", LINE_REMOVAL)]
                + each.get("input", [])
                + pattern_mark(each.get("source", ()))
                for each in entries
            ]
        return settings | {"published": True}
