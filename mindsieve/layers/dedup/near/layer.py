"""`near` drops documents whose shingles (n-grams of units) are mostly those of an earlier document.

MinHash or SimHash signatures only propose pairs, and the Jaccard similarity of the shingles themselves decides. This
module signs. `dedup/duplicates.py` finds the pairs and drops the copies.

Documents whose languages have different n-gram sizes never match. With bands of a single signature value, unrelated
documents share keys, and among millions they crowd real copies out of the buckets.
"""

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
from mindsieve.layers.dedup.duplicates import Dedup
from mindsieve.layers.dedup.near import simhash
from mindsieve.layers.dedup.signer import Contents, Signer
from mindsieve.layers.dedup.survivors import Likeness
from mindsieve.text import minhash
from mindsieve.text.language_codes import checked_code
from mindsieve.text.ngrams import runs
from mindsieve.text.units import Units, split_units
from mindsieve.workspace.sorted_keys import SPARE

_MARGIN = 3.3  # standard errors; a pair whose signatures are further below the threshold is not verified
_COLUMNS = {"ngram_units": pa.int8(), "signed_chars": pa.int64()}


class NearSigner(Signer[NearSettings]):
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
        fewest = math.floor(places * chance - _MARGIN * math.sqrt(places * chance * (1 - chance)))
        self.likeness = Likeness(fewest, settings.threshold, self.is_simhash)
        self.schema = pa.schema({"signature": pa.binary(self.signature_bytes), **_COLUMNS})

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

    def band_values(self, signatures: np.ndarray) -> np.ndarray:
        if self.is_simhash:
            return simhash.sample_bits(signatures, self.band_bits)
        return super().band_values(signatures)

    def sort_keys(self, documents: Documents) -> np.ndarray:
        """48 bits are enough, since keys only propose pairs, and they take little more than half the disk."""
        return super().sort_keys(documents) & ~np.uint64(SPARE)

    def contents(self, documents: Documents) -> Iterator[Contents]:
        for batch in documents.batches():
            units = _units(batch)
            shingles, counts = shingle_sets(units.hashes, units.offsets, batch.values("ngram_units"))
            yield Contents(shingles, counts, units.counts * (self.settings.prefer == "longest"))


class Near(Dedup[NearSettings]):
    name, signer_type = "near", NearSigner


def shingles_by_size(
    hashes: np.ndarray, offsets: np.ndarray, sizes: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each n-gram size: the documents that have it, their shingles, and the offsets of those."""
    counts = np.diff(offsets)
    for size in np.unique(sizes).tolist():
        chosen = sizes == size
        own = hashes if chosen.all() else hashes[chosen.repeat(counts)]
        yield np.flatnonzero(chosen), *runs(own, np.append(0, counts[chosen].cumsum()), size)


def shingle_sets(hashes: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(Each document's different shingles in rising order, how many each has)."""
    tagged = []
    for documents, found, starts in shingles_by_size(hashes, offsets, sizes):
        tagged.append((documents << 32).repeat(np.diff(starts)))
        tagged[-1] |= found
    members = tagged[0] if len(tagged) == 1 else np.concatenate(tagged)
    members.sort()
    is_new = np.append(True, members[1:] != members[:-1])
    starts = members.searchsorted(np.arange(len(sizes)) << 32)
    return members.astype(np.uint32)[is_new], np.add.reduceat(is_new, starts, dtype=np.int64)


def _units(documents: Documents) -> Units:
    """A text without a word takes the digits of its hash for words, and so matches only itself."""
    wordless = documents.units.counts == 0
    if not wordless.any():
        return documents.units
    digests = [xxhash.xxh3_128_digest(text.encode()) for text in documents.text.filter(wordless).to_pylist()]
    words = pa.array([digest.hex(" ", 4) for digest in digests], pa.large_string())
    return split_units(pc.replace_with_mask(documents.text, pa.array(wordless), words))
