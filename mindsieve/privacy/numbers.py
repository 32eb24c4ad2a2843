"""Finds phone numbers, ID numbers, QQ numbers and bank cards: by their form, after a cue, or next in a list."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.privacy import check_digits, phones
from mindsieve.privacy.cues import CELL_BORDERS, Columns, Cue, CueKind, cue_before, may_follow_account_cue, may_have_cue
from mindsieve.privacy.false_positives import DATE, continues_name, is_amount, preceded_by, runs_on
from mindsieve.privacy.phones import GAP, PHONE
from mindsieve.text.draft import DIGITS, LETTERS, TAB, Draft, Edit, among, pattern

ID, CARD = b"<ID>", b"<CARD>"

_LONG = r"""\d{17}x | \d{15,18} | (?=62|955|4367)\d{19} | \d{6}~\d{8}~\d{3}[\dx] | \d{6}~\d{4}~\d{4}~\d{3}[\dx]
          | 3\d{3}~\d{6}~\d{5} | (?P<sixteen>[2-69]\d{3}(?:~\d{4}){3})(?:~\d{1,3})?""".replace("~", GAP)
_NUMBER = pattern(rf"(?<!\d) (?=[\d+(\xef]) (?: (?P<long>{_LONG}) | {phones.FORMS} ) (?!\d)")
_LETTERED_ID = pattern(r"""(?<![a-z0-9]) [a-z]{1,2}
    (?: \d{6} \ ?(?P<bracket>\(|（)[\da](?:\)|）) | (?:\d{6}-?[\da] | \d{8,9}) (?![a-z0-9]) )""")
_QQ = re.compile(rb"[1-9]\d{4,11}+(?![\d@]|\.\d)|[1-9]\d{2,3}(?:-\d{3,4}){2}(?!\d)")
# One number in ten passes Luhn's check by chance.
_IN_NAME = pattern(r"(?:\w(?<!card)(?:_|-)|(?<!card\ )\bid:\ (?![!-}]*card)[!-}]*)\Z")
_LIST_GAP = pattern(r"""(?: \ ?(?:\(|（) [^\0\n\d()]{1,15}? (?:\)|）) )? ["']?
    (?: \ {0,4} (?: [-,;/&\n.] | 、|，|；|／|或者|或|和|及|与|與 | or | and )\ {0,4} | \ {1,8} ) ["']?""")
_OPENING = pattern(r"(?:(?:\(|（)\+?|\+\ ?)\Z")
_FLOAT_END = re.compile(rb"\.00?(?![\d.]\d|\d)")  # a spreadsheet took the number for a float
# Most runs are dates, with an hour after them, or years, decimals and addresses.
_ORDINARY = re.compile(
    rb"(?:19|20)\d\d([-./])\d\d?\1\d\d?(?: \d\d?)?|1\d{3}(?:-|\xe2\x80\x93)[12]\d{3}"
    rb"|\d\.\d{1,9}|(?:\d{1,3}\.){3}\d{1,3}"
)
_SPEED = pattern(r"[\0\n] [\t\ -~]* (?<![?&])[vw]x\ *=\ *\Z")  # in a line of code
_DIGIT = re.compile(rb"\d")
_AREA_CODE = pattern(r"\d{1,5}\ ?(?:\)|）)")
_ENDS_RUN = b"\0\n" + CELL_BORDERS + LETTERS + bytes(range(0xE4, 0xEA))
_NOT_ALPHANUMERIC = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_FEWEST_DIGITS, _FEWEST_IN_GROUPS, _FEWEST_WITHOUT_CUE = 5, 7, 9
_LONGEST_LIST_GAP, _LONGEST_LETTERED = 40, 11  # bytes
_LONGEST_GAP = 7  # bytes, as in a dash between spaces


def find_numbers(draft: Draft) -> Iterator[Edit]:
    text, reader = draft.text, _Reader(draft.text)
    starts, stops, has_form = _digit_runs(draft)
    has_cue = may_have_cue(draft, starts, stops)
    short = np.flatnonzero(has_cue & (stops - starts < _FEWEST_IN_GROUPS))  # only a QQ number is so short
    opens_cell = (draft.at(starts[short] - 1) == ord("|")) | (draft.at(starts[short] - 2) == ord("|"))
    has_cue[short] = opens_cell | may_follow_account_cue(draft, starts[short])
    has_letter = among(draft.at(starts - 1), LETTERS) & (stops - starts <= _LONGEST_LETTERED)
    has_letter &= ~(among(draft.at(starts - 2), LETTERS + DIGITS) & among(draft.at(starts - 3), LETTERS + DIGITS))
    runs = (column.tolist() for column in (starts, stops, has_form, has_cue, has_letter))
    for start, stop, formed, cued, lettered in zip(*runs, strict=True):
        if lettered:
            yield from reader.lettered_id(start)
        if formed and not _ORDINARY.fullmatch(text, start, stop):
            yield from reader.by_form(start, stop)
        if (cued or start - reader.done < _LONGEST_LIST_GAP) and not _ORDINARY.fullmatch(text, start, stop):
            yield from reader.by_cue(start, stop)


def _digit_runs(draft: Draft) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts and stops of runs of digits with only short separators, and which are long enough to need no cue."""
    digits = draft.find_digits()
    gaps = np.flatnonzero(np.diff(digits) > 1)
    left, right = digits[gaps], digits[gaps + 1]
    after = draft.data[left + 1]
    joined = (right - left <= _LONGEST_GAP + 1) & among(after, b" -./()\xc2\xe2\xef")
    joined &= among(draft.data[right - 1], b" -./()\x88\x89\x8d\x90\x91\x93\x94\xb7")
    for offset in range(2, _LONGEST_GAP):  # no word, and no end of a cell or a document, lies between them
        wide = np.flatnonzero(joined & (right - left > offset + 1))
        joined[wide] = ~among(draft.data[left[wide] + offset], _ENDS_RUN)
    tabs = np.flatnonzero(after == TAB)  # they join only groups of three, four and four digits
    tabs = tabs[tabs + 1 < len(gaps)]
    tabs = tabs[(draft.at(left[tabs] + 6) == TAB) & (right[tabs + 1] == left[tabs] + 7)]
    tabs = tabs[(draft.at(left[tabs] - 2) == ord("1")) & ~among(draft.at(left[tabs] - 3), DIGITS + b"\t\n")]
    joined[tabs] = joined[tabs + 1] = True
    bounds = np.concatenate([[0], gaps[~joined] + 1, [len(digits)]])
    long = np.flatnonzero(np.diff(bounds) >= _FEWEST_DIGITS)
    first, end = bounds[long], bounds[long + 1]
    starts, stops, counts = digits[first], digits[end - 1] + 1, end - first
    chosen = (counts >= _FEWEST_IN_GROUPS) | (digits[first + _FEWEST_DIGITS - 1] - starts < _FEWEST_DIGITS)
    has_form = counts >= _FEWEST_WITHOUT_CUE
    return starts[chosen], stops[chosen], has_form[chosen]


class _Reader:
    """Reads the runs of digits in order, since a cue goes on to the next number in a list."""

    def __init__(self, text: bytes) -> None:
        self.text, self.columns = text, Columns(text)
        self.done = 0  # where the last masked number ends
        self.list_cue: Cue | None = None

    def by_form(self, start: int, stop: int) -> Iterator[Edit]:
        """The numbers in a run of digits that are recognised by their form."""
        at = max(start - 5, self.done)  # a bracket and a plus may come first, and an X last
        while stop - at >= _FEWEST_WITHOUT_CUE and (number := _NUMBER.search(self.text, at, stop + 1)):
            at = number.start() + 1
            if edit := self._mask_of(number):
                yield from self.by_cue(start, number.start())
                yield self._taken(edit, self._cue(*number.span()))
                at = self.done

    def _cue(self, start: int, stop: int) -> Cue | None:
        if cue := self.columns.cue_above(start, self._past_float_end(stop)) or cue_before(self.text, start):
            return cue
        if not self.list_cue or not (gap := _LIST_GAP.fullmatch(self.text, self.done, start)):
            return None
        border = self.list_cue.border
        return None if border and (border in gap[0] or b"\n" in gap[0]) else self.list_cue

    def _taken(self, edit: Edit, cue: Cue | None) -> Edit:
        start, self.done, mark = edit
        if cue and cue.kind in (CueKind.QQ, CueKind.IDENTITY):
            self.list_cue = cue
        else:  # a local number may follow one with an area code
            goes_on = mark == PHONE and (phones.is_phone_cue(cue) or self.text[start] in b"0(+\xef")
            self.list_cue = Cue(CueKind.MAYBE_PHONE, False, cue.border if cue else b"") if goes_on else None
        return edit

    def _mask_of(self, number: re.Match[bytes]) -> Edit | None:
        text, start = self.text, number.start()
        cue = self._cue(*number.span())
        if number["long"]:
            stop, mark = _id_or_card(number, cue)
        else:
            stop, mark = phones.end_of_form(number, cue), PHONE
        if not stop or (mark != ID and cue and cue.kind is CueKind.SOMETHING_ELSE and text[start] not in b"(+"):
            return None
        stop = self._past_float_end(stop)
        if runs_on(text, start, stop) or (start != self.done + 1 and continues_name(text, start)):
            return None
        return start, stop, mark

    def lettered_id(self, digits: int) -> Iterator[Edit]:
        """The ID number of Taiwan or Hong Kong whose digits start here, if there is one."""
        text = self.text
        if not (found := _LETTERED_ID.match(text, digits - 1) or _LETTERED_ID.match(text, digits - 2)):
            return
        number, cue = found[0].translate(None, _NOT_ALPHANUMERIC), self._cue(*found.span())
        if cue and cue.kind is CueKind.IDENTITY:
            is_id = check_digits.has_id_form(number.upper())
        elif (cue and cue.kind is CueKind.SOMETHING_ELSE) or text[found.start() - 1] in b"_/":
            is_id = False
        else:
            is_id = check_digits.is_hong_kong_id(number) if found["bracket"] else check_digits.is_taiwan_id(number)
        if is_id:
            yield self._taken((*found.span(), ID), cue)

    def by_cue(self, start: int, limit: int) -> Iterator[Edit]:
        """The numbers before `limit` that are recognised only by their cue."""
        text = self.text
        while digit := _DIGIT.search(text, max(start, self.done), limit):
            start = digit.start()
            opening = _OPENING.search(text, max(start - 4, self.done), start)
            if opening and (b"+" in opening[0] or _AREA_CODE.match(text, start, limit)):
                start = opening.start()
            if not (cue := self._cue(start, limit)):
                return
            if phones.is_phone_cue(cue):
                stop, mark = phones.end_after_cue(text, start, limit, cue), PHONE
            elif cue.kind in (CueKind.QQ, CueKind.WECHAT):
                stop, mark = _end_of_account(text, start, cue), ID
            else:
                return
            if not stop or runs_on(text, start, stop := self._past_float_end(stop)):
                return
            yield self._taken((start, stop, mark), cue)

    def _past_float_end(self, stop: int) -> int:
        return end.end() if (end := _FLOAT_END.match(self.text, stop)) else stop


def _id_or_card(number: re.Match[bytes], cue: Cue | None) -> tuple[int | None, bytes]:
    """The end and the mark of an ID number or a bank card. The end is None if it is neither."""
    text, (start, stop) = number.string, number.span()
    digits = number[0].translate(None, _NOT_ALPHANUMERIC).upper()
    if check_digits.is_mainland_id(digits) or (
        cue and cue.kind is CueKind.IDENTITY and check_digits.has_id_form(digits)
    ):
        return stop, ID
    if not check_digits.is_card(digits):
        if not (number["sixteen"] and check_digits.is_card(digits := digits[:16])):
            return None, CARD
        stop = number.end("sixteen")  # an expiry date or a code follows
    is_unionpay = digits.startswith(b"62") and len(digits) == 16
    if is_amount(text, start, stop) or (not is_unionpay and preceded_by(_IN_NAME, text, start, 128)):
        return None, CARD
    return stop, CARD


def _end_of_account(text: bytes, start: int, cue: Cue) -> int | None:
    """The end of a QQ number, which can be a WeChat id. Without a colon, `微信10000元` and `QQ 20160119` are not."""
    if not (found := _QQ.match(text, start)) or is_amount(text, *found.span()):
        return None
    if cue.kind is CueKind.WECHAT and preceded_by(_SPEED, text, start, 200):
        return None
    if not cue.is_label and (DATE.match(text, start) or (found[0].isdigit() and int(found[0]) % 1000 == 0)):
        return None
    return found.end()
