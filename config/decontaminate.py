"""The `decontaminate` section of a recipe."""

from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from mindsieve.config.on_request import OnRequest
from mindsieve.config.section import measuring, setting


class DecontaminateSettings(OnRequest):
    """Drops documents that share a long n-gram with an evaluation set. It runs once `sets` is set."""

    requests = ("sets",)

    sets: list[str] = setting([], "Evaluation files (JSONL, JSON, CSV, TSV, Parquet or text), folders or patterns.")
    skip_fields: list[str] = measuring([], "Fields of the items to ignore, such as `[context]`.")
    ngram_words: int = measuring(13, "The length of an n-gram in words.", ge=6, le=200)
    ngram_hanzi: int = measuring(24, "Its length in CJK characters.", ge=8, le=400)
    min_words: int = measuring(
        6,
        "A question shorter than an n-gram is matched whole, if it has this many words.",
        ge=4,
    )
    max_items: int = measuring(
        2,
        "An n-gram in more items of one file counts as boilerplate, and is ignored.",
        ge=1,
    )

    @field_validator("sets", mode="before")
    @classmethod
    def _absolute_paths(cls, sets: Any) -> Any:
        """So that a run can be resumed from anywhere."""
        sets = [] if sets is None else sets if isinstance(sets, list) else [sets]
        return [
            str(Path(name).expanduser().absolute())
            if isinstance(name, str | Path) and name and "://" not in str(name)
            else name
            for name in sets
        ]

    @model_validator(mode="after")
    def _the_least_is_no_longer_than_an_ngram(self) -> Self:
        if self.min_words > self.ngram_words:
            raise ValueError("min_words cannot be above ngram_words")
        return self
