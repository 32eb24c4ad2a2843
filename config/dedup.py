"""What the `exact` and `near` sections have in common."""

from typing import Any, Literal

from pydantic import field_validator

from mindsieve.config.section import Section, setting


class DedupSettings(Section):
    scope: Literal["global", "source", "domain"] = setting(
        "global", "Compares all documents (`global`), or only those of one `source` or one `domain`."
    )
    source_priority: list[str] = setting(
        [],
        "The sources whose copy stays, best first, as names or patterns. Earlier crawl drops win regardless. If only "
        "one of `exact` and `near` has a list, both follow it.",
    )

    @field_validator("source_priority", mode="before")
    @classmethod
    def _as_names(cls, names: Any) -> Any:
        """YAML reads a source called 2024 as a number, and a lone one as a string."""
        names = [] if names is None else names if isinstance(names, list | tuple) else [names]
        return [str(name) if type(name) is int else name for name in names]
