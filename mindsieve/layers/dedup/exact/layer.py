"""`exact` drops documents whose folded text is the same as an earlier one's.

It compares 128-bit hashes. Among 10^10 documents, the chance of any false match is about 10^-19.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.exact import ExactSettings
from mindsieve.documents import Documents
from mindsieve.engine.history import index_jobs
from mindsieve.engine.stream import Stream
from mindsieve.io.hashing import key_of
from mindsieve.layer import Columns, Hit
from mindsieve.layers.dedup.duplicates import Dedup, duplicates_among
from mindsieve.layers.dedup.exact import bloom
from mindsieve.layers.dedup.signer import Signer
from mindsieve.layers.dedup.survivors import Likeness
from mindsieve.text.folding import fold_text
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard


class ExactSigner(Signer[ExactSettings]):
    name = "exact"
    schema = pa.schema({"text_hash": pa.binary(16)})
    words, bands, likeness = 4, 1, Likeness(min_matches=8)
    ignores = "templates"  # what it removes depends on the crawl drop, and would make two copies of a page differ

    def measure(self, documents: Documents) -> Columns:
        codes, offsets = fold_text(documents.text)
        view = codes.data  # which is sliced faster than an array
        digests = b"".join([xxhash.xxh3_128_digest(view[start:stop]) for start, stop in pairwise(offsets.tolist())])
        return {"text_hash": self.as_column(np.frombuffer(digests, np.uint32).reshape(-1, self.words))}


class Exact(Dedup[ExactSettings]):
    """With `method: bloom`, Bloom filters stand in for the keys of the kept documents, and name no survivor."""

    name, signer_type = "exact", ExactSigner

    def __init__(self, settings: ExactSettings) -> None:
        super().__init__(settings)
        self.uses_bloom = settings.method == "bloom"
        self.can_merge_indexes = not self.uses_bloom

    def find_duplicates(self, stream: Stream, shards: list[Shard]) -> list[JobResult]:
        if not self.uses_bloom:
            return super().find_duplicates(stream, shards)
        work = partial(bloom.find_duplicates, self.name, self.settings.error_rate, self.priority, shards)
        return self.by_partition(stream, shards, "bloom", work)

    def drop_duplicates(self, folders: Sequence[Path], documents: Documents) -> Iterator[Hit]:
        if not self.uses_bloom:
            yield from super().drop_duplicates(folders, documents)
            return
        dropped = np.zeros(len(documents), bool)
        for places, _ in duplicates_among(documents, folders):
            dropped[places] = True
        yield Hit("probable_duplicate", dropped, limit=self.settings.error_rate)

    def index_jobs(self, stream: Stream, shards: list[Shard], keys: int, inputs: str) -> list[Job[JobResult]]:
        if not self.uses_bloom:
            return super().index_jobs(stream, shards, keys, inputs)
        earlier = len(stream.history.indexes.get(self.name, []))
        work = partial(bloom.write_filter, self.name, self.settings.error_rate, earlier + 1, shards)
        return index_jobs(self.name, shards, keys, key_of(inputs, earlier), partial(partial, work))
