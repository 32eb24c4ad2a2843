"""A sample of the live text to train on, which is the same however the corpus is cut into shards."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.groups import among, labels
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

_MOST_SHARDS = 64


def spread(shards: Sequence[Shard]) -> Sequence[Shard]:
    """As many shards as are worth reading for a sample."""
    return shards[:: -(-len(shards) // _MOST_SHARDS) or 1]


def sample_text(workspace: Workspace, shards: Sequence[Shard], language: str | None, budget: int) -> pa.Table:
    """The `text` and `lang` of the live documents with the lowest lots that fill a budget of bytes."""
    sample = pa.schema({"text": pa.large_string(), "lang": pa.large_string(), "lot": pa.uint64()}).empty_table()
    longest = budget // 8  # characters; a book must not be the whole sample
    for shard in shards:
        documents = open_documents(workspace, shard)
        if language:
            documents = documents.where(among(documents, "lang", [language]))
        if not len(documents):
            continue
        whole = open_documents(workspace, shard, np.arange(shard.rows)).text  # so that only chosen rows are copied
        sizes = np.append(pc.binary_length(sample["text"]).to_numpy(), pc.binary_length(whole).take(documents.rows))
        order = np.append(sample["lot"].to_numpy(), documents.values("lot")).argsort(kind="stable")
        chosen = np.sort(order[: np.minimum(sizes, longest)[order].cumsum().searchsorted(budget) + 1])
        stays, new = chosen[chosen < len(sample)], documents.where(chosen[chosen >= len(sample)] - len(sample))
        more = pa.table([whole.take(new.rows), labels(new, "lang"), new.column("lot")], sample.schema)
        sample = pa.concat_tables([sample.take(stays), more])
    sample = sample.sort_by("lot")
    return pa.table({"text": pc.utf8_slice_codeunits(sample["text"], 0, longest), "lang": sample["lang"]})


def size_of(texts: pa.Array | pa.ChunkedArray) -> int:
    return pc.sum(pc.binary_length(texts), min_count=0).as_py()
