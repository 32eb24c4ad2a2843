"""Checks what `mindsieve remove` names, finds those documents in the dataset, and records the takedown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.documents import Documents
from mindsieve.io.entry_lists import ListFile
from mindsieve.layers.takedown.fingerprints import Fingerprints, record_hashes
from mindsieve.layers.takedown.matching import at_addresses
from mindsieve.layers.takedown.signing import fingerprints_of
from mindsieve.privacy.outputs import mask_column, place_in_id
from mindsieve.query.corpus import Corpus
from mindsieve.text.formatting import list_some
from mindsieve.text.hosts import covering, in_ascii, sites_of
from mindsieve.workspace.columns import pick_records, pick_text, read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard, crawl_drop_of
from mindsieve.workspace.takedowns import Takedown, Takedowns

_HOST = re.compile(r"(?:\*?\.)?(?:[\w-]+\.)+[\w-]+\.?")
_SITE_ADDRESS = re.compile(r"(?:[a-z]+://)?([^/]*)/?", re.I)
_COPIES = ("exact.duplicate", "near.duplicate")


@dataclass
class Request:
    ids: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # with an id, a host or a URL on each line
    erase: bool = False


@dataclass(frozen=True)
class Recorded:
    takedown: Takedown
    documents: int  # of the dataset, that it names
    absent_hosts: list[str]  # which can be mistyped ids, if they come from a file


def record_takedown(workspace: Workspace, request: Request) -> Recorded:
    """Records the request as a takedown, or renews the same earlier one. The caller holds the workspace's lock."""
    corpus, lines = Corpus(workspace.root), dict(_lines(request.files))
    found, known_ids = _with_ids(corpus, [*request.ids, *lines])
    if unknown := [each for each in request.ids if each not in known_ids]:
        raise WrongCall(f"no document has the id {list_some(unknown)}, so nothing was removed; `docs` lists the ids")
    hosts, urls = [_host(each, "--host") for each in request.hosts], [_url(each, "--url") for each in request.urls]
    for line, place in lines.items():
        if "://" in line or ("/" in line and line not in known_ids):
            urls.append(_url(line, place))
        elif line not in known_ids:
            hosts.append(_host(line, place, "the id of a document, a URL or a host"))
    if not (known_ids or hosts or urls):
        raise WrongCall(f"{request.files[0]} names nothing; write an id, a host or a URL on each line")
    at_address, sites = _with_addresses(corpus, hosts, urls)
    named, takedowns = np.union1d(found, at_address), Takedowns.load(workspace)
    asked = sorted(known_ids), hosts, urls
    if (takedown := next((t for t in takedowns.entries if (t.ids, t.hosts, t.urls) == asked), None)) is None:
        takedowns.last_number += 1
        takedowns.entries.append(takedown := Takedown(takedowns.last_number, *asked, False, corpus.dataset.version))
    takedown.erase |= request.erase
    references, known = _with_duplicates(corpus, named), Fingerprints.load(workspace, takedown.fingerprints_for(0))
    for shard, at in corpus.by_shard(references):
        if own := Fingerprints.joined(_fingerprints(workspace, shard, references[at] & ROW_MASK)).without(known):
            takedown.fingerprints[own.save(workspace)], takedown.last_version = 0, corpus.dataset.version
        if takedown.erase:
            takedowns.erased_in = sorted({*takedowns.erased_in, int(crawl_drop_of([shard]).removeprefix("drop-"))})
    takedowns.must_sweep |= takedown.erase
    takedowns.save(workspace)
    if sample := workspace.sample():
        sample.empty_sample()
    return Recorded(takedown, len(named), [host for host in hosts if in_ascii(host.strip("*.")) not in sites])


def lift_takedown(workspace: Workspace, number: int) -> None:
    takedowns = Takedowns.load(workspace)
    if (takedown := next((each for each in takedowns.entries if each.number == number), None)) is None:
        raise WrongCall(f"{workspace.root} has no takedown {number}; `mindsieve remove DIR --list` shows them")
    takedowns.entries.remove(takedown)
    takedowns.save(workspace)


def _lines(files: list[str]) -> Iterator[tuple[str, str]]:
    """Each entry of the files, with its file and line number for messages."""
    for name in files:
        lines = ListFile.named("--file", name).lines().to_pylist()
        yield from ((line, f"{name}, line {number}") for number, line in enumerate(lines, 1) if line)


def _host(given: str, place: str, expected: str = "a host") -> str:
    if not (address := _SITE_ADDRESS.fullmatch(given.strip())) or not _HOST.fullmatch(address[1]):
        raise WrongCall(f"{place}: {given[:80]!r} is not {expected} such as example.com, so nothing was removed")
    return address[1].lower()


def _url(given: str, place: str) -> str:
    if not sites_of(pa.array([given], pa.large_string()))[0].is_valid:
        raise WrongCall(f"{place}: {given[:80]!r} is not a URL such as https://example.com/a, so nothing was removed")
    return given


def _with_ids(corpus: Corpus, ids: list[str]) -> tuple[np.ndarray, set[str]]:
    """The documents with these ids, and the ids that were found. An id may be given as `docs` masks it."""
    references, known, wanted = [np.empty(0, np.int64)], set[str](), pa.array(ids, pa.large_string())
    places = [(place, each) for each in ids if (place := place_in_id(each))]
    for shard in corpus.dataset.shards if ids else []:
        own = read_table(corpus.workspace.store / shard.records, ["id"])["id"]
        rows = np.flatnonzero(pc.is_in(own, wanted).to_numpy())
        known.update(own.take(rows).to_pylist())
        references.append(rows | shard.number << ROW_BITS)
        for (name, row), masked in places:
            reference = np.array([row | shard.number << ROW_BITS])
            if name == shard.name and row < shard.rows and corpus.ids(reference)[0].as_py() == masked:
                references.append(reference)
                known.add(masked)
    return np.concatenate(references), known


def _with_addresses(corpus: Corpus, hosts: list[str], urls: list[str]) -> tuple[np.ndarray, set[str]]:
    """The documents at these hosts and URLs, and every domain that they lie in."""
    references, sites, is_masked = [np.empty(0, np.int64)], set[str](), any("<" in url for url in urls)
    for shard in corpus.dataset.shards if hosts or urls else []:
        own = read_table(corpus.workspace.store / shard.records, ["url"])["url"].combine_chunks()
        named = at_addresses(own, hosts, urls)
        if is_masked:  # it was copied from `docs`
            named |= at_addresses(mask_column(own, corpus.dataset.mask), [], urls)
        references.append(np.flatnonzero(named) | shard.number << ROW_BITS)
        sites.update(*map(covering, sites_of(own.filter(named)).unique().drop_null().to_pylist()))
    return np.concatenate(references), sites


def _with_duplicates(corpus: Corpus, references: np.ndarray) -> np.ndarray:
    """Adds the documents' duplicate clusters, since a duplicate would otherwise replace a removed document."""
    copies, originals = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for shard in (shard for shard in corpus.dataset.shards if len(references) and shard.dropped.keys() & set(_COPIES)):
        decisions = corpus.decisions(shard.number)
        rows = np.flatnonzero(pc.is_in(decisions["reason"], pa.array(_COPIES)).to_numpy())
        copies.append(rows | shard.number << ROW_BITS)
        originals.append(decisions["duplicate_of"].take(rows).to_numpy())
    pairs = np.stack([np.concatenate(copies), np.concatenate(originals)])
    while len(grown := np.union1d(references, pairs[:, np.isin(pairs, references).any(axis=0)])) > len(references):
        references = grown
    return references


def _fingerprints(workspace: Workspace, shard: Shard, rows: np.ndarray) -> Iterator[Fingerprints]:
    """The fingerprints of the raw records, and of their text as `clean` left it and without its menus."""
    yield Fingerprints(record_hashes(pick_records(workspace, shard, ["text", "pdf"], rows)))
    for layers in (("extract", "clean"), ("extract", "clean", "boilerplate", "templates")):
        earlier = {name: found for name, found in shard.measurements.items() if name in layers}
        text = pick_text(workspace, replace(shard, measurements=earlier), rows)
        yield from map(fingerprints_of, Documents({"text": text}.get, np.arange(len(rows))).batches())
