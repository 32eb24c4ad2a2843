"""Masks what leaves the workspace beside the cleaned text: labels, ids, carried fields and uncleaned text."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from functools import lru_cache
from operator import is_
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.personal_data import PersonalData
from mindsieve.privacy.masking import mask_strings
from mindsieve.privacy.secrets import SECRET

Kinds = Collection[PersonalData]

_BATCH_VALUES = 1 << 15
_PLACE = re.compile(r".*~(drop-\d+/shard-\d+)\.(\d{1,9})", re.DOTALL)
_JSON_IN_JSON = re.compile(r'[:,\[]\s*"[{\[]')
_SHORT_NUMBER_KEY = re.compile("qq|pass|pwd|密[码碼]", re.IGNORECASE)
_PLAIN_KEY = re.compile(r"[^\W\d]{1,32}(?:[ -][^\W\d]{1,32}){0,3}")
_KEY_BREAK = re.compile(r"[_.]+|(?<=[a-z])(?=[A-Z])(?!Word|Wd|App\b)")  # passWord and WhatsApp are one word
# Such a key says which one of its parent's values it holds, and the parent says what they are.
_QUALIFIER = re.compile(r"home|work|office|cell|main|primary|secondary|other|number|value|old|new|\d{1,2}", re.I)

_PASSWORD_KEY = re.compile(
    r"(?!(?:has|is|needs?|use|show) ).*(?:pass ?(?:w(?:or)?d|phrase|code)|pwd|密[码碼]|口令): ", re.I
)

# A count, a time, or the id of a thing. That of a user may be a phone number.
_IMPERSONAL_KEY = re.compile(
    r"""(?:.*\ )? (?: views | likes | shares | clicks | hits | votes | plays | downloads | impressions | score | cnt
        | price | revenue | duration | elapsed | time | date | epoch | ts | ms | ns | millis | (?:milli)?seconds
        | (?:created|updated|modified|published|expires)(?:\ (?:at|on))?
        | (?: tweet|post|status|comment|reply|thread|topic|message|msg|article|doc|document|page|question|answer|review
            | video|photo|image|item|product|event|request|trace|job|task|file|revision|transaction )\ ?ids?
        | 浏览量 | 阅读[量数] | 播放量 | 点赞数 | 销量 | \w*时间 ):\ """,
    re.IGNORECASE | re.VERBOSE,
)


def mask_column(values: pa.Array, kinds: Kinds) -> pa.Array:
    if not kinds or values.null_count == len(values):
        return values
    distinct = pc.dictionary_encode(values)
    return pa.array(mask_strings(distinct.dictionary.to_pylist(), kinds), values.type).take(distinct.indices)


def mask_ids(ids: pa.Array, shards: str | Sequence[str], rows: np.ndarray, kinds: Kinds) -> pa.Array:
    """An id that loses personal data gains its shard and row, to stay distinct: `<EMAIL>~drop-1/shard-0003.17`.

    A hash of the id would not do, since all phone numbers can be tried in minutes.
    """
    own = ids.to_pylist()
    masked = _mask_named([("id", value) for value in own], kinds)
    places = zip(np.broadcast_to(shards, rows.shape).tolist(), rows.tolist(), strict=True)
    return pa.array(
        [
            old if new == old else f"{new}~{shard}.{row}"
            for old, new, (shard, row) in zip(own, masked, places, strict=True)
        ],
        ids.type,
    )


def place_in_id(shown: str) -> tuple[str, int] | None:
    """The shard and row that `mask_ids` added, if it looks as if it did."""
    found = _PLACE.fullmatch(shown)
    return (found[1], int(found[2])) if found else None


def mask_json(value: Any, kinds: Kinds, numbers: bool = True) -> Any:
    """Masks keys and values at any depth. A masked number becomes a string, and keys that mask alike are numbered."""
    changes = _Changes(kinds)
    _mapped(value, "", numbers, changes.note)
    changes.flush()
    if not any(changes.in_order):
        return value
    in_order = iter(changes.in_order)
    return _mapped(value, "", numbers, lambda _, text: next(in_order) or text)


class _Changes:
    """Masks strings a batch at a time and keeps only what changes, since one record can hold millions."""

    def __init__(self, kinds: Kinds) -> None:
        self.in_order: list[str | None] = []  # None where nothing changes
        self._kinds, self._waiting = kinds, list[tuple[str, str]]()

    def note(self, key: str, text: str) -> str:
        self._waiting.append((key, text))
        if len(self._waiting) == _BATCH_VALUES:
            self.flush()
        return text

    def flush(self) -> None:
        distinct, kinds = list(dict.fromkeys(self._waiting)), self._kinds
        masked = zip(distinct, _mask_named(distinct, kinds), strict=True)
        changed = {(key, old): _still_json(key, old, new, kinds) for (key, old), new in masked if new != old}
        self.in_order += map(changed.get, self._waiting)
        self._waiting.clear()


def _still_json(key: str, old: str, new: str, kinds: Kinds) -> str:
    """Keeps a string that holds JSON valid: where a mark would break it, it is parsed, masked and written again."""
    if not old.lstrip().startswith(("{", "[")) or not _is_json(old):
        return new
    if _is_json(new) and not _JSON_IN_JSON.search(old):
        return new
    (masked,) = mask_json({key: json.loads(old, parse_float=Decimal, parse_int=Decimal)}, kinds).values()
    return orjson.dumps(masked, default=lambda number: orjson.Fragment(str(number))).decode()


def _is_json(text: str) -> bool:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True


def _mapped(value: Any, key: str, numbers: bool, change: Callable[[str, str], str]) -> Any:
    """Applies `change` to every key and value. What does not change is returned itself, not as a copy."""
    if isinstance(value, str):
        return change(key, value)
    if isinstance(value, list):
        items = [
            _shared(item, [change(key, item[0]), _mapped(item[1], _inner_key(key, item[0]), numbers, change)])
            if _is_pair(item)
            else _mapped(item, key, numbers, change)
            for item in value
        ]
        return _shared(value, items)
    if isinstance(value, dict):
        mapped: dict[str, Any] = {}
        for index, (name, item) in enumerate(value.items(), 1):
            new = change("", name)
            taken = new != name and (new in mapped or new in value)
            mapped[f"{new}~{index}" if taken else new] = _mapped(item, _inner_key(key, name), numbers, change)
        return value if mapped == value else mapped
    # pandas turns a column of integers with a gap into floats.
    is_number = numbers and isinstance(value, int | float | Decimal)
    if is_number and _least_masked(key) <= value < 1e19 and value == int(value):
        masked = change(key, digits := str(int(value)))
        return value if masked == digits else masked
    return value


def _shared(old: list[Any], new: list[Any]) -> list[Any]:
    return old if all(map(is_, old, new)) else new


@lru_cache(4096)
def _least_masked(key: str) -> int:
    """The least number that is searched. Short numbers are common, and personal only under a key such as `qq`."""
    return 10**4 if _SHORT_NUMBER_KEY.search(key) else 10**6


def _is_pair(item: Any) -> bool:
    """Whether it is a key and a value, as in the lists that Parquet's maps become."""
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) and bool(_lead(item[0]))


def _inner_key(parent: str, name: str) -> str:
    return parent if _QUALIFIER.fullmatch(name) else name


@lru_cache(4096)
def _lead(key: str) -> str:
    """The key as a label in prose: `user.phoneNumber2` is `user phone Number: `."""
    words = " ".join(_KEY_BREAK.sub(" ", key.rstrip("0123456789")).split()[-4:])
    return f"{words}: " if _PLAIN_KEY.fullmatch(words) else ""


def _mask_named(pairs: Sequence[tuple[str, str]], kinds: Kinds) -> list[str]:
    """Masks each value with its key before it, which tells `"phone": 62345678` from `"order_id": 13912345678`."""
    keys = {key for key, _ in pairs}
    leads = {key: _lead(key) for key in keys}
    impersonal = {key for key in keys if _IMPERSONAL_KEY.fullmatch(leads[key])}
    labels = ["count: " if key in impersonal and value.isdigit() else leads[key] for key, value in pairs]
    masked = mask_strings((label + value for label, (_, value) in zip(labels, pairs, strict=True)), kinds)
    passwords = {key for key in keys if "secret" in kinds and _PASSWORD_KEY.fullmatch(leads[key])}
    return [
        SECRET.decode() if key in passwords and _is_password(key, old) else new.removeprefix(label)
        for (key, old), label, new in zip(pairs, labels, masked, strict=True)
    ]


def _is_password(key: str, value: str) -> bool:
    """Any value under a password's key is a password, except that `PWD` also names the working directory."""
    return bool(value.strip()) and not (key.lower() in ("pwd", "oldpwd") and value.startswith("/"))
