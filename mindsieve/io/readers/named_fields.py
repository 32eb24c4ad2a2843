"""Makes a Record from a JSON object or a table row, by finding its text, id, URL, source and domain."""

import math
import re
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.encoding import decode_text, is_binary
from mindsieve.io.lenient_json import as_json, as_string
from mindsieve.io.readers.record import Record

_PAGE_START = re.compile(
    r"[\s\ufeff]*+(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype\s+html|html[\s>])", re.I | re.S
)
_NAMES_SHOWN = 12
TOO_DEEP = "nested more than 254 levels deep"  # the most that orjson writes


def from_fields(position: int, unit: str, values: dict[str, Any], settings: IngestSettings) -> Record:
    """Takes the known fields out of `values` and carries the rest. `unit` is what `position` counts: line or row."""
    if settings.text_field not in values:
        values = dict(zip(usual_names(list(values), settings), values.values(), strict=True))
    text, page, reason, detail = values.get(settings.text_field), None, None, None
    if isinstance(text, bytes) and is_binary(text := decode_text(text)):
        text, reason, detail = None, "not_text", f"{settings.text_field} holds binary data"
    if reason:
        pass
    elif not (text and isinstance(text, str)) and (page := _page(values.get(settings.html_field))):
        text = None
        del values[settings.html_field]
    elif not isinstance(text, str):
        text, reason, detail = None, "no_text", _why_no_text(values, settings.text_field)
    elif is_page(text):
        text, page = None, text
    values.pop(settings.text_field, None)

    own_id, source = _take_label(values, settings.id_field), _take_label(values, settings.source_field)
    url, domain = _take_label(values, settings.url_field), _take_label(values, settings.domain_field)
    if not reason:
        try:
            others = orjson.dumps(values, default=as_json) if values else None
            return Record(position, text, page, own_id, source, url, domain, others)
        except orjson.JSONEncodeError:
            reason, detail = "unreadable", TOO_DEEP
    return Record(position, None, None, own_id, source, url, domain, None, reason, f"{unit} {position}: {detail}")


def is_page(text: str) -> bool:
    """Whether the text is a whole HTML document, rather than prose with some tags in it."""
    return _PAGE_START.match(text, 0, 4096) is not None


def over_limit(settings: IngestSettings) -> str:
    return f"larger than ingest.max_record_mb ({settings.max_record_mb:g})"


def usual_names(names: list[str], settings: IngestSettings) -> list[str]:
    """Renames fields such as `Text` and ` URL ` to `text` and `url`, unless those are there too."""
    labels = (settings.id_field, settings.url_field, settings.source_field, settings.domain_field)
    wanted = (settings.text_field, settings.html_field, *labels)
    missing = {name.casefold(): name for name in wanted if name not in names}
    return [missing.pop(name.strip().casefold(), name) for name in names]


def _page(value: Any) -> str | None:
    if value and isinstance(value, bytes):
        return decode_text(value)
    return value if value and isinstance(value, str) else None


def _why_no_text(values: dict[str, Any], name: str) -> str:
    names = [key[:40] for key in list(values)[:_NAMES_SHOWN]] + ["..."] * (len(values) > _NAMES_SHOWN)
    if name not in values:
        lists = (key for key, value in values.items() if value and isinstance(value, list) and type(value[0]) is dict)
        unwrap = next((f", or take the records out with jq -c '.{key[:40]}[]'" for key in lists), "")
        return f"no field called {name}; it has {', '.join(names) or 'no fields'}; set ingest.text_field{unwrap}"
    return f"{name} is {'null' if values[name] is None else 'not a string'}; the fields are {', '.join(names)}"


def _take_label(values: dict[str, Any], name: str) -> str | None:
    """Removes a string or number from `values` and returns it as a string. Any other value stays there."""
    value = values.get(name)
    if isinstance(value, str) or value is None:
        return values.pop(name, None) or None
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | bytes | UUID):
        return None
    del values[name]
    if isinstance(value, float):  # pandas turns a column of integers with a gap into floats and NaN
        return None if not math.isfinite(value) else str(int(value) if value.is_integer() else value)
    return as_string(value) or None
