"""Takedown fingerprints must never change, or stored takedowns would no longer find their copies."""

import numpy as np
import xxhash

from mindsieve.documents import Documents
from mindsieve.layers.takedown.signing import fingerprints_of


def test_fingerprints_are_computed_as_workspaces_have_stored_them():
    texts = ["The harbour office posts the tides each Monday. 港务处每周一公布潮汐。", "?!"]
    found = fingerprints_of(Documents.of(texts))
    assert xxhash.xxh3_64_hexdigest(found.hashes.tobytes() + found.sketches.tobytes()) == "d64b97eba00c6cde"
    assert not np.any(found.sketches["signature"][1])
