"""Finds the records that a takedown names by host, by URL or by the hash of their raw content."""

from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.takedown.fingerprints import Fingerprints, record_hashes
from mindsieve.text.hosts import host_list, in_ascii, sites_of
from mindsieve.workspace.columns import pick_records
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.takedowns import Takedown


def at_addresses(urls: pa.Array, hosts: Sequence[str], pages: Sequence[str]) -> np.ndarray:
    """Which URLs lie on one of the hosts or its subdomains, or are one of the pages.

    Pages are compared without their scheme, `www.`, fragment, trailing slash and percent-encoding.
    """
    found = np.zeros(len(urls), bool)
    if hosts and urls.null_count < len(urls):
        found |= host_list(tuple(hosts)).match(urls).is_valid().to_numpy(zero_copy_only=False)
    if pages and urls.null_count < len(urls):
        wanted, sites = set(_pages(pa.array(pages, pa.large_string()))), sites_of(urls)
        named = {site for site, _ in wanted}
        seen = [site for site in sites.unique().drop_null().to_pylist() if in_ascii(site) in named]
        rows = np.flatnonzero(pc.is_in(sites, pa.array(seen, sites.type)).to_numpy(zero_copy_only=False))
        found[rows] |= np.array([page in wanted for page in _pages(urls.take(rows))], bool)
    return found


def named_by(workspace: Workspace, shard: Shard, rows: np.ndarray, takedowns: Sequence[Takedown]) -> np.ndarray:
    """Which rows the takedowns name. Readers use it to hide text while no version obeys these takedowns yet."""
    records = pick_records(workspace, shard, ["url", "text", "pdf"], rows)
    known = Fingerprints.load(workspace, [name for each in takedowns for name in each.fingerprints | each.copies])
    by_address = [at_addresses(records["url"].combine_chunks(), each.hosts, each.urls) for each in takedowns]
    return np.any([np.isin(record_hashes(records), known.hashes), *by_address], axis=0)


def _pages(urls: pa.Array) -> list[tuple[str, str]]:
    """Each URL's site, and its path with the query, in the form in which pages are compared."""
    rests = pc.replace_substring_regex(urls, r"^\s*<?(?:[a-zA-Z][\w+.-]*:)?(?://)?[^/?#]*|#.*|>?\s*$", "")
    pairs = zip(sites_of(urls).to_pylist(), rests.to_pylist(), strict=True)
    return [(in_ascii(site or ""), unquote(rest).strip("/")) for site, rest in pairs]
