"""Parses the JSON that orjson refuses or rounds."""

import json
import math
import re
from decimal import Decimal
from typing import Any

_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.I)


def parse_leniently(line: bytes, exact: bool = False) -> Any:
    """The slow path, for what Python's own json writes: NaN, numbers of any size, halves of surrogate pairs.

    With `exact`, fractions keep all their digits too.
    """
    text = _LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", line.decode("utf-8-sig").rstrip().removesuffix(","))
    fraction = Decimal if exact else _float
    return json.loads(text, strict=False, parse_int=Decimal, parse_float=fraction, parse_constant=lambda _: None)


def _float(digits: str) -> float | Decimal:
    return number if math.isfinite(number := float(digits)) else Decimal(digits)
