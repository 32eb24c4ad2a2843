"""Asks libphonenumber about digits that start with a country code. It is loaded for the first of them."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phonenumbers import PhoneNumber


@lru_cache(4096)
def exists(digits: bytes) -> bool:
    """Whether it lies in a range that its country gives out."""
    from phonenumbers import is_valid_number

    return is_valid_number(_parsed(digits))


def is_possible(digits: bytes) -> bool:
    """Whether its country has numbers of this length."""
    from phonenumbers import ValidationResult, is_possible_number_with_reason

    return is_possible_number_with_reason(_parsed(digits)) == ValidationResult.IS_POSSIBLE


def area_code(digits: bytes) -> bytes | None:
    """The first group of an existing number, as its own country writes it."""
    from phonenumbers import PhoneNumberFormat, format_number

    if not exists(digits):
        return None
    return re.findall(r"\d+", format_number(_parsed(digits), PhoneNumberFormat.NATIONAL))[0].encode()


def _parsed(digits: bytes) -> "PhoneNumber":
    from phonenumbers import NumberParseException, PhoneNumber, parse

    try:
        return parse(f"+{digits.decode()}")
    except NumberParseException:
        return PhoneNumber(0, 0)
