"""Tokenising is a measurement like any other, so a new threshold, length or seed tokenises nothing twice."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.export import ExportSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.formats.codecs import load_codec
from mindsieve.formats.long_texts import encode
from mindsieve.formats.tokenizer import Vocabulary
from mindsieve.layer import Columns, Hit
from mindsieve.workspace.sorted_keys import scramble


def id_dtype(vocabulary: Vocabulary) -> type:
    """Of the ids in the store."""
    return np.uint16 if vocabulary.size <= 1 << 16 else np.int32


class Export(KeyedFilter[ExportSettings]):
    name = "export"
    version = 2
    # Ids are bytes, which Arrow shuffles several times faster than lists.
    schema = pa.schema({"token_ids": pa.large_binary(), "tokens": pa.int64(), "end_tokens": pa.int64()})
    mapped = True

    def __init__(self, settings: ExportSettings, tokenizer: Path, vocabulary: Vocabulary) -> None:
        super().__init__(settings)
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        self.dtype = id_dtype(vocabulary)
        self.leading = int(vocabulary.bos_id is not None)  # tokens before the text
        rarer = {
            "start token": vocabulary.bos_token,
            "tiktoken": vocabulary.tiktoken_pattern and repr(vocabulary.spelling),
        }
        self.models = {"tokenizer": vocabulary.digest, "end token": vocabulary.eod_token}
        self.models |= {name: value for name, value in rarer.items() if value}

    def measure(self, documents: Documents) -> Columns:
        encoded = encode(load_codec(self.tokenizer, self.vocabulary.spelling), documents.text.to_pylist())
        tokens = np.array([len(own) + self.leading + 1 for own in encoded])
        offsets = np.append(0, tokens.cumsum())
        ids = np.full(offsets[-1], self.vocabulary.eod_id, self.dtype)
        if self.leading:
            ids[offsets[:-1]] = self.vocabulary.bos_id
        for start, own in zip((offsets + self.leading).tolist(), encoded, strict=False):
            ids[start : start + len(own)] = own
        end_tokens = np.diff(np.flatnonzero(ids == self.vocabulary.eod_id).searchsorted(offsets))
        buffers = [None, pa.py_buffer(offsets * ids.itemsize), pa.py_buffer(ids)]
        return {
            "token_ids": pa.Array.from_buffers(pa.large_binary(), len(tokens), buffers),
            "tokens": tokens,
            "end_tokens": end_tokens,
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        yield Hit("empty", documents.values("tokens") == self.leading + 1)
        # A word-level or unigram model has the marker as an ordinary entry, and no other way to spell it.
        yield Hit("end_token_in_text", documents.values("end_tokens") > 1)

    def sort_keys(self, documents: Documents) -> np.ndarray:
        """The shuffle: documents are written in the order of these keys."""
        seed = scramble(np.array([self.settings.seed], np.uint64))
        return scramble(documents.values("lot") + seed + np.uint64(1))[:, None]
