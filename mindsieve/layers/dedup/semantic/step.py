"""Semantic dedup of embedded shards: index them, search by shard, resolve, then index the survivors for later."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mindsieve.engine.groups import group_keys
from mindsieve.engine.history import History, how_many_stay
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.dedup.semantic.estimate import estimate
from mindsieve.layers.dedup.semantic.index import MEMBERS, write_index
from mindsieve.layers.dedup.semantic.layer import CAUTIOUS_SIMILARITY, Semantic
from mindsieve.layers.dedup.semantic.resolve import REVIEW, REVIEW_COLUMNS, resolve
from mindsieve.layers.dedup.semantic.search import members_of, search
from mindsieve.layers.dedup.semantic.vectors import Vectors
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.decisions import Decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.mapped import load_array
from mindsieve.workspace.shard import Index, Measurement, Shard, crawl_drop_of


def drop_paraphrases(
    runner: Runner, layer: Semantic, shards: list[Shard], history: History
) -> tuple[list[Shard], History]:
    """Takes shards that `layer` has measured."""
    if not shards:
        return shards, history
    settings, name = layer.settings, crawl_drop_of(shards)
    by_number = history.shards | {shard.number: shard for shard in shards}
    own, unreadable = _index(runner, layer, shards, "index")
    if own and not layer.known_similarities:
        layer = _with_estimates(runner, layer, shards)
    if unreadable:
        runner.note(f"semantic left out {unreadable:,} of {name}: semantic.model's tokenizer cannot spell their text.")
    elif not own:
        runner.note(f"semantic compared nothing in {name}: no document there is of a listed source and long enough.")

    indexes = [*history.folders(layer.name), *(index.folders[0] for index in own)]
    inputs = key_of("search", _key(layer, shards), indexes, layer.known_similarities or layer.estimated)
    jobs = [
        Job(
            layer.name,
            "search",
            shard.name,
            key_of(inputs, shard.number),
            partial(search, layer, shard, indexes, by_number),
        )
        for shard in shards
    ]
    searched = [(shard, result.folder) for shard, result in zip(shards, runner.run(jobs), strict=True)]
    key = key_of("resolve", inputs, settings.flag_share, settings.drop_share)
    (ruling,) = runner.run([Job(layer.name, "resolve", name, key, partial(resolve, layer, searched, by_number))])
    if flagged := ruling.facts["flagged"]:
        runner.note(f"semantic flagged {flagged:,} of {name} for review; `mindsieve.open` has `semantic_flagged`.")
    shards = [_ruled(shard, ruling) for shard in shards]

    kept = [*history.indexes.get(layer.name, []), *_index(runner, layer, shards, "remember")[0]]
    if len(newest := kept[how_many_stay([index.keys for index in kept]) :]) > 1:
        folders = [index.folders[0] for index in newest]
        work = partial(_merge, layer, folders, by_number)
        (merged,) = runner.run([Job(layer.name, "merge", name, key_of("merge", folders), work)])
        kept[-len(newest) :] = [Index(merged.facts["chunks"], [merged.folder])]
    return shards, history.with_shards(shards, history.indexes | {layer.name: kept})


def _with_estimates(runner: Runner, layer: Semantic, shards: Sequence[Shard]) -> Semantic:
    name, layer = crawl_drop_of(shards), copy(layer)
    job = Job(layer.name, "estimate", name, key_of("estimate", _key(layer, shards)), partial(estimate, layer, shards))
    layer.estimated = runner.run([job])[0].facts
    shown = "".join(f"{similarity} for {script} script, " for script, similarity in sorted(layer.estimated.items()))
    runner.note(
        f"semantic.similarity is unset, so {name} got an estimate for this model: {shown}{CAUTIOUS_SIMILARITY} where "
        "documents are few. Read some of the pairs, and set it."
    )
    return layer


def _ruled(shard: Shard, ruling: JobResult) -> Shard:
    folder = f"{ruling.folder}/{shard.number}"
    review = Measurement(key_of(folder), REVIEW_COLUMNS, [f"{folder}/{REVIEW}"])
    shard = replace(shard, measurements=shard.measurements | {"semantic.review": review})
    return Decision(**ruling.facts["decisions"][str(shard.number)]).apply(shard, folder)


def _key(layer: Semantic, shards: Sequence[Shard]) -> str:
    """Of the compared documents, their vectors and their languages."""
    choice = layer.settings.model_dump(include={"sources", "min_bytes", "max_bytes", "chunk_bytes", "translations"})
    columns = [(shard.measurements[layer.name].key, group_keys(shard.measurements)) for shard in shards]
    return key_of(choice, columns, [(shard.number, shard.live_key) for shard in shards], *layer.settings.pattern_mark())


def _index(runner: Runner, layer: Semantic, shards: Sequence[Shard], step: str) -> tuple[list[Index], int]:
    """One index, or none if no document is compared; and how many the model could not read."""
    key, work = key_of("index", _key(layer, shards)), partial(_build, layer, shards)
    (result,) = runner.run([Job(layer.name, step, crawl_drop_of(shards), key, work)])
    return [Index(result.facts["chunks"], [result.folder])] if result.entered else [], result.facts["unreadable"]


def _build(layer: Semantic, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> JobResult:
    members, unreadable = [], 0
    for shard in shards:
        members.append(members_of(layer, layer.compared(documents := open_documents(workspace, shard))))
        unreadable += layer.unreadable(documents)
    result = _write(folder, layer.vectors(workspace, {shard.number: shard for shard in shards}), members)
    return replace(result, facts=result.facts | {"unreadable": unreadable})


def _merge(
    layer: Semantic, indexes: list[str], shards: dict[int, Shard], workspace: Workspace, folder: Path
) -> JobResult:
    members = [load_array(workspace.store / name / MEMBERS) for name in indexes]
    return _write(folder, layer.vectors(workspace, shards), members)


def _write(folder: Path, vectors: Vectors, pieces: list[np.ndarray]) -> JobResult:
    members = np.hstack(pieces)
    documents = members.shape[1]
    return JobResult(documents, documents, facts={"chunks": write_index(folder, vectors, members) if documents else 0})
