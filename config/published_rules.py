"""The Gopher, C4 and FineWeb rules of the `rules` section, in the order that they apply. `fineweb.yaml` sets them."""

from typing import Any

from mindsieve.config.overrides import GROUPS, Grouped
from mindsieve.config.section import measuring, setting
from mindsieve.config.sources import pattern_mark

LINE_REMOVAL = "c4_min_line_words"


def _limit(description: str) -> Any:
    return setting(None, description, ge=0)


class PublishedRules(Grouped):
    gopher_max_repeated_paragraphs: float | None = _limit("The highest share of repeated paragraphs.")
    gopher_max_repeated_paragraph_chars: float | None = _limit("The highest share of characters in such paragraphs.")
    gopher_max_repeated_lines: float | None = _limit("The highest share of repeated lines.")
    gopher_max_repeated_line_chars: float | None = _limit("The highest share of characters in such lines.")
    gopher_max_top_2gram: float | None = _limit("The highest share of characters in the commonest n-gram.")
    gopher_max_top_3gram: float | None = _limit("The highest share of characters in the commonest n-gram.")
    gopher_max_top_4gram: float | None = _limit("The highest share of characters in the commonest n-gram.")
    gopher_max_repeated_5grams: float | None = _limit("The highest share of characters in repeated n-grams.")
    gopher_max_repeated_6grams: float | None = _limit("The highest share of characters in repeated n-grams.")
    gopher_max_repeated_7grams: float | None = _limit("The highest share of characters in repeated n-grams.")
    gopher_max_repeated_8grams: float | None = _limit("The highest share of characters in repeated n-grams.")
    gopher_max_repeated_9grams: float | None = _limit("The highest share of characters in repeated n-grams.")
    gopher_max_repeated_10grams: float | None = _limit("The highest share of characters in repeated n-grams.")
    gopher_min_words: float | None = _limit("The fewest words.")
    gopher_max_words: float | None = _limit("The most words.")
    gopher_min_word_length: float | None = _limit("The lowest mean word length.")
    gopher_max_word_length: float | None = _limit("The highest mean word length.")
    gopher_max_hashes: float | None = _limit("The most `#` signs per word.")
    gopher_max_ellipses: float | None = _limit("The most ellipses per word.")
    gopher_max_bullet_lines: float | None = _limit("The highest share of lines that start with a bullet.")
    gopher_max_ellipsis_lines: float | None = _limit("The highest share of lines that end in an ellipsis.")
    gopher_min_letter_words: float | None = _limit("The lowest share of words that contain a letter.")
    gopher_min_stop_words: float | None = _limit("The fewest distinct stop words.")
    c4_max_lorem_ipsum: float | None = _limit("The most lines with `lorem ipsum`.")
    c4_max_curly_brackets: float | None = _limit("The most lines with `{`.")
    c4_min_sentences: float | None = _limit("The fewest sentences in the remaining lines.")
    fineweb_min_sentence_lines: float | None = _limit("The lowest share of lines that end like a sentence.")
    fineweb_max_short_lines: float | None = _limit("The highest share of lines of up to 30 characters.")
    fineweb_max_repeated_line_chars: float | None = _limit("The highest share of characters in repeated lines.")
    fineweb_max_newlines: float | None = _limit("The most line breaks per word.")
    c4_min_line_words: int | None = _limit(
        "Removes lines with fewer words, and also those with `javascript`, a policy notice or a word of over 1,000 "
        "characters. Changing it measures the layer again."
    )
    c4_end_punctuation: bool = measuring(False, "Also removes lines that do not end like a sentence.")

    def published_limits(self) -> list[str]:
        """The names of the limits that are set, for all documents or by an override."""
        return list(filter(self.is_set, PublishedRules.threshold_names()))

    def line_overrides(self) -> list[dict[str, Any]]:
        """The overrides that affect which documents have lines removed."""
        return [entry for entry in self.overrides if {"enabled", LINE_REMOVAL} & entry.keys()]

    def measuring_settings(self) -> dict[str, Any]:
        """These rules are measured only if one is set. Line removal changes the text, so its settings are included."""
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
