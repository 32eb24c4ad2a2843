"""Computes the fingerprints of cleaned text, and finds near duplicates of removed documents by them."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.section import Section
from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import MinHashIndex, as_signatures, signatures_of
from mindsieve.layer import Columns, Filter
from mindsieve.layers.takedown.fingerprints import (
    NO_SHINGLE,
    NONE,
    PERMUTATIONS,
    SAMPLED,
    SKETCH,
    Fingerprints,
    jaccard,
)
from mindsieve.text.folding import fold_text
from mindsieve.text.minhash import shorten
from mindsieve.text.ngrams import shingles

NAME = "takedown"
HASH, _SIGNATURE = "takedown_hash", "takedown_signature"
LEAST_SIMILARITY = 0.77  # the 0.8 of `near`, less the sampling error of a long text's sketch
_LEAST_AGREEMENT = 0.65  # of two signatures, for the pair to be verified
_MOST_VERIFIED = 8  # pairs for one document: those whose signatures agree most
_SHINGLE_UNITS = 5
_SIGNATURE_TYPE = pa.binary(2 * PERMUTATIONS)


class Signing(Filter[Section]):
    """Stores each document's hash and signature. It runs only in a workspace that has a takedown."""

    name = NAME
    schema = pa.schema({HASH: pa.uint64(), _SIGNATURE: _SIGNATURE_TYPE})
    mapped = True

    def measure(self, documents: Documents) -> Columns:
        signatures = pa.Array.from_buffers(_SIGNATURE_TYPE, len(documents), [None, pa.py_buffer(_signed(documents))])
        return {HASH: _hashed(documents), _SIGNATURE: signatures}


def stored_signatures(documents: Documents) -> np.ndarray:
    return as_signatures(documents.column(_SIGNATURE), np.uint16)


def fingerprints_of(documents: Documents) -> Fingerprints:
    """A hash and a sketch for each document, in their order."""
    sketches = np.zeros(len(documents), SKETCH)
    sketches["signature"], sketches["shingles"] = _signed(documents), NO_SHINGLE
    hashes, offsets = shingles(documents.units, _SHINGLE_UNITS)
    for sample, (start, stop) in zip(sketches["shingles"], pairwise(offsets.tolist()), strict=True):
        lowest = np.unique(hashes[start:stop])[:SAMPLED]
        sample[: len(lowest)] = lowest
    return Fingerprints(_hashed(documents), sketches)


def near_copies(
    documents: Documents, signatures: np.ndarray, removed: MinHashIndex, shingles_of: Callable[[int], np.ndarray]
) -> Iterator[tuple[int, int, float]]:
    """Yields (a document's index, the index in `removed` of its near duplicate, their verified similarity)."""
    likeliest: dict[int, dict[int, float]] = {}
    for batch in removed.pairs(signatures, _LEAST_AGREEMENT):
        for place, other, agreement in zip(*(each.tolist() for each in batch), strict=True):
            (own := likeliest.setdefault(place, {}))[other] = agreement
            if len(own) > _MOST_VERIFIED:
                del own[min(own, key=own.__getitem__)]
    places = iter(chosen := sorted(likeliest))
    for some in documents.where(np.array(chosen, int)).batches():
        for sample, place in zip(fingerprints_of(some).sketches["shingles"], places, strict=False):
            found = ((place, other, jaccard(sample, shingles_of(other))) for other in likeliest[place])
            yield from (each for each in found if each[2] >= LEAST_SIMILARITY)


def _hashed(documents: Documents) -> np.ndarray:
    codes, offsets = fold_text(documents.text)
    view = codes.data
    hashes = [xxhash.xxh3_64_intdigest(view[at:end]) if at < end else NONE for at, end in pairwise(offsets.tolist())]
    return np.array(hashes, np.uint64)


def _signed(documents: Documents) -> np.ndarray:
    """A text without a word gets zeros, which stand for no signature."""
    return shorten(signatures_of(documents.units)) * (documents.units.counts > 0)[:, None]
