"""Finds phone numbers, Chinese ID numbers and bank cards, and tells them from other numbers."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.clean.draft import Draft, Edit, among, pattern

PHONE, ID, CARD = b"<PHONE>", b"<ID>", b"<CARD>"


def _compile(written: str) -> re.Pattern[bytes]:
    """In a pattern, ~ stands for what may part two groups of digits."""
    return pattern(written.replace("~", r"(?:\ ?(?:--?|－|‐|‑|–|—)\ ?|\ )"))


_NUMBER = _compile(r"""(?<!\d)(?:
    (?P<long> \d{17}x | \d{15,19} | \d{6}~\d{8}~\d{3}[\dx] | \d{6}~\d{4}~\d{4}~\d{3}[\dx]
            | 3\d{3}~\d{6}~\d{5} | (?P<sixteen>[2-69]\d{3}(?:~\d{4}){3})(?:~\d{1,3})? )
  | (?P<phone>
        (?:(?:\+|00)?86~?|(?:\(|（)\+?86(?:\)|）)\ ?)? 1[3-9]\d (?:~?\d{4}~?\d{4} | \.\d{4}\.\d{4} | \d~\d{3}~\d{4})
      | (?:00)?86~0?(?:10|2\d|[3-9]\d\d)~[2-9]\d{6,7}
      | (?:0(?:10|2\d|[3-9]\d\d)~ | (?:\(|（)0(?:10|2\d|[3-9]\d\d)(?:\)|）)~?) [2-9]\d{2,3}~?\d{4}
      | (?:\+?1[-.\ ]?)? (?:\([2-9]\d\d\)[-\ ]?\d{3}(?:~|\.) | [2-9]\d\d(?:-\d{3}-|‑\d{3}‑|–\d{3}–|\.\d{3}\.)) \d{4} )
  | (?P<abroad> (?:\+[1-9]\d{0,2} | \(\+[1-9]\d{0,2}\)) (?:(?:~|\.)?\(\d{1,4}\))? (?:(?:~|\.)?\d){6,13} )
)(?!\d)""")
# These forms are a phone number only after a word that says so.
_ANNOUNCED = _compile(
    r"(?:\(\d{2,4}\)\ ?)? (?!(?:19|20)\d\d-?[01]\d-?[0-3]\d(?!\d)) \d(?:(?:-{1,3}|\ )?\d){6,11} (?!\d)"
)
_BEFORE_PHONE = _compile(r"""(?: 电话|電話|手机|手機|传真|傳真|热线|熱線|座机|致电|致電|拨打|撥打
    | \b(?:tel|telephone|phone|mobile|fax|whatsapp|call(?:\ us|\ me)?(?:\ at|\ on)?) )
    (?:号码|號碼|号|號|\ number|\ no)? (?:[.:\ (]|：|（|是|为|為){0,4}\Z""")
_BEFORE_OTHER = _compile(r"""(?:
    (?: 单号|單號|订单|訂單|编号|編號|流水号|时间戳|金额 | \b(?:order|invoice|tracking|isbn|timestamp) )
    (?:\ (?:number|no|id))? (?:[.:\#\ ]|：|是|为){0,4}
  | [$] | ¥ | ￥ | € | £ )\Z""")
# The number is a piece of a decimal, a hash or an identifier.
_JOINED_BEFORE = _compile(r"(?:\d\.|\d[a-z]{1,8}|\b0x)\Z")
# One number in ten passes Luhn's check by chance.
_IN_NAME = _compile(r"(?:\w(?<!card)(?:_|-)|(?<!card\ )\bid:\ (?![!-}]*card)[!-}]*)\Z")
_HASH = _compile(r"""(?<![a-z0-9])
    (?: [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | (?=\d*+[a-f])(?:[0-9a-f]{4}){4,32} ) (?![a-z0-9])""")
_BEFORE_ID = _compile(r"(?:身份证|身份證|身分證)(?:号码|號碼|号|號)?(?:[:\ ]|：|是|为){0,3}\Z")
_OLD_ID = re.compile(rb"[1-8]\d{7}[01]\d[0-3]\d{4}")
_JOINED_AFTER = _compile(r"\.\d{1,6}(?!\d)|[a-f]{1,8}\d")
_UNIT = _compile(r"\ ?(?:元(?!旦|月|宵)|美元|%|bytes\b)")
# A list's number, then a mobile number, and Chinese or a name. No mobile number starts like the decimals of pi.
# Any capitalised word would not do for a name, since units and a table's labels follow decimals in the same way.
_NAMES = (
    "Mr Mrs Ms Miss Dr Bai Cai Cao Chan Chang Chen Cheng Cui Dai Deng Ding Dong Du Duan Fang Feng Fu Gao Gong Gu Guo "
    "Han Hao Hou Hu Huang Jia Jiang Jin Kong Lai Lee Lei Li Liang Liao Lin Liu Lu Luo Lv Mao Meng Peng Qian Qin Qiu "
    "Ren Shao Shen Shi Song Su Tang Tao Tian Wang Wei Wong Wu Xia Xiao Xie Xiong Xu Xue Yan Yang Yao Ye Yin Yu Zeng "
    "Zhang Zhao Zheng Zhong Zhou Zhu Zou"
)
_LIST_NUMBER = _compile(r"[\n\x00][\ \t]*[1-9]\d{0,2}\.\Z")
_LISTED = _compile(
    rf"(?!14[0-4])\d{{11}}(?:[\ \t,:(]|，|：|（){{0,3}} (?:[\xe4-\xe9] | (?-i:{_NAMES.replace(' ', '|')})\b)"
)
_DATE = re.compile(rb"\+?(?:19|20)\d\d-?[01]\d-?[0-3]\d(?!\d)")
_ID = re.compile(rb"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]")
_CARD = re.compile(rb"3[47]\d{13}|(?:4\d|5[1-5]|2[2-7]|35|6[05])\d{14}|(?:62\d\d|955\d|4367)\d{12,15}")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789Xx"))
_FEWEST_DIGITS, _FEWEST_UNANNOUNCED = 7, 9
_LONGEST_GAP = 5  # bytes, as in a dash between spaces
_CONTEXT = 32  # bytes


def find_numbers(draft: Draft) -> Iterator[Edit]:
    text, done = draft.text, 0
    for start, stop, digits in _digit_runs(draft):
        at = max(start - 4, done)  # a bracket and a plus may come first, and an X last
        while digits >= _FEWEST_UNANNOUNCED and (number := _NUMBER.search(text, at, stop + 1)):
            at = number.start() + 1
            if edit := _judge(number, done):
                yield edit
                at = done = edit[1]
        if done <= start and (edit := _announced_phone(text, start)):
            yield edit
            done = edit[1]


def _announced_phone(text: bytes, start: int) -> Edit | None:
    number = _ANNOUNCED.match(text, start - 1) or _ANNOUNCED.match(text, start)
    if not number or not _BEFORE_PHONE.search(text, max(start - _CONTEXT, 0), start):
        return None
    return None if _JOINED_AFTER.match(text, number.end()) else (*number.span(), PHONE)


def _digit_runs(draft: Draft) -> Iterator[tuple[int, int, int]]:
    """Stretches of seven digits or more with nothing but short separators between them, and their digits."""
    digits = draft.find_digits()
    gaps = np.flatnonzero(np.diff(digits) > 1)
    left, right = digits[gaps], digits[gaps + 1]
    joined = (right - left <= _LONGEST_GAP + 1) & among(draft.data[left + 1], b" -.()\xe2\xef")
    joined &= among(draft.data[right - 1], b" -.()\x88\x89\x8d\x90\x91\x93\x94")
    wide = np.flatnonzero(joined & (right - left > 3))
    joined[wide] = draft.document_of(left[wide]) == draft.document_of(right[wide])
    bounds = np.concatenate([[0], gaps[~joined] + 1, [len(digits)]])
    long = np.flatnonzero(np.diff(bounds) >= _FEWEST_DIGITS)
    first, end = bounds[long], bounds[long + 1]
    return zip(digits[first].tolist(), (digits[end - 1] + 1).tolist(), (end - first).tolist(), strict=True)


def _judge(number: re.Match[bytes], done: int) -> Edit | None:
    """`done` is where the last masked number ends."""
    text, (start, stop) = number.string, number.span()
    before = text[max(start - _CONTEXT, 0) : start]
    digits = number[0].translate(None, _NOT_DIGITS).upper()
    if number["long"]:
        mark = ID if _is_id(digits) else CARD if _is_card(digits) else None
        if not mark and number["sixteen"] and _is_card(digits[:16]):  # an expiry date or a code follows
            mark, stop = CARD, number.end("sixteen")
        if _OLD_ID.fullmatch(digits) and _BEFORE_ID.search(before):  # it has no check digit
            mark = ID
        is_unionpay = digits.startswith(b"62") and len(digits) == 16
        if mark == CARD and not is_unionpay and _IN_NAME.search(text, max(start - 4 * _CONTEXT, 0), start):
            return None
    else:
        mark = PHONE if number["phone"] or _is_international(number[0], digits, before) else None
    if not mark or _JOINED_AFTER.match(text, stop):
        return None
    if _JOINED_BEFORE.search(before):
        is_listed = _LIST_NUMBER.search(before) and _LISTED.match(text, start)
        if start != done + 1 and not is_listed:
            return None
    if mark != ID and _UNIT.match(text, stop) and not _BEFORE_PHONE.search(before):
        return None
    if mark != ID and _BEFORE_OTHER.search(before):
        return None
    hashes = _HASH.finditer(text, max(start - 128, 0), stop + 129)
    return None if any(found.start() <= start < found.end() for found in hashes) else (start, stop, mark)


def _is_international(written: bytes, digits: bytes, before: bytes) -> bool:
    """Not a sum, a signed amount, a decimal or a date in a diff."""
    if before[-1:].isdigit() or written.count(b".") == 1 or digits.endswith(b"000000") or _DATE.match(written):
        return False
    return len(digits) >= (11 if written[1:].isdigit() else 9)


def _is_id(digits: bytes) -> bool:
    """A province, a date of birth and the check digit of GB 11643."""
    if not _ID.fullmatch(digits):
        return False
    return sum(b"0123456789X".index(digit) << place for place, digit in enumerate(reversed(digits))) % 11 == 1


def _is_card(digits: bytes) -> bool:
    """An issuer's prefix and length, and Luhn's check digit."""
    if not _CARD.fullmatch(digits):
        return False
    doubled = digits[-2::-2].translate(bytes.maketrans(b"0123456789", b"0246813579"))
    return sum(digit - ord("0") for digit in digits[::-2] + doubled) % 10 == 0
