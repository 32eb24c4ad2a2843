"""The `language` section of a recipe."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from mindsieve.config.section import Section, setting


def _entries(given: Any) -> Any:
    """YAML reads a source called 2024 as a number, and a key without entries as null."""
    if not isinstance(given, dict):
        return {} if given is None else given
    return {str(name) if type(name) is int else name: domain for name, domain in given.items()}


_Table = Annotated[dict[str, Annotated[str, Field(min_length=1)]], BeforeValidator(_entries)]
Domains = Annotated[dict[Literal["source", "host", "url"], _Table], BeforeValidator(_entries)]


class LanguageSettings(Section):
    """Labels each document's language and domain, and keeps the wanted languages."""

    keep: list[str] = setting(
        ["zh", "en"],
        "The ISO 639-1 codes to keep, or `und` for unknown. `zh` includes Traditional, classical and Cantonese text. "
        "Languages other than `zh`, `en`, `ja` and `ko` need `model`.",
    )
    # The model's content is in the key, through Layer.models, so moving the file measures nothing again.
    model: str | None = setting(
        None,
        "A fastText language model: `lid.176`, a file, a folder or a hub name. If unset, built-in tables are used.",
    )
    min_share: float | None = setting(
        0.5,
        "The lowest share of a document's text that must be in kept languages. If null, only its label counts.",
        gt=0,
        le=1,
    )
    min_score: float | None = setting(None, "Drops documents with a lower confidence (`lang_score`).", ge=0, le=1)
    min_script_share: float | None = setting(
        None, "Drops documents with a lower share of their letters in their language's script.", ge=0, le=1
    )
    variant: Literal["simplified", "traditional"] | None = setting(
        None, "Keeps only `simplified` or only `traditional` Chinese."
    )
    review_margin: float = setting(
        0.2, "Sets `lang_review` if the best language leads the next by less. It drops nothing.", ge=0, le=1
    )
    domains: Domains = setting(
        {},
        "Assigns domains to records that have none, as in `{source: {statutes: law}, host: {example.org: news}, url: "
        "{'/bbs/': forum}}`.",
    )
    domains_file: str | None = setting(
        None, "A YAML file in the form of `domains`. The recipe's own entries win over it."
    )
    domain_model: str | None = setting(None, "A fastText classifier of domains. If unset, built-in rules are used.")

    @field_validator("keep", mode="before")
    @classmethod
    def _as_codes(cls, codes: Any) -> Any:
        """YAML reads Norwegian's `no` as false, and a lone code as a string."""
        if isinstance(codes, str) or codes is False:
            codes = [codes]
        return ["no" if code is False else code for code in codes] if isinstance(codes, list | tuple) else codes
