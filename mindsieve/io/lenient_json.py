"""Parses the JSON that orjson refuses or rounds, and writes the values that orjson does not know."""

import json
import math
import re
from decimal import Decimal
from typing import Any

import orjson

_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.I)


def parse_leniently(line: bytes, exact: bool = False) -> Any:
    """Accepts what Python's json module writes: NaN, numbers of any size, and lone surrogates. It is slow.

    With `exact`, fractions keep all their digits too.
    """
    text = _LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", line.decode("utf-8-sig").rstrip().removesuffix(","))
    fraction = Decimal if exact else _float
    return json.loads(text, strict=False, parse_int=Decimal, parse_float=fraction, parse_constant=lambda _: None)


def as_json(value: Any) -> Any:
    """The `default` function for `orjson.dumps`."""
    return orjson.Fragment(str(value)) if isinstance(value, Decimal) else as_string(value)


def as_string(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _float(digits: str) -> float | Decimal:
    return number if math.isfinite(number := float(digits)) else Decimal(digits)
