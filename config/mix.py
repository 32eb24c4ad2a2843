"""The `mix` section of a recipe."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from mindsieve.config.on_request import OnRequest
from mindsieve.config.section import Entry, setting

OTHERS = "*"  # all groups that the shares do not name
ROUNDING = 0.002  # so that three shares of 0.333 are the whole


class MixSettings(OnRequest):
    """Samples the corpus, and holds out a validation split. It runs once shares, a budget or a split are set."""

    requests = ("shares", "budget", "validation_share", "validation_tokens")

    by: Literal["lang", "domain", "source"] = setting("lang", "Groups documents by `lang`, `domain` or `source`.")
    shares: dict[str, Annotated[float, Field(ge=0, le=1)]] = setting(
        {},
        "Each group's share of the training tokens, as in `{zh: 0.6, en: 0.4}`. Any remainder goes to the other "
        "groups together.",
    )
    budget: int | None = setting(None, "The most training tokens, over all crawl drops.", ge=1)
    max_copies: int = setting(
        1, "How many times a document may be written, to meet the shares or the budget.", ge=1, le=20
    )
    validation_share: float | None = setting(None, "The share of tokens to hold out for validation.", ge=0, le=0.5)
    validation_tokens: int | None = setting(
        None, "The number of tokens to hold out. If both are set, the smaller applies.", ge=1
    )
    validation_similarity: float = setting(
        0.6, "Keeps a document out of training from this Jaccard similarity to a held-out one.", ge=0.5, le=1
    )
    validation_round: int = setting(
        1,
        "Raise it to choose the split again. Do so only before you have trained.",
        ge=1,
    )
    seed: int = setting(0, "The seed of the sample and the split.", ge=0, lt=1 << 63)

    @field_validator("budget", "validation_tokens", mode="before")
    @classmethod
    def _whole_numbers(cls, value: Any) -> Any:
        """YAML reads 1e9 as a float."""
        return int(value) if isinstance(value, float) and value.is_integer() else value

    @field_validator("shares", mode="before")
    @classmethod
    def _names_are_text(cls, shares: Any) -> Any:
        """YAML reads a source called 2024 as a number."""
        if isinstance(shares, dict):
            if None in shares.values():
                raise ValueError("put a space after each colon, as in {zh: 0.6, en: 0.4}")
            return {str(name): share for name, share in shares.items()}
        return {} if shares is None else shares

    @model_validator(mode="after")
    def _shares_fit_the_whole(self) -> Self:
        if (total := sum(self.shares.values())) > 1 + ROUNDING:
            raise ValueError(f"the shares add up to {total:g}, and may add up to 1 at most")
        if OTHERS in self.shares and total < 1 - ROUNDING:
            raise ValueError(f"the shares add up to {total:g}; with {OTHERS} among them, they must add up to 1")
        return self

    def entries(self) -> list[Entry]:
        return [Entry("shares", {self.by: [name]}, share) for name, share in self.shares.items() if name != OTHERS]

    @property
    def holds_out(self) -> bool:
        return bool(self.validation_share or self.validation_tokens)
