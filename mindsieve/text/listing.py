"""Counts and lists for messages."""

from collections.abc import Sequence


def list_some(things: Sequence[object], most: int = 10) -> str:
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
