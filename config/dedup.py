"""What the `exact` and `near` sections have in common."""

from typing import Any, Literal

from pydantic import field_validator

from mindsieve.config.section import Section, setting


class DedupSettings(Section):
    scope: Literal["global", "source", "domain"] = setting(
        "global", "Compares all documents (`global`), or only those within one `source` or one `domain`."
    )
    source_priority: list[str] = setting(
        [],
        "The sources whose copy is kept, best first. A copy from an earlier crawl drop always wins. If only one of "
        "the two layers has a list, both use it.",
    )

    @field_validator("source_priority", mode="before")
    @classmethod
    def _as_names(cls, names: Any) -> Any:
        """YAML reads a source called 2024 as a number, and a lone one as a string."""
        names = [] if names is None else names if isinstance(names, list | tuple) else [names]
        return [str(name) if type(name) is int else name for name in names]
