"""MinHash over 5-grams of units. Bands only propose pairs; whole signatures decide."""

import math

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.near import NearSettings
from mindsieve.dedup.layer import Dedup
from mindsieve.documents import Documents
from mindsieve.layer import Columns
from mindsieve.near.minhash import PERMUTATIONS, band_shape, datasketch_permutations, sign
from mindsieve.text.ngrams import shingles

SHINGLE_UNITS = 5


class Near(Dedup[NearSettings]):
    name = "near"
    schema = pa.schema({"signature": pa.binary(4 * PERMUTATIONS)})
    words = PERMUTATIONS

    def __init__(self, settings: NearSettings) -> None:
        super().__init__(settings)
        self.bands, self.band_words = band_shape(settings.threshold)
        self.min_matches = math.ceil(settings.threshold * PERMUTATIONS)
        self.permutations = datasketch_permutations()

    def models(self) -> dict[str, str]:
        return {"permutations": xxhash.xxh3_128_hexdigest(self.permutations.tobytes())}

    def measure(self, documents: Documents) -> Columns:
        signatures = sign(*shingles(documents.units, SHINGLE_UNITS), self.permutations)
        # Texts without a word have no shingle in common: each matches only itself.
        for index in np.flatnonzero(documents.units.counts == 0):
            digest = xxhash.xxh3_128_digest(documents.text[index].as_py().encode())
            signatures[index] = np.resize(np.frombuffer(digest, np.uint32), PERMUTATIONS)
        return {"signature": self.as_column(signatures)}
