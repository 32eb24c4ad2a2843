"""The record of what was removed from each site. Reading it loads no kernel."""

from collections.abc import Iterable
from pathlib import PurePosixPath

import pyarrow as pa

from mindsieve.workspace.columns import read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

LAYER = "templates"
REMOVED = "removed.parquet"  # lies beside the rewritten text
SCHEMA = pa.schema({"site": pa.large_string(), "line": pa.large_string(), "pages": pa.int64()})


def removed_lines(workspace: Workspace, shards: Iterable[Shard]) -> pa.Table:
    rewrites = [shard.measurements[LAYER].segments[0] for shard in shards if LAYER in shard.measurements]
    return totals(read_table(workspace.store / PurePosixPath(name).with_name(REMOVED)) for name in rewrites)


def totals(tables: Iterable[pa.Table]) -> pa.Table:
    """A row for each site and line, by site, the most frequent first."""
    lines = pa.concat_tables([SCHEMA.empty_table(), *tables]).group_by(["site", "line"], use_threads=False)
    summed = lines.aggregate([("pages", "sum")]).rename_columns(SCHEMA.names)
    return summed.sort_by([("site", "ascending"), ("pages", "descending"), ("line", "ascending")])
