"""Opens the two corpora that an ablation compares, called its variants, and draws random samples from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.formats.codecs import load_codec
from mindsieve.formats.megatron import read_megatron
from mindsieve.query.corpus import Corpus, reached_layers
from mindsieve.query.version_files import find_version, vocabulary_of
from mindsieve.workspace.columns import open_documents, read_table
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.sorted_keys import scramble
from mindsieve.workspace.versions import VALIDATION, counts_of, files_ending, read_manifest

_MOST_FILES = 256  # that one sample spreads over; a larger corpus is not read whole for a small share of it
_READING = ("ingest", "extract")  # the layers that raw text has been through

Choice = Callable[[int], np.ndarray]  # takes a file's number of documents, and gives the sorted indices to read


@dataclass(frozen=True)
class Variant:
    """A corpus. Each of its `files` is a function that reads the chosen documents of one file."""

    name: str
    documents: int
    files: Sequence[Callable[[Choice], pa.Array]]

    def samples(self, documents: float) -> Iterator[Iterator[pa.Array]]:
        """Disjoint random samples of about that many documents, each in pieces. Together they cover the corpus."""
        order = np.random.default_rng(0).permutation(len(self.files))
        for group in np.array_split(order, -(-len(order) // _MOST_FILES)):
            count = max(int(self.documents * len(group) / len(order) / documents), 1)
            for number in range(count):
                yield (self.files[at](partial(_drawn, at, number, count)) for at in group.tolist())


def open_variants(corpora: Sequence[str]) -> list[Variant]:
    """One workspace gives its raw and its cleaned text, and two names give two versions. The baseline is first."""
    if len(corpora) not in (1, 2):
        raise WrongCall("name one workspace, to compare its raw and cleaned text, or two versions")
    variants = _raw_and_cleaned(Corpus(corpora[0])) if len(corpora) == 1 else _versions(corpora)
    if empty := [variant.name for variant in variants if not variant.documents]:
        raise WrongCall(f"the {empty[0]} corpus has no documents to train on")
    return variants


def _drawn(file: int, number: int, count: int, documents: int) -> np.ndarray:
    keys = scramble(np.arange(documents, dtype=np.uint64) + np.uint64(file + 1 << 32))
    return np.flatnonzero(keys % count == number)


def _raw_and_cleaned(corpus: Corpus) -> list[Variant]:
    layers, shards = corpus.dataset.layers, corpus.dataset.shards
    reading = [stage for stage in corpus.dataset.funnel() if stage.layer in _READING]

    def raw(shard: Shard, choose: Choice) -> pa.Array:
        rows = np.flatnonzero(reached_layers(corpus.decisions(shard.number)["reason"], layers) >= len(reading))
        early = {name: found for name, found in shard.measurements.items() if name.partition(".")[0] in _READING}
        return open_documents(corpus.workspace, replace(shard, measurements=early), rows[choose(len(rows))]).text

    def cleaned(shard: Shard, choose: Choice) -> pa.Array:
        kept = open_documents(corpus.workspace, shard)
        if len(kept) and kept.has("split"):
            kept = kept.where(kept.values("split") != VALIDATION)
        return kept.where(choose(len(kept))).text

    return [
        Variant("raw", reading[-1].left, [partial(raw, shard) for shard in shards]),
        Variant("cleaned", corpus.dataset.counts()["kept"], [partial(cleaned, shard) for shard in shards]),
    ]


def _versions(corpora: Sequence[str]) -> list[Variant]:
    first, second = map(find_version, corpora)
    if first == second:
        raise WrongCall(f"both corpora are {first}; name two versions, or the workspace once for raw against cleaned")
    return [_version("first", first), _version("second", second)]


def _version(name: str, version: Path) -> Variant:
    manifest = read_manifest(version)

    def parquet(path: Path, choose: Choice) -> pa.Array:
        texts = read_table(path, ["text"])["text"].combine_chunks()
        return pc.cast(texts.take(choose(len(texts))), pa.large_string())

    def jsonl(path: Path, choose: Choice) -> pa.Array:
        lines = path.read_bytes().splitlines()
        return pa.array([orjson.loads(lines[at])["text"] for at in choose(len(lines))], pa.large_string())

    def megatron(path: Path, choose: Choice) -> pa.Array:
        vocabulary, (ids, offsets) = vocabulary_of(manifest), read_megatron(path)
        codec, leading = load_codec(version / vocabulary.file, vocabulary.spelling), vocabulary.bos_id is not None
        chosen = (ids[offsets[at] + leading : offsets[at + 1] - 1] for at in choose(len(offsets) - 1))
        return pa.array([codec.decode(own.tolist()) for own in chosen], pa.large_string())

    readers = (("parquet", ".parquet", parquet), ("jsonl", ".jsonl", jsonl), ("megatron", ".bin", megatron))
    for folder, suffix, read in readers:
        if files := [file for file in files_ending(manifest, suffix) if file.startswith(folder)]:
            return Variant(name, counts_of(manifest)["written"], [partial(read, version / file) for file in files])
    raise WrongCall(f"{version} has no whole documents to read; export.formats must list megatron, parquet or jsonl")
