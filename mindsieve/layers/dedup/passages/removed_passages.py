"""The record of the passages that each document lost. Reading it loads no kernel."""

from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.workspace.columns import read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

LAYER = "passages"
REMOVED = "removed.parquet"  # lies beside the rewritten text
SCHEMA = pa.schema({"row": pa.int32(), "passage": pa.large_string(), "stays_in": pa.int64()})


def removed_passages(workspace: Workspace, shard: Shard, row: int) -> pa.Table:
    if LAYER not in shard.measurements:
        return SCHEMA.empty_table()
    removed = read_table(workspace.store / PurePosixPath(shard.measurements[LAYER].segments[0]).with_name(REMOVED))
    return removed.filter(pc.equal(removed["row"], row))
