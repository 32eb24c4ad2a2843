"""Formats counts, lists and corpus text for messages."""

from collections.abc import Sequence


def list_some(things: Sequence[object], most: int = 10) -> str:
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def visible(text: str) -> str:
    """Escapes the characters that cannot be printed, so that corpus text cannot send control codes to a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
