"""Masks personal data, in prose and code alike."""

import re
import unicodedata
from collections.abc import Collection, Iterator

import numpy as np

from mindsieve.clean.draft import DIGITS, LETTERS, Draft, Edit, among
from mindsieve.clean.emails import find_emails
from mindsieve.clean.markup import ENTITY, decode_entity
from mindsieve.clean.numbers import CARD, ID, PHONE, find_numbers
from mindsieve.config.clean import PersonalData

_MARKS = {"email": b"<EMAIL>", "phone": PHONE, "id": ID, "card": CARD}
_PLAIN = LETTERS + DIGITS + b"_.@%+-() "
_WIDE_ENDS = b"\x8b\x8d\x8e\xa0\xbf" + bytes([*range(0x90, 0x9A), *range(0xA1, 0xBB)])  # ＋－．＠＿, digits, capitals
_WIDE = rb"\xef\xbc[%b]|\xef\xbd[\x81-\x9a]" % _WIDE_ENDS
_DISGUISED = re.compile(
    rb"(?:%b|%b)(?:[\w.@%%+()-]++|%b|%b| (?=\d|&#|\xef\xbc[\x90-\x99]))*+" % (ENTITY, _WIDE, ENTITY, _WIDE)
)
_ENTITY = re.compile(ENTITY)
_INVISIBLE = re.compile("[\0-\x1f\xad\u200b-\u200f\u2060\ufeff]")


def mask_personal_data(draft: Draft, kinds: Collection[PersonalData]) -> tuple[Draft, np.ndarray]:
    """The masked draft, and how many marks each document got."""
    marks = {_MARKS[kind] for kind in kinds}
    if not marks:
        return draft, draft.totals([])
    return _mask(draft.edited(list(_unveil(draft, marks))), marks)


def mask_message(text: str) -> str:
    """An error, a note or a log line, with every kind of personal data masked and nothing else changed."""
    draft, _ = mask_personal_data(Draft(b"\0%b\0" % text.encode(errors="backslashreplace")), list(_MARKS))
    return draft.text[1:-1].decode()


def _mask(draft: Draft, marks: set[bytes]) -> tuple[Draft, np.ndarray]:
    masked = draft.totals([])
    for find in (find_emails, find_numbers):  # in this order, as an address may start with a phone number
        edits = [edit for edit in find(draft) if edit[2] in marks]
        masked += draft.totals([start for start, _, _ in edits])
        draft = draft.edited(edits)
    return draft, masked


def _unveil(draft: Draft, marks: set[bytes]) -> Iterator[Edit]:
    """Spells out the words that hide personal data behind entities or full-width forms, which earlier steps left."""
    wide = draft.find(b"\xef")
    second, third = draft.at(wide + 1), draft.at(wide + 2)
    wide = wide[(second == 0xBD) | ((second == 0xBC) & among(third, _WIDE_ENDS))]
    text, done = draft.text, 0
    words: list[Edit] = []
    for place in np.sort(np.concatenate([draft.find(b"&"), wide])).tolist():
        if place >= done and (rest := _DISGUISED.match(text, place)):
            lead = text[max(place - 128, done) : place]
            start, done = place - len(lead) + len(lead.rstrip(_PLAIN)), rest.end()
            if done - start >= 8:
                word = unicodedata.normalize("NFKC", _ENTITY.sub(decode_entity, text[start:done]).decode())
                words.append((start, done, _INVISIBLE.sub("", word).encode()))
    if words:
        _, masked = _mask(Draft(b"\0%b\0" % b"\0".join(word for _, _, word in words)), marks)
        yield from (words[index] for index in np.flatnonzero(masked))
