"""The block list of hosts. A worker holds eight bytes an entry, and a look-up is a binary search."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.errors import WrongCall
from mindsieve.io.list_files import ListFile
from mindsieve.text.hosts import sites_of

_MOST_LABELS = 127  # as in DNS
# What surrounds a host in a hosts file, in an ad blocker's list, in a pattern and in a URL.
_AROUND = (
    r"^(?:(?:0\.0\.0\.0|127\.0\.0\.1|255\.255\.255\.255|[0-9a-f]*::\S*)\s+|\|\||[a-z]+://)?\*?\.?|\.?(?::\d+)?[/^]?$"
)
_WHOLE_HOST = r"^(?:\|\|\w[\w.-]*\w\^?|(?:[\d.]+\s+)?(?:\w[\w-]*\.)+[a-z]+)$"
_HOST = r"^(?:[\pL\pN\pM_-]+\.)*[\pL\pN\pM_-]+$"


def blocked_hosts(urls: pa.Array, inline: tuple[str, ...], files: tuple[ListFile, ...]) -> pa.Array:
    """For each URL, the entry that is its host or a domain above it."""
    listed, sites = host_hashes(inline, files), pc.dictionary_encode(sites_of(urls))
    names = [covering(site) for site in sites.dictionary.to_pylist()]
    hashes = _hashes(name for some in names for name in some)
    found = iter((np.searchsorted(listed, hashes) < np.searchsorted(listed, hashes, "right")).tolist())
    matches = [[name for name in some if next(found)] for some in names]
    return pa.array([some[0] if some else None for some in matches], pa.string()).take(sites.indices)


@lru_cache(maxsize=1)
def host_hashes(inline: tuple[str, ...], files: tuple[ListFile, ...]) -> np.ndarray:
    """Sorted. Raises WrongCall for an entry that is no host."""
    lists = [_hosts(pa.array(inline, pa.large_string()), "rules.block_hosts: entry")]
    for file in files:
        lines = file.lines()
        if pc.any(pc.starts_with(lines, "||")).as_py():  # an ad blocker's list, whose other rules block no whole host
            lines = pc.if_else(pc.match_substring_regex(lines, _WHOLE_HOST), lines, "")
        lists.append(_hosts(lines, f"{file.setting}: {file.path}, line"))
    return np.sort(np.concatenate([_hashes(map(in_ascii, hosts.to_pylist())) for hosts in lists]))


def _hosts(lines: pa.Array, place: str) -> pa.Array:
    bare = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(lines)), _AROUND, "")
    split = pc.split_pattern_regex(bare, r"[\s,]+")
    hosts = pc.list_flatten(split)
    # Beside a host, a word without a dot is a note, and not a whole top-level domain.
    is_note = pc.and_not(
        pc.match_substring(bare, ".").take(pc.list_parent_indices(split)), pc.match_substring(hosts, ".")
    )
    filled = pc.and_not(pc.not_equal(hosts, ""), is_note)
    wrong = pc.and_(filled, pc.or_(pc.invert(pc.match_substring_regex(hosts, _HOST)), pc.ascii_is_decimal(hosts)))
    if (first := pc.index(wrong, True).as_py()) >= 0:
        number = pc.list_parent_indices(split)[first].as_py()
        raise WrongCall(
            f"{place} {number + 1}: {lines[number].as_py()[:80]!r} is not a host; "
            "write it as example.com, which blocks all of its pages and subdomains"
        )
    return pc.replace_substring_regex(hosts.filter(filled), r"^www\d+\.", "www.")


def covering(site: str) -> list[str]:
    """The entries that would block a site. `www.gov.cn` names one site, and not all of `gov.cn`."""
    labels = in_ascii(site).split(".")[-_MOST_LABELS:]
    above = [] if re.fullmatch(r"[\d.]+", site) else [".".join(labels[at:]) for at in range(1, len(labels))]
    return [".".join(labels), ".".join(["www", *labels]), *above]


def in_ascii(host: str) -> str:
    if not host.isascii():
        with suppress(UnicodeError):
            return host.encode("idna").decode()
    return host


def _hashes(names: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, names)), np.uint64)
