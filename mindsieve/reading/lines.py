"""The columns that users see for a document, in `mindsieve docs` and in the text exports."""

from collections.abc import Iterator

import orjson
import pyarrow as pa

from mindsieve.documents import Documents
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


def column_or_nulls(documents: Documents, field: pa.Field) -> pa.Array:
    return documents.column(field.name) if documents.has(field.name) else pa.nulls(len(documents), field.type)


def kept_table(workspace: Workspace, shard: Shard) -> pa.Table:
    documents = open_documents(workspace, shard)
    return pa.table([column_or_nulls(documents, field) for field in CONTENT], schema=CONTENT)


def json_lines(table: pa.Table) -> Iterator[bytes]:
    for batch in table.to_batches(1000):
        for line in batch.to_pylist():
            yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
