"""Drops from a crawl drop the documents that takedowns name, and every exact or near duplicate of them.

Near duplicates are looked for in the text that `boilerplate` and `templates` leave. With a site's menus still in it,
a copy on another site would be missed, and the site's other pages would look like copies.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.section import Section
from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import MinHashIndex
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.io.locations import printable
from mindsieve.layer import Hit
from mindsieve.layers.takedown.fingerprints import NONE, Fingerprints, record_hashes
from mindsieve.layers.takedown.matching import at_addresses
from mindsieve.layers.takedown.signing import (
    HASH,
    LEAST_SIMILARITY,
    NAME,
    Signing,
    fingerprints_of,
    near_copies,
    stored_signatures,
)
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.columns import live_rows, open_documents, read_table
from mindsieve.workspace.decisions import Decision, read_decisions, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import Shard, add_counts
from mindsieve.workspace.takedowns import REASON, REMOVED, Takedown, Takedowns

_HASHES = "hashes.npy"  # two rows: sorted hashes, and the takedown of each
_SHINGLES = "shingles.npy"

Views = list[Shard]  # a shard as `clean` left it, and then without its menus if that differs
MainText = Callable[[Documents], Documents]


@dataclass(frozen=True, kw_only=True)
class TakedownResult(JobResult):
    decision: Decision | None = None  # None if no record of the shard is covered
    revoked: dict[str, int] = field(default_factory=dict)  # earlier drop reason → minus the records that lose it
    erased: list[tuple[str, int]] = field(default_factory=list)  # the file and position of each record to erase


class RecordsErased(Exception):
    """Records were marked for erasure in the ledger. They must be stored again, emptied, before the run goes on."""


def take_down(
    runner: Runner,
    takedowns: Takedowns,
    crawl_drop: CrawlDrop,
    shards: list[Shard],
    without_menus: Callable[[list[Shard]], list[Shard]],
    main_text: MainText,
) -> list[Shard]:
    """The shards without what the takedowns cover. Raises RecordsErased if it found records that must be erased.

    An erased page cannot be fingerprinted again when `boilerplate` is turned on, so `main_text` does its work at once.
    """
    if not takedowns.entries:
        return shards
    views = _signed(runner, shards, without_menus(shards))
    _fingerprint_new(runner, takedowns, crawl_drop.number, views, main_text)
    # A record that several takedowns cover belongs to the last in this order: one that erases, and else the oldest.
    ranked = sorted(takedowns.entries, key=lambda each: (each.erase, -each.number))
    key, names = takedowns.key(crawl_drop.number), [each.fingerprints_for(crawl_drop.number, True) for each in ranked]
    (index,) = runner.run([Job(NAME, "index", crawl_drop.name, key_of("index", key, names), partial(_index, names))])
    jobs = [
        Job(NAME, "", own[0].name, key_of(index.folder, _key(own)), partial(_decide, ranked, index.folder, own))
        for own in views
    ]
    results = runner.run(jobs)
    _save_new_fingerprints(runner.workspace, takedowns, crawl_drop.number, results, of_copies=True)
    _mark_for_erasing(runner.workspace, takedowns, crawl_drop, results)
    return [_applied(shard, result) for shard, result in zip(shards, results, strict=True)]


def _signed(runner: Runner, cleaned: list[Shard], trimmed: list[Shard]) -> list[Views]:
    changed = [after for before, after in zip(cleaned, trimmed, strict=True) if after.text_key != before.text_key]
    signed = runner.apply([Signing(Section())], cleaned, "sign")
    again = {shard.number: [shard] for shard in runner.apply([Signing(Section())], changed, "sign again")}
    return [[shard, *again.get(shard.number, [])] for shard in signed]


def _key(views: Views) -> str:
    return key_of([(each.text_key, each.live_key, each.decisions) for each in views])


def _fingerprint_new(
    runner: Runner, takedowns: Takedowns, crawl_drop: int, views: list[Views], main_text: MainText
) -> None:
    """Fingerprints the named documents as this recipe cleans them, including new pages from a named host."""
    key = key_of("find", [(each.number, each.fingerprints_for(0)) for each in takedowns.entries])
    work = partial(_fingerprint_named, takedowns.entries, main_text)
    jobs = [Job(NAME, "find", own[0].name, key_of(key, _key(own)), partial(work, own)) for own in views]
    _save_new_fingerprints(runner.workspace, takedowns, crawl_drop, runner.run(jobs), of_copies=False)


def _save_new_fingerprints(
    workspace: Workspace, takedowns: Takedowns, crawl_drop: int, results: Sequence[JobResult], of_copies: bool
) -> None:
    """Adds to each takedown the fingerprints that the jobs found and that it did not have yet."""
    for takedown in takedowns.entries:
        paths = [workspace.store / name for each in results for name in each.files if name.endswith(_file(takedown))]
        if paths:
            found = Fingerprints.joined(Fingerprints(**np.load(checked(path))) for path in paths)
            if new := found.without(Fingerprints.load(workspace, takedown.fingerprints_for(crawl_drop, of_copies))):
                (takedown.copies if of_copies else takedown.fingerprints)[new.save(workspace)] = crawl_drop
                takedowns.save(workspace)


def _file(takedown: Takedown) -> str:
    return f"takedown-{takedown.number}.npz"


def _fingerprint_named(
    takedowns: Sequence[Takedown], main_text: MainText, views: Views, workspace: Workspace, folder: Path
) -> JobResult:
    records = read_table(workspace.store / views[0].records, ["url", "text", "pdf"])
    urls, hashes = records["url"].combine_chunks(), record_hashes(records)
    for takedown in takedowns:
        named = np.isin(hashes, Fingerprints.load(workspace, takedown.fingerprints_for(0)).hashes)
        if (named := named | at_addresses(urls, takedown.hosts, takedown.urls)).any():
            pieces = [Fingerprints(hashes[named])]
            for live in (open_documents(workspace, view) for view in views):
                for batch in live.where(named[live.rows]).batches():
                    pieces += map(fingerprints_of, [batch, main_text(batch)] if takedown.erase else [batch])
            np.savez(folder / _file(takedown), **vars(Fingerprints.joined(pieces)))
    return JobResult(len(urls), len(urls))


def _index(names: list[list[str]], workspace: Workspace, folder: Path) -> JobResult:
    """Indexes all fingerprints. `names` lists each takedown's files, and the index refers to one by its position."""
    known, places = [Fingerprints.load(workspace, some) for some in names], np.arange(len(names))
    sketches = np.concatenate([each.sketches for each in known])
    MinHashIndex.of(places.repeat([len(each.sketches) for each in known]), sketches["signature"]).save(folder)
    np.save(folder / _SHINGLES, sketches["shingles"])
    hashes = np.concatenate([each.hashes for each in known])
    owners = places.repeat([len(each.hashes) for each in known]).astype(np.uint64)
    np.save(folder / _HASHES, np.stack([hashes, owners])[:, hashes.argsort(kind="stable")])
    return JobResult(0, 0)


def _decide(ranked: Sequence[Takedown], index: str, views: Views, workspace: Workspace, folder: Path) -> TakedownResult:
    """Drops a shard's covered records. One that was already dropped gets this reason instead, which hides its text."""
    shard, live = views[0], live_rows(workspace, views[0])
    records = read_table(workspace.store / shard.records, ["file", "position", "url", "text", "pdf"])
    owners, similarity = _owners(ranked, workspace.store / index, records, views, workspace)
    reasons = read_decisions(workspace, shard, live)["reason"]
    owners[pc.equal(reasons, REASON).fill_null(False).to_numpy()] = -1  # erased already
    if not len(gone := np.flatnonzero(owners >= 0)):
        return TakedownResult(len(live), len(live))
    for place in np.unique(owners[gone]):  # keep their raw hashes, so that other cleaning cannot hide them
        np.savez(folder / _file(ranked[place]), hashes=record_hashes(records.filter(owners == place)))
    rows = np.union1d(live, gone)
    details = np.array([f"takedown {each.number}" for each in ranked], object)[owners[rows]]
    hit = Hit(REMOVED, owners[rows] >= 0, similarity[rows], LEAST_SIMILARITY, detail=details)
    decision = write_decision(folder, "ingest", rows, [hit])
    revoked = {each["values"]: -each["counts"] for each in pc.value_counts(reasons.take(gone).drop_null()).to_pylist()}
    places = zip(*records.select(["file", "position"]).take(gone).to_pydict().values(), owners[gone], strict=True)
    erased = [(file, position) for file, position, owner in places if ranked[owner].erase]
    return TakedownResult(
        len(live), decision.live_count, decision.hits, decision=decision, revoked=revoked, erased=erased
    )


def _owners(
    ranked: Sequence[Takedown], index: Path, records: pa.Table, views: Views, workspace: Workspace
) -> tuple[np.ndarray, np.ndarray]:
    """For each row: the index of the takedown that covers it, or -1, and its similarity to a removed text."""
    hashes, removed = map_array(index / _HASHES), MinHashIndex.load(index)
    owners, similarity = np.full(len(records), -1), np.zeros(len(records))

    def cover(rows: np.ndarray, places: np.ndarray | int, alike: np.ndarray | float = 1.0) -> None:
        np.maximum.at(owners, rows, places)
        np.maximum.at(similarity, rows, alike)

    def look_up(rows: np.ndarray, own: np.ndarray) -> None:
        ends = hashes[0].searchsorted(own, "right")
        found = (ends > hashes[0].searchsorted(own)) & (own != NONE)
        cover(rows[found], hashes[1, ends[found] - 1].astype(np.int64))

    for place, takedown in enumerate(ranked):
        cover(np.flatnonzero(at_addresses(records["url"].combine_chunks(), takedown.hosts, takedown.urls)), place)
    look_up(np.arange(len(records)), record_hashes(records))
    for live in (open_documents(workspace, view) for view in views):
        look_up(live.rows, live.values(HASH))
    live = live.where(owners[live.rows] < len(ranked) - 1)  # skip the decided ones: a host's pages can all be alike
    found = near_copies(live, stored_signatures(live), removed, map_array(index / _SHINGLES).__getitem__)
    for place, other, alike in found:
        cover(live.rows[place], removed.references[other], alike)
    return owners, similarity


def _applied(shard: Shard, result: TakedownResult) -> Shard:
    if result.decision is None:
        return shard
    shard = replace(shard, dropped=add_counts(shard.dropped, result.revoked))
    return result.decision.apply(shard, result.folder)


def _mark_for_erasing(
    workspace: Workspace, takedowns: Takedowns, crawl_drop: CrawlDrop, results: Sequence[TakedownResult]
) -> None:
    if not (found := [each for result in results for each in result.erased]):
        return
    files = {printable(file.path): file for file in crawl_drop.files()}
    for path, position in found:
        files[path].erased.append(position)
    takedowns.erased_in = sorted({*takedowns.erased_in, crawl_drop.number})
    takedowns.must_sweep = True
    takedowns.save(workspace)
    raise RecordsErased
