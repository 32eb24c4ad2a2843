"""Masks personal data, in prose and code alike. It needs no kernel, so commands that only read start fast."""

from collections.abc import Collection, Iterable
from typing import get_args

import numpy as np

from mindsieve.clean.disguises import disguised_words
from mindsieve.clean.draft import Draft, apart
from mindsieve.clean.emails import EMAIL, find_emails
from mindsieve.clean.ips import IP, find_ips
from mindsieve.clean.numbers import CARD, ID, PHONE, find_numbers
from mindsieve.clean.secrets import SECRET, find_secrets, without_url_secrets
from mindsieve.config.personal_data import PersonalData

_MARKS = {"email": EMAIL, "phone": PHONE, "id": ID, "card": CARD, "ip": IP, "secret": SECRET}
_BATCH_BYTES = 1 << 20


def mask_personal_data(draft: Draft, kinds: Collection[PersonalData]) -> tuple[Draft, np.ndarray]:
    """The masked draft, and how many marks each document got."""
    marks = {_MARKS[kind] for kind in kinds}
    if not marks:
        return draft, draft.totals([])
    if words := disguised_words(draft):
        _, masked = _mask(Draft.of(word for _, _, word in words), marks)
        draft = draft.edited([words[index] for index in np.flatnonzero(masked)])
    return _mask(draft, marks)


def mask_strings(strings: Iterable[str], kinds: Collection[PersonalData]) -> list[str]:
    """The strings with their personal data masked, and nothing else changed."""
    # A draft cannot hold a zero byte, and UTF-8 never holds 0xFF.
    encoded = [string.encode(errors="backslashreplace").replace(b"\0", b"\xff") for string in strings]
    batch_of = np.cumsum([len(string) + 1 for string in encoded]) // _BATCH_BYTES
    starts = np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist()
    masked: list[bytes] = []
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        text = mask_personal_data(Draft.of(encoded[start:stop]), kinds)[0].text[1:-1]
        masked += (without_url_secrets(text) if "secret" in kinds else text).split(b"\0")
    return [string.replace(b"\xff", b"\0").decode() for string in masked]


def mask_message(text: str) -> str:
    """An error, a note or a log line, with every kind of personal data masked and nothing else changed."""
    return mask_strings([text], get_args(PersonalData))[0]


def _mask(draft: Draft, marks: set[bytes]) -> tuple[Draft, np.ndarray]:
    secrets = list(find_secrets(draft)) if SECRET in marks else []
    taken = {start for start, _, _ in secrets}  # in a URL, `password@host` is no address
    others = (edit for find in (find_emails, find_ips, find_numbers) for edit in find(draft))
    edits = apart([*secrets, *(edit for edit in others if edit[2] in marks and edit[0] not in taken)])
    return draft.edited(edits), draft.totals([start for start, _, _ in edits])
