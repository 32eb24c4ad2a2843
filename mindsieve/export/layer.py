"""Tokenising is a measurement like any other, so a new threshold, length or seed tokenises nothing twice."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
from tokenizers import CompiledTokenizer, Tokenizer

from mindsieve.config.export import ExportSettings
from mindsieve.documents import Documents
from mindsieve.export.tokenizer import Vocabulary
from mindsieve.layer import Columns, Hit, Layer
from mindsieve.workspace.sorted_keys import scramble


class Export(Layer[ExportSettings]):
    name = "export"
    # Ids are bytes, which Arrow shuffles several times faster than lists.
    schema = pa.schema({"token_ids": pa.large_binary(), "tokens": pa.int64(), "end_tokens": pa.int64()})
    mapped = True

    def __init__(self, settings: ExportSettings, tokenizer: Path, vocabulary: Vocabulary) -> None:
        super().__init__(settings)
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        self.dtype = np.uint16 if vocabulary.size <= 1 << 16 else np.int32

    def models(self) -> dict[str, str]:
        return {"tokenizer": self.vocabulary.digest, "end token": self.vocabulary.eod_token}

    def measure(self, documents: Documents) -> Columns:
        encodings = _load(self.tokenizer, self.vocabulary.eod_token).encode_batch(
            documents.text.to_pylist(),
            add_special_tokens=False,
            encode_special_tokens=True,  # an end marker that a document quotes stays text
            padding=None,
            truncation=None,
        )
        tokens = np.array([len(encoding) + 1 for encoding in encodings])
        offsets = np.append(0, tokens.cumsum())
        ids = np.full(offsets[-1], self.vocabulary.eod_id, self.dtype)
        for start, encoding in zip(offsets.tolist(), encodings, strict=False):
            ids[start : start + len(encoding)] = np.from_dlpack(encoding.ids_dlpack)
        end_tokens = np.diff(np.flatnonzero(ids == self.vocabulary.eod_id).searchsorted(offsets))
        buffers = [None, pa.py_buffer(offsets * ids.itemsize), pa.py_buffer(ids)]
        return {
            "token_ids": pa.Array.from_buffers(pa.large_binary(), len(tokens), buffers),
            "tokens": tokens,
            "end_tokens": end_tokens,
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        yield Hit("empty", documents.values("tokens") == 1)
        # A word-level or unigram model has the marker as an ordinary entry, and no other way to spell it.
        yield Hit("end_token_in_text", documents.values("end_tokens") > 1)

    def sort_keys(self, documents: Documents) -> np.ndarray:
        """The shuffle: documents are written in the order of these keys."""
        seed = scramble(np.array([self.settings.seed], np.uint64))
        return scramble(documents.values("lot") + seed + np.uint64(1))[:, None]


@lru_cache(maxsize=1)
def _load(path: Path, eod_token: str) -> CompiledTokenizer:
    definition = orjson.loads(path.read_bytes())
    definition["model"].pop("dropout", None)  # it would make the ids random
    tokenizer = Tokenizer.from_str(orjson.dumps(definition).decode())
    tokenizer.add_special_tokens([eod_token])
    return tokenizer.compile()
