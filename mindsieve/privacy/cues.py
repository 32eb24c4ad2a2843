"""Reads cues, the words that say what a value is: `电 话：`, `**Phone:**`, `"order_id":` or a heading."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from mindsieve.text.draft import DIGITS, Draft, among, pattern


class CueKind(Enum):
    PHONE = auto()
    MAYBE_PHONE = auto()  # the word has other uses, as in "mobile sales" and "call twice"
    IDENTITY = auto()
    QQ = auto()
    WECHAT = auto()
    SOMETHING_ELSE = auto()
    NUMBER = auto()  # stands between a cue and its value, as a colon does
    NOTHING = auto()  # may stand there too


class Cue(NamedTuple):
    kind: CueKind
    is_label: bool  # a colon, a word such as "number" or a table ties it to the value
    border: bytes = b""  # between the cells, if it is a column's heading


# An underscore is a space, a hyphen, an underscore or nothing. Hanzi may be spaced out.
_WORDS = {
    CueKind.PHONE: """电话 電話 传真 傳真 热线 熱線 专线 專線 座机 座機 固话 固話 市话 市話 总机 總機 直拨 直撥 直線
        致电 致電 来电 來電 电联 電聯 电洽 電洽 洽詢 拨打 撥打 请拨 請撥 小灵通 手提 携帯 联系方式 聯系方式 聯繫方式
        聯係方式 联络方式 聯絡方式 連絡方式 tel tel. telephone telephones tel_no. mob mob. fax fax. telefax hotline
        helpline landline whats_app msisdn telefon telefono teléfono telefone téléphone tél tél. тел тел. Тел Тел.
        телефон Телефон факс Факс 전화 전화번호 thoại ĐT ☎ ☎️ 📞 📱""",
    CueKind.MAYBE_PHONE: """手机 手機 行動 联系 聯系 聯繫 联络 聯絡 連絡 联系人 聯系人 聯絡人 订座 訂座
        訂位 先生 女士 小姐 老师 老師
        phone phones ph ph. mobile mobiles cell cell_phone mobile_phone call calling dial ring_me contact sms
        text_me text_us reach_me reach_us reached_at reached_on toll_free""",
    CueKind.IDENTITY: """身份证 身份證 身分證 身份证件 证件 證件 居留證 統一證 公民身份 hkid id_card identity_card
        id_number id_no national_id""",
    CueKind.QQ: "qq q_q qq_id 扣扣 q群 q号 q號 加q 客服q 群号 群號 qq邮箱 qq郵箱",
    CueKind.WECHAT: "微信 薇信 威信 v信 微信id we_chat we_chat_id weixin weixin_id 加微 加v vx wx",
    CueKind.SOMETHING_ELSE: """单号 單號 订单 訂單 编号 編號 流水号 序列号 型号 型號 货号 貨號 时间戳 金额 金額 总额
        總額 总计 合计 共计 高达 售价 人口 数量 數量 大小 市值 order order_id invoice invoice_id tracking tracking_id
        isbn sku pmid serial timestamp size bytes length offset count total sum amount population seed limit""",
    CueKind.NUMBER: "号码 號碼 号 號 字號 番号 账号 帐号 帳號 number numbers num no no. nr nr.",
    CueKind.NOTHING: """是 为 為 係 群 我 我们 我們 在线 咨询 諮詢 客服 交流 办公 辦公 同号 is at on of us me him her
        home work office main""",
}
_SPACE = ["\u3000", "\xa0", " "]
_COLONS = [*":=：", "﹕", "︰"]
_TAGS = ["a", "b", "br", "dd", "div", "dt", "em", "font", "i", "label", "p", "span", "strong", "td", "th"]
_MARKS = [*"\t\n*_\"'`()[]{|#/~>（）【】〔〕「」“”—－-", "\\n", "\\t", '\\"', "&nbsp;", "..", "…"]


def _backwards(marks: list[str]) -> bytes:
    return b"|".join(re.escape(mark.encode()[::-1]) for mark in marks)


# Read backwards from the value: tags, marks, and the digit of `电话2：`.
_GAP = re.compile(
    rb"(?:>(?:[^<>\0]{0,40} |/)?(?:%b)/?<|(?P<colon>%b)(?:\d(?!\d))?|%b)*"
    % (_backwards(_TAGS), _backwards(_COLONS), _backwards(['\\"', *_SPACE, *_MARKS]))
)
_LONGEST_GAP, _LONGEST_WORD = 64, 32  # bytes
_PLAIN_GAP, _QUICK_BYTES = b" \n:=*_\"'`()[]{#/~+-", 8
_MOST_WORDS = 5
CELL_BORDERS = b"|,\t;"
_LONGEST_ROW, _LONGEST_PADDING = 2000, 32  # bytes
_ROW = re.compile(rb"[^\0\n]{0,%d}+(?=[\0\n])" % _LONGEST_ROW)
_REST_OF_HEADING = re.compile(rb"[^\0\n|,\t;]{0,16}+(?:(?P<border>[|,\t;])|\n)")
_QUOTED_CELL = re.compile(rb'(?<![^,;\t ])"(?:[^"]|"")*+"(?![^,;\t ])')


def may_have_cue(draft: Draft, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A quick test that rules out most values: those that follow a word that is no cue, and that open no table cell."""
    before = draft.at(starts[:, None] - np.arange(1, _QUICK_BYTES + 1))
    is_gap = among(before, _PLAIN_GAP)
    gap = is_gap.argmin(1)
    last, second, third = (draft.at(starts - gap - back) for back in (1, 2, 3))
    likely = is_gap.all(1) | _endings(*CueKind)[second, last] | among(last, b">,;\t|\\") | (second == ord("\\"))
    likely |= among(third, b"\xe2\xe3\xef") | (second == 0xC2) | ((last == ord(".")) & (second == ord(".")))
    likely |= among(last, DIGITS) & (gap > 0) & ~among(second, DIGITS + b" .:")
    opens_row = (before[:, 0] == 0x0A) | (before[:, 1] == 0x0A)
    return likely | (opens_row & (among(draft.at(stops), CELL_BORDERS + b'"') | (draft.at(stops + 1) == ord("|"))))


def may_follow_account_cue(draft: Draft, starts: np.ndarray) -> np.ndarray:
    """Whether the end of a word for QQ or WeChat lies shortly before each."""
    before = draft.at(starts[:, None] - np.arange(_LONGEST_WORD, 0, -1))
    return _endings(CueKind.QQ, CueKind.WECHAT)[before[:, :-1], before[:, 1:]].any(1)


@cache
def _endings(*kinds: CueKind) -> np.ndarray:
    """For each two bytes, whether a word of these kinds ends in them."""
    table = np.zeros((256, 256), bool)
    for ending, words in _BY_ENDING.items():
        for first, last in (
            (ending, ending.title(), ending.title().swapcase(), ending.upper()) if words.keys() & kinds else ()
        ):
            table[first, last] = True
    return table


def cue_before(text: bytes, at: int) -> Cue | None:
    """The cue of the value that starts at `at`, if it has one."""
    is_label = False
    for _ in range(_MOST_WORDS):
        gap = _GAP.match(text[max(at - _LONGEST_GAP, 0) : at][::-1])
        assert gap
        at -= gap.end()
        ending = text[at - 2 : at].lower()
        if ending not in _BY_ENDING or (b"\n" in gap[0] and b"|" in gap[0]):  # a row's last cell names nothing
            return None
        squeezed, words = _words_ending(ending)
        earliest = max(at - _LONGEST_WORD, 0)
        if not _squeezed(text[earliest:at]).endswith(squeezed) or not (word := words.search(text, earliest, at)):
            return None
        if text.startswith(b"<PHONE>", word.start() - 1):  # a mark, in text that was masked before
            return None
        kind = CueKind[str(word.lastgroup)]
        is_label |= bool(gap["colon"]) or kind is CueKind.NUMBER
        if kind not in (CueKind.NUMBER, CueKind.NOTHING):
            return Cue(kind, is_label)
        at = word.start()
    return None


def _by_ending() -> dict[bytes, dict[CueKind, list[str]]]:
    """The words by their last two bytes, which are enough to show that most numbers follow no cue."""
    found: dict[bytes, dict[CueKind, list[str]]] = defaultdict(lambda: defaultdict(list))
    for kind, words in _WORDS.items():
        for word in words.split():
            for spaced in {word.replace("_", " "), word.replace("_", "")}:
                found[spaced.encode()[-2:].lower()][kind].append(word)
    return dict(found)


_BY_ENDING = _by_ending()


@cache
def _words_ending(ending: bytes) -> tuple[tuple[bytes, ...], re.Pattern[bytes]]:
    """The words without their spaces, for a quick look, and their exact pattern."""
    squeezed = tuple(_squeezed(word.encode()) for words in _BY_ENDING[ending].values() for word in words)
    groups = (f"(?P<{kind.name}>{'|'.join(map(_spelled, words))})" for kind, words in _BY_ENDING[ending].items())
    return squeezed, pattern(rf"(?:{'|'.join(groups)})\Z")


def _squeezed(text: bytes) -> bytes:
    return text.lower().translate(None, b" _-\xe3\x80\xc2\xa0")


def _spelled(word: str) -> str:
    """`userPhone` and `\\nPhone` end in a word, and `iPhone` and `hotel` do not."""
    if word[0].isascii():
        start = r"(?:(?<![a-z])|(?<=\\[nt])|(?-i:(?<=[a-z]{2})(?=[A-Z])))"
        return start + re.escape(word).replace("_", r"[\ _-]{0,4}")
    return f"(?:{'|'.join(map(re.escape, _SPACE))}){{0,6}}".join(map(re.escape, word))


def _cells(row: bytes, border: bytes) -> list[bytes]:
    """Splits a row into its cells. A border within quotes does not count."""
    if border != b"|" and b'"' in row:
        row = _QUOTED_CELL.sub(lambda cell: cell[0].replace(border, b" "), row)
    return row.split(border)


class Columns:
    """The headings of a text's tables. Ask in the text's order, and each row is read once."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._known: dict[bytes, tuple[int, int]] = {}  # for a border, where the last row and its heading row start

    def cue_above(self, start: int, stop: int) -> Cue | None:
        """What the heading says, if text[start:stop] opens a cell."""
        text = self._text
        left = text[max(start - _LONGEST_PADDING, 0) : start].rstrip(b' "+(')[-1:]
        right = text[stop : stop + _LONGEST_PADDING].lstrip(b' "')[:1]
        border = right if left in b"\0\n" else left
        if not border or border not in CELL_BORDERS:
            return None
        if not (row := self._row_start(start)) or (heading := self._heading_row(row, border)) == row:
            return None
        cells = _cells(text[heading : text.index(b"\n", heading)], border)
        column = len(_cells(text[row:start], border)) - 1
        cue = cue_before(b"\0%b:" % cells[column], len(cells[column]) + 2) if column < len(cells) else None
        return cue and cue._replace(border=border)

    def cells_below(self, at: int) -> Iterator[int]:
        """Where the cells of a column start, if `at` is near the end of its heading."""
        text = self._text
        if not (rest := _REST_OF_HEADING.match(text, at)) or not (heading := self._row_start(at)):
            return
        before = text[heading:at]
        border = rest["border"] or bytes(byte for byte in before if byte in CELL_BORDERS)[-1:]
        if not border or self._heading_row(heading, border) != heading or not (row := _ROW.match(text, heading)):
            return
        column = len(_cells(before, border)) - 1
        while text[row.end()] and (row := _ROW.match(text, row.end() + 1)) and border in row[0]:
            if column < len(cells := _cells(row[0], border)):
                yield row.start() + sum(map(len, cells[:column])) + column

    def headings_above(self, at: int) -> bytes:
        """What a text that starts at `at` lacks of its table: the heading rows, and the start of its own row."""
        text = self._text
        if not (row := self._row_start(at)):
            return b""
        line = text[row : at + _LONGEST_ROW].partition(b"\n")[0]
        headings = {self._heading_row(row, bytes([border])) for border in CELL_BORDERS if border in line} - {row}
        return b"".join(text[first : text.index(b"\n", first) + 1] for first in sorted(headings)) + text[row:at]

    def _heading_row(self, row: int, border: bytes) -> int:
        """The first of the unbroken rows that hold the border."""
        known_row, known_heading = self._known.get(border, (0, 0))
        first = row
        while first != known_row and self._text[first - 1]:
            above = self._row_start(first - 1)
            if not above or self._text.find(border, above, first) < 0:
                break
            first = above
        self._known[border] = row, known_heading if first == known_row else first
        return self._known[border][1]

    def _row_start(self, at: int) -> int:
        """Zero if the line is too long for a row."""
        earliest = max(at - _LONGEST_ROW, 0)
        line = self._text.rfind(b"\n", earliest, at)
        return max(line, self._text.rfind(b"\0", max(line, earliest), at)) + 1
