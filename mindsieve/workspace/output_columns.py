"""The columns that users see for a document, in `mindsieve docs` and in the text exports."""

from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.io.lenient_json import as_json, parse_leniently
from mindsieve.privacy.outputs import Kinds, mask_column, mask_ids, mask_json
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

CONTENT = pa.schema(
    {
        "id": pa.large_string(),
        "source": pa.large_string(),
        "url": pa.large_string(),
        "text": pa.large_string(),
        "lang": pa.string(),
        "ppl": pa.float32(),
        "quality_score": pa.float32(),
    }
)
CARRIED = pa.schema({"domain": pa.large_string(), "fields": pa.large_string()})  # `fields` is a JSON object
_EXPORTED = pa.schema([*CONTENT, *CARRIED])
_BATCH_ROWS = 1000


def shown_column(documents: Documents, shard: Shard, name: str, mask: Kinds) -> pa.Array:
    """A stored column as users may see it. The text is masked by `clean`, and every other string here."""
    if name in _EXPORTED.names and not documents.has(name):
        return pa.nulls(len(documents), _EXPORTED.field(name).type)
    values = documents.column(name)
    if name == "id":
        return mask_ids(values, shard.name, documents.rows, mask)
    if name == "fields":
        values = values.cast(pa.large_string())
        batches = (values[start : start + _BATCH_ROWS].to_pylist() for start in range(0, len(values), _BATCH_ROWS))
        return pa.array((fields for batch in batches for fields in _masked_fields(batch, mask)), pa.large_string())
    is_string = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return mask_column(values, mask) if is_string and name != "text" else values


def kept_table(workspace: Workspace, shard: Shard, mask: Kinds) -> pa.Table:
    documents = open_documents(workspace, shard)
    return pa.table([shown_column(documents, shard, name, mask) for name in _EXPORTED.names], schema=_EXPORTED)


def json_lines(table: pa.Table) -> Iterator[bytes]:
    """A JSON line for each row. The record's other `fields`, if the table has them, become keys of the line."""
    for batch in table.to_batches(_BATCH_ROWS):
        for line in batch.to_pylist():
            if "fields" in line and line.get("domain", "") is None:
                del line["domain"]
            fields = line.pop("fields", None)
            written = orjson.dumps(line)
            yield b"%b,%b\n" % (written[:-1], _beside(fields, line)[1:]) if fields else written + b"\n"


def carried_fields(table: pa.Table) -> Iterator[dict[str, Any]]:
    """The other fields of each row that has some, under the names that `json_lines` gives them."""
    for batch in table.select(CARRIED.names).to_batches(_BATCH_ROWS):
        for domain, fields in zip(*batch.to_pydict().values(), strict=True):
            if fields:
                yield _parsed(
                    _beside(fields, dict.fromkeys(CONTENT.names + ["domain"] * (domain is not None))).decode()
                )


def _masked_fields(stored: list[str | None], mask: Kinds) -> list[str | None]:
    """Fields without personal data keep their bytes. The others are parsed again exactly, so that no digit changes."""
    shown, changed = _screened(stored, mask)
    exact = [parse_leniently(fields.encode(), exact=True) for fields in changed.values()]
    for row, new in zip(changed, mask_json(exact, mask), strict=True):
        shown[row] = _exact_json(new).decode()
    return shown


def _screened(stored: list[str | None], mask: Kinds) -> tuple[list[str | None], dict[int, str]]:
    """The fields with None for empty ones, and by row those that hold personal data."""
    parsed = [_parsed(fields) if fields else None for fields in stored]
    rows = enumerate(zip(stored, parsed, mask_json(parsed, mask), strict=True))
    changed = {row: fields for row, (fields, old, new) in rows if fields and new != old}
    return [fields if old else None for fields, old in zip(stored, parsed, strict=True)], changed


def _parsed(fields: str) -> Any:
    try:
        return orjson.loads(fields)
    except orjson.JSONDecodeError:  # a number beyond the range of a float
        return parse_leniently(fields.encode())


def _beside(fields: str, line: dict[str, Any]) -> bytes:
    """The fields as JSON. One whose name the line already has, such as `lang`, becomes `original_lang`."""
    if line.keys().isdisjoint(_parsed(fields)):
        return fields.encode()
    own = parse_leniently(fields.encode(), exact=True)

    def free(name: str) -> str:
        return free(f"original_{name}") if name in line or name in own else name

    return _exact_json({free(name) if name in line else name: value for name, value in own.items()})


def _exact_json(fields: Any) -> bytes:
    return orjson.dumps(fields, default=as_json)
