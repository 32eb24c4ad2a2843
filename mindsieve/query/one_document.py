"""One document's stored values, without the whole text and columns of its shard that `open_documents` would hold."""

from functools import cache

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.workspace.columns import open_documents, pick, pick_text
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard


def open_document(workspace: Workspace, shard: Shard, row: int) -> Documents:
    rows = np.array([row])
    among_all = open_documents(workspace, shard, rows)

    @cache
    def read(name: str) -> pa.Array | None:
        if name == "text":
            return pick_text(workspace, shard, rows)
        if shard.measurement_of(name) and name != "domain":
            return pick(workspace, shard, name, rows)
        return among_all.column(name) if among_all.has(name) else None

    return Documents(read, rows, shard.number)
