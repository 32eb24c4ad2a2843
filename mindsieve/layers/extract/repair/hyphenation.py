"""Decides what joins the end of one line to the start of the next: a space, nothing, or a hyphen."""

import re
from functools import cache, cached_property

from mindsieve.layers.extract.repair.printed_line import UNSPACED

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]+$")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_OPEN_ADDRESS = re.compile(r"(://[^\s>)]*[/_=?&#~.-]|^/\S*/|https?:/{0,2})$")
_REST_OF_ADDRESS = re.compile(r"[^\s(]*([/_=#]|\.[a-z]|\w\))")
_HYPHENS = "-\u2010"
_SOFT_HYPHEN = "\xad"
_TAIL = 200  # characters that are looked at


@cache
def english() -> dict[str, int]:
    """English words and their frequencies. They are slow to load, so this waits until a word is uncertain."""
    from spellchecker import SpellChecker

    return SpellChecker(language="en").word_frequency.dictionary


class Joiner:
    """Joins a paragraph's lines. How the document spells a word elsewhere counts for more than the dictionary."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _spellings(self) -> set[str]:
        return set(_WORD.findall(self._text.lower()))

    def join(self, lines: list[str]) -> str:
        return "".join([*map(self._ended, lines, lines[1:]), lines[-1]])

    def _ended(self, line: str, following: str) -> str:
        if line[-1] == _SOFT_HYPHEN:
            return line[:-1]
        last = line[-_TAIL:].rpartition(" ")[2]
        if _UNSPACED.match(line[-1]) or _UNSPACED.match(following):
            return line
        if _OPEN_ADDRESS.search(last):
            return line if _REST_OF_ADDRESS.match(following) or line[-1] == "-" else f"{line} "
        if len(last) < 2 or line[-1] not in f"{_HYPHENS}–—/":
            return f"{line} "
        head, tail = _LAST_WORD.search(last[:-1]), _WORD.match(following)
        if line[-1] not in _HYPHENS or not head or not tail:
            return line
        return line[:-1] + self._between(head[0], tail[0].partition("-")[0], "-" in last[:-1] or "-" in tail[0])

    def _between(self, head: str, tail: str, in_compound: bool) -> str:
        first, second = head.lower(), tail.lower()
        if f"{first}-{second}" in self._spellings:
            return "-"
        if first + second in self._spellings:
            return ""
        if tail[0].isupper() != (head.isupper() and len(head) > 1):
            return "-"
        if first + second in english():
            return ""
        if second in ("and", "or", "to") and not in_compound:  # "pre- and post-war"
            return "- "
        known = all(word in english() for word in (first, second))
        return "-" if len(first) == 1 or (known and (in_compound or min(len(first), len(second)) > 2)) else ""
