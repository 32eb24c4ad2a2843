"""Recognises ID numbers and bank cards by their form and check digit. Each function takes only capitals and digits."""

import re

_MAINLAND = re.compile(
    rb"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]"
)
_OLD_MAINLAND = re.compile(rb"[1-8]\d{7}[01]\d[0-3]\d{4}")  # it has no check digit
_TAIWAN = re.compile(rb"[A-Z][1289A-D]\d{8}")  # citizens, and residents in the new and the old form
_TAIWAN_LETTERS = b"ABCDEFGHJKLMNPQRSTUVXYWZIO"  # they count from 10
_HONG_KONG = re.compile(rb"[A-Z]{1,2}\d{6}[\dA]")
_CARD = re.compile(rb"3[47]\d{13}|(?:4\d|5[1-5]|2[2-7]|35|6[05])\d{14}|(?:62\d\d|955\d|4367)\d{12,15}")


def has_id_form(number: bytes) -> bool:
    return any(form.fullmatch(number) for form in (_MAINLAND, _OLD_MAINLAND, _TAIWAN, _HONG_KONG))


def is_mainland_id(number: bytes) -> bool:
    """A province, a date of birth and the check digit of GB 11643."""
    if not _MAINLAND.fullmatch(number):
        return False
    return sum(b"0123456789X".index(digit) << place for place, digit in enumerate(reversed(number))) % 11 == 1


def is_taiwan_id(number: bytes) -> bool:
    if not _TAIWAN.fullmatch(number):
        return False
    place = divmod(_TAIWAN_LETTERS.index(number[0]) + 10, 10)
    rest = (_TAIWAN_LETTERS.index(each) if each in b"ABCD" else each - ord("0") for each in number[1:])
    weights = (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1)
    return sum(weight * value for weight, value in zip(weights, (*place, *rest), strict=True)) % 10 == 0


def is_hong_kong_id(number: bytes) -> bool:
    """Letters count from 10, and a missing first letter counts 36."""
    if not _HONG_KONG.fullmatch(number):
        return False
    values = [36, *(int(character, 36) for character in number.decode())][-9:]
    return sum((9 - place) * value for place, value in enumerate(values)) % 11 == 0


def is_card(number: bytes) -> bool:
    """An issuer's prefix and length, and Luhn's check digit."""
    if not _CARD.fullmatch(number):
        return False
    doubled = number[-2::-2].translate(bytes.maketrans(b"0123456789", b"0246813579"))
    return sum(digit - ord("0") for digit in number[::-2] + doubled) % 10 == 0
