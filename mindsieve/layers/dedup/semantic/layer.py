"""`semantic` drops or flags paraphrases: documents whose passages mean the same as those of an earlier one.

1. Embed each sentence (`embedder.py`), on a work pool if the recipe names one.
2. Index the crawl drop's chunks of sentences (`chunk_index.py`).
3. Search that index and the earlier ones for each shard, and resolve the matches in order (`paraphrases.py`).
4. Index the documents that stay, for later crawl drops.

A document is scored by the share of its own chunks that match. So an excerpt of a kept document is dropped, while a
long document that quotes a short one stays. With `language` off, only the script tells languages apart, so a French
text can match its English original.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mindsieve.config.semantic import SemanticSettings
from mindsieve.engine.groups import group_keys
from mindsieve.engine.history import how_many_stay
from mindsieve.engine.runner import Runner
from mindsieve.engine.stream import GlobalStep, Stream
from mindsieve.io.hashing import key_of
from mindsieve.layers.dedup.semantic.chunk_index import MEMBERS, write_index
from mindsieve.layers.dedup.semantic.embedder import CAUTIOUS_SIMILARITY, Embedder
from mindsieve.layers.dedup.semantic.paraphrases import (
    REVIEW,
    REVIEW_COLUMNS,
    Resolved,
    estimate,
    members_of,
    resolve,
    search,
)
from mindsieve.layers.dedup.semantic.vectors import Vectors
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.shard import Index, Measurement, Shard, crawl_drop_of


@dataclass(frozen=True, kw_only=True)
class Indexed(JobResult):
    chunks: int
    unreadable: int = 0  # documents whose text the model's tokenizer cannot spell

    def indexes(self) -> list[Index]:
        return [Index(self.chunks, [self.folder])] if self.entered else []


class Semantic(GlobalStep[SemanticSettings]):
    name = "semantic"

    def __init__(self, settings: SemanticSettings) -> None:
        super().__init__(settings)
        self.embedder = embedder = Embedder(settings)
        self.version, self.on_npu = embedder.version, embedder.on_npu
        self.models, self.model_files = embedder.models, embedder.model_files

    def run(self, stream: Stream) -> None:
        stream.through_model(self.embedder)
        runner, shards, name = stream.runner, stream.shards, crawl_drop_of(stream.shards)
        by_number = stream.history.shards | {shard.number: shard for shard in shards}
        own, embedder = self._index(runner, shards, "index"), self.embedder
        if own.entered and not embedder.known_similarities:
            embedder = self._with_estimates(runner, shards)
        if own.unreadable:
            runner.note(
                f"semantic left out {own.unreadable:,} of {name}: semantic.model's tokenizer cannot spell their text."
            )
        elif not own.entered:
            runner.note(
                f"semantic compared nothing in {name}: no document there is of a listed source and long enough."
            )

        indexes = [*stream.history.folders(self.name), *(index.folders[0] for index in own.indexes())]
        inputs = key_of("search", self._key(shards), indexes, embedder.known_similarities or embedder.estimated)
        works = [partial(search, embedder, shard, indexes, by_number) for shard in shards]
        jobs = [
            Job(self.name, "search", shard.name, key_of(inputs, shard.number), work)
            for shard, work in zip(shards, works, strict=True)
        ]
        searched = [(shard, result.folder) for shard, result in zip(shards, runner.run(jobs), strict=True)]
        key = key_of("resolve", inputs, self.settings.flag_share, self.settings.drop_share)
        (resolved,) = runner.run(
            [Job(self.name, "resolve", name, key, partial(resolve, embedder, searched, by_number))]
        )
        if flagged := resolved.flagged:
            runner.note(f"semantic flagged {flagged:,} of {name} for review; `mindsieve.open` has `semantic_flagged`.")
        stream.shards = [_after(shard, resolved) for shard in shards]
        self._index_kept(stream, by_number)

    def _index(self, runner: Runner, shards: Sequence[Shard], step: str) -> Indexed:
        key, work = key_of("index", self._key(shards)), partial(_build, self.embedder, shards)
        return runner.run([Job(self.name, step, crawl_drop_of(shards), key, work)])[0]

    def _with_estimates(self, runner: Runner, shards: Sequence[Shard]) -> Embedder:
        name, embedder, key = crawl_drop_of(shards), copy(self.embedder), key_of("similarities", self._key(shards))
        (found,) = runner.run([Job(self.name, "estimate", name, key, partial(estimate, self.embedder, shards))])
        embedder.estimated = found.by_script
        shown = "".join(f"{value} for {script} script, " for script, value in sorted(found.by_script.items()))
        runner.note(
            f"semantic.similarity is unset, so {name} got an estimate for this model: {shown}{CAUTIOUS_SIMILARITY} "
            "where documents are few. Read some of the pairs, and set it."
        )
        return embedder

    def _index_kept(self, stream: Stream, by_number: dict[int, Shard]) -> None:
        runner, shards, history = stream.runner, stream.shards, stream.history
        kept = [*history.indexes.get(self.name, []), *self._index(runner, shards, "remember").indexes()]
        if len(newest := kept[how_many_stay([index.keys for index in kept]) :]) > 1:
            folders = [index.folders[0] for index in newest]
            work = partial(_merge, self.embedder, folders, by_number)
            (merged,) = runner.run([Job(self.name, "merge", crawl_drop_of(shards), key_of("merge", folders), work)])
            kept[-len(newest) :] = merged.indexes()
        stream.history = history.with_shards(shards, history.indexes | {self.name: kept})

    def _key(self, shards: Sequence[Shard]) -> str:
        """Of the compared documents, their vectors and their languages."""
        choice = self.settings.model_dump(include={"sources", "min_bytes", "max_bytes", "chunk_bytes", "translations"})
        columns = [(shard.measurements[self.name].key, group_keys(shard.measurements)) for shard in shards]
        live = [(shard.number, shard.live_key) for shard in shards]
        return key_of(choice, columns, live, *self.settings.pattern_mark())


def _after(shard: Shard, resolved: Resolved) -> Shard:
    folder = f"{resolved.folder}/{shard.number}"
    review = Measurement(key_of(folder), REVIEW_COLUMNS, [f"{folder}/{REVIEW}"])
    shard = replace(shard, measurements=shard.measurements | {"semantic.review": review})
    return resolved.decisions[shard.number].apply(shard, folder)


def _build(embedder: Embedder, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> Indexed:
    members, unreadable = [], 0
    for shard in shards:
        members.append(members_of(embedder, embedder.compared(documents := open_documents(workspace, shard))))
        unreadable += embedder.unreadable(documents)
    result = _write(folder, embedder.vectors(workspace, {shard.number: shard for shard in shards}), members)
    return replace(result, unreadable=unreadable)


def _merge(
    embedder: Embedder, indexes: list[str], shards: dict[int, Shard], workspace: Workspace, folder: Path
) -> Indexed:
    members = [load_array(workspace.store / name / MEMBERS) for name in indexes]
    return _write(folder, embedder.vectors(workspace, shards), members)


def _write(folder: Path, vectors: Vectors, pieces: list[np.ndarray]) -> Indexed:
    members = np.hstack(pieces)
    documents = members.shape[1]
    return Indexed(documents, documents, chunks=write_index(folder, vectors, members) if documents else 0)
