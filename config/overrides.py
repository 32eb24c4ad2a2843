"""Thresholds that differ by language, domain, source or kind of input."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, get_args

from pydantic import TypeAdapter, ValidationError, field_validator, model_validator

from mindsieve.config.section import Entry, Section, setting

GROUPS = ("lang", "domain", "source")
SELECTORS = (*GROUPS, "input")  # what an override can choose documents by
INPUTS = ("page", "pdf", "code", "text", "web")  # a record is one of the first four; `web` is a page, or has a URL


class Grouped(Section):
    """A section whose thresholds can be overridden for groups of documents."""

    overrides: list[dict[str, Any]] = setting(
        [],
        "Other thresholds for some documents, as in `[{lang: zh, domain: [law, classical], min_chars: 20}]`. An entry "
        "selects by `lang`, `domain`, `source` or `input` (`page`, `pdf`, `code`, `text` or `web`). Later entries "
        "win, and `enabled: false` exempts the documents.",
    )

    def entries(self) -> list[Entry]:
        own = [Entry("overrides", selectors_of(entry), _changes(entry)) for entry in self.overrides]
        return [*own, *super().entries()]

    def is_set(self, name: str) -> bool:
        """Whether any document can have a value for the threshold."""
        return getattr(self, name) is not None or any(entry.get(name) is not None for entry in self.overrides)

    @classmethod
    def threshold_names(cls) -> list[str]:
        """The settings that can differ by group: numbers that are applied to stored values."""
        return [
            name
            for name, field in cls.model_fields.items()
            if not field.json_schema_extra and set(get_args(field.annotation) or [field.annotation]) <= _NUMBERS
        ]

    @field_validator("overrides", mode="before")
    @classmethod
    def _in_one_spelling(cls, entries: Any) -> Any:
        entries = [entries] if isinstance(entries, dict) else entries
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            return entries
        readers = dict.fromkeys(SELECTORS, _labels) | {"enabled": _switch}
        return [entry | {key: read(entry[key]) for key, read in readers.items() if key in entry} for entry in entries]

    @model_validator(mode="after")
    def _overrides_hold_thresholds(self) -> Self:
        known = [*SELECTORS, "enabled", *self.threshold_names()]
        for number, entry in enumerate(self.overrides, 1):
            changes = _changes(entry)
            for name in changes.keys() - known:
                close = difflib.get_close_matches(name, known, 1) if name not in type(self).model_fields else []
                hint = f"; did you mean {close[0]}?" if close else ""
                raise ValueError(f"entry {number} of overrides: {name} is no threshold that can differ by group{hint}")
            if not changes or len(changes) == len(entry) or not all(selectors_of(entry).values()):
                raise ValueError(
                    f"entry {number} of overrides needs a lang, domain or source, or an input, and a threshold"
                )
            for kind in entry.get("input", ()):
                if kind not in INPUTS:
                    raise ValueError(f"entry {number} of overrides: input is one of {', '.join(INPUTS)}, not {kind}")
            try:
                type(self).model_validate(self.model_dump(exclude={"overrides"}) | changes)
            except ValidationError as error:
                problem = error.errors()[0]
                place = "".join(f"{part}: " for part in problem["loc"][:1])
                raise ValueError(f"entry {number} of overrides: {place}{problem['msg']}") from None
        return self


_NUMBERS = {int, float, type(None)}


def selectors_of(override: Mapping[str, Any]) -> dict[str, list[str]]:
    return {name: override[name] for name in SELECTORS if name in override}


def _changes(override: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in override.items() if name not in SELECTORS}


def _labels(given: Any) -> list[str]:
    """YAML reads a source called 2024 as a number."""
    return [str(label) for label in (given if isinstance(given, list) else [given]) if label is not None]


def _switch(given: Any) -> Any:
    """YAML reads `no` and `off` as strings, which count as true."""
    with suppress(ValidationError):
        return TypeAdapter(bool).validate_python(given)
    return given
