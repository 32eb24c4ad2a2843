"""The `near` section of a recipe."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from mindsieve.config.dedup import DedupSettings
from mindsieve.config.section import Entry, measuring, setting

_LONGEST_NGRAM = 50


class NearSettings(DedupSettings):
    """Drops near duplicates, which share most of their n-grams with a kept document."""

    threshold: float = setting(0.8, "The Jaccard similarity from which two documents are duplicates.", ge=0.3, le=1)
    min_chars: int = setting(0, "Shorter documents get only exact dedup.", ge=0)
    prefer: Literal["longest", "first"] = setting(
        "longest", "Keeps the `longest` or the `first` copy, where `source_priority` does not decide."
    )
    method: Literal["minhash", "simhash"] = measuring("minhash", "Finds candidate pairs with `minhash` or `simhash`.")
    permutations: int = measuring(128, "The length of a MinHash signature.", ge=16, le=1024)
    bands: int | None = setting(
        None,
        "The number of LSH bands. More find more pairs, and cost time and disk. If unset, there are enough to find "
        "94% of the pairs that are just at the threshold.",
        ge=1,
        le=1024,
    )
    ngram: int = measuring(5, "The units in an n-gram.", ge=1, le=_LONGEST_NGRAM)
    ngram_by_language: dict[str, Annotated[int, Field(ge=1, le=_LONGEST_NGRAM)]] = measuring(
        {}, "Other n-gram sizes for some languages, as in `{zh: 8, en: 4}`."
    )

    def entries(self) -> list[Entry]:
        sizes = [Entry("ngram_by_language", {"lang": [code]}, size) for code, size in self.ngram_by_language.items()]
        return [*super().entries(), *sizes]

    @field_validator("bands")
    @classmethod
    def _fit_the_signature(cls, bands: int | None, info: ValidationInfo) -> int | None:
        if bands and info.data.get("method") == "minhash" and bands > (most := info.data.get("permutations", bands)):
            raise ValueError(f"should be at most near.permutations, which is {most}")
        return bands
