"""The type of each field of the JSONL export. Records differ in their fields, so the first file cannot tell."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from mindsieve.workspace.output_columns import CONTENT, carried_fields

# By name, as Hugging Face's `datasets` calls them: "" if always null. None if there are too many names to list.
Types = dict[str, str] | None
_MOST_NAMES = 1000
_OWN = {field.name: "float32" if field.type == pa.float32() else "string" for field in CONTENT}


def field_types(table: pa.Table) -> Types:
    own = _OWN | {"domain": "string"} if table["domain"].null_count < len(table) else _OWN
    return merge_types([own, merge_types({k: _type_of(v) for k, v in each.items()} for each in carried_fields(table))])


def merge_types(several: Iterable[Types]) -> Types:
    merged: dict[str, str] = {}
    for types in several:
        if types is None:
            return None
        for name, kind in types.items():
            if (known := merged.get(name)) != kind:
                numbers = {known, kind} == {"int64", "float64"}
                merged[name] = ("float64" if numbers else "json") if known and kind else known or kind
        if len(merged) > _MOST_NAMES:
            return None
    return merged


def _type_of(value: Any) -> str:
    if type(value) is int:
        return "int64" if abs(value) < 1 << 63 else "float64"
    return {type(None): "", str: "string", bool: "bool", float: "float64"}.get(type(value), "json")
