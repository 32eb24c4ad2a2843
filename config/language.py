"""The `language` section of a recipe."""

from typing import Any

from pydantic import field_validator

from mindsieve.config.section import Section, setting


class LanguageSettings(Section):
    """Labels each document's language, and keeps the wanted ones."""

    keep: list[str] = setting(
        ["zh", "en"],
        "The languages to keep, as ISO 639-1 codes. `zh` covers Simplified, Traditional, classical and Cantonese "
        "text, and `und` is text whose language is unknown. Any but `zh`, `en`, `ja` and `ko` needs `model`.",
    )
    # The model's content is in the key, through Layer.models, so moving the file measures nothing again.
    model: str | None = setting(
        None,
        "A fastText language model such as lid.176.ftz: a file, a folder that holds one, or a Hugging Face hub name "
        "(`owner/repository` or `owner/repository/file`). Unset, built-in tables decide, with no download.",
    )
    min_score: float | None = setting(
        None, "Drops documents whose `lang_score`, the confidence in their label, is lower.", ge=0, le=1
    )

    @field_validator("keep", mode="before")
    @classmethod
    def _as_codes(cls, codes: Any) -> Any:
        """YAML reads Norwegian's `no` as false, and a lone code as a string."""
        if isinstance(codes, str) or codes is False:
            codes = [codes]
        return ["no" if code is False else code for code in codes] if isinstance(codes, list | tuple) else codes
