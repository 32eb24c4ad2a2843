"""Reads the user's verdicts on documents: JSON lines with `text` or `id`, and `good`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from mindsieve.config.errors import WrongCall


class Label(NamedTuple):
    id: str | None
    text: str | None
    good: bool


def read_labels(files: Sequence[str]) -> list[Label]:
    """A later line about a document replaces an earlier one."""
    labels: dict[str | None, Label] = {}
    for name in files:
        try:
            lines = Path(name).expanduser().read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except OSError as error:
            raise WrongCall(f"cannot read the labels in {name}: {error.strerror}") from None
        for number, line in enumerate(lines, 1):
            if line.strip():
                label = _parse(line, f"{name}, line {number}")
                labels[label.id or label.text] = label
    return list(labels.values())


def _parse(line: bytes, place: str) -> Label:
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise WrongCall(f"{place} is not JSON ({error.msg})") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("good"), bool):
        raise WrongCall(f'{place} needs "good": true or false')
    name, text = fields.get("id"), fields.get("text")
    label = Label(str(name) if type(name) in (str, int) else None, text if type(text) is str else None, fields["good"])
    if not label.id and not label.text:
        raise WrongCall(f"{place} needs a `text`, or an `id` as `mindsieve docs` shows it")
    return label
