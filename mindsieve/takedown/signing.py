"""Measures the fingerprints of cleaned text. It runs only in a workspace that has a takedown."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.section import Section
from mindsieve.documents import Documents
from mindsieve.exact.folding import fold_text
from mindsieve.layer import Columns, Layer
from mindsieve.mix.lookalikes import signatures_of
from mindsieve.near.minhash import shorten
from mindsieve.takedown.fingerprints import NONE, WORDS, Fingerprints

NAME = "takedown"
_HASH, _SIGNATURE = "takedown_hash", "takedown_signature"
_SIGNATURE_TYPE = pa.binary(2 * WORDS)


class Signing(Layer[Section]):
    name = NAME
    schema = pa.schema({_HASH: pa.uint64(), _SIGNATURE: _SIGNATURE_TYPE})
    mapped = True

    def measure(self, documents: Documents) -> Columns:
        found = fingerprints_of(documents)
        signatures = pa.Array.from_buffers(_SIGNATURE_TYPE, len(documents), [None, pa.py_buffer(found.signatures)])
        return {_HASH: found.hashes, _SIGNATURE: signatures}


def fingerprints_of(documents: Documents) -> Fingerprints:
    """One for each. A text without a word has a signature of zeros, which stands for none."""
    codes, offsets = fold_text(documents.text)
    view = codes.data
    hashes = [xxhash.xxh3_64_intdigest(view[at:end]) if at < end else NONE for at, end in pairwise(offsets.tolist())]
    signatures = shorten(signatures_of(documents.units)) * (documents.units.counts > 0)[:, None]
    return Fingerprints(np.array(hashes, np.uint64), signatures)


def stored_fingerprints(documents: Documents) -> Fingerprints:
    column = documents.column(_SIGNATURE)
    words = np.frombuffer(column.buffers()[1] or b"", np.uint16, (column.offset + len(column)) * WORDS)
    return Fingerprints(documents.values(_HASH), words.reshape(-1, WORDS)[column.offset :])
