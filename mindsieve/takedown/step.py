"""Drops from a crawl drop what the takedowns name, and every exact or near copy of it.

A copy is looked for in the cleaned text, and again in what `templates` leaves of it: a mirror's menus can hide it.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.section import Section
from mindsieve.ingest.schema import printable
from mindsieve.layer import Hit
from mindsieve.mix.lookalikes import Lookalikes
from mindsieve.runner import Runner
from mindsieve.takedown.fingerprints import NONE, Fingerprints, record_hashes
from mindsieve.takedown.matching import at_addresses
from mindsieve.takedown.signing import NAME, Signing, stored_fingerprints
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.columns import live_rows, open_documents, read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import Shard, add_counts
from mindsieve.workspace.takedowns import REASON, REMOVED, Takedown, Takedowns
from mindsieve.workspace.verdicts import Decision, read_verdicts, write_decision

# Three standard errors below the 0.8 of `near`, since no text is left to verify a pair with.
LEAST_SIMILARITY = 0.7
_HASHES = "hashes.npy"  # two rows: sorted hashes, and the takedown of each

Views = list[Shard]  # one shard with each text that it is signed by. The first is as `clean` left it.


class RecordsErased(Exception):
    """The ledger now has records to erase, so their bundles must be stored again before the run goes on."""


def take_down(
    runner: Runner,
    takedowns: Takedowns,
    crawl_drop: CrawlDrop,
    shards: list[Shard],
    without_templates: Callable[[list[Shard]], list[Shard]],
) -> list[Shard]:
    if not takedowns.entries:
        return shards
    views = _signed(runner, shards, without_templates(shards))
    _learn(runner, takedowns, crawl_drop.number, views)
    # A record that several takedowns cover counts for the last of these.
    ranked = sorted(takedowns.entries, key=lambda each: (each.erase, -each.number))
    key, names = takedowns.key(crawl_drop.number), [each.fingerprints_for(crawl_drop.number) for each in ranked]
    (index,) = runner.run([Job(NAME, "index", crawl_drop.name, key_of("index", key, names), partial(_index, names))])
    jobs = [
        Job(NAME, "", own[0].name, key_of(index.folder, _key(own)), partial(_decide, ranked, index.folder, own))
        for own in views
    ]
    receipts = runner.run(jobs)
    _mark_for_erasing(runner.workspace, takedowns, crawl_drop, receipts)
    return [_applied(shard, receipt) for shard, receipt in zip(shards, receipts, strict=True)]


def _signed(runner: Runner, cleaned: list[Shard], trimmed: list[Shard]) -> list[Views]:
    changed = [after for before, after in zip(cleaned, trimmed, strict=True) if after.text_key != before.text_key]
    signed = runner.sieve([Signing(Section())], cleaned, "sign")
    again = {shard.number: [shard] for shard in runner.sieve([Signing(Section())], changed, "sign again")}
    return [[shard, *again.get(shard.number, [])] for shard in signed]


def _key(views: Views) -> str:
    return key_of([(each.text_key, each.live_key, each.verdicts) for each in views])


def _learn(runner: Runner, takedowns: Takedowns, crawl_drop: int, views: list[Views]) -> None:
    """Keeps the fingerprints of the pages that have come from a named host or URL, for their copies elsewhere."""
    by_address, workspace = [each for each in takedowns.entries if each.hosts or each.urls], runner.workspace
    key = key_of("learn", [each.number for each in by_address])
    work = partial(_fingerprint_named, by_address)
    jobs = [Job(NAME, "find", own[0].name, key_of(key, _key(own)), partial(work, own)) for own in views]
    receipts = runner.run(jobs) if by_address else []
    for takedown in by_address:
        paths = [workspace.store / name for each in receipts for name in each.files if name.endswith(_file(takedown))]
        if paths:
            found = Fingerprints.joined(Fingerprints(**np.load(checked(path))) for path in paths)
            if new := found.without(Fingerprints.load(workspace, takedown.fingerprints_for(crawl_drop))):
                takedown.fingerprints[new.save(workspace)] = crawl_drop
                takedowns.save(workspace)


def _file(takedown: Takedown) -> str:
    return f"takedown-{takedown.number}.npz"


def _fingerprint_named(takedowns: Sequence[Takedown], views: Views, workspace: Workspace, folder: Path) -> Receipt:
    records = workspace.store / views[0].records
    urls = read_table(records, ["url"])["url"].combine_chunks()
    for takedown in takedowns:
        if (named := at_addresses(urls, takedown.hosts, takedown.urls)).any():
            pieces = [Fingerprints.of_hashes(record_hashes(read_table(records, ["text", "pdf"]).filter(named)))]
            for live in (open_documents(workspace, view) for view in views):
                pieces.append(stored_fingerprints(live.where(named[live.rows])))
            np.savez(folder / _file(takedown), **vars(Fingerprints.joined(pieces)))
    return Receipt(len(urls), len(urls))


def _index(names: list[list[str]], workspace: Workspace, folder: Path) -> Receipt:
    """`names` has the fingerprints' files of each takedown, which the index knows by its place there."""
    known, places = [Fingerprints.load(workspace, some) for some in names], np.arange(len(names))
    owners = places.repeat([len(each.signatures) for each in known])
    Lookalikes.of(owners, np.concatenate([each.signatures for each in known])).save(folder)
    hashes, owners = (
        np.concatenate([each.hashes for each in known]),
        places.repeat([len(each.hashes) for each in known]),
    )
    np.save(folder / _HASHES, np.stack([hashes, owners.astype(np.uint64)])[:, hashes.argsort(kind="stable")])
    return Receipt(0, 0)


def _decide(ranked: Sequence[Takedown], index: str, views: Views, workspace: Workspace, folder: Path) -> Receipt:
    shard, live = views[0], live_rows(workspace, views[0])
    records = read_table(workspace.store / shard.records, ["file", "position", "url", "text", "pdf"])
    owners, similarity = _owners(ranked, workspace.store / index, records, views, workspace)
    reasons = read_verdicts(workspace, shard, live)["reason"]
    owners[pc.equal(reasons, REASON).fill_null(False).to_numpy()] = -1  # erased already
    if not len(gone := np.flatnonzero(owners >= 0)):
        return Receipt(len(live), len(live))
    rows = np.union1d(live, gone)
    details = np.array([f"takedown {each.number}" for each in ranked], object)[owners[rows]]
    hit = Hit(REMOVED, owners[rows] >= 0, similarity[rows], LEAST_SIMILARITY, detail=details)
    decision = write_decision(folder, "ingest", rows, [hit])
    revoked = {each["values"]: -each["counts"] for each in pc.value_counts(reasons.take(gone).drop_null()).to_pylist()}
    places = zip(*records.select(["file", "position"]).take(gone).to_pydict().values(), owners[gone], strict=True)
    erased = [(file, position, ranked[owner].number) for file, position, owner in places if ranked[owner].erase]
    facts = {"decision": asdict(decision), "revoked": revoked, "erased": erased}
    return Receipt(len(live), decision.live_count, decision.hits, facts=facts)


def _owners(
    ranked: Sequence[Takedown], index: Path, records: pa.Table, views: Views, workspace: Workspace
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the place of the takedown that covers it or -1, and its similarity to a removed text."""
    hashes, lookalikes = map_array(index / _HASHES), Lookalikes.load(index)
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
        own = stored_fingerprints(live)
        look_up(live.rows, own.hashes)
        is_open = owners[live.rows] < len(ranked) - 1  # a host's pages can all resemble one another
        for found, others, alike in lookalikes.pairs(own.signatures[is_open], LEAST_SIMILARITY):
            cover(live.rows[is_open][found], lookalikes.references[others], alike)
    return owners, similarity


def _applied(shard: Shard, receipt: Receipt) -> Shard:
    if not receipt.facts:
        return shard
    shard = replace(shard, dropped=add_counts(shard.dropped, receipt.facts["revoked"]))
    return Decision(**receipt.facts["decision"]).apply(shard, receipt.folder)


def _mark_for_erasing(
    workspace: Workspace, takedowns: Takedowns, crawl_drop: CrawlDrop, receipts: Sequence[Receipt]
) -> None:
    if not (found := [each for receipt in receipts for each in receipt.facts.get("erased", [])]):
        return
    files = {printable(file.path): file for file in crawl_drop.files()}
    for path, position, _ in found:
        files[path].erased.append(position)
    numbers = {number for _, _, number in found}
    for takedown in takedowns.entries:
        if takedown.number in numbers:
            takedown.erased_in = sorted({*takedown.erased_in, crawl_drop.number})
    takedowns.must_sweep = True
    takedowns.save(workspace)
    raise RecordsErased
