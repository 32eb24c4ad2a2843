"""A 128-bit hash of the folded text. Among 10^10 documents, the chance of any false match is about 10^-19."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.exact import ExactSettings
from mindsieve.documents import Documents
from mindsieve.layer import Columns
from mindsieve.layers.dedup.layer import Dedup
from mindsieve.layers.dedup.survivors import Likeness
from mindsieve.text.folding import fold_text


class Exact(Dedup[ExactSettings]):
    name = "exact"
    schema = pa.schema({"text_hash": pa.binary(16)})
    words, bands, likeness = 4, 1, Likeness(min_matches=8)
    ignores = "templates"  # what it removes depends on the crawl drop, and would make two copies of a page differ

    def __init__(self, settings: ExactSettings) -> None:
        super().__init__(settings)
        self.error_rate = settings.error_rate if settings.method == "bloom" else None

    def measure(self, documents: Documents) -> Columns:
        codes, offsets = fold_text(documents.text)
        view = codes.data  # which is sliced faster than an array
        digests = b"".join([xxhash.xxh3_128_digest(view[start:stop]) for start, stop in pairwise(offsets.tolist())])
        return {"text_hash": self.as_column(np.frombuffer(digests, np.uint32).reshape(-1, self.words))}
