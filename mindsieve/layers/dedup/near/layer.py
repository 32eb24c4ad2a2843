"""Signatures of n-grams of units only propose pairs. The Jaccard similarity of the n-grams themselves decides."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.near import NearSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import labels
from mindsieve.layer import Columns
from mindsieve.layers.dedup.layer import Contents, Dedup
from mindsieve.layers.dedup.near import simhash
from mindsieve.layers.dedup.near.sets import shingle_sets, shingles_by_size
from mindsieve.layers.dedup.survivors import Likeness
from mindsieve.text import minhash
from mindsieve.text.language_codes import checked_code
from mindsieve.text.units import Units, split_units
from mindsieve.workspace.sorted_keys import SPARE

_DOUBT = 3.3  # standard errors; a pair whose signatures are further below the threshold is not verified
_COLUMNS = {"ngram_units": pa.int8(), "signed_chars": pa.int64()}


class Near(Dedup[NearSettings]):
    name = "near"
    version = 3

    def __init__(self, settings: NearSettings) -> None:
        super().__init__(settings)
        given = settings.ngram_by_language.items()
        self.sizes = {checked_code("near.ngram_by_language", code): size for code, size in given}
        self.reads = ("lang",) if self.sizes else ()
        self.is_simhash = settings.method == "simhash"
        if self.is_simhash:
            self.words, self.bands = simhash.WORDS, settings.bands or simhash.BANDS
            self.band_bits = simhash.band_bits(settings.threshold, self.bands)
            places, chance = simhash.BITS, simhash.agreement(settings.threshold)
        else:
            self.word, self.words = np.uint16, settings.permutations
            self.bands = settings.bands or minhash.bands_for(settings.threshold, self.words)
            self.permutations = minhash.datasketch_permutations(self.words)
            self.models = {"permutations": xxhash.xxh3_128_hexdigest(self.permutations.tobytes())}
            places, chance = self.words, settings.threshold
        fewest = math.floor(places * chance - _DOUBT * math.sqrt(places * chance * (1 - chance)))
        self.likeness = Likeness(fewest, settings.threshold, self.is_simhash)
        self.schema = pa.schema({"signature": pa.binary(self.fingerprint_bytes), **_COLUMNS})

    def measure(self, documents: Documents) -> Columns:
        units, sizes = _units(documents), np.full(len(documents), self.settings.ngram, np.int8)
        for code, size in self.sizes.items():
            sizes[pc.equal(labels(documents, "lang"), code).to_numpy(zero_copy_only=False)] = size
        if self.is_simhash:
            signatures = simhash.sign(*shingle_sets(units.hashes, units.offsets, sizes))
        else:
            signatures = np.empty((len(documents), self.words), self.word)
            for some, shingles, offsets in shingles_by_size(units.hashes, units.offsets, sizes):
                signatures[some] = minhash.shorten(minhash.sign(shingles, offsets, self.permutations))
        return {
            "signature": self.as_column(signatures),
            "ngram_units": sizes,
            "signed_chars": documents.units.characters.sum(axis=1),
        }

    def keyed(self, documents: Documents) -> Documents:
        return documents.where(documents.values("signed_chars") >= self.settings.min_chars)

    def band_values(self, fingerprints: np.ndarray) -> np.ndarray:
        if self.is_simhash:
            return simhash.sample_bits(fingerprints, self.band_bits)
        return super().band_values(fingerprints)

    def sort_keys(self, documents: Documents) -> np.ndarray | None:
        """48 bits are enough, since keys only propose pairs, and they take little more than half the disk."""
        keys = super().sort_keys(documents)
        return None if keys is None else keys & ~np.uint64(SPARE)

    def contents(self, documents: Documents) -> Iterator[Contents]:
        for batch in documents.batches():
            units = _units(batch)
            shingles, counts = shingle_sets(units.hashes, units.offsets, batch.values("ngram_units"))
            yield Contents(shingles, counts, units.counts * (self.settings.prefer == "longest"))


def _units(documents: Documents) -> Units:
    """A text without a word takes the digits of its hash for words, and so matches only itself."""
    wordless = documents.units.counts == 0
    if not wordless.any():
        return documents.units
    digests = [xxhash.xxh3_128_digest(text.encode()) for text in documents.text.filter(wordless).to_pylist()]
    words = pa.array([digest.hex(" ", 4) for digest in digests], pa.large_string())
    return split_units(pc.replace_with_mask(documents.text, pa.array(wordless), words))
