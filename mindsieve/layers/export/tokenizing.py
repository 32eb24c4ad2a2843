"""Tokenises documents, with the recipe's tokenizer or with one that is trained on the corpus and then pinned.

Token ids are a stored measurement like any other, so a new threshold, row length or seed tokenises nothing again.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.export import ExportSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.pins import Trainee, pin_models
from mindsieve.engine.runner import Runner
from mindsieve.formats import bpe
from mindsieve.formats.codecs import load_codec
from mindsieve.formats.long_texts import encode
from mindsieve.formats.tokenizer_files import Vocabulary, read_tokenizer, resolve_tokenizer
from mindsieve.layer import Columns, Hit
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.sorted_keys import scramble


class Tokenize(KeyedFilter[ExportSettings]):
    """Stores each document's token ids, with its start and end token, and its sorted shuffle keys."""

    name = "export"
    version = 2
    # Ids are stored as bytes, which Arrow shuffles several times faster than lists.
    schema = pa.schema({"token_ids": pa.large_binary(), "tokens": pa.int64(), "end_tokens": pa.int64()})
    mapped = True

    def __init__(self, settings: ExportSettings, path: Path, vocabulary: Vocabulary) -> None:
        super().__init__(settings)
        self.path, self.vocabulary = path, vocabulary
        self.dtype = id_dtype(vocabulary)
        self.leading = int(vocabulary.bos_id is not None)  # tokens before the text
        optional = {  # in the cache key only when they are set
            "start token": vocabulary.bos_token,
            "tiktoken": vocabulary.tiktoken_pattern and repr(vocabulary.spelling),
        }
        self.models = {"tokenizer": vocabulary.digest, "end token": vocabulary.eod_token}
        self.models |= {name: value for name, value in optional.items() if value}

    def measure(self, documents: Documents) -> Columns:
        encoded = encode(load_codec(self.path, self.vocabulary.spelling), documents.text.to_pylist())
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
        # A word-level or unigram model has no other way to encode the end token's text, so it would end the document.
        yield Hit("end_token_in_text", documents.values("end_tokens") > 1)

    def sort_keys(self, documents: Documents) -> np.ndarray:
        """Documents are written in the order of these keys: the stored shuffle key, mixed with the seed."""
        seed = scramble(np.array([self.settings.seed], np.uint64))
        return scramble(documents.shuffle_keys + seed + np.uint64(1))[:, None]


def check_tokenizer(settings: ExportSettings) -> bytes | None:
    """Refuses settings that do not suit the tokenizer. Returns the file that the recipe names, if it names one."""
    content = read_tokenizer(settings.tokenizer) if settings.tokenizer else None
    resolve_tokenizer(bpe.trained_json(settings, []).encode() if content is None else content, settings)
    return content


def build_tokenize(
    runner: Runner, settings: ExportSettings, tokenizer: bytes | None, shards: Sequence[Shard]
) -> Tokenize:
    """Puts the tokenizer into the store, where every worker finds it. If none is given, it is the pinned one."""
    content, vocabulary = resolve_tokenizer(tokenizer or _pinned_tokenizer(runner, settings, shards), settings)
    if vocabulary.pad_added:
        size = f"{vocabulary.size:,}"
        runner.note(f"The tokenizer has no pad token, so one was added: the model needs {size} embeddings.")
    if vocabulary.tiktoken_pattern and not settings.tiktoken_pattern:
        family = vocabulary.tiktoken_pattern
        runner.note(f"By its size, the tiktoken file is of the family {family}; if not, set export.tiktoken_pattern.")
    stored = f"export/tokenizers/{vocabulary.digest}{Path(vocabulary.file).suffix}"
    path = runner.workspace.store / stored
    if not path.exists() or path.read_bytes() != content:
        with runner.workspace.writing(path) as temporary:
            temporary.write_bytes(content)
            make_read_only(temporary)
    return Tokenize(settings, path, vocabulary)


def id_dtype(vocabulary: Vocabulary) -> type:
    """The type of the token ids in the store."""
    return np.uint16 if vocabulary.size <= 1 << 16 else np.int32


def _pinned_tokenizer(runner: Runner, settings: ExportSettings, shards: Sequence[Shard]) -> bytes:
    trainee = Trainee(
        layer="export",
        name="tokenizer",
        settings=(bpe.VERSION, settings.vocab_size, bpe.special_tokens(settings)),
        language=None,
        least_bytes=0,
        sample_bytes=int(settings.sample_mb * 1e6),
        train=partial(bpe.train, settings),
        load=bpe.load,
    )
    (pin,) = pin_models(runner, [trainee], shards)
    assert pin is not None
    provisional = " It saw little text, and the first run with enough replaces it." * pin.provisional
    runner.note(
        "The tokenizer was trained on this corpus, so its ids fit only a model trained with it. "
        f"Set export.tokenizer to use an existing model's.{provisional}"
    )
    return (runner.workspace.store / pin.file).read_bytes()


def make_read_only(path: Path) -> None:
    """Versions share their files through hard links, so a write to one would change them all."""
    path.chmod(0o444)
