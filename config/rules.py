"""The `rules` section of a recipe."""

import difflib
import re
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from mindsieve.config.overrides import Grouped
from mindsieve.config.published_rules import PublishedRules
from mindsieve.config.section import Entry, setting
from mindsieve.config.user_layers import whole_address

_EXAMPLE = "{function: my_rules.py:shouting, max: 0.3}"


def _size(default: float | None, description: str) -> Any:
    return setting(default, description, ge=0)


def _share(default: float | None, description: str) -> Any:
    return setting(default, description, ge=0, le=1)


class CustomRule(Grouped):
    function: str = setting("", "`FILE.py:NAME` or `MODULE:NAME`.")
    name: str | None = setting(None, "What reasons call the rule. The default is the function's name.")
    min: float | None = setting(None, "The lowest value that is kept.")
    max: float | None = setting(None, "The highest value that is kept.")
    version: str = setting("", "Change it to measure again when the function's data has changed.")

    @property
    def origin(self) -> str:
        return self.function.rpartition(":")[0]

    @property
    def attribute(self) -> str:
        return self.function.rpartition(":")[2]

    @property
    def label(self) -> str:
        return self.name or self.attribute

    @model_validator(mode="before")
    @classmethod
    def _with_absolute_path(cls, entry: Any) -> Any:
        """So that the run can be resumed from anywhere. A module in the current folder is taken as a file."""
        if not isinstance(entry, dict):
            raise ValueError(f"an entry is written as {_EXAMPLE}")
        for key in entry.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(str(key), cls.model_fields, 1) or [", ".join(cls.model_fields)]
            raise ValueError(f"an entry has no {key}; use {close[0]}")
        if (function := whole_address(str(entry.get("function", "")))) is None:
            raise ValueError(f"an entry names its function as FILE.py:NAME or MODULE:NAME, as in {_EXAMPLE}")
        return entry | {"function": function, "version": str(entry.get("version", ""))}


class RulesSettings(PublishedRules):
    """Drops documents by heuristic limits, and null turns a limit off. Rules that depend on the language apply only to
    Chinese and English. Changing a block list measures the layer again.
    """

    min_chars: int | None = _size(50, "The fewest characters.")
    max_chars: int | None = _size(None, "The most characters.")
    min_units: int | None = _size(None, "The fewest units.")
    max_broken_share: float | None = _share(
        0.03, "The highest share of replacement, control and unassigned characters."
    )
    max_rare_han_share: float | None = _share(
        0.3, "The highest share of rare hanzi among letters, which suggests a wrong encoding. It applies from 50 units."
    )
    max_gambling_score: float | None = _size(3.0, "The highest score for gambling terms, per 1,000 units.")
    max_adult_score: float | None = _size(3.0, "The highest score for adult terms, per 1,000 units.")
    max_json_share: float | None = _share(0.9, "The highest share of characters that are JSON.")
    max_url_share: float | None = _share(0.7, "The highest share of characters in URLs, before cleaning.")
    max_urls_per_char: float | None = _size(None, "The most URLs per character, before cleaning.")
    max_log_line_share: float | None = _share(
        0.8, "The highest share of units in lines that start with three numbers, as logs do. It applies from 5 lines."
    )
    max_short_line_share: float | None = _share(
        0.7, "The highest share of units in short lines without punctuation, as in menus. It applies from 10 lines."
    )
    max_list_line_share: float | None = _share(
        0.85,
        "The highest share of units in lines that look like headlines, as in link lists. It applies from 10 lines.",
    )
    max_repeated_line_share: float | None = _share(
        0.7, "The highest share of units in lines that repeat one of the previous 200."
    )
    max_repeated_ngram_share: float | None = _share(
        0.7, "The highest share of 8-grams that already occur in the previous 1,000 units."
    )
    max_keyword_share: float | None = _share(
        0.45, "The highest share of 2-grams that recur four or more times close together, as in keyword stuffing."
    )
    max_top_ngram_share: float | None = _share(
        None, "The highest share of the five commonest 3-grams. It applies from 50 units."
    )
    max_special_share: float | None = _share(0.4, "The highest share of symbols, emoji and broken characters.")
    max_digit_share: float | None = _share(0.5, "The highest share of digits.")
    max_punctuation_share: float | None = _share(0.5, "The highest share of punctuation.")
    min_punctuation_share: float | None = _share(
        None,
        "The lowest share of punctuation. It applies from 100 units. Informal Chinese often has spaces instead.",
    )
    min_stop_word_share: float | None = _share(0.01, "The lowest share of stop words. It applies from 50 units.")
    min_mean_line: float | None = _size(5, "The lowest mean line length, in characters.")
    max_mean_line: float | None = _size(None, "The highest mean line length.")
    min_mean_sentence: float | None = _size(None, "The lowest mean sentence length, in units.")
    max_mean_sentence: float | None = _size(500, "The highest mean sentence length.")
    min_common_han_share: float | None = _share(
        None, "The lowest share of common hanzi among letters, in Chinese texts of over 500 characters."
    )
    max_hanzi_variety: float | None = _share(
        0.7,
        "The highest share of distinct hanzi among 400 in a row. Word salad exceeds it.",
    )
    max_listing_score: float | None = _size(
        0.8,
        "The highest score for boilerplate and teasers, as in catalogues. It applies from 70 units.",
    )
    keep_verse: bool = setting(True, "Whether poems and lyrics are exempt from the rules for menus and lists.")

    block_hosts: list[str] = setting([], "Drops pages from these hosts and their subdomains.")
    block_hosts_files: list[str] = setting([], "Files that list more such hosts.")
    block_words: list[str] = setting([], "Drops documents that contain these words or phrases.")
    block_words_files: list[str] = setting([], "Files that list more such words.")
    max_blocked_words: int | None = _size(0, "The most matches of blocked words that are allowed.")
    custom: list[CustomRule] = setting([], f"Your own rules, each as in `{_EXAMPLE}`.")

    def entries(self) -> list[Entry]:
        custom = [
            Entry("custom", entry.selectors, {rule.label: entry.value})
            for rule in self.custom
            if rule.enabled
            for entry in rule.entries()
        ]
        return [*super().entries(), *custom]

    @field_validator("block_hosts", "block_hosts_files", "block_words", "block_words_files", "custom", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        """One entry needs no brackets, and YAML reads the word 888 as a number."""
        entries = given if isinstance(given, list) else list(given) if isinstance(given, tuple) else [given]
        return [str(entry) if type(entry) is int else entry for entry in entries if entry is not None]

    @field_validator("block_hosts_files", "block_words_files")
    @classmethod
    def _with_absolute_paths(cls, names: list[str]) -> list[str]:
        return [_absolute(name) for name in names]

    @field_validator("block_hosts", "block_words")
    @classmethod
    def _are_no_files(cls, entries: list[str], info: Any) -> list[str]:
        for entry in filter(re.compile(r"\S+\.(txt|csv|tsv|json|gz)").fullmatch, entries):
            raise ValueError(f"{entry} looks like a file; name it in rules.{info.field_name}_files")
        return entries

    @model_validator(mode="after")
    def _custom_rules_are_usable(self) -> Self:
        taken = {name.partition("_")[2] for name in self.threshold_names()}
        for rule in self.custom:
            if rule.label in taken or not rule.label.isidentifier():
                raise ValueError(f"custom: {rule.label!r} is taken or is not one word; give the rule another `name`")
            if all(each.get(side) is None for each in (dict(rule), *rule.overrides) for side in ("min", "max")):
                raise ValueError(f"custom: {rule.label} needs `min` or `max`; `max: 0` drops where it gives True")
            taken.add(rule.label)
        return self


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
