"""Finds public IP addresses, and tells them from the numbers of versions and sections."""

import re
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address

from mindsieve.text.draft import DIGITS, HEX, Draft, Edit, among, pattern

IP = b"<IP>"

_V4 = re.compile(rb"(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?![\da-zA-Z]|\.\d)")
_V6 = re.compile(rb"(?<![0-9a-zA-Z])(?<![0-9a-fA-F]{2}:)[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}+(?!:?[0-9a-zA-Z])")
_BEFORE_NUMBER = pattern(r"""(?:
    (?: (?<![a-z]) (?:v|ver|versions?|build|release|firmware|kernel|sections?|sec|clause|chapter|table|figure|oid
                    |chrome|edge?|firefox|safari)
      | 版本号|版本號|版本|版|固件|第|§|条款|章节|== | >= | <= )
    (?:\ is)? (?:[.:=/\ "']|：|为|為|是){0,4}
  | (?<!ip)(?<!\\)[a-z] )\Z""")
_AFTER_NUMBER = pattern(r"\ ?(?:版|章|节|節|条|條|款)")
_BEFORE_ADDRESS = pattern(r"""(?:
    (?<![a-z]) (?: ips?|ipv4|dns|addr|address(?:es)?|r?host|nameserver|gateway|proxy|ping|ssh|telnet
                 | server\ (?:at|is) | (?:reply|login|logged\ in|connections?|requests?)\ from | connect(?:ed|s)?\ to )
    (?:\ (?:is|was|of|at|to))?
  | 地址|服务器|伺服器|网关|主机|:// | @ ) (?:[:=\ "'(\[_-]|：|为|為|是){0,4}\Z""")
_PORT = re.compile(rb":\d{2,5}(?!\d)")
_RESOLVERS = (b"8.8.8.8", b"8.8.4.4")
_CONTEXT = 32  # bytes


def find_ips(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    dots = draft.find(b".", after=DIGITS)
    dots = dots[among(draft.at(dots + 1), DIGITS)]
    for dot in dots[:-2][dots[2:] - dots[:-2] <= 8].tolist():
        found = _V4.search(text, max(dot - 3, 0), dot + 14)
        if found and found.start() < dot and _is_public(found[0]) and _is_address(found):
            yield *found.span(), IP
    starts = draft.find(b":", after=HEX) - 4
    starts = starts[among(draft.at(starts), b"23") & among(draft.at(starts + 1), HEX)]
    for start in starts[among(draft.at(starts + 2), HEX) & among(draft.at(starts + 5), HEX)].tolist():
        if found := _V6.match(text, start):
            address = found[0] if found[0].endswith(b"::") else found[0].removesuffix(b":")
            if address.count(b":") > 2 and _is_public(address):  # `a[2000:3000::]` is a slice
                yield start, start + len(address), IP


@lru_cache(4096)  # a log repeats its addresses
def _is_public(written: bytes) -> bool:
    try:
        address = ip_address(written.decode())
    except ValueError:
        return False
    return address.is_global and not address.is_multicast


def _is_address(found: re.Match[bytes]) -> bool:
    """Whether four dotted numbers are an address. The words around them decide, or else small ones are a version."""
    text, (start, stop) = found.string, found.span()
    before = text[max(start - _CONTEXT, 0) : start]
    if _BEFORE_NUMBER.search(before) or _AFTER_NUMBER.match(text, stop):
        return False
    parts = [int(part) for part in found[0].split(b".")]
    is_version = (parts[0] <= 20 and parts[1] <= 20) or max(parts) <= 40 or parts.count(0) >= 2
    return not is_version or found[0] in _RESOLVERS or bool(_PORT.match(text, stop) or _BEFORE_ADDRESS.search(before))
