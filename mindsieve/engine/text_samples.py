"""A sample of the live text to train on, which is the same however the corpus is cut into shards."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.engine.groups import among, labels
from mindsieve.io.readers.record import SHUFFLE_KEY
from mindsieve.workspace.columns import open_documents, pick_text
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard


def sample_text(workspace: Workspace, shards: Sequence[Shard], language: str | None, budget: int) -> pa.Table:
    """The `text` and `lang` of the live documents with the lowest shuffle keys that fill a budget of bytes."""
    sample = pa.schema({"text": pa.large_string(), "lang": pa.large_string(), SHUFFLE_KEY: pa.uint64()}).empty_table()
    longest = budget // 8  # characters; a book must not be the whole sample
    is_full = False
    for shard in shards:
        documents = open_documents(workspace, shard)
        if language:
            documents = documents.where(among(documents, "lang", [language]))
        if is_full:  # only the text that can still get in is read
            documents = documents.where(documents.shuffle_keys < sample[SHUFFLE_KEY].to_numpy()[-1])
        if not len(documents):
            continue
        text = pick_text(workspace, shard, documents.rows)
        if pc.max(pc.binary_length(text)).as_py() > longest:  # counting characters takes longer than reading them
            text = pc.utf8_slice_codeunits(text, 0, longest)
        more = pa.table([text, labels(documents, "lang"), documents.column(SHUFFLE_KEY)], sample.schema)
        sample = pa.concat_tables([sample, more])
        order = sample[SHUFFLE_KEY].to_numpy().argsort(kind="stable")
        sizes = pc.binary_length(sample["text"]).to_numpy()[order]
        sample = sample.take(order[: sizes.cumsum().searchsorted(budget) + 1])
        is_full = sizes.sum() >= budget
    return sample.select(["text", "lang"])


def size_of(texts: pa.Array | pa.ChunkedArray) -> int:
    return pc.sum(pc.binary_length(texts), min_count=0).as_py()
