"""Recognises digits that are not personal data: an amount, a constant, a date or a piece of an identifier."""

import re

from mindsieve.text.draft import pattern

HANZI = r"[\xe4-\xe9][\x80-\xbf]{2}"


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_UNITS = _any_of(r"""人民币 人民幣 美元 美金 港元 港币 港幣 欧元 歐元 日元 日圓 英镑 英鎊 台币 台幣 新台幣 韩元
    字节 公里 千米 光年 平方 立方 千瓦 千克 公斤 毫秒 像素 人次 用户 用戶
    多(?:元|人|个|年) 余(?:元|人|个|年) 万元 亿元 块钱 % ％""")
_LATIN_UNITS = _any_of(r"""bytes bits [kmgt]i?b [kmg]?hz mah km kg ms ns rmb cny usd eur gbp hkd yuan dollars euros
    pounds shares years seconds times people users subscribers customers units items rows records tokens parameters
    iterations steps views downloads tons tonnes""")
# These also start names and places, such as 元氏县 and 台北, so they are units only where a word ends.
_SHORT_UNITS = _any_of("元 圆 圓 块 股 年 人 个 個 次 台 部 吨 噸 米 克 条 條 件 份 倍 秒 位 名 户 亿 億")
_AFTER_UNIT = _any_of("的 整 左右 以 之 前 后 後 多 人民 和 或 至 到 及 了 不等 价位")
_UNIT = pattern(rf"""
    \ ?(?: {_UNITS} | {_LATIN_UNITS}\b | {_SHORT_UNITS} (?:(?!{HANZI})|{_AFTER_UNIT}) )
  | (?: 元(?!旦|月|宵|(?:{HANZI}){{1,2}}{_any_of("县 縣 区 區 镇 鎮 村 路 街")}|朗) | 股(?!票|市) | 吨 | 噸 )""")
_CURRENCY = pattern(r"(?: [$] | ¥ | ￥ | € | £ | (?:\b(?:rmb|cny|usd|eur|hkd)|人民币|人民幣)\ ? )\Z")
# `to = 13912345678` names a person, and `x = 13912345678` does not.
_PERSON = r"(?:user|account|contact|customer|owner|login|caller|sender|receiver|recipient|\bto|\bfrom|num|\bid)"
_ASSIGNED = pattern(r"[\w)\]}]\ {1,8}(?:[-+*/%:<>=!]?=|[<>*^%]|<<|>>|×|÷|≈)\ {1,8}-?\Z")
_ASSIGNED_TO_PERSON = pattern(rf"{_PERSON}\w*\ +\S+\ +\Z")
_COMPUTED = pattern(r"""(?: \d(?:\^|\*\*?|×|÷)\{?\d+\}?= | \d!= | \d(?:\^|\*|×|÷) | \d\ \+\  | (?:\b|_)(?:max|min)\w*=
                          | (?<![\w?&;])[a-z]= | \breturn\ | \d{3},\ \d{3,},\ (?:and\ )? )\Z""")
_OPERAND = pattern(r"\ ?(?:[*^=]|×|÷|<<|>>)\ ?\d | \ [+/]\ \d{1,6}(?![\d-]) | (?-i:U?LL?|n|[ui]64)\b")
_DOI = pattern(r"\b10\.\d{4,9}(?:/|%2f)[\w.()/-]*\Z")
_JOINED_BEFORE = pattern(r"(?:\d\.|\d[a-z]{1,8}|\b0x)\Z")
_JOINED_AFTER = pattern(r"\.\d{1,6}(?!\d)|[a-f]{1,8}\d")
_HASH = pattern(r"""(?<![a-z0-9])
    (?: [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | (?=\d*+[a-f])(?:[0-9a-f]{4}){4,32} ) (?![a-z0-9])""")
# A list's number, then a mobile number, and Chinese or a name.
# Any capitalised word would not do for a name, since units and a table's labels follow decimals in the same way.
_NAMES = _any_of("""Mr Mrs Ms Miss Dr Bai Cai Cao Chan Chang Chen Cheng Cui Dai Deng Ding Dong Du Duan Fang Feng Fu Gao
    Gong Gu Guo Han Hao Hou Hu Huang Jia Jiang Jin Kong Lai Lee Lei Li Liang Liao Lin Liu Lu Luo Lv Mao Meng Peng Qian
    Qin Qiu Ren Shao Shen Shi Song Su Tang Tao Tian Wang Wei Wong Wu Xia Xiao Xie Xiong Xu Xue Yan Yang Yao Ye Yin Yu
    Zeng Zhang Zhao Zheng Zhong Zhou Zhu Zou""")
_LIST_NUMBER = pattern(r"[\n\x00][\ \t]*[1-9]\d{0,2}\.\Z")
_LISTED = pattern(rf"\d{{11}}(?:[\ \t,:(]|，|：|（){{0,3}} (?:[\xe4-\xe9] | (?-i:{_NAMES})\b)")
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
DATE = pattern(rf"""(?: (?:19|20)\d\d (?: {_MONTH}{_DAY} | [-./][01]?\d[-./][0-3]?\d )
                      | [0-3]?\d[-./][0-3]?\d[-./](?:19|20)\d\d ) (?!\d)""")
_YEARS = re.compile(rb"(?:(?:1[89]|20)\d\d[ /-]{0,3}){2,}")
_CONTEXT = 32  # bytes


def preceded_by(words: re.Pattern[bytes], text: bytes, at: int, reach: int = _CONTEXT) -> bool:
    return bool(words.search(text, max(at - reach, 0), at))


def is_amount(text: bytes, start: int, stop: int) -> bool:
    return bool(_UNIT.match(text, stop)) or preceded_by(_CURRENCY, text, start, 10)


def is_arithmetic(text: bytes, start: int, stop: int) -> bool:
    """Whether the number is an operand, a result, a constant in code, or a term of a series."""
    if preceded_by(_ASSIGNED, text, start):
        return not preceded_by(_ASSIGNED_TO_PERSON, text, start)
    return bool(_OPERAND.match(text, stop)) or preceded_by(_COMPUTED, text, start)


def is_round(number: int) -> bool:
    """Whether it is round in decimal or binary, as sizes and limits are. One in 20,000 phone numbers is too."""
    return number % 10**5 == 0 or number % 10**7 == 10**7 - 1 or (number + 1) % 2**16 <= 2


def is_series(written: bytes) -> bool:
    """Whether it is years, a range of prices or the sizes of layers: `2019 2020`, `1000-2000`, `256-512-1024`."""
    groups = re.findall(rb"\d+", written)
    if len(groups) < 2 or any(group.startswith(b"0") for group in groups):
        return False
    sizes = list(map(int, groups))
    is_round_each = all(size % 50 == 0 or size % 16 == 0 or size % 100 == 99 for size in sizes)
    return bool(_YEARS.fullmatch(written)) or (is_round_each and (len(sizes) > 2 or sizes[0] < sizes[1]))


def continues_name(text: bytes, start: int) -> bool:
    """Whether a decimal, an identifier or a DOI starts before the digits."""
    if preceded_by(_JOINED_BEFORE, text, start, 10):
        return not (preceded_by(_LIST_NUMBER, text, start) and _LISTED.match(text, start))
    return preceded_by(_DOI, text, start, 2 * _CONTEXT)


def runs_on(text: bytes, start: int, stop: int) -> bool:
    """Whether the digits are the start of a decimal or an identifier, or lie in a hash."""
    if _JOINED_AFTER.match(text, stop):
        return True
    if not any(byte in b"-abcdefABCDEF" for byte in (text[start - 1], text[stop])):
        return False
    return any(found.start() <= start < found.end() for found in _HASH.finditer(text, max(start - 128, 0), stop + 129))
