"""Host names: the site of a URL, and lists of hosts that cover their subdomains.

A page's site is the host of its URL, without `www.`. Subdomains are sites of their own.

A list can hold plain hosts, lines of a hosts file, `*.example.com`, the URL of a site, or an ad blocker's
`||example.com^`. A URL with a path is refused, since an entry always covers the whole host.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mindsieve.config.errors import WrongCall

_HOST = r"(?i)^\s*<?(?:[a-z][a-z0-9+.-]*:)?//(?:[^/?#]*@)?(?:www\d*\.)?(?P<host>\[[^\]/]+\]|[^/?#:>\s]*[^/?#:>\s.])"
_WITHOUT_SCHEME = r"(?i)^\s*((?:[\pL\pN-]+\.)+\pL{2,}(?::\d+)?/|www\.)"  # but not a file's name, such as a.html
_MOST_LABELS = 127  # as in DNS
# What surrounds a host in a hosts file, in an ad blocker's list, in a pattern and in a URL.
_AROUND = (
    r"^(?:(?:0\.0\.0\.0|127\.0\.0\.1|255\.255\.255\.255|[0-9a-f]*::\S*)\s+|\|\||[a-z]+://)?\*?\.?|\.?(?::\d+)?[/^]?$"
)
_ENTRY = r"^(?:[\pL\pN\pM_-]+\.)*[\pL\pN\pM_-]+$"


def sites_of(urls: pa.Array) -> pa.Array:
    """The site of each URL. It is null where there is no URL, or where the URL names no host."""
    if urls.null_count == len(urls):
        return urls
    has_scheme = pc.or_(pc.starts_with(urls, "https://"), pc.starts_with(urls, "http://"))
    if not pc.all(has_scheme).as_py():  # this pattern takes milliseconds to compile
        urls = pc.replace_substring_regex(urls, _WITHOUT_SCHEME, r"//\1")
    return pc.utf8_lower(pc.struct_field(pc.extract_regex(urls, _HOST), "host"))


class HostList:
    """A set of hosts, each with its subdomains. It holds an eight-byte hash an entry, and looks up by binary search."""

    def __init__(self, lists: Iterable[tuple[pa.Array, str]]) -> None:
        """Each list is its lines and the words that name a line in a message, such as `hosts.txt, line`.

        Raises WrongCall for an entry that is not a host.
        """
        hashes = [_hashes(map(in_ascii, _parse(lines, place).to_pylist())) for lines, place in lists]
        self._hashes = np.sort(np.concatenate(hashes))

    def match(self, urls: pa.Array) -> pa.Array:
        """For each URL, the entry that is its host or a domain above it, or null."""
        listed, sites = self._hashes, pc.dictionary_encode(sites_of(urls))
        names = [covering(site) for site in sites.dictionary.to_pylist()]
        hashes = _hashes(name for some in names for name in some)
        found = iter((np.searchsorted(listed, hashes) < np.searchsorted(listed, hashes, "right")).tolist())
        matches = [[name for name in some if next(found)] for some in names]
        return pa.array([some[0] if some else None for some in matches], pa.string()).take(sites.indices)


@lru_cache(maxsize=1)
def host_list(hosts: tuple[str, ...]) -> HostList:
    """The list of these hosts, which is built once for all the shards that ask for it."""
    return HostList([(pa.array(hosts, pa.large_string()), "rules.block_hosts: entry")])


def covering(site: str) -> list[str]:
    """The entries that would match a site. `www.gov.cn` names one site, and not all of `gov.cn`."""
    labels = in_ascii(site).split(".")[-_MOST_LABELS:]
    above = [] if re.fullmatch(r"[\d.]+", site) else [".".join(labels[at:]) for at in range(1, len(labels))]
    return [".".join(labels), ".".join(["www", *labels]), *above]


def in_ascii(host: str) -> str:
    """The IDNA form of an international host name."""
    if not host.isascii():
        with suppress(UnicodeError):
            return host.encode("idna").decode()
    return host


def _parse(lines: pa.Array, place: str) -> pa.Array:
    """The hosts on these lines, in lower case and without what surrounds them."""
    bare = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(lines)), _AROUND, "")
    split = pc.split_pattern_regex(bare, r"[\s,]+")
    hosts = pc.list_flatten(split)
    # Beside a host, a word without a dot is a note, and not a whole top-level domain.
    is_note = pc.and_not(
        pc.match_substring(bare, ".").take(pc.list_parent_indices(split)), pc.match_substring(hosts, ".")
    )
    filled = pc.and_not(pc.not_equal(hosts, ""), is_note)
    wrong = pc.and_(filled, pc.or_(pc.invert(pc.match_substring_regex(hosts, _ENTRY)), pc.ascii_is_decimal(hosts)))
    if (first := pc.index(wrong, True).as_py()) >= 0:
        number = pc.list_parent_indices(split)[first].as_py()
        raise WrongCall(
            f"{place} {number + 1}: {lines[number].as_py()[:80]!r} is not a host; "
            "write it as example.com, which blocks all of its pages and subdomains"
        )
    return pc.replace_substring_regex(hosts.filter(filled), r"^www\d+\.", "www.")


def _hashes(names: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, names)), np.uint64)
