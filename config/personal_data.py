"""The kinds that `clean.mask` names. They stand apart from the schema, so that masking does not load pydantic."""

from typing import Literal

PersonalData = Literal["email", "phone", "id", "card", "ip", "secret"]
