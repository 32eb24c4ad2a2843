"""Masks personal data, in prose and code alike. It needs no kernel, so commands that only read start fast."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import pairwise
from typing import get_args

import numpy as np

from mindsieve.config.personal_data import PersonalData
from mindsieve.heartbeat import still_working
from mindsieve.privacy.cues import Columns
from mindsieve.privacy.emails import EMAIL, find_emails
from mindsieve.privacy.ips import IP, find_ips
from mindsieve.privacy.numbers import CARD, ID, find_numbers
from mindsieve.privacy.obfuscation import Unescaped, obfuscated_words
from mindsieve.privacy.phones import PHONE
from mindsieve.privacy.secrets import SECRET, find_secrets
from mindsieve.privacy.wechat import find_wechat_ids
from mindsieve.text.draft import Draft, Edit, without_overlaps

_MARKS = {"email": EMAIL, "phone": PHONE, "id": ID, "card": CARD, "ip": IP, "secret": SECRET}
_BATCH_BYTES = 1 << 20
_WINDOW, _OVERLAP = 1 << 20, 1 << 15  # bytes; the overlap holds the longest private key
_LEAD = 48  # bytes


def mask_personal_data(draft: Draft, kinds: Collection[PersonalData]) -> tuple[Draft, np.ndarray]:
    """The masked draft, and how many marks each document got."""
    marks = {_MARKS[kind] for kind in kinds}
    if not marks:
        return draft, draft.totals([])
    draft, _ = _edited(draft, partial(_decoding_edits, marks=marks))
    return _edited(draft, partial(_masks, marks=marks))


def mask_strings(strings: Iterable[str], kinds: Collection[PersonalData]) -> list[str]:
    """The strings with their personal data masked, and nothing else changed."""
    # A draft cannot hold a zero byte, and UTF-8 never holds 0xFF.
    encoded = [string.encode(errors="backslashreplace").replace(b"\0", b"\xff") for string in strings]
    batch_of = np.cumsum([len(string) + 1 for string in encoded]) // _BATCH_BYTES
    starts = np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist()
    masked: list[bytes] = []
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        masked += mask_personal_data(Draft.of(encoded[start:stop]), kinds)[0].text[1:-1].split(b"\0")
    return [string.replace(b"\xff", b"\0").decode() for string in masked]


def mask_message(text: str) -> str:
    """An error, a note or a log line, with every kind of personal data masked and nothing else changed."""
    return mask_strings([text], get_args(PersonalData))[0]


def _edited(draft: Draft, find: Callable[[Draft], list[Edit]]) -> tuple[Draft, np.ndarray]:
    """Applies the edits that `find` gives, and counts them for each document.

    A long document is searched in overlapping windows, since a search can take 50 times its text in memory.
    """
    text, borders = draft.text, draft.borders
    long = np.flatnonzero(np.diff(borders) > _WINDOW).tolist()
    cuts = [cut for row in long for cut in range(borders[row] + _WINDOW, borders[row + 1], _WINDOW)]
    if not cuts:
        edits = find(draft)
        return draft.edited(edits), draft.totals([start for start, _, _ in edits])
    edited, done, counts = bytearray(), 0, draft.totals([])
    columns = Columns(text)
    for first, last in pairwise([0, *cuts, len(text)]):
        begin = max(first - _OVERLAP, 0)
        lead = columns.headings_above(begin)
        offset = begin - len(lead) - 1
        window = Draft(b"\0%b%b\0" % (lead, text[begin : last + _OVERLAP]), normalised=draft.normalised)
        starts = []
        for start, stop, replacement in find(window):
            if max(first, done) <= start + offset < last:
                edited += text[done : start + offset] + replacement
                done = stop + offset
                starts.append(start + offset)
        counts += draft.totals(starts)
        still_working()
    if not done:
        return draft, counts
    edited += memoryview(text)[done:]
    return Draft(bytes(edited), normalised=draft.normalised), counts


def _decoding_edits(draft: Draft, marks: set[bytes]) -> list[Edit]:
    """Decodes the obfuscated words that hold personal data. Each is searched with the text before it, for its cue."""
    if not (words := obfuscated_words(draft)):
        return []
    leads = [draft.text[max(start - _LEAD, 0) : start].rpartition(b"\0")[2] for start, _, _ in words]
    spelled = Draft.of(lead + word for lead, (_, _, word) in zip(leads, words, strict=True))
    found = _masks(spelled, marks)
    rows = spelled.document_of([start for start, _, _ in found]).tolist()
    # A secret that starts with the word or before it is found as it is written.
    with_data = {
        row
        for row, (start, stop, mark) in zip(rows, found, strict=True)
        if (start if mark == SECRET else stop) > spelled.borders[row] + 1 + len(leads[row])
    }
    return [words[row] for row in sorted(with_data)]


def _masks(draft: Draft, marks: set[bytes]) -> list[Edit]:
    """The edits that replace personal data with these marks."""
    view = Unescaped(draft)
    secrets = list(find_secrets(view.draft)) if SECRET in marks else []
    taken = {start for start, _, _ in secrets}  # in a URL, `password@host` is no address
    others = (edit for find in (find_emails, find_ips, find_numbers, find_wechat_ids) for edit in find(view.draft))
    return view.in_original(
        without_overlaps([*secrets, *(edit for edit in others if edit[2] in marks and edit[0] not in taken)])
    )
