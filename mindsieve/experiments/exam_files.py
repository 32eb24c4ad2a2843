"""Reads the user's held-out text and multiple-choice tasks. A record that cannot be used is refused by its place."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from string import ascii_uppercase
from typing import Any, TypeVar

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.io.evaluation_files import read_records

Read = TypeVar("Read")
_MOST_ITEMS = 5000  # of a task


@dataclass(frozen=True)
class Item:
    question: str
    choices: list[str]
    answer: int

    @property
    def text(self) -> str:
        return f"{self.question} {self.choices[self.answer]}"


def read_held_out(names: Sequence[str]) -> dict[str, list[str]]:
    """Each file's texts, in a random order."""
    return _read("--held-out", names, _text)


def read_tasks(names: Sequence[str]) -> dict[str, list[Item]]:
    return {name: items[:_MOST_ITEMS] for name, items in _read("--tasks", names, _item).items()}


def _read(option: str, names: Sequence[str], parse: Callable[[Any], Read | None]) -> dict[str, list[Read]]:
    found: dict[str, list[Read]] = {}
    for path in (Path(name).expanduser() for name in dict.fromkeys(names)):
        if not path.is_file():
            raise WrongCall(f"{option}: {path} is no local file")
        parsed: list[Read] = []
        for place, record in read_records(path, option):
            try:
                parsed += filter(None, [parse(record)])
            except ValueError as error:
                raise WrongCall(f"{option}: {path}, {place}: {error}") from None
        if not parsed:
            raise WrongCall(f"{option}: {path} is empty")
        order = np.random.default_rng(0).permutation(len(parsed))
        found[str(path) if path.name in found else path.name] = [parsed[at] for at in order]
    return found


def _text(record: Any) -> str | None:
    text = record.get("text") if isinstance(record, dict) else record
    if not isinstance(text, str):
        raise ValueError("it has no `text`")
    return text if text.strip() else None


def _item(record: Any) -> Item:
    if not isinstance(record, dict) or not isinstance(question := record.get("question"), str):
        raise ValueError("it has no `question`")
    given = record.get("choices") or [record[letter] for letter in ascii_uppercase if record.get(letter) is not None]
    if not isinstance(given, list) or len(given) < 2:
        raise ValueError("it needs two or more `choices`, as a list or in the fields A, B and so on")
    choices = [str(each).strip() if isinstance(each, str | int | float | Decimal) else "" for each in given]
    if not all(choices):
        raise ValueError("a choice is empty, or is no text")
    answer = record.get("answer")
    places = [str(at) for at in range(len(choices))]
    for spellings in (list(ascii_uppercase[: len(choices)]), choices, places) if isinstance(answer, str) else (places,):
        with suppress(ValueError):
            return Item(question.strip(), choices, spellings.index(str(answer).strip()))
    raise ValueError("its `answer` is not a choice's letter, text or place from 0")
