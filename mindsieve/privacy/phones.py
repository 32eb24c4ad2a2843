"""Decides whether digits are a phone number, and where it ends.

libphonenumber says which numbers exist, and is loaded only for the first candidate. The less a form looks like a phone
number, the more evidence it needs from the words around it.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from mindsieve.privacy.cues import Cue, CueKind
from mindsieve.privacy.false_positives import DATE, HANZI, is_amount, is_arithmetic, is_round, is_series, preceded_by
from mindsieve.text.draft import pattern

if TYPE_CHECKING:
    from phonenumbers import PhoneNumber

PHONE = b"<PHONE>"
GAP = r"(?:\ {0,2}(?:--?|－|‐|‑|–|—)\ {0,2}|\ {1,4})"  # what may separate two groups of digits
_OPEN, _CLOSE = r"(?:\(|（)", r"(?:\)|）)"

# The forms that may be a phone number with no cue. The first that fits is taken.
FORMS = rf"""
    (?P<mobile> (?:(?:\+|00)?86{GAP}?|{_OPEN}\+?86{_CLOSE}\ ?|0)?
                1[3-9]\d (?:{GAP}?\d{{4}}{GAP}?\d{{4}} | (?:(?:\.|·)\d{{4}}){{2}} | \d{GAP}\d{{3}}{GAP}\d{{4}}
                           | {GAP}\d{{3}}{GAP}\d{{5}} | (?P<tabs>\t\d{{4}}\t\d{{4}})) )
  | (?P<abroad> (?: (?:\+\ ?|00(?=[1-9]\d{{0,2}}[\ -]))[1-9]\d{{0,2}}
                  | {_OPEN}(?:(?:\+|00)[1-9]\d{{0,2}}|85[23]|886){_CLOSE}
                  | 86(?={GAP}0?\d{{2,3}}{GAP}\d{{7}}) | (?:85[23]|886)(?=-) )
                (?:(?:{GAP}|\.)?\(\d{{1,4}}\))? (?:(?:{GAP}|\.)?\d){{6,13}} )
  | (?P<american> (?:1[-.\ ]?)? (?: \([2-9]\d\d\){GAP}?\d{{3}}(?:{GAP}|\.)?
                                  | [2-9]\d\d(?:-\d{{3}}-|‑\d{{3}}‑|–\d{{3}}–|\.\d{{3}}\.) ) \d{{4}} )
  | (?P<domestic> (?: 0[1-9]\d{{0,3}}{GAP} | {_OPEN}0[1-9]\d{{0,3}}{_CLOSE}{GAP}? )
                  (?: \d{{3,4}}{GAP}?\d{{4}} | \d{{6}} ) | 0[1-9]\d\d{GAP}\d{{3}}{GAP}\d{{3}} )
  | (?P<plain> 0[1-9]\d{{7,10}} | [2-9]\d\d\ ?\d{{3}}\ ?\d{{4}} )"""
_AFTER_CUE = pattern(rf"""(?:\+\ ?)? (?:{_OPEN}\+?)? \d
    (?: (?: {GAP} | --- | [./] | \ ?{_CLOSE}{GAP}? | {GAP}?{_OPEN}(?=\d{{1,5}}\ ?{_CLOSE}) )? \d ){{6,30}}""")
_GROUP = re.compile(rb"\d+")
_TIME_OR_COUNT = pattern(r":\d\d|/7\b|\ ?(?:小时|小時|点|點|号|號|月|日|楼|樓|[ap]m\b|h(?:ou)?rs?\b)")
_MENTION = pattern(r"""(?: 电话|電話|手机|手機|热线|熱線|联系|聯系|聯繫|聯絡|传真|傳真
    | \b(?:(?:tele|cell)?phone|tel|mobile|fax|whatsapp|dial|my\ number)\b
    | \b(?:call|contact|reach|text|ring)\b [\w\ .]{0,24} \ (?:at|on)\b ) [^\0\n\d]{0,30}\Z""")
_CHINESE = pattern(rf"{HANZI} [^\0\na-z]{{0,24}}\Z")
# Nothing else has this form, and a number with a digit too many still identifies its owner.
_CHINESE_LANDLINE = pattern(rf"{_OPEN}?0(?:10|2\d|[3-9]\d\d)(?!\ \d)(?:{_CLOSE}{GAP}?|{GAP})[2-9]\d{{6,7}}")
_FILE_NUMBER = pattern(r"\ ?(?:号|號)")
_CHINA, _TAIWAN, _AMERICA, _BRITAIN = 86, 886, 1, 44  # whose numbers are known without their country code
_FEWEST_DIGITS, _MOST_DIGITS, _MOST_NATIONAL = 7, 15, 12


def end_of_form(number: re.Match[bytes], cue: Cue | None) -> int | None:
    """Where the phone number ends, if this match of `FORMS` is one."""
    text, (start, stop), written = number.string, number.span(), number[0]
    groups = _GROUP.findall(written)
    digits, has_cue = b"".join(groups), is_phone_cue(cue)
    if number["abroad"]:
        return _end_of_international(number)
    if number["mobile"]:
        # Without a cue, tabs separate the cells of a table.
        is_phone = (has_cue or not number["tabs"]) and _exists(b"%d%b" % (_CHINA, digits[-11:]))
    elif number["american"]:
        is_phone = b"(" in written or _exists(b"1" + digits[-10:]) or _exists(b"%d%b" % (_CHINA, digits))
    elif number["domestic"]:
        codes = (_area_code(b"%d%b" % (country, digits[1:])) for country in (_CHINA, _TAIWAN, _BRITAIN))
        is_phone = bool(_CHINESE_LANDLINE.fullmatch(written)) or groups[0] in codes
    elif has_cue or (cue and cue.kind in (CueKind.QQ, CueKind.WECHAT)):  # the cue's own rule decides
        return None
    elif preceded_by(_MENTION, text, start, 64):
        is_phone = _exists_without_country_code(digits)
    else:
        is_phone = digits.startswith(b"0") and _stands_as_contact(text, start, stop) and _is_chinese(digits)
    if not is_phone or has_cue:
        return stop if is_phone else None
    if written.isdigit() and (is_round(int(digits)) or is_arithmetic(text, start, stop)):
        return None
    return None if is_amount(text, start, stop) or is_series(written) else stop


def _stands_as_contact(text: bytes, start: int, stop: int) -> bool:
    """Whether the number follows Chinese text, or has a line to itself."""
    if text[start - 1] in b"\0\n" and text[stop] in b"\0\n":
        return True
    return preceded_by(_CHINESE, text, start) and not _FILE_NUMBER.match(text, stop)


def is_phone_cue(cue: Cue | None) -> bool:
    return cue is not None and cue.kind in (CueKind.PHONE, CueKind.MAYBE_PHONE)


def end_after_cue(text: bytes, start: int, limit: int, cue: Cue) -> int | None:
    """Where the phone number at `start` ends. After a cue it need not exist: it may be mistyped, local or foreign."""
    if not (found := _AFTER_CUE.match(text, start, limit)) or DATE.match(text, start):
        return None
    if not (stop := _end_of_first(found)):
        return None
    written = text[start:stop]
    groups = _GROUP.findall(written)
    digits = b"".join(groups)
    if b"." in written and not written.startswith(b"+") and min(map(len, groups[1:])) < (2 if len(groups) > 2 else 4):
        return None  # a decimal or a version
    is_sure = cue.kind is CueKind.PHONE
    if is_amount(text, start, stop) or (is_series(written) and not (is_sure and cue.is_label)):
        return None
    if is_sure:
        return stop
    if is_round(int(digits)):
        return stop if _exists_without_country_code(digits) else None
    is_local = len(digits) <= 8 and digits[0] not in b"01" and len(groups) <= 2
    is_evident = cue.is_label or is_local or written[0] in b"0+" or b"(" in written
    return stop if is_evident or _exists_without_country_code(digits) or _exists(digits) else None


def _end_of_first(found: re.Match[bytes]) -> int | None:
    """Where the first number ends, since the digits may go on into a second number or a time of day."""
    text, digits, ends = found.string, b"", list[int]()
    most = _MOST_DIGITS if found[0].lstrip(b"(").startswith((b"+", b"00", b"86")) else _MOST_NATIONAL
    last_size = 0
    for group in _GROUP.finditer(text, *found.span()):
        if ends:
            is_apart = text[ends[-1] : group.start()] != b"-"
            is_whole = (
                last_size >= 6 or len(group[0]) >= 7 or (len(digits) >= 10 and _exists_without_country_code(digits))
            )
            if (is_apart and is_whole) or text[ends[-1]] in b"/" or _TIME_OR_COUNT.match(text, group.end()):
                break
        digits, last_size = digits + group[0], len(group[0])
        if len(digits) > most:
            break
        if len(digits) >= _FEWEST_DIGITS:
            ends.append(group.end())
    return ends[-1] if ends and not text[ends[-1] : ends[-1] + 1].isdigit() else None


def _end_of_international(number: re.Match[bytes]) -> int | None:
    """Where a number with a country code ends, unless it is a sum, an amount, a decimal, a matrix row or a date."""
    text, start, written = number.string, number.start(), number[0]
    if written.count(b".") == 1 or DATE.match(text, start + 1):
        return None
    digits, single_digits, existing, possible = b"", 0, None, None
    for group in _GROUP.finditer(text, *number.span()):
        digits, single_digits = digits + group[0], single_digits + (len(group[0]) == 1)
        if single_digits > 3:
            break
        if len(digits) >= 9 and _exists(digits.removeprefix(b"00")):
            existing = group.end()
        elif (
            len(digits) >= 9
            and b"+" in written
            and not written[1:].isdigit()
            and len(group[0]) > 2
            and _is_possible(digits)
        ):
            possible = group.end()
    if not (stop := existing or possible) or is_amount(text, start, stop) or digits.endswith(b"000000"):
        return None
    is_signed = written.startswith(b"+ ") or (written[1:].isdigit() and len(digits) < 11)
    return None if is_signed and not preceded_by(_MENTION, text, start, 64) else stop


def _exists_without_country_code(digits: bytes) -> bool:
    if digits.startswith(b"0"):
        return _is_chinese(digits) or _exists(b"%d%b" % (_BRITAIN, digits[1:]))
    return _exists(b"%d%b" % (_AMERICA, digits)) or (len(digits) >= 10 and _exists(b"%d%b" % (_CHINA, digits)))


def _is_chinese(digits: bytes) -> bool:
    return any(_exists(b"%d%b" % (country, digits[1:])) for country in (_CHINA, _TAIWAN))


@lru_cache(4096)
def _exists(digits: bytes) -> bool:
    """Whether digits that start with a country code lie in a range that the country has assigned."""
    from phonenumbers import is_valid_number

    return is_valid_number(_parsed(digits))


def _is_possible(digits: bytes) -> bool:
    """Whether its country has numbers of this length."""
    from phonenumbers import ValidationResult, is_possible_number_with_reason

    return is_possible_number_with_reason(_parsed(digits)) == ValidationResult.IS_POSSIBLE


def _area_code(digits: bytes) -> bytes | None:
    """The first group of an existing number, as its own country writes it."""
    from phonenumbers import PhoneNumberFormat, format_number

    if not _exists(digits):
        return None
    return re.findall(r"\d+", format_number(_parsed(digits), PhoneNumberFormat.NATIONAL))[0].encode()


def _parsed(digits: bytes) -> "PhoneNumber":
    from phonenumbers import NumberParseException, PhoneNumber, parse

    try:
        return parse(f"+{digits.decode()}")
    except NumberParseException:
        return PhoneNumber(0, 0)
