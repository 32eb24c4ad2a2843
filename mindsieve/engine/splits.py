"""What `export` and `mix` hand to each other. Export tokenises, mix samples by token counts, and export writes."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from mindsieve.engine.filtering import KeyedFilter
from mindsieve.workspace.shard import Curated

Tokenizer = TypeVar("Tokenizer", bound=KeyedFilter[Any], covariant=True)


@dataclass(frozen=True)
class Tokenized(Generic[Tokenizer]):
    """The crawl drops with their token counts and shuffle keys."""

    crawl_drops: list[Curated]
    tokenizer: Tokenizer | None  # the filter that stored those; None if nothing needed tokens


@dataclass(frozen=True)
class Mixed:
    """The crawl drops after sampling, and the same documents by split.

    In `train`, a shard is listed once more for each further copy of its documents.
    """

    crawl_drops: list[Curated]
    train: list[Curated]
    validation: list[Curated] = field(default_factory=list)
    summary: dict[str, Any] | None = None  # the manifest's `mix` entry; None while the layer is off
